//! Hooks and sagas when the store refuses a commit.

use mixprops::ErrorCode::{NotFound, StorageError};
use mixprops::Storage;

use crate::sagas::{saga, state_of};
use crate::support::*;

/// Makes the database refuse every new event until it is dropped.
struct Fault(rusqlite::Connection);

impl Fault {
    fn of(daemon: &Daemon) -> Self {
        let database = rusqlite::Connection::open(daemon.folder.join("properties.sqlite")).unwrap();
        let find = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name LIKE '%events%'";
        let events: String = database.query_row(find, [], |row| row.get(0)).unwrap();
        let action = "BEGIN SELECT RAISE(ABORT, 'no room'); END";
        let trigger = format!("CREATE TRIGGER fault BEFORE INSERT ON {events:?} {action}");
        database.execute_batch(&trigger).unwrap();
        Self(database)
    }
}

impl Drop for Fault {
    fn drop(&mut self) {
        self.0.execute_batch("DROP TRIGGER fault").unwrap();
    }
}

#[test]
fn after_a_failed_commit_there_is_no_record_no_event_and_no_further_hook() {
    let calls = Calls::default();
    let spec = accounts()
        .storage(Storage::Sqlite)
        .before_set(calls.hook("before"));
    let daemon = Daemon::start(spec.after_set(calls.hook("after")));
    let (mut watch, fault) = (daemon.watch(None).unwrap(), Fault::of(&daemon));
    refused(
        daemon.set("ann", value!({"login": "a", "quota": 1})),
        StorageError,
    );
    assert_eq!(calls.take(), ["before ann none->1"]);
    refused(daemon.get("ann"), NotFound);
    assert_eq!(ready(&mut watch), []);
    drop(fault);
    daemon.set("bob", value!({"login": "a"})).unwrap();
    assert_eq!(ready(&mut watch)[0].nseq, 1);
}

#[test]
fn a_completion_that_the_store_refused_is_retried_unasked_without_its_hook() {
    let (calls, latch, mut fault) = (Calls::default(), Latch::default(), None);
    let daemon = Daemon::start(
        saga()
            .storage(Storage::Sqlite)
            .after_set(latch.holding(calls.hook("set"))),
    );
    let result = latch.during(
        || daemon.set("ann", value!({"quota": 1})),
        || fault = Some(Fault::of(&daemon)),
    );
    refused(result, StorageError);
    daemon.service.settle();
    assert_eq!(state_of(&daemon, "ann"), "provisioning");
    drop(fault);
    wait_until(|| state_of(&daemon, "ann") == "active");
    assert_eq!(calls.take(), ["set ann none->1"]);
}
