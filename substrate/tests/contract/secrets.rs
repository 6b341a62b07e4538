//! A secret shows only in the record file, in hooks, and in replies that asked for it.

use std::io::{self, Write};
use std::sync::Once;

use mixprops::{
    Error, Field, FieldPath, FieldType, GetOptions, HookCall, HookResult, LifecycleMode,
    ListOptions, Map, NamespaceSpec, Storage, SubscribePayload, Value, View, Violation,
};
use parking_lot::Mutex;

use crate::support::*;

/// Every secret here has this in it, in whatever way it is escaped.
const MARK: &str = "s3cr3t";
const SECRET: &str = "s3cr3t \"é\\\t$x\n  s3cr3t-2";

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// All that the process has logged since the first call.
fn log() -> String {
    static INSTALL: Once = Once::new();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    INSTALL.call_once(|| subscriber.with_writer(|| Log).init());
    String::from_utf8(LOG.lock().clone()).unwrap()
}

#[track_caller]
fn assert_masked(text: impl ToString) {
    let text = text.to_string();
    assert!(text.contains("***") && !text.contains(MARK), "{text}");
}

/// Checks the events, the log, the sidecar and the `Debug` output of every handle.
#[track_caller]
fn assert_no_trace(daemon: &Daemon) {
    let events = (
        daemon.watch(Some(0)).unwrap().take_replayed(),
        daemon.audit(Some(0)).unwrap().take_replayed(),
    );
    let reads = (
        daemon.list(&Default::default()),
        daemon.describe(View::Full),
        daemon.outage(),
    );
    let handles = (&daemon.service, &**daemon, daemon.watch(Some(0)));
    let shown = format!("{events:?} {reads:?} {handles:?} {}", log());
    assert!(!shown.contains(MARK), "{shown}");
    for file in ["history.journal.mix", "schema.spec.mix"] {
        let text = daemon.folder.read(&format!("accounts.sidecar/{file}"));
        assert!(!text.contains(MARK), "{text}");
    }
}

/// Fails with both records in every spelling that a program is likely to use.
fn blab(call: &HookCall<'_>) -> HookResult {
    let records = [call.old_fields(), call.new_fields()];
    let raw = records
        .iter()
        .flatten()
        .filter_map(|fields| fields.get("password")?.as_str());
    let mix = Value::from(records[1].cloned());
    Err(format!(
        "{call:?} {} {} {mix} {records:?}",
        String::from_iter(raw),
        wire(&records)
    )
    .into())
}

fn with_password() -> Value {
    value!({ "password": SECRET })
}

#[test]
fn a_secret_is_absent_unless_it_is_named() {
    let daemon = Daemon::start(accounts());
    daemon.set("ann", with_password()).unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann"});
    let list = |options| daemon.list(&options).unwrap().records.remove(0).fields;
    assert_wire!(list(ListOptions::default()), {"id": "ann"});
    assert_wire!(list(ListOptions::default().filter([("password", SECRET)])), {"id": "ann"});
    assert_wire!(list(ListOptions::default().fields(["password"])), {"id": "ann", "password": SECRET});
    let got = daemon.get_with("ann", &GetOptions::default().field_path("password"));
    assert_eq!(got.unwrap().value, Some(SECRET.into()));
}

#[test]
fn events_count_the_secret_fields_that_changed_and_do_not_name_them() {
    log();
    let daemon = Daemon::start(accounts_on_disk());
    daemon
        .set("ann", value!({"password": SECRET, "quota": 1}))
        .unwrap();
    daemon
        .set("ann", value!({"password": SECRET, "quota": 2}))
        .unwrap();
    daemon.edit("ann: { password: \"s3cr3t-3\", quota: 2 }\n");
    let events = daemon.watch(Some(0)).unwrap().take_replayed();
    let changes = events
        .iter()
        .map(|event| (&event.fields_changed, event.secret_fields_changed_count));
    assert_wire!(
        Vec::from_iter(changes),
        [[["quota"], 1], [["quota"], 0], [[], 1]]
    );
    let audited = daemon.audit(Some(0)).unwrap().take_replayed();
    assert_eq!(audited[0].fields_changed, ["quota"]);
    assert_no_trace(&daemon);
}

#[test]
fn a_namespace_with_a_secret_must_not_have_inline_payloads() {
    let spec = accounts().subscribe_payload(SubscribePayload::Full);
    assert_eq!(
        invalid(Folder::new().builder().register(spec).open()),
        ["subscribe_payload"]
    );
}

#[test]
fn no_refusal_quotes_a_secret() {
    log();
    let tokens = Field::new("tokens", FieldType::option(FieldType::map(FieldType::U64)));
    let password = text("password").regex("^s").max(10).unique();
    let daemon = Daemon::start(accounts_with([password.secret(), tokens.secret()]));
    daemon.set("ann", value!({ "password": MARK })).unwrap();
    for body in [
        value!({ "password": MARK }),
        value!({ "password": SECRET }),
        value!({"password": "-s3cr3t"}),
        value!({ "password": [SECRET] }),
        value!({ "pasword": SECRET }),
        value!({"tokens": { MARK: SECRET }}),
        value!(SECRET),
    ] {
        let dry_run = daemon.validate("bob", body.clone(), &options());
        let shown = format!("{:?} {dry_run:?}", daemon.set("bob", body).unwrap_err());
        assert!(!shown.contains(MARK), "{shown}");
    }
    let filter = ListOptions::default().filter([("password", value!({"regex": "(s3cr3t"}))]);
    let shown = format!("{:?} {filter:?}", daemon.list(&filter).unwrap_err());
    assert!(!shown.contains(MARK), "{shown}");
    for text in [
        "ann: { password: \"s3cr3t }\n",
        "ann: { password: $s3cr3t }\n",
        "ann: { tokens: { s3cr3t: true } }\n",
    ] {
        daemon.edit(text);
        assert!(daemon.outage().is_some());
        assert_no_trace(&daemon);
    }
}

