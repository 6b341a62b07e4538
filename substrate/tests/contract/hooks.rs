//! The order of the hooks, and what their failures mean.

use mixprops::ErrorCode::{HookError, NotFound, Unavailable, VersionMismatch};
use mixprops::{DeleteMode, HookCall, HookResult, NamespaceSpec, Violation};

use crate::support::*;

fn all_hooks(spec: NamespaceSpec, calls: &Calls) -> NamespaceSpec {
    spec.before_set(calls.hook("before_set"))
        .after_set(calls.hook("after_set"))
        .before_delete(calls.hook("before_delete"))
        .after_delete(calls.hook("after_delete"))
        .after_reconcile(calls.hook("after_reconcile"))
}

fn fail(_: &HookCall<'_>) -> HookResult {
    Err("no".into())
}

fn explode(_: &HookCall<'_>) -> HookResult {
    panic!("a hook that panics")
}

#[test]
fn validators_run_first_then_before_then_the_commit_then_after_on_the_callers_thread() {
    let (calls, caller) = (Calls::default(), std::thread::current().id());
    let observe = |name: &'static str| {
        let calls = calls.clone();
        move |call: &HookCall<'_>| {
            assert_eq!(std::thread::current().id(), caller);
            let accounts = call.service().namespace(call.namespace())?;
            let events = accounts.watch(Some(0))?.take_replayed().len();
            let file = std::fs::read_to_string(call.service().state_dir().join("accounts.mix"))?;
            let (readable, stored) = (accounts.get("zed").is_ok(), file.contains("zed"));
            calls.note(format!("{name} {events} {readable} {stored}"));
            Ok(())
        }
    };
    let validated = calls.clone();
    let spec = accounts_on_disk().validator(move |_| {
        validated.note("validator");
        Vec::new()
    });
    let spec = spec
        .before_set(observe("before_set"))
        .after_set(observe("after_set"));
    let daemon = Daemon::start(
        spec.before_delete(observe("before_delete"))
            .after_delete(observe("after_delete")),
    );
    daemon.put("zed", 1);
    daemon.delete("zed").unwrap();
    let expected = [
        "validator",
        "before_set 0 false false",
        "validator",
        "after_set 1 true true",
        "before_delete 1 true true",
        "after_delete 2 false false",
    ];
    assert_eq!(calls.take(), expected);
}

#[test]
fn hooks_are_given_the_whole_records_before_and_after() {
    let calls = Calls::default();
    let daemon = Daemon::start(all_hooks(accounts(), &calls));
    daemon.put("ann", 1);
    daemon.set("ann", value!({"login": "a"})).unwrap();
    daemon.delete("ann").unwrap();
    let expected = [
        "before_set ann none->1",
        "after_set ann none->1",
        "before_set ann 1->1",
        "after_set ann 1->1",
        "before_delete ann 1->none",
        "after_delete ann 1->none",
    ];
    assert_eq!(calls.take(), expected);
}

#[test]
fn a_hook_can_have_both_records_as_structs_with_their_defaults() {
    #[derive(mixprops::Property, serde::Serialize, serde::Deserialize)]
    struct Account {
        #[property(primary_key)]
        id: String,
        #[property(default = 500)]
        quota: u64,
    }
    let daemon = Daemon::start(accounts().after_set(|call| {
        Err(
            wire(&[call.old_record::<Account>()?, call.new_record()?].map(|it| Some(it?.quota)))
                .to_string()
                .into(),
        )
    }));
    let warning = |body| daemon.set("ann", body).unwrap().warnings.remove(0);
    assert_eq!(warning(value!({})), "after_set failed: [null,500]");
    assert_eq!(warning(value!({"quota": 1})), "after_set failed: [500,1]");
}

#[test]
fn a_write_that_is_refused_anyway_runs_no_hook() {
    let calls = Calls::default();
    let daemon = Daemon::start(all_hooks(accounts_on_disk(), &calls));
    invalid(daemon.set("ann", value!({"quota": 0})));
    refused(
        daemon.set_with("ann", value!({}), &options().if_version(3)),
        VersionMismatch,
    );
    refused(daemon.delete("ann"), NotFound);
    daemon.folder.write("accounts.mix", "ann: {");
    refused(daemon.set("ann", value!({})), Unavailable);
    assert_eq!(calls.take(), [""; 0]);
}

