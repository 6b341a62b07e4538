//! A journal, key or whole sidecar that is replaced or removed.

use std::path::Path;

use mixprops::{ErrorCode, Namespace, OutageKind, Service, Storage};

use crate::accounts::{account, contains, quota, read_all, records, spec};
use crate::rig::FILE_STORES;
use crate::sim::{Image, Op, SimDisk, Verdict};
use crate::simulated::{JOURNAL, KEY, SIDECAR, STATE, acknowledge, open};

/// A daemon at `nseq` 3, and its disk as it was at 1.
fn running(storage: Storage) -> (SimDisk, Service, Namespace, Image) {
    let disk = SimDisk::new(Image::new());
    let (service, accounts) = open(&disk, spec(storage));
    accounts.set("ann", account(1)).unwrap();
    let backup = disk.image().clone();
    accounts.set("ann", account(2)).unwrap();
    accounts.set("bob", account(3)).unwrap();
    (disk, service, accounts, backup)
}

fn copy(from: &Image, to: &mut Image, path: &str) {
    to.put(path, from.read(path).unwrap());
}

fn restore_sidecar(from: &Image, to: &mut Image) {
    to.remove(SIDECAR).unwrap();
    to.create_folder(SIDECAR).unwrap();
    let paths = from.files().into_keys();
    (paths.filter(|path| path.starts_with(SIDECAR))).for_each(|path| copy(from, to, &path));
}

/// The same history, gone further another way.
fn fork(backup: &Image, storage: Storage) -> Image {
    let disk = SimDisk::new(backup.clone());
    let (_service, accounts) = open(&disk, spec(storage));
    (0..3).for_each(|amount| drop(accounts.set("cat", quota(amount)).unwrap()));
    disk.image().clone()
}

type Mishap = fn(&mut Image, &Image, Storage);

const MISHAPS: [(&str, Mishap); 9] = [
    ("no journal", |image, _, _| image.remove(JOURNAL).unwrap()),
    ("no key", |image, _, _| image.remove(KEY).unwrap()),
    ("no sidecar", |image, _, _| image.remove(SIDECAR).unwrap()),
    ("an empty journal", |image, _, _| image.put(JOURNAL, b"")),
    ("another key", |image, _, _| image.put(KEY, &[7; 32])),
    ("an older journal", |image, backup, _| {
        copy(backup, image, JOURNAL)
    }),
    ("an older sidecar", |image, backup, _| {
        restore_sidecar(backup, image)
    }),
    ("a forked journal", |image, backup, storage| {
        copy(&fork(backup, storage), image, JOURNAL)
    }),
    ("a stranger's sidecar", |image, _, storage| {
        restore_sidecar(&running(storage).0.image(), image)
    }),
];

#[track_caller]
fn assert_held(accounts: &Namespace, name: &str) {
    let refusal = accounts.set("ann", quota(9)).expect_err(name);
    assert_eq!(refusal.code(), ErrorCode::Unavailable, "{name}: {refusal}");
    assert!(
        refusal.to_string().contains("--new-history"),
        "{name}: {refusal}"
    );
    assert_eq!(accounts.outage().unwrap().kind, OutageKind::Held, "{name}");
}

#[test]
fn it_is_held_across_a_restart_until_a_new_history_starts_past_every_number() {
    for (storage, (name, mishap)) in FILE_STORES.into_iter().cycle().zip(MISHAPS) {
        let (disk, service, accounts, backup) = running(storage);
        let before = read_all(&accounts).unwrap();
        mishap(&mut disk.image(), &backup, storage);
        assert_held(&accounts, name);
        assert_eq!(read_all(&accounts).unwrap(), before, "{name}");
        service.close();

        let (service, accounts) = open(&disk, spec(storage));
        assert_held(&accounts, name);
        acknowledge(&disk).unwrap();
        service.settle();
        let (nseq, after) = read_all(&accounts).unwrap();
        assert!(nseq > before.0 + 2, "{name}");
        for (key, (version, fields)) in before.1 {
            assert!(after[&key].0 > version && after[&key].1 == fields, "{name}");
        }
        accounts.set("ann", quota(9)).unwrap();
    }
}

#[test]
fn putting_the_sidecar_back_ends_the_hold() {
    for (name, mishap) in MISHAPS {
        let (disk, _service, accounts, backup) = running(Storage::Mix);
        let intact = disk.image().clone();
        mishap(&mut disk.image(), &backup, Storage::Mix);
        assert_held(&accounts, name);
        restore_sidecar(&intact, &mut disk.image());
        assert_eq!(
            accounts.set("ann", quota(9)).map(|reply| reply.nseq),
            Ok(4),
            "{name}"
        );
    }
}

#[test]
fn a_watcher_does_not_cross_into_a_new_history() {
    let (disk, service, accounts, _) = running(Storage::Mix);
    let mut watch = accounts.watch(None).unwrap();
    disk.image().remove(KEY).unwrap();
    service.settle();
    acknowledge(&disk).unwrap();
    service.settle();
    let refusal = watch.next().unwrap().unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::ReplayWindowExceeded);
}

#[test]
fn a_journal_rewound_in_mid_commit_gets_no_write_acknowledged() {
    for amount in [2, 9] {
        let (disk, _service, accounts, backup) = running(Storage::Mix);
        let other = disk.clone();
        disk.before_each_step(move |step| {
            if step.op == Op::Lock {
                copy(&backup, &mut other.image(), JOURNAL);
                other.unhook();
            }
            Verdict::Proceed
        });
        accounts.set("ann", quota(amount)).unwrap_err();
        assert_held(&accounts, "rewound");
    }
}

#[test]
fn a_save_in_a_displaced_file_outlives_the_loss_of_the_history() {
    for lost in [JOURNAL, KEY] {
        let (disk, _service, _, _) = running(Storage::Mix);
        let mut killed = disk.image().clone();
        let paths = Vec::from_iter(killed.files().into_keys());
        let displaced = paths.iter().find(|path| path.ends_with(".staged")).unwrap();
        killed.put(displaced, b"# a late save");
        killed.remove(lost).unwrap();
        let disk = SimDisk::new(killed);
        acknowledge(&disk).unwrap();
        let (service, accounts) = open(&disk, spec(Storage::Mix));
        assert_eq!(records(&accounts).len(), 2);
        service.close();
        let image = disk.image();
        let mut files = image.files().into_iter();
        assert!(
            files.any(|(path, file)| path.contains("/copies/") && contains(&file.cached, "late"))
        );
    }
}

#[test]
fn a_state_folder_that_is_moved_away_is_not_made_again() {
    let (disk, _service, accounts, _) = running(Storage::Mix);
    let [state, away] = [STATE, "/away"].map(Path::new);
    disk.image().rename(state, away).unwrap();
    accounts.set("ann", quota(9)).unwrap_err();
    assert!(disk.image().find(state).is_err());
    disk.image().rename(away, state).unwrap();
    assert_eq!(accounts.set("ann", quota(9)).unwrap().nseq, 4);
}
