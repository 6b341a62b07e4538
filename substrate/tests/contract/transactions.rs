//! Several ops in one commit: all of them, or none.

use mixprops::{
    AuthPolicy, Capability, ErrorCode, Lifecycle, LifecycleMode, MAX_OPS, Op, Storage,
    TransactOptions,
};

use crate::support::*;

fn put(key: &str, quota: u64) -> Op {
    Op::set(key, value!({ "quota": quota }))
}

fn login(key: &str, login: &str) -> Op {
    Op::set(key, value!({ "login": login }))
}

#[test]
fn its_events_are_in_a_row_and_name_the_last_even_after_a_restart() {
    for &storage in STORAGES {
        let spec = || accounts_on_disk().storage(storage);
        let daemon = Daemon::start(spec());
        daemon.put("ann", 1);
        daemon.put("old", 1);
        let ops = [
            Op::check("ann").if_version(1),
            put("bob", 2),
            put("ann", 1),
            Op::delete("old"),
            put("bob", 3),
        ];
        assert_wire!(daemon.transact(ops).unwrap(), {
            "namespace": "accounts", "nseq": 6, "changed": true, "results": [
                {"key": "ann", "version": 1, "created": false, "changed": false},
                {"key": "bob", "version": 1, "created": true, "changed": true},
                {"key": "ann", "version": 2, "created": false, "changed": false},
                {"key": "old", "version": 2, "created": false, "changed": true},
                {"key": "bob", "version": 2, "created": false, "changed": true},
            ]
        });
        let daemon = match storage {
            Storage::Memory => daemon,
            _ => daemon.stop().open(spec()),
        };
        let events = daemon.watch(Some(0)).unwrap().take_replayed();
        assert_eq!(
            Vec::from_iter(events.iter().map(|it| it.transaction)),
            [1, 2, 6, 6, 6, 6],
            "{storage}"
        );
        assert_wire!(daemon.fields("bob"), {"id": "bob", "quota": 3});
    }
}

#[test]
fn a_hand_edit_is_one_transaction() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon.edit("ann: {}\nbob: {}\n");
    let events = daemon.watch(Some(0)).unwrap().take_replayed();
    assert_eq!(
        Vec::from_iter(events.iter().map(|it| it.transaction)),
        [2, 2]
    );
}