#[test]
fn after_a_before_hook_fails_or_panics_nothing_else_has_run() {
    for hook in [fail, explode] {
        let calls = Calls::default();
        let daemon = Daemon::start(accounts_on_disk());
        daemon.put("ann", 1);
        let spec = all_hooks(accounts_on_disk(), &calls)
            .before_set(hook)
            .before_delete(hook);
        let daemon = daemon.stop().open(spec);
        let error = refused(daemon.set("ann", value!({"quota": 2})), HookError);
        assert!(
            error.to_string().starts_with("before_set failed: "),
            "{error}"
        );
        assert_eq!(refused(daemon.delete("ann"), HookError).code().rc(), 20);
        assert_eq!(daemon.history(), ["ann created 1"]);
        assert_eq!(calls.take(), [""; 0]);
    }
}

#[test]
fn a_before_hook_refuses_as_a_validation_error_by_returning_a_violation() {
    let spec = accounts().before_set(|_| Err(Violation::new("quota", "too much").into()));
    let error = Daemon::start(spec).set("ann", value!({})).unwrap_err();
    assert_wire!(error, {
        "error_code": "validation_error", "message": "quota: too much",
        "validation_errors": [{"field_path": ["quota"], "message": "too much"}]
    });
}

#[test]
fn an_after_hook_that_fails_or_panics_is_a_warning_and_undoes_nothing() {
    for (hook, reason) in [
        (fail as fn(&HookCall<'_>) -> _, "no"),
        (explode, "the hook panicked"),
    ] {
        let daemon = Daemon::start(accounts().after_set(hook).after_delete(hook));
        let set = wire(&daemon.set("ann", value!({})).unwrap());
        assert_wire!(set["warnings"], [format!("after_set failed: {reason}")]);
        assert_wire!(daemon.fields("ann"), {"id": "ann"});
        let deleted = wire(&daemon.delete("ann").unwrap());
        assert_wire!(
            deleted["warnings"],
            [format!("after_delete failed: {reason}")]
        );
        assert_eq!(daemon.history(), ["ann created 1", "ann deleted 2"]);
    }
}

#[test]
fn a_before_hook_runs_again_if_a_hand_edit_gets_in_before_the_commit() {
    let (calls, latch) = (Calls::default(), Latch::default());
    let daemon = Daemon::start(accounts_on_disk().before_set(latch.holding(calls.hook("before"))));
    latch.during(
        || daemon.set("ann", value!({"login": "a"})).unwrap(),
        || daemon.folder.write("accounts.mix", "ann: { quota: 9 }\n"),
    );
    assert_eq!(calls.take(), ["before ann none->null", "before ann 9->9"]);
}

#[test]
fn a_before_hook_runs_again_for_another_record_at_the_same_version() {
    let (calls, latch) = (Calls::default(), Latch::default());
    let spec = accounts_on_disk().delete_mode(DeleteMode::Hard);
    let daemon = Daemon::start(spec.before_delete(latch.holding(calls.hook("before"))));
    daemon.put("ann", 1);
    latch.during(
        || daemon.delete("ann").unwrap(),
        || {
            ["# nobody\n", "ann: { quota: 9 }\n"]
                .iter()
                .for_each(|text| daemon.edit(text))
        },
    );
    assert_eq!(calls.take(), ["before ann 1->none", "before ann 9->none"]);
}

#[test]
fn a_hand_edit_runs_after_reconcile_once_for_each_record_and_no_write_hook() {
    let calls = Calls::default();
    let daemon = Daemon::start(all_hooks(accounts_on_disk(), &calls));
    ["ann", "bob", "cy"]
        .iter()
        .for_each(|key| daemon.put(key, 1));
    calls.take();
    daemon.edit("ann: { quota: 2 }\ncy: { quota: 1 }\ndi: { quota: 3 }\n");
    daemon.edit("# The same.\ndi: { quota: 3 }\nann: { quota: 2 }\ncy: { quota: 1 }\n");
    let mut told = calls.take();
    told.sort();
    let expected = ["ann 1->2", "bob 1->none", "di none->3"];
    assert_eq!(
        told,
        expected.map(|change| format!("after_reconcile {change}"))
    );
}

#[test]
fn after_reconcile_runs_at_startup_unless_hooks_are_deferred() {
    let calls = Calls::default();
    let spec = accounts_on_disk().after_reconcile(calls.hook("told"));
    let folder = Daemon::start(spec.clone()).stop();
    folder.write("accounts.mix", "ann: { quota: 1 }\n");
    let daemon = folder.open(spec.clone());
    daemon.service.settle();
    assert_eq!(calls.take(), ["told ann none->1"]);

    daemon.stop().write("accounts.mix", "ann: { quota: 2 }\n");
    let daemon = folder
        .try_open(folder.builder().register(spec).defer_hooks())
        .unwrap();
    daemon.service.settle();
    assert_eq!(calls.take(), [""; 0]);
    daemon.service.start_hooks();
    daemon.service.settle();
    assert_eq!(calls.take(), ["told ann 1->2"]);
}

#[test]
fn an_after_reconcile_that_panics_undoes_nothing_and_stops_no_other() {
    let calls = Calls::default();
    let note = calls.hook("told");
    let daemon = Daemon::start(
        accounts_on_disk().after_reconcile(move |call| note(call).and_then(|()| explode(call))),
    );
    daemon.edit("ann: {}\nbob: {}\n");
    assert_eq!((calls.take().len(), daemon.history().len()), (2, 2));
}

/// A daemon that applies what its hooks are given would otherwise end up with the older record.
#[test]
fn the_hook_of_a_write_never_overtakes_that_of_an_earlier_hand_edit() {
    for lifecycle in [
        mixprops::LifecycleMode::Simple,
        mixprops::LifecycleMode::Saga,
    ] {
        let calls = Calls::default();
        let spec = accounts_on_disk()
            .lifecycle(lifecycle)
            .after_reconcile(calls.hook("edit"));
        let daemon = Daemon::start(
            spec.after_set(calls.hook("set"))
                .after_delete(calls.hook("delete")),
        );
        daemon.put("ann", 1);
        daemon.folder.write("accounts.mix", "ann: { quota: 2 }\n");
        daemon.put("ann", 3);
        daemon.folder.write("accounts.mix", "ann: { quota: 4 }\n");
        daemon.delete("ann").unwrap();
        daemon.service.settle();
        let expected = [
            "set ann none->1",
            "edit ann 1->2",
            "set ann 2->3",
            "edit ann 3->4",
            "delete ann 4->none",
        ];
        assert_eq!(calls.take(), expected);
    }
}

#[test]
fn a_hook_is_told_who_made_the_change_and_why_and_where_its_daemon_is() {
    let (folder, calls) = (Folder::new(), Calls::default());
    let (noted, state_dir) = (calls.clone(), folder.join("state"));
    let hook = move |call: &mixprops::HookCall<'_>| {
        assert_eq!(call.socket(), Some(state_dir.join("props.sock")));
        noted.note(format!("{} {:?}", call.actor(), call.cause()));
        Ok(())
    };
    let spec = accounts_on_disk()
        .before_set(hook.clone())
        .after_set(hook.clone());
    let builder = folder.builder().register(spec.after_reconcile(hook));
    let daemon = folder
        .try_open(builder.socket(folder.join("state/props.sock")))
        .unwrap();
    let for_root = daemon.as_peer(root());
    for_root
        .set_with("ann", value!({}), &options().cause("hired"))
        .unwrap();
    assert_eq!(calls.take(), [r#"operator:uid-0 Some("hired")"#; 2]);
    daemon.edit("ann: { quota: 1 }\n");
    assert_eq!(
        calls.take(),
        [r#"daemon:reconciliation Some("external_edit_detected")"#]
    );
}
