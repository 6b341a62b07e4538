//! What is kept of a secret once it has gone, and for how long.

use std::fs;
use std::path::Path;

use mixprops::{DeleteMode, Map, Storage, Value, WriteOptions};
use mixprops_admin::{Restore, Run, Source, StoredNamespace, author, purge, restore};
use mixprops_backends::Host;

use crate::accounts::{SECRET, account, contains, quota, read_all, spec};
use crate::rig::{DURABLE_STORES, Rig};

fn stored(rig: &Rig) -> StoredNamespace {
    StoredNamespace::open(&Host::real(), rig.folder(), "maild.accounts").unwrap()
}

/// The numbers of the [`account`]s whose secrets are in some file.
fn secrets_in(folder: &Path) -> Vec<i64> {
    let files = Rig::files_in(folder);
    (1..=4)
        .filter(|n| {
            files
                .values()
                .any(|bytes| contains(bytes, &format!("{SECRET}-{n}")))
        })
        .collect()
}

/// Leaves `ann` with the last of four secrets, each of the others having gone in its own way.
fn go_through_secrets(rig: &Rig) {
    let accounts = rig.namespace();
    accounts.set("ann", account(1)).unwrap();
    accounts.set("ann", account(2)).unwrap();
    accounts
        .set_with("ann", quota(2), &WriteOptions::default().replace())
        .unwrap();
    accounts.set("ann", account(3)).unwrap();
    accounts.delete("ann").unwrap();
    accounts.set("ann", account(4)).unwrap();
}

#[test]
fn a_restore_finds_a_secret_however_it_went() {
    for &storage in DURABLE_STORES {
        let mut rig = Rig::new(storage, spec(storage));
        go_through_secrets(&rig);
        for (before, secret) in [(5, 3), (3, 2), (2, 1)] {
            rig.stop();
            let request = Restore {
                source: Source::Before(before),
                ..Restore::default()
            };
            assert!(
                !restore(
                    &stored(&rig),
                    Restore {
                        run: Run::Dry,
                        ..request
                    },
                    &author(None).unwrap(),
                )
                .unwrap()
                .written
            );
            assert!(
                restore(&stored(&rig), request, &author(None).unwrap())
                    .unwrap()
                    .written
            );
            let (nseq, records) = read_all(&rig.reopened()).unwrap();
            assert_eq!(records["ann"].1, account(secret), "{storage}");
            assert_eq!(read_all(&rig.reopened()).unwrap().0, nseq);
        }
    }
}

#[test]
fn a_secret_that_a_hand_edit_replaced_while_the_daemon_was_down_outlasts_the_copies() {
    let mut rig = Rig::new(Storage::Mix, spec(Storage::Mix));
    rig.namespace().set("ann", account(1)).unwrap();
    rig.stop();
    fs::remove_file(rig.path("accounts.sidecar/secrets.vault")).unwrap();
    let (file, copies) = (
        rig.path("accounts.mix"),
        rig.path("accounts.sidecar/copies"),
    );
    fs::write(
        &file,
        fs::read_to_string(&file)
            .unwrap()
            .replace(&format!("{SECRET}-1"), "other"),
    )
    .unwrap();
    rig.reopened();
    rig.service().settle();
    fs::remove_dir_all(copies).unwrap();
    restore(
        &stored(&rig),
        Restore {
            source: Source::Before(2),
            ..Restore::default()
        },
        &author(None).unwrap(),
    )
    .unwrap();
    assert_eq!(read_all(&rig.reopened()).unwrap().1["ann"].1, account(1));
}

#[test]
fn hard_deletes_keep_no_former_secret_even_while_the_daemon_runs() {
    for &storage in DURABLE_STORES {
        let rig = Rig::new(storage, spec(storage).delete_mode(DeleteMode::Hard));
        go_through_secrets(&rig);
        rig.service().settle();
        assert_eq!(secrets_in(rig.folder()), [4], "{storage}");
    }
}

#[test]
fn a_purge_leaves_only_the_present_secret_and_the_daemon_goes_on() {
    for &storage in DURABLE_STORES {
        let rig = Rig::new(storage, spec(storage));
        go_through_secrets(&rig);
        restore(
            &stored(&rig),
            Restore {
                source: Source::Before(2),
                ..Restore::default()
            },
            &author(None).unwrap(),
        )
        .unwrap();
        assert!(
            purge(&stored(&rig), Run::ForReal)
                .unwrap_err()
                .message
                .contains("not taken in")
        );
        rig.service().settle();
        rig.namespace().set("ann", account(4)).unwrap();
        purge(&stored(&rig), Run::Dry).unwrap();
        assert_eq!(secrets_in(rig.folder()), [1, 2, 3, 4]);
        purge(&stored(&rig), Run::ForReal).unwrap();
        assert_eq!(secrets_in(rig.folder()), [4], "{storage}");
        rig.namespace()
            .set("ann", Map::from([("password", Value::Nil)]))
            .unwrap();
        rig.service().settle();
        assert_eq!(secrets_in(rig.folder()), [4], "{storage}");
    }
}
