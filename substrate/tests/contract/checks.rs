//! Rules over a whole namespace bind every way of changing it.

use mixprops::{
    ApplyOptions, ErrorCode, Map, NamespaceSpec, Op, OutageKind, TransactOptions, Violation,
};

use crate::support::*;

/// The quotas may not pass 100 together.
fn limited() -> NamespaceSpec {
    accounts_on_disk().check(|records| {
        let quotas = records
            .iter()
            .map(|(_, fields)| fields.get("quota")?.as_u64());
        match quotas.flatten().sum::<u64>() {
            0..=100 => Ok(()),
            sum => Err(Violation::new(
                mixprops::FieldPath::root(),
                format!("the quotas sum to {sum}"),
            )
            .into()),
        }
    })
}

fn put(key: &str, quota: u64) -> Op {
    Op::set(key, value!({ "quota": quota }))
}

#[test]
fn a_rule_sees_the_state_that_would_result_with_defaults() {
    for &storage in STORAGES {
        let daemon = Daemon::start(limited().storage(storage));
        daemon.transact([put("ann", 60), put("bob", 40)]).unwrap();
        let error = refused(daemon.set("cy", value!({})), ErrorCode::ValidationError);
        assert_eq!(error.to_string(), "the quotas sum to 600");
        let verdict = daemon
            .validate("bob", value!({"quota": 41}), &options())
            .unwrap();
        assert_eq!(
            verdict.validation_errors[0].message,
            "the quotas sum to 101"
        );
        let dry = ApplyOptions::from(TransactOptions::default().dry_run());
        refused(
            daemon.apply(Map::from([("bob", value!({"quota": 41}))]), &dry),
            ErrorCode::ValidationError,
        );
        daemon.transact([put("bob", 90), put("ann", 10)]).unwrap();
        daemon.transact([put("cy", 90), Op::delete("bob")]).unwrap();
        assert_eq!(daemon.history().len(), 6, "{storage}");
    }
}

#[test]
fn writers_cannot_race_past_a_rule() {
    for &storage in STORAGES {
        let daemon = Daemon::start(limited().storage(storage));
        let outcomes = race(12, |writer| {
            daemon
                .set(&writer.to_string(), value!({"quota": 30}))
                .is_ok()
        });
        assert_eq!(outcomes.iter().filter(|it| **it).count(), 3, "{storage}");
    }
}

#[test]
fn a_hand_edit_that_breaks_a_rule_leaves_the_namespace_broken_with_the_reason() {
    let is_broken_by = |daemon: &Daemon, reason: &str| {
        let outage = daemon.outage().unwrap();
        assert!(
            outage.kind == OutageKind::Broken && outage.message.contains(reason),
            "{outage}"
        );
    };
    let daemon = Daemon::start(limited());
    daemon.edit("ann: { quota: 60 }\nbob: { quota: 40 }\n");
    daemon.edit("ann: { quota: 60 }\nbob: { quota: 41 }\n");
    is_broken_by(&daemon, "accounts.mix:2:1: bob: the quotas sum to 101");
    assert_wire!(daemon.fields("bob"), {"id": "bob", "quota": 40});
    daemon.edit("ann: { quota: 59 }\nbob: { quota: 41 }\n");
    assert_eq!(daemon.outage(), None);

    let folder = daemon.stop();
    folder.write("accounts.mix", "ann: { quota: 59 }\nbob: { quota: 42 }\n");
    is_broken_by(&folder.open(limited()), "the quotas sum to 101");
}

#[test]
fn a_stale_save_is_judged_with_the_writes_that_it_lacks() {
    let daemon = Daemon::start(limited());
    daemon.put("ann", 50);
    let buffer = daemon.folder.read("accounts.mix");
    daemon.put("bob", 40);
    daemon.edit(&buffer.replace("quota: 50", "quota: 70"));
    assert!(
        daemon
            .outage()
            .unwrap()
            .message
            .contains("the quotas sum to 110")
    );
}

#[test]
fn an_edit_at_startup_shows_a_check_the_secrets_of_the_other_records_and_masks_them() {
    let folder = Daemon::start(accounts_on_disk()).stop();
    folder.write("accounts.mix", "ann: { password: \"hunter2\" }\n");
    let folder = folder.open(accounts_on_disk()).stop();
    folder.write("accounts.mix", "ann: { password: \"hunter2\" }\nbob: {}\n");
    let telling =
        accounts_on_disk().check(|records| Err(wire(&records.get("ann")).to_string().into()));
    let message = folder.open(telling).outage().unwrap().message;
    assert!(
        message.contains(r#"check failed: {"id":"ann","password":"***""#),
        "{message}"
    );
}

#[test]
fn a_check_is_spared_what_changes_nothing_and_can_neither_write_nor_take_the_namespace_down() {
    let (calls, handle) = (
        Calls::default(),
        std::sync::Arc::new(std::sync::OnceLock::<mixprops::Namespace>::new()),
    );
    let (noted, own) = (calls.clone(), std::sync::Arc::downgrade(&handle));
    let daemon = Daemon::start(accounts().check(move |records| {
        noted.note(records.len().to_string());
        assert!(records.get("panic").is_none());
        if records.get("writer").is_some() {
            own.upgrade()
                .unwrap()
                .get()
                .unwrap()
                .set("other", Map::new())?;
        }
        Ok(())
    }));
    handle.set((*daemon).clone()).unwrap();
    daemon.put("ann", 1);
    daemon.put("ann", 1);
    daemon.transact([Op::check("ann")]).unwrap();
    assert_eq!(calls.take(), ["1"]);
    let error = refused(daemon.set("writer", Map::new()), ErrorCode::HookError);
    assert!(error.to_string().contains("cannot write"), "{error}");
    refused(daemon.set("panic", Map::new()), ErrorCode::HookError);
    daemon.put("bob", 1);
}

#[test]
fn a_command_is_given_the_whole_state_and_may_refuse_it() {
    let folder = Folder::new();
    let declared = folder.declare(
        r#"accounts: {
            key: "id", fields: { id: { type: "string" }, quota: { type: "u64", default: 5 } },
            hooks: { check: ["sh", "-c", "cat > state.json; ! grep -q bad state.json || { echo no good >&2; exit 1; }"] },
        }"#,
    );
    let daemon = folder.try_open(declared.unwrap()).unwrap();
    daemon
        .transact([put("bob", 1), Op::set("ann", Map::new())])
        .unwrap();
    let expected = r#"{"namespace":"accounts","records":[{"key":"ann","fields":{"id":"ann","quota":5}},{"key":"bob","fields":{"id":"bob","quota":1}}],"#;
    let given = folder.read("state.json");
    assert!(given.starts_with(expected), "{given}");
    let error = refused(daemon.set("bad", Map::new()), ErrorCode::HookError);
    assert_eq!(error.to_string(), "check failed: no good");
    assert_eq!(daemon.history().len(), 2);
}
