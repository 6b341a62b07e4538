//! Sets that change nothing push no change out of a history, which stays bounded and sound.

use mixprops::{ReplayWindow, Storage};
use mixprops_admin::{Period, Restore, Source, StoredNamespace, author, log, restore, verify};
use mixprops_backends::Host;

use crate::accounts::{account, events_after, quota, records, spec};
use crate::rig::{DURABLE_STORES, Rig, keeping};

const KEPT: usize = 8;

fn window(events: usize) -> ReplayWindow {
    ReplayWindow::new(events, ReplayWindow::default().age)
}

/// Twelve changes, each followed by twenty equal sets.
fn flooded(storage: Storage) -> (Rig, StoredNamespace) {
    let rig = Rig::retaining(
        storage,
        spec(storage).replay_window(window(2)),
        keeping(KEPT),
    );
    let accounts = rig.namespace();
    for change in 1..=12 {
        let key = ["ann", "bob", "cat"][change as usize % 3];
        for _ in 0..=20 {
            accounts.set(key, account(change)).unwrap();
        }
    }
    let stored = StoredNamespace::open(&Host::real(), rig.folder(), "maild.accounts").unwrap();
    (rig, stored)
}

#[test]
fn the_last_changes_outlast_any_number_of_equal_sets() {
    for &storage in DURABLE_STORES {
        let (mut rig, stored) = flooded(storage);
        let entries = Vec::from_iter(log(&stored, None, Period::default()).unwrap().entries());
        let changes = entries.iter().filter(|it| !it.fields.is_empty());
        let numbers = Vec::from_iter(changes.map(|it| it.event.nseq));
        let expected = Vec::from_iter((4..12).rev().map(|change| change * 21 + 1));
        assert_eq!(numbers[..KEPT], expected, "{storage}");
        assert!(entries.len() <= 4 * KEPT, "{storage}: {}", entries.len());
        let verified = verify(&stored).unwrap();
        assert_eq!((verified.message, verified.events), (None, entries.len()));

        // A wider window must not reach across a gap.
        rig.spec = rig.spec.clone().replay_window(window(100));
        let accounts = rig.reopened();
        assert_eq!(events_after(&accounts, 250)[0].nseq, 251);
        for since in 200..250 {
            if accounts.watch(Some(since)).is_ok() {
                assert_eq!(events_after(&accounts, since)[0].nseq, since + 1);
            }
        }

        let request = Restore {
            source: Source::Before(expected[KEPT - 1]),
            ..Restore::default()
        };
        restore(&stored, request, &author(None).unwrap()).unwrap();
        let restored = records(&rig.reopened());
        assert_eq!(restored["cat"].1.get("quota"), quota(2).get("quota"));
        assert_eq!(restored["bob"].1.get("quota"), quota(4).get("quota"));
    }
}

#[test]
#[cfg(feature = "sqlite")]
fn a_gap_in_a_database_hides_no_tampering() {
    for tampering in [
        r#"DELETE FROM "accounts.events" WHERE nseq = 127"#,
        r#"UPDATE "accounts.events" SET nseq = 130 WHERE nseq = 127"#,
        r#"UPDATE "accounts.records" SET body = replace(body, 'version: 84', 'version: 85') WHERE key = 'ann'"#,
    ] {
        let (mut rig, stored) = flooded(Storage::Sqlite);
        rig.stop();
        let database = rusqlite::Connection::open(rig.path("properties.sqlite")).unwrap();
        assert_eq!(database.execute(tampering, []).unwrap(), 1);
        assert!(!verify(&stored).unwrap().sound, "{tampering}");
    }
}