#[test]
fn a_refusal_changes_nothing_and_has_the_faults_of_every_op() {
    for &storage in STORAGES {
        let daemon = Daemon::start(accounts_on_disk().storage(storage));
        daemon.transact([login("ann", "a")]).unwrap();
        let ops = [
            put("new", 1),
            Op::delete("nobody"),
            put("bob", 0),
            login("cy", "a"),
            put("", 1),
            Op::set("x", 5),
        ];
        let error = refused(daemon.transact(ops), ErrorCode::ValidationError);
        let mut faults = Vec::from_iter(
            error
                .violations()
                .iter()
                .map(|it| (it.op.unwrap(), it.field_path.to_string())),
        );
        faults.sort();
        let expected = [(1, ""), (2, "quota"), (3, "login"), (4, ""), (5, "")];
        assert_eq!(faults, expected.map(|(op, path)| (op, path.to_owned())));
        assert_eq!(error.op(), Some(2));
        assert!(
            error.to_string().contains(r#"op 2 ("bob"): quota: "#),
            "{error}"
        );
        assert_eq!(daemon.history(), ["ann created 1"]);
    }
}

#[test]
fn a_stale_condition_outweighs_other_faults() {
    let daemon = Daemon::start(accounts());
    daemon.put("ann", 1);
    for stale in [Op::check("ann").if_version(7), put("ann", 2).if_absent()] {
        let error = refused(
            daemon.transact([put("bob", 0), stale]),
            ErrorCode::VersionMismatch,
        );
        assert_eq!((error.op(), error.current_version()), (Some(1), Some(1)));
    }
    let moved_on = daemon.transact_with([put("bob", 1)], &TransactOptions::default().if_nseq(0));
    refused(moved_on, ErrorCode::VersionMismatch);
    refused(daemon.transact([Op::check("bob")]), ErrorCode::NotFound);
    daemon.delete("ann").unwrap();
    daemon.transact([put("ann", 2).if_absent()]).unwrap();
}

#[test]
fn unique_judges_only_the_end_state() {
    for &storage in STORAGES {
        let daemon = Daemon::start(accounts_on_disk().storage(storage));
        daemon
            .transact([login("ann", "a"), login("bob", "b")])
            .unwrap();
        daemon
            .transact([login("ann", "b"), login("bob", "a")])
            .unwrap();
        daemon
            .transact([login("cy", "a"), Op::delete("bob")])
            .unwrap();
        daemon
            .transact([login("dee", "a"), login("dee", "d")])
            .unwrap();
        let twins = refused(
            daemon.transact([login("eve", "e"), login("fay", "e")]),
            ErrorCode::Conflict,
        );
        assert_eq!((twins.op(), twins.violations().len()), (Some(1), 1));
        let given_up_in_passing = [login("ann", "z"), login("eve", "b"), login("ann", "b")];
        refused(daemon.transact(given_up_in_passing), ErrorCode::Conflict);
        daemon.transact([login("fay", "e")]).unwrap();
    }
}

#[test]
fn a_refused_transaction_leaves_no_trace_in_a_commit_that_it_shares() {
    let daemon = Daemon::start(accounts_on_disk());
    let outcomes = race(8, |writer| {
        Vec::from_iter((0..10).map(|round| {
            let (key, quota) = (format!("{writer}-{round}"), writer as u64 % 2);
            let ops = [
                put("shared", 1),
                login(&key, &round.to_string()),
                put(&key, quota),
            ];
            daemon.transact(ops).is_ok()
        }))
    });
    assert_eq!(outcomes.iter().flatten().filter(|it| **it).count(), 10);
    assert_eq!(daemon.get("shared").unwrap().version, 10);
    assert_eq!(daemon.history().len(), 30);
}

#[test]
fn every_before_hook_runs_first_and_any_refuses_the_whole() {
    let calls = Calls::default();
    let before_delete = calls.hook("before_delete");
    let spec = accounts()
        .before_set(calls.hook("before_set"))
        .after_set(calls.hook("after_set"))
        .after_delete(|_| Err("no mailbox".into()))
        .before_delete(move |call| match call.key() {
            "kept" => Err("it has mail".into()),
            _ => before_delete(call),
        });
    let daemon = Daemon::start(spec);
    daemon.transact([put("kept", 1), put("old", 1)]).unwrap();
    calls.take();

    let error = refused(
        daemon.transact([put("ann", 2), Op::delete("kept")]),
        ErrorCode::HookError,
    );
    assert_eq!(
        error.to_string(),
        r#"op 1 ("kept"): before_delete failed: it has mail"#
    );
    assert_eq!(calls.take(), ["before_set ann none->2"]);
    assert_eq!(daemon.history().len(), 2);

    let reply = daemon
        .transact([put("ann", 2), Op::delete("old"), put("ann", 3)])
        .unwrap();
    let expected = [
        "before_set ann none->2",
        "before_delete old 1->none",
        "before_set ann 2->3",
        "after_set ann none->2",
        "after_set ann 2->3",
    ];
    assert_eq!(calls.take(), expected);
    assert_eq!(
        reply.warnings,
        [r#""old": after_delete failed: no mailbox"#]
    );
}

#[test]
fn transactions_with_hooks_never_wait_for_each_other_for_ever() {
    let daemon = Daemon::start(accounts().before_set(|_| Ok(())));
    race(4, |writer| {
        let keys = if writer % 2 == 0 {
            ["a", "b"]
        } else {
            ["b", "a"]
        };
        (0..50).for_each(|_| drop(daemon.transact(keys.map(|key| put(key, 1))).unwrap()));
    });
    assert_eq!(daemon.get("a").unwrap().version, 200);
}

#[test]
fn only_the_last_version_of_each_record_is_provisioned() {
    let calls = Calls::default();
    let note = calls.hook("after_set");
    let spec = accounts()
        .lifecycle(LifecycleMode::Saga)
        .after_set(move |call| match call.key() {
            "bad" => Err("no room".into()),
            _ => note(call),
        });
    let daemon = Daemon::start(spec);
    let ops = [
        put("ann", 1),
        put("bad", 1),
        put("ann", 2),
        put("gone", 1),
        Op::delete("gone"),
    ];
    let results = daemon.transact(ops).unwrap().results;
    let ends = Vec::from_iter(
        results
            .iter()
            .map(|it| (it.version, it.lifecycle.as_ref().map(Lifecycle::name))),
    );
    assert_eq!(
        ends,
        [
            (1, None),
            (2, Some("failed")),
            (3, Some("active")),
            (1, None),
            (2, None)
        ]
    );
    assert_eq!(calls.take(), ["after_set ann 1->2"]);
}

#[test]
fn a_dry_run_writes_nothing_and_runs_no_hook() {
    let calls = Calls::default();
    let daemon = Daemon::start(accounts().before_set(calls.hook("before_set")));
    let dry = TransactOptions::default().dry_run();
    let reply = daemon.transact_with([put("ann", 1)], &dry).unwrap();
    assert_eq!((reply.nseq, reply.changed), (0, true));
    assert_eq!(
        invalid(daemon.transact_with([put("ann", 0)], &dry)),
        ["quota"]
    );
    assert_eq!((daemon.history(), calls.take()), (vec![], vec![]));
}

#[test]
fn require_version_wants_a_condition_on_each_key() {
    let daemon = Daemon::start(accounts().require_version(true));
    let error = refused(
        daemon.transact([put("ann", 1).if_version(0), put("bob", 1)]),
        ErrorCode::ValidationError,
    );
    assert_eq!(error.op(), Some(1));
    daemon
        .transact([Op::check("ann").if_absent(), put("ann", 1), put("ann", 2)])
        .unwrap();
    daemon
        .transact_with([put("bob", 1)], &TransactOptions::default().if_nseq(2))
        .unwrap();
}

#[test]
fn past_the_limit_it_is_refused_without_being_read() {
    let daemon = Daemon::start(accounts());
    let error = refused(
        daemon.transact(std::iter::repeat(Op::check("ann"))),
        ErrorCode::ValidationError,
    );
    assert!(error.to_string().contains(&MAX_OPS.to_string()), "{error}");
}

#[test]
fn an_equal_set_says_so_only_to_one_who_may_read_what_it_set() {
    let changed = |lacking: Option<Capability>, fields: mixprops::Value| {
        let daemon =
            Daemon::start(accounts().auth(AuthPolicy::new(move |_, it| Some(it) != lacking)));
        assert!(
            daemon
                .set("ann", value!({"quota": 1, "password": "pw"}))
                .unwrap()
                .changed
        );
        let reply = daemon.as_peer(stranger()).set("ann", fields).unwrap();
        assert_eq!(reply.version, 2);
        reply.changed
    };
    assert!(!changed(None, value!({"password": "pw"})));
    assert!(changed(None, value!({"password": "other"})));
    assert!(!changed(Some(Capability::Secrets), value!({"quota": 1})));
    assert!(changed(
        Some(Capability::Secrets),
        value!({"password": "pw"})
    ));
    assert!(changed(Some(Capability::Read), value!({"quota": 1})));
}

#[test]
fn a_large_transaction_builds_on_its_own_earlier_ops() {
    let daemon = Daemon::start(accounts());
    daemon.put("0", 7);
    let keys = || (0..1500).map(|n| n.to_string());
    let ops = |last| {
        let logins = keys().map(|key| login(&key, &key));
        logins.chain(
            keys()
                .skip(1)
                .map(move |key| put(&key, if key == "1499" { last } else { 9 })),
        )
    };
    assert_eq!(daemon.transact(ops(0)).unwrap_err().op(), Some(2998));
    daemon.transact(ops(1)).unwrap();
    assert_wire!(daemon.fields("0"), {"id": "0", "login": "0", "quota": 7});
    assert_wire!(daemon.fields("700"), {"id": "700", "login": "700", "quota": 9});
}
