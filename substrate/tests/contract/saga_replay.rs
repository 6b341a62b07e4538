//! Sagas that a crash cut off.

use mixprops::{ExternalEditPolicy, LifecycleMode, NamespaceSpec};

use crate::sagas::{saga, state_of};
use crate::support::*;

/// The folder of a daemon that died in the hook for `ann`, after the saga of `bob` had ended.
fn crashed(spec: NamespaceSpec) -> Folder {
    let (latch, mut copy) = (Latch::default(), None);
    let slow = latch.holding(|_| Ok(()));
    let daemon = Daemon::start(spec.after_set(move |call| {
        if call.key() == "ann" {
            slow(call)
        } else {
            Ok(())
        }
    }));
    daemon.put("bob", 5);
    latch.during(
        || {
            daemon
                .set("ann", value!({"quota": 1, "password": "hunter2"}))
                .unwrap()
        },
        || copy = Some(daemon.folder.copy()),
    );
    copy.unwrap()
}

const AS_IT_WAS: &str = "bob: { quota: 5 }\nann: { quota: 1, password: \"hunter2\" }\n";
const EDITED: &str = "bob: { quota: 5 }\nann: { quota: 9 }\n";

fn restart(folder: &Folder, spec: NamespaceSpec) -> Daemon {
    let daemon = folder.open(spec);
    daemon.service.settle();
    daemon
}

#[test]
fn only_an_open_saga_is_replayed_once_and_with_its_secrets() {
    for &storage in DURABLE_STORAGES {
        let calls = Calls::default();
        let noted = calls.clone();
        let spec = saga().storage(storage).after_set(move |call| {
            noted.note(format!(
                "{} {}",
                call.key(),
                wire(&call.new_fields())["password"]
            ));
            Ok(())
        });
        let folder = restart(&crashed(spec.clone()), spec.clone()).stop();
        let daemon = restart(&folder, spec);
        assert_eq!(calls.take(), ["ann \"hunter2\""]);
        assert_eq!(state_of(&daemon, "ann"), "active");
        assert_eq!(daemon.history()[2..], ["ann created 1", "ann completed 2"]);
    }
}

#[test]
fn a_replay_that_fails_is_exhausted_and_a_later_saga_has_its_own_reason() {
    let daemon = restart(
        &crashed(saga()),
        saga().after_set(|_| Err("no room".into())),
    );
    assert_wire!(daemon.fields("ann")["_lifecycle"], {"state": "failed", "reason": "provisioning_crash_replay_exhausted"});
    daemon.edit("# nobody\n");
    daemon.edit(AS_IT_WAS);
    assert_eq!(daemon.fields("ann")["_lifecycle"]["reason"], "no room");
}

#[test]
fn a_saga_that_no_crash_cut_off_is_never_called_exhausted() {
    let spec = NamespaceSpec::singleton("settings", [quota()]).lifecycle(LifecycleMode::Saga);
    let daemon = restart(&Folder::new(), spec.after_set(|_| Err("no room".into())));
    assert_eq!(daemon.fields("")["_lifecycle"]["reason"], "no room");
}

#[test]
fn reconciliation_comes_first_and_the_replay_sees_its_record() {
    let (folder, calls) = (crashed(saga()), Calls::default());
    folder.write("accounts.mix", EDITED);
    let daemon = restart(
        &folder,
        saga()
            .after_set(calls.hook("set"))
            .after_reconcile(calls.hook("edit")),
    );
    assert_eq!(calls.take(), ["edit ann 1->9", "set ann none->9"]);
    assert_eq!(
        daemon.history()[3..],
        ["ann reconciled 2", "ann completed 3"]
    );
}

#[test]
fn a_deferred_replay_sees_a_hand_edit_that_nobody_has_noticed() {
    let (folder, calls) = (crashed(saga()), Calls::default());
    let builder = folder
        .builder()
        .register(saga().after_set(calls.hook("set")));
    let daemon = folder.try_open(builder.defer_hooks()).unwrap();
    folder.write("accounts.mix", EDITED);
    daemon.service.start_hooks();
    wait_until(|| state_of(&daemon, "ann") == "active");
    assert_eq!(calls.take(), ["set ann none->9"]);
}

#[test]
fn a_record_removed_by_hand_is_not_replayed() {
    let (folder, calls) = (crashed(saga()), Calls::default());
    folder.write("accounts.mix", "bob: { quota: 5 }\n");
    restart(&folder, saga().after_set(calls.hook("set")));
    assert_eq!(calls.take(), [""; 0]);
}

#[test]
fn no_saga_is_replayed_until_the_namespace_is_neither_held_nor_broken() {
    for obstacle in [EDITED, "ann: {"] {
        let spec = saga().external_edit_policy(ExternalEditPolicy::RefuseStartup);
        let (folder, calls) = (crashed(spec.clone()), Calls::default());
        folder.write("accounts.mix", obstacle);
        let daemon = restart(&folder, spec.after_set(calls.hook("set")));
        assert!(daemon.outage().is_some());
        assert_eq!(calls.take(), [""; 0]);
        daemon.edit(AS_IT_WAS);
        assert_eq!(calls.take(), ["set ann none->1"]);
        assert_eq!(state_of(&daemon, "ann"), "active");
    }
}

#[test]
fn a_saga_whose_hook_is_running_is_not_replayed() {
    let (calls, latch) = (Calls::default(), Latch::default());
    let daemon = Daemon::start(saga().after_set(latch.holding(calls.hook("set"))));
    std::thread::scope(|scope| {
        scope.spawn(|| daemon.put("bob", 5));
        latch.wait_for(1);
        daemon
            .folder
            .write("accounts.mix", "bob: { quota: 5 }\nann: { quota: 9 }\n");
        scope.spawn(|| daemon.service.settle());
        latch.wait_for(2);
        latch.open();
    });
    assert_eq!(calls.take(), ["set bob none->5", "set ann none->9"]);
}
