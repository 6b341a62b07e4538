//! What a set refuses, custom validators, and the dry run.

use std::sync::{Arc, Mutex};

use mixprops::ErrorCode::NotFound;
use mixprops::Namespace;
use mixprops::{Field, FieldType, Map, NamespaceSpec, OutageKind, Storage, Violation};

use crate::support::*;

fn strict() -> NamespaceSpec {
    let login = Field::new("login", FieldType::String);
    let aliases = Field::new("aliases", FieldType::list(FieldType::Email));
    let fields = [
        login.regex("^[a-z]+$").unique(),
        quota(),
        aliases.default(value!([])),
    ];
    accounts_with(fields).storage(Storage::Memory)
}

fn even_quota(record: &Map) -> Vec<Violation> {
    let is_odd = wire(record)["quota"].as_u64().unwrap() % 2 == 1;
    Vec::from_iter(is_odd.then(|| Violation::new("quota", "must be even")))
}

#[test]
fn all_failures_are_reported_together_each_with_its_path() {
    let daemon = Daemon::start(strict());
    daemon.set("ann", value!({"login": "ann"})).unwrap();
    let body = value!({"login": "ann", "quota": 0, "aliases": ["a@example.org", "b"], "qouta": 1});
    let paths = invalid(daemon.set("bob", body));
    assert_eq!(paths, ["aliases[1]", "login", "qouta", "quota"]);
}

#[test]
fn a_validation_error_has_its_paths_as_arrays() {
    let daemon = Daemon::start(strict());
    let error = daemon
        .set("ann", value!({"login": "a", "aliases": [1]}))
        .unwrap_err();
    let body = wire(&error);
    assert_eq!(body["error_code"], "validation_error");
    assert_wire!(body["validation_errors"][0]["field_path"], ["aliases", 0]);
}

#[test]
fn validation_sees_the_merged_record() {
    let daemon = Daemon::start(strict());
    assert_eq!(invalid(daemon.set("ann", value!({"quota": 2}))), ["login"]);
    daemon.set("ann", value!({"login": "ann"})).unwrap();
    daemon.put("ann", 2);
    assert_eq!(
        invalid(daemon.set("ann", value!({"login": null}))),
        ["login"]
    );
    let replaced = daemon.set_with("ann", value!({"quota": 2}), &options().replace());
    assert_eq!(invalid(replaced), ["login"]);
}

#[test]
fn validate_finds_what_a_set_would_and_is_empty_when_it_would_succeed() {
    let requests = [
        (value!({"login": "bob"}), options()),
        (value!({"login": "ann"}), options()),
        (value!({"login": "B", "quota": 0}), options()),
        (value!({"login": "bob", "quota": 3}), options()),
        (value!({"login": "bob"}), options().if_version(4)),
        (value!({"login": "bob"}), options().if_version(0)),
        (value!({}), options().replace()),
        (value!("bob"), options().field_path("login")),
        (value!(7), options().field_path("login")),
    ];
    for (body, options) in requests {
        let daemon = Daemon::start(strict().validator(even_quota));
        daemon.set("ann", value!({"login": "ann"})).unwrap();
        let found = daemon
            .validate("bob", body.clone(), &options)
            .unwrap()
            .validation_errors;
        let found: Vec<_> = found.iter().map(ToString::to_string).collect();
        let refusal = daemon.set_with("bob", body, &options).err();
        assert_eq!(
            found.join("; "),
            refusal.map_or(String::new(), |error| error.to_string())
        );
    }
}

#[test]
fn validate_must_not_invoke_hooks_write_or_emit() {
    let calls = Calls::default();
    let hooked = accounts_on_disk().before_set(calls.hook("before"));
    let daemon = Daemon::start(hooked.after_set(calls.hook("after")));
    let file = daemon.folder.read("accounts.mix");
    let reply = daemon
        .validate("ann", value!({"quota": 2}), &options())
        .unwrap();
    assert_wire!(reply, {"namespace": "accounts", "key": "ann", "validation_errors": []});
    assert_eq!((calls.take(), daemon.history()), (vec![], vec![]));
    assert_eq!(daemon.folder.read("accounts.mix"), file);
    refused(daemon.get("ann"), NotFound);
}