#[test]
fn a_secret_is_masked_in_the_reason_of_every_hook() {
    log();
    let daemon = Daemon::start(
        accounts_on_disk()
            .after_set(blab)
            .after_delete(blab)
            .after_reconcile(blab),
    );
    assert_masked(&daemon.set("ann", with_password()).unwrap().warnings[0]);
    let unset = daemon.set("ann", value!({"password": null})).unwrap();
    assert_masked(&unset.warnings[0]);
    daemon.edit("ann: { password: \"s3cr3t-3\" }\n");
    assert!(log().contains("after_reconcile failed: HookCall"));
    assert_masked(&daemon.delete("ann").unwrap().warnings[0]);
    daemon.set("ann", with_password()).unwrap();
    assert_no_trace(&daemon);

    let daemon = daemon
        .stop()
        .open(accounts_on_disk().before_set(blab).before_delete(blab));
    assert_masked(daemon.set("ann", value!({"quota": 1})).unwrap_err());
    assert_masked(daemon.delete("ann").unwrap_err());
    assert_no_trace(&daemon);
}

#[test]
fn a_secret_is_masked_in_the_reason_of_a_failed_saga() {
    log();
    let daemon = Daemon::start(
        accounts_on_disk()
            .lifecycle(LifecycleMode::Saga)
            .after_set(blab),
    );
    assert_masked(wire(&daemon.set("ann", with_password()).unwrap()));
    assert_masked(daemon.fields("ann"));
    assert_no_trace(&daemon);
}

#[test]
fn a_secret_is_masked_in_the_violations_of_validators_and_hooks() {
    fn faults(record: &Map) -> Vec<Violation> {
        let (text, path) = (
            wire(record).to_string(),
            FieldPath::from("password").key(MARK),
        );
        vec![Violation::new(path, &text).with_hint(&text)]
    }
    for spec in [
        accounts().validator(faults),
        accounts().before_set(|call| Err(faults(call.new_fields().unwrap()).remove(0).into())),
        accounts().before_set(|call| Err(Error::from(faults(call.new_fields().unwrap())).into())),
    ] {
        assert_masked(wire(
            &Daemon::start(spec).set("ann", with_password()).unwrap_err(),
        ));
    }
}

/// The warning of a hook that fails with `reason`, after a set of `secret`.
fn warning(secret: Field, value: Value, reason: String) -> String {
    let spec = NamespaceSpec::singleton("vault", [secret.secret()]).storage(Storage::Memory);
    let daemon = Daemon::start(spec.after_set(move |_| Err(reason.clone().into())));
    let warning = daemon
        .set("", value!({ "it": value }))
        .unwrap()
        .warnings
        .remove(0);
    warning
        .strip_prefix("after_set failed: ")
        .unwrap()
        .to_owned()
}

#[test]
fn every_part_of_a_secret_is_masked_and_so_is_its_default() {
    let of = |field_type| Field::new("it", field_type);
    let (strings, numbers) = (
        FieldType::list(FieldType::String),
        FieldType::map(FieldType::U64),
    );
    for (field, value, reason, expected) in [
        (
            of(FieldType::String).default("dflt"),
            Value::Nil,
            "<dflt>",
            "<***>",
        ),
        (of(FieldType::U64), value!(4711), "pin 4711.", "pin ***."),
        (of(numbers), value!({"tok": 4711}), "tok=4711", "***=***"),
        (
            of(strings),
            value!(["abcd", "cdef", "b"]),
            "<abcdef> b",
            "<***> ***",
        ),
        (of(FieldType::String), value!("aba"), "<ababa>", "<***>"),
        (
            of(FieldType::String),
            value!("é😀"),
            r"<\u00e9\ud83d\ude00>",
            "<***>",
        ),
    ] {
        assert_eq!(warning(field, value, reason.into()), expected);
    }
}

#[test]
fn a_reason_is_one_short_printable_line_and_its_cut_uncovers_no_secret() {
    let secret = MARK.repeat(1000);
    let reason = format!("a\u{1b}[2J\nb {secret} {}", "é".repeat(5000));
    let shown = warning(text("it"), secret.into(), reason);
    assert!(
        shown.starts_with("a [2J b *** éé") && shown.ends_with("é…"),
        "{shown}"
    );
    assert!(shown.len() < 1100);
}

#[test]
fn a_hooks_reason_has_the_secrets_of_every_record_masked_whenever_they_were_set() {
    let spec = accounts().before_delete(|_| Err("first-one second-one third-one".into()));
    let daemon = Daemon::start(spec);
    daemon.put("plain", 1);
    let reason = |key, password: &str| {
        daemon.set(key, value!({"password": password})).unwrap();
        daemon.delete("plain").unwrap_err().to_string()
    };
    assert!(reason("ann", "first-one").ends_with(": *** second-one third-one"));
    assert!(reason("bob", "second-one").ends_with(": *** *** third-one"));
    daemon.set("cy", value!({"password": "third-one"})).unwrap();
    (1..1100).for_each(|quota| daemon.put("plain", quota));
    assert!(reason("dee", "other").ends_with(": *** *** ***"));
}
