//! Versions, tombstones and optimistic concurrency.

use std::time::Duration;

use mixprops::DeleteMode;
use mixprops::ErrorCode::{NotFound, VersionMismatch};

use crate::support::*;

#[test]
fn a_version_starts_at_one_and_rises_with_each_write_of_its_record() {
    for &storage in STORAGES {
        let daemon = Daemon::start(accounts().storage(storage));
        let set = |key, quota: u64| daemon.set(key, value!({ "quota": quota })).unwrap();
        assert_wire!(set("ann", 1), {"namespace": "accounts", "key": "ann", "version": 1, "nseq": 1, "created": true, "changed": true});
        assert_wire!(set("bob", 1), {"namespace": "accounts", "key": "bob", "version": 1, "nseq": 2, "created": true, "changed": true});
        assert_wire!(set("ann", 2), {"namespace": "accounts", "key": "ann", "version": 2, "nseq": 3, "created": false, "changed": true});
        assert_wire!(daemon.delete("ann").unwrap(), {"namespace": "accounts", "key": "ann", "deleted": true, "tombstone_version": 3, "nseq": 4});
        assert_wire!(daemon.get("bob").unwrap(), {"namespace": "accounts", "key": "bob", "version": 1, "nseq": 4, "fields": {"id": "bob", "quota": 1}});
    }
}

#[test]
fn a_set_that_changes_nothing_still_raises_the_version_and_emits_an_event() {
    for &storage in STORAGES {
        let daemon = Daemon::start(accounts().storage(storage));
        daemon.put("ann", 7);
        daemon.put("ann", 7);
        daemon.set("ann", value!({})).unwrap();
        let history = ["ann created 1", "ann updated 2", "ann updated 3"];
        assert_eq!(daemon.history(), history);
    }
}

#[test]
fn a_retry_under_if_version_is_a_mismatch_and_writes_nothing() {
    let daemon = Daemon::start(accounts());
    daemon.put("ann", 1);
    let write = || daemon.set_with("ann", value!({"quota": 2}), &options().if_version(1));
    write().unwrap();
    let error = refused(write(), VersionMismatch);
    assert_wire!(error, {"error_code": "version_mismatch", "message": error.to_string(), "expected_version": 1, "current_version": 2});
    let stale = daemon.delete_with("ann", &options().if_version(1));
    refused(stale, VersionMismatch);
    assert_eq!(daemon.history(), ["ann created 1", "ann updated 2"]);
}

#[test]
fn if_version_zero_means_that_the_record_must_not_exist() {
    let daemon = Daemon::start(accounts());
    let write = |version| daemon.set_with("ann", value!({}), &options().if_version(version));
    assert_eq!(
        refused(write(1), VersionMismatch).current_version(),
        Some(0)
    );
    assert!(write(0).unwrap().created);
    assert_eq!(
        refused(write(0), VersionMismatch).current_version(),
        Some(1)
    );
}

#[test]
fn a_tombstone_shows_only_in_a_mismatch_and_its_versions_go_on_after_a_restart() {
    for &storage in DURABLE_STORAGES {
        let daemon = Daemon::start(accounts().storage(storage));
        daemon.put("ann", 1);
        daemon.delete("ann").unwrap();
        let daemon = daemon.stop().open(accounts().storage(storage));
        refused(daemon.get("ann"), NotFound);
        refused(daemon.delete("ann"), NotFound);
        assert_eq!(daemon.list(&Default::default()).unwrap().records, []);
        let write = |version| daemon.set_with("ann", value!({}), &options().if_version(version));
        assert_eq!(
            refused(write(0), VersionMismatch).current_version(),
            Some(2)
        );
        let reply = write(2).unwrap();
        assert_eq!((reply.version, reply.created), (3, true));
        assert_wire!(daemon.fields("ann"), {"id": "ann"});
    }
}

#[test]
fn a_tombstone_is_forgotten_after_its_time() {
    let daemon = Daemon::start(accounts().tombstone_ttl(Duration::from_millis(30)));
    daemon.put("ann", 1);
    daemon.delete("ann").unwrap();
    let create = || daemon.set_with("ann", value!({}), &options().if_version(0));
    wait_until(|| create().is_ok());
    assert_eq!(daemon.get("ann").unwrap().version, 1);
}

#[test]
fn after_a_hard_delete_versions_start_again_at_one() {
    for &storage in STORAGES {
        let daemon = Daemon::start(accounts().storage(storage).delete_mode(DeleteMode::Hard));
        daemon.put("ann", 1);
        daemon.delete("ann").unwrap();
        refused(daemon.get("ann"), NotFound);
        daemon.put("ann", 1);
        let history = ["ann created 1", "ann deleted 2", "ann created 1"];
        assert_eq!(daemon.history(), history);
    }
}

#[test]
fn a_hard_delete_namespace_must_not_require_versions() {
    let (folder, spec) = (Folder::new(), accounts().delete_mode(DeleteMode::Hard));
    let opened = folder.builder().register(spec.require_version(true)).open();
    assert_eq!(invalid(opened), ["require_version"]);
}

#[test]
fn require_version_makes_a_write_without_one_invalid() {
    let daemon = Daemon::start(accounts().require_version(true));
    invalid(daemon.set("ann", value!({})));
    let created = daemon.set_with("ann", value!({}), &options().if_version(0));
    assert!(created.unwrap().created);
    invalid(daemon.set("ann", value!({})));
    invalid(daemon.delete("ann"));
    daemon.delete_with("ann", &options().if_version(1)).unwrap();
    assert_eq!(daemon.history(), ["ann created 1", "ann deleted 2"]);
}

#[test]
fn of_writers_that_race_with_one_if_version_exactly_one_wins() {
    let daemon = Daemon::start(accounts_on_disk());
    for version in 0..10 {
        let write = |_| daemon.set_with("ann", value!({}), &options().if_version(version));
        let (won, lost): (Vec<_>, _) = race(8, write).into_iter().partition(Result::is_ok);
        assert_eq!(won.len(), 1);
        for result in lost {
            let current = refused(result, VersionMismatch).current_version();
            assert_eq!(current, Some(version + 1));
        }
    }
}

#[test]
fn if_version_is_decided_after_a_hand_edit_that_came_first() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon.put("ann", 1);
    daemon.folder.write("accounts.mix", "ann: { quota: 9 }\n");
    let stale = daemon.set_with("ann", value!({"quota": 2}), &options().if_version(1));
    assert_eq!(refused(stale, VersionMismatch).current_version(), Some(2));
    assert_eq!(daemon.fields("ann")["quota"], 9);
}

#[test]
fn a_record_removed_by_hand_leaves_a_tombstone() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon.put("ann", 1);
    daemon.edit("# nobody\n");
    daemon.put("ann", 1);
    let history = ["ann created 1", "ann reconciled 2", "ann created 3"];
    assert_eq!(daemon.history(), history);
}
