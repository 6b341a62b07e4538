//! A saga from its set to its completion.

use mixprops::ErrorCode::{HookError, NotFound, Unavailable};
use mixprops::{
    DeleteMode, ExternalEditPolicy, LifecycleMode, NamespaceSpec, OutageKind, SetReply, Storage,
    View,
};

use crate::support::*;

pub(crate) fn saga() -> NamespaceSpec {
    accounts_on_disk().lifecycle(LifecycleMode::Saga)
}

pub(crate) fn state_of(daemon: &Daemon, key: &str) -> serde_json::Value {
    daemon.fields(key)["_lifecycle"]["state"].take()
}

#[test]
fn a_set_makes_two_events_and_its_reply_has_both_pairs() {
    for &storage in STORAGES {
        let daemon = Daemon::start(saga().storage(storage));
        let reply = daemon
            .as_peer(root())
            .set("ann", value!({"quota": 1}))
            .unwrap();
        assert_wire!(reply, {
            "namespace": "accounts", "key": "ann", "set_version": 1, "set_nseq": 1,
            "complete_version": 2, "complete_nseq": 2, "lifecycle": "active", "created": true, "changed": true
        });
        assert_eq!(
            serde_json::from_value::<SetReply>(wire(&reply)).unwrap(),
            reply
        );
        assert_wire!(daemon.watch(Some(0)).unwrap().take_replayed(), [
            {"namespace": "accounts", "key": "ann", "kind": "created", "verb": "maild.props.set", "nseq": 1, "transaction": 1, "version": 1,
             "audit_epoch": 0, "actor": "operator:uid-0", "fields_changed": ["quota"], "paths_changed": ["quota"], "lifecycle": "provisioning"},
            {"namespace": "accounts", "key": "ann", "kind": "completed", "verb": "maild.props.complete", "nseq": 2, "transaction": 2, "version": 2,
             "audit_epoch": 0, "actor": "daemon:maild", "lifecycle": "active"},
        ]);
        assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 1, "_lifecycle": {"state": "active"}});
    }
}

#[test]
fn the_record_is_visible_as_provisioning_while_its_hook_runs() {
    let latch = Latch::default();
    let daemon = Daemon::start(saga().after_set(latch.holding(|_| Ok(()))));
    latch.during(
        || daemon.put("ann", 1),
        || assert_eq!(state_of(&daemon, "ann"), "provisioning"),
    );
    assert_eq!(state_of(&daemon, "ann"), "active");
}

#[test]
fn a_failed_saga_is_a_success_with_a_reason_that_lasts_until_the_next_set() {
    for &storage in DURABLE_STORAGES {
        let daemon = Daemon::start(saga().storage(storage).after_set(|_| Err("no room".into())));
        let reply = daemon.set("ann", value!({})).unwrap();
        assert_wire!(reply, {
            "namespace": "accounts", "key": "ann", "set_version": 1, "set_nseq": 1, "complete_version": 2,
            "complete_nseq": 2, "lifecycle": "failed", "reason": "no room", "created": true, "changed": true
        });
        assert_eq!(
            serde_json::from_value::<SetReply>(wire(&reply)).unwrap(),
            reply
        );
        let daemon = daemon.stop().open(saga().storage(storage));
        daemon.service.settle();
        assert_wire!(daemon.fields("ann")["_lifecycle"], {"state": "failed", "reason": "no room"});
        let completed = daemon.watch(Some(1)).unwrap().take_replayed().remove(0);
        let sent = mixdata::to_value(&completed).unwrap();
        assert_wire!(
            [sent.get("lifecycle"), sent.get("reason")],
            ["failed", "no room"]
        );
        daemon.put("ann", 1);
        assert_wire!(daemon.fields("ann")["_lifecycle"], {"state": "active"});
    }
}

#[test]
fn a_hook_that_panics_fails_the_saga_and_a_before_hook_that_fails_starts_none() {
    let daemon = Daemon::start(saga().after_set(|_| panic!("a hook that panics")));
    daemon.put("ann", 1);
    assert_eq!(state_of(&daemon, "ann"), "failed");
    let daemon = Daemon::start(saga().before_set(|_| Err("no".into())));
    refused(daemon.set("ann", value!({})), HookError);
    assert_eq!(daemon.history(), [""; 0]);
}

#[test]
fn nobody_may_write_the_lifecycle_and_it_stays_out_of_the_file_and_the_public_view() {
    let daemon = Daemon::start(saga());
    daemon.put("ann", 1);
    let body = value!({"_lifecycle": {"state": "failed"}});
    assert_eq!(invalid(daemon.set("ann", body.clone())), ["_lifecycle"]);
    assert_eq!(
        daemon
            .validate("ann", body, &options())
            .unwrap()
            .validation_errors
            .len(),
        1
    );
    invalid(daemon.set_with(
        "ann",
        "failed",
        &options().field_path(["_lifecycle", "state"]),
    ));
    assert!(!daemon.folder.read("accounts.mix").contains("_lifecycle"));
    let shows = |view| {
        wire(&daemon.describe(view).unwrap())
            .to_string()
            .contains("_lifecycle")
    };
    assert_eq!([View::Public, View::Full].map(shows), [false, true]);
    daemon.edit("ann: { _lifecycle: { state: \"failed\" } }\n");
    assert_eq!(daemon.outage().unwrap().kind, OutageKind::Broken);
}