#[test]
fn validate_reports_a_missing_if_version_where_one_is_required() {
    let daemon = Daemon::start(accounts().require_version(true));
    let reply = daemon.validate("ann", value!({}), &options()).unwrap();
    assert!(reply.validation_errors[0].message.contains("if_version"));
}

#[test]
fn a_custom_validator_sees_the_key_and_defaults_of_a_record_that_fits_the_schema() {
    let calls = Calls::default();
    let seen = calls.clone();
    let daemon = Daemon::start(accounts().validator(move |record| {
        let record = wire(record);
        seen.note(format!("{} {}", record["id"], record["quota"]));
        Vec::new()
    }));
    invalid(daemon.set("bob", value!({"quota": "many"})));
    daemon.set("ann", value!({})).unwrap();
    assert_eq!(calls.take(), ["\"ann\" 500"]);
    assert_wire!(daemon.fields("ann"), {"id": "ann"});
}

#[test]
fn every_custom_validator_reports_and_one_that_panics_refuses_only_that_write() {
    let daemon = Daemon::start(accounts().validator(even_quota).validator(|record| {
        assert_ne!(wire(record)["quota"], 13, "a validator that panics");
        Vec::new()
    }));
    assert_eq!(invalid(daemon.set("ann", value!({"quota": 13}))).len(), 2);
    daemon.put("ann", 2);
}

#[test]
fn a_validator_that_writes_is_refused_and_does_not_hang() {
    let (calls, own) = (Calls::default(), Arc::new(Mutex::new(None::<Namespace>)));
    let (seen, target) = (calls.clone(), own.clone());
    let daemon = Daemon::start(accounts().validator(move |_| {
        let accounts = target.lock().unwrap().take().unwrap();
        seen.note(accounts.set("bob", value!({})).unwrap_err().to_string());
        seen.note(accounts.delete("bob").unwrap_err().to_string());
        Vec::new()
    }));
    *own.lock().unwrap() = daemon.service.namespace("accounts").ok();
    daemon.set("ann", value!({})).unwrap();
    assert_eq!(
        calls.take(),
        ["a validator or a check cannot write; do that in another hook"; 2]
    );
    daemon.delete("ann").unwrap();
}

#[test]
fn a_custom_validator_judges_hand_edits_too() {
    let daemon = Daemon::start(accounts_on_disk().validator(even_quota));
    daemon.edit("ann: {\n  quota: 3,\n}\n");
    let outage = daemon.outage().unwrap();
    assert_eq!(outage.kind, OutageKind::Broken);
    assert!(outage.message.contains("must be even"), "{outage}");
    daemon.edit("ann: { quota: 4 }\n");
    assert_eq!(daemon.history(), ["ann reconciled 1"]);
}

#[test]
fn what_toml_cannot_hold_is_invalid_only_in_a_toml_namespace() {
    let gaps = FieldType::list(FieldType::option(FieldType::U64));
    let spec = accounts_with([quota(), Field::new("gaps", FieldType::option(gaps))]);
    let body = value!({"quota": u64::MAX, "gaps": [1, null]});
    let toml = Daemon::start(spec.clone().storage(Storage::Toml));
    assert_eq!(invalid(toml.set("ann", body.clone())), ["gaps[1]", "quota"]);
    let mix = Daemon::start(spec);
    mix.set("ann", body).unwrap();
    assert_wire!(mix.fields("ann"), {"id": "ann", "quota": u64::MAX, "gaps": [1, null]});
}

#[test]
fn the_limit_on_a_record_counts_the_fields_that_a_merge_keeps() {
    let daemon = Daemon::start(accounts());
    let half = "x".repeat(600_000);
    daemon.set("ann", value!({ "login": half })).unwrap();
    let error = daemon.set("ann", value!({ "password": half })).unwrap_err();
    assert!(error.to_string().contains("1048576"), "{error}");
}