#[test]
fn sagas_of_one_key_run_one_after_another() {
    let daemon = Daemon::start(saga().storage(Storage::Memory).after_set(|_| {
        std::thread::yield_now();
        Ok(())
    }));
    for reply in race(16, |_| daemon.set("ann", value!({})).unwrap()) {
        assert_eq!(reply.completion.unwrap().version, reply.version + 1);
    }
    daemon.delete("ann").unwrap();
    assert_eq!(daemon.history().len(), 33);
}

#[test]
fn a_hand_edit_under_the_hook_is_not_completed_until_the_hook_has_seen_it() {
    let (calls, latch) = (Calls::default(), Latch::default());
    let daemon = Daemon::start(saga().after_set(latch.holding(calls.hook("set"))));
    let reply = latch.during(
        || daemon.set("ann", value!({"quota": 1})).unwrap(),
        || daemon.folder.write("accounts.mix", "ann: { quota: 9 }\n"),
    );
    daemon.service.settle();
    assert_eq!(calls.take(), ["set ann none->1", "set ann none->9"]);
    assert_eq!(
        daemon.history(),
        ["ann created 1", "ann reconciled 2", "ann completed 3"]
    );
    assert_eq!(reply.completion.unwrap().version, 3);
}

#[test]
fn a_record_that_was_replaced_by_hand_at_the_same_version_is_provisioned_too() {
    let (calls, latch) = (Calls::default(), Latch::default());
    let spec = saga()
        .delete_mode(DeleteMode::Hard)
        .after_set(latch.holding(calls.hook("set")));
    let daemon = Daemon::build(|service| service.register(spec).defer_hooks());
    latch.during(
        || daemon.put("ann", 1),
        || {
            ["# nobody\n", "ann: { quota: 9 }\n"]
                .iter()
                .for_each(|text| daemon.edit(text))
        },
    );
    assert_eq!(calls.take(), ["set ann none->1", "set ann none->9"]);
}

#[test]
fn a_record_removed_by_hand_under_the_hook_is_not_brought_back() {
    let latch = Latch::default();
    let daemon = Daemon::start(saga().after_set(latch.holding(|_| Ok(()))));
    let result = latch.during(
        || daemon.set("ann", value!({})),
        || daemon.folder.write("accounts.mix", "# nobody\n"),
    );
    refused(result, NotFound);
    daemon.service.settle();
    assert_eq!(daemon.history(), ["ann created 1", "ann reconciled 2"]);
}

#[test]
fn a_completion_that_had_to_wait_is_committed_later_without_running_the_hook_again() {
    for obstacle in ["ann: {", "ann: { quota: 9 }\n"] {
        let (calls, latch) = (Calls::default(), Latch::default());
        let note = calls.hook("set");
        let hook = latch.holding(move |call| note(call).and(Err("no room".into())));
        let daemon = Daemon::start(
            saga()
                .external_edit_policy(ExternalEditPolicy::RefuseStartup)
                .after_set(hook),
        );
        let result = latch.during(
            || daemon.set("ann", value!({"quota": 1})),
            || daemon.folder.write("accounts.mix", obstacle),
        );
        let error = refused(result, Unavailable);
        assert!(
            error.to_string().starts_with("version 1 is committed"),
            "{error}"
        );
        daemon.service.settle();
        assert_eq!(state_of(&daemon, "ann"), "provisioning");
        daemon.edit("ann: { quota: 1 }\n");
        assert_wire!(daemon.fields("ann")["_lifecycle"], {"state": "failed", "reason": "no room"});
        assert_eq!(calls.take(), ["set ann none->1"]);
    }
}

#[test]
fn a_result_that_had_to_wait_does_not_count_for_a_record_that_has_changed_since() {
    let latch = Latch::default();
    let hook = latch.holding(|call| Err(wire(&call.new_fields())["quota"].to_string().into()));
    let daemon = Daemon::start(saga().after_set(hook));
    let result = latch.during(
        || daemon.set("ann", value!({"quota": 1})),
        || daemon.folder.write("accounts.mix", "ann: {"),
    );
    refused(result, Unavailable);
    daemon.edit("ann: { quota: 9 }\n");
    assert_wire!(daemon.fields("ann")["_lifecycle"], {"state": "failed", "reason": "9"});
}

#[test]
fn a_record_added_by_hand_is_provisioned_and_a_changed_one_keeps_its_lifecycle() {
    let calls = Calls::default();
    let note = calls.hook("set");
    let daemon = Daemon::start(saga().after_set(move |call| note(call).and(Err("no room".into()))));
    daemon.edit("ann: { quota: 1 }\n");
    daemon.edit("ann: { quota: 2 }\n");
    assert_eq!(calls.take(), ["set ann none->1"]);
    let events = daemon.watch(Some(0)).unwrap().take_replayed();
    let steps = Vec::from_iter(
        events
            .iter()
            .map(|event| (event.kind, event.lifecycle.as_ref().unwrap().name())),
    );
    assert_wire!(
        steps,
        [
            ["reconciled", "provisioning"],
            ["completed", "failed"],
            ["reconciled", "failed"]
        ]
    );
    assert_eq!(daemon.fields("ann")["_lifecycle"]["reason"], "no room");
}

#[test]
fn records_from_before_the_namespace_had_sagas_are_active() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon.put("ann", 1);
    let daemon = daemon.stop().open(saga().after_set(|_| Err("no".into())));
    daemon.service.settle();
    assert_eq!(state_of(&daemon, "ann"), "active");
    assert_eq!(daemon.history(), ["ann created 1"]);
}
