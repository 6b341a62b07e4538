//! Keys, merge, replace and `field_path`.

use mixprops::ErrorCode::{NotFound, Unavailable};
use mixprops::{Field, FieldPath, FieldType, NamespaceSpec, Result, SetReply, Storage, Value};

use crate::support::*;

fn profiles() -> Daemon {
    let strings = || FieldType::list(FieldType::String);
    let members = vec![
        text("nick"),
        Field::new("tags", strings()).default(value!(["new"])),
    ];
    let limits = FieldType::map(FieldType::U64);
    let spec = accounts_with([
        quota(),
        Field::new("profile", FieldType::option(FieldType::Struct(members))),
        Field::new("limits", limits).default(value!({"day": 5})),
        Field::new("aliases", FieldType::option(strings())),
    ]);
    Daemon::start(spec.storage(Storage::Memory))
}

fn set_at(daemon: &Daemon, path: Value, value: Value) -> Result<SetReply> {
    let path: FieldPath = mixdata::from_value(path).unwrap();
    daemon.set_with("ann", value, &options().field_path(path))
}

#[test]
fn a_merge_keeps_other_fields_and_null_unsets_one() {
    for &storage in STORAGES {
        let daemon = Daemon::start(accounts().storage(storage));
        daemon
            .set("ann", value!({"login": "a", "quota": 1}))
            .unwrap();
        daemon.put("ann", 2);
        assert_wire!(daemon.fields("ann"), {"id": "ann", "login": "a", "quota": 2});
        daemon.set("ann", value!({"quota": null})).unwrap();
        assert_wire!(daemon.fields("ann"), {"id": "ann", "login": "a"});
    }
}

#[test]
fn a_merge_is_shallow() {
    let daemon = profiles();
    daemon.set("ann", value!({"limits": {"day": 1}})).unwrap();
    daemon.set("ann", value!({"limits": {"week": 2}})).unwrap();
    assert_wire!(daemon.fields("ann")["limits"], {"week": 2});
}

#[test]
fn a_replace_unsets_what_it_leaves_out_secrets_included() {
    let daemon = Daemon::start(accounts_on_disk());
    daemon
        .set("ann", value!({"login": "a", "password": "hunter2"}))
        .unwrap();
    daemon
        .set_with("ann", value!({"quota": 3}), &options().replace())
        .unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 3});
    assert!(!daemon.folder.read("accounts.mix").contains("hunter2"));
}

#[test]
fn concurrent_merges_of_different_fields_all_take_effect() {
    let names: Vec<_> = (0..8).map(|number| format!("f{number}")).collect();
    let daemon = Daemon::start(accounts_with(names.iter().map(|name| text(name))));
    race(8, |number| {
        daemon
            .set("ann", value!({ &names[number]: "set" }))
            .unwrap()
    });
    let fields = daemon.fields("ann");
    assert!(names.iter().all(|name| fields[name] == "set"), "{fields}");
}

#[test]
fn a_field_path_sets_one_value_and_leaves_its_neighbours() {
    let daemon = profiles();
    daemon
        .set("ann", value!({"profile": {"tags": ["a", "b"]}}))
        .unwrap();
    set_at(&daemon, value!(["quota"]), value!(9)).unwrap();
    set_at(&daemon, value!(["profile", "nick"]), value!("A")).unwrap();
    set_at(&daemon, value!(["profile", "tags", 1]), value!("c")).unwrap();
    set_at(&daemon, value!(["profile", "tags", 2]), value!("d")).unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 9, "profile": {"nick": "A", "tags": ["a", "c", "d"]}});
}

#[test]
fn a_field_path_into_something_unset_starts_from_its_default_at_any_depth() {
    let daemon = profiles();
    set_at(&daemon, value!(["limits", "a.b"]), value!(1)).unwrap();
    set_at(&daemon, value!(["profile", "tags", 1]), value!("x")).unwrap();
    set_at(&daemon, value!(["aliases", 0]), value!("y")).unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann", "limits": {"day": 5, "a.b": 1}, "profile": {"tags": ["new", "x"]}, "aliases": ["y"]});
}

#[test]
fn null_at_a_field_path_unsets_and_creates_nothing() {
    let daemon = profiles();
    set_at(&daemon, value!(["profile", "nick"]), Value::Nil).unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann"});
    set_at(&daemon, value!(["limits", "day"]), Value::Nil).unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann", "limits": {}});
}

#[test]
fn a_field_path_that_leads_nowhere_is_invalid() {
    let daemon = profiles();
    let too_deep = Value::List(vec!["limits".into(); 100_000]);
    for path in [
        value!([0]),
        value!(["quota", "x"]),
        value!(["aliases", 1]),
        value!(["aliases", "x"]),
        value!(["limits", 0]),
        value!(["profile", "nock"]),
        value!(["unknown"]),
        value!(["id"]),
        too_deep,
    ] {
        invalid(set_at(&daemon, path, value!("x")));
    }
    refused(daemon.get("ann"), NotFound);
}

#[test]
fn a_body_must_be_a_map_and_a_delete_takes_no_field_path() {
    let daemon = Daemon::start(accounts());
    daemon.put("ann", 1);
    for body in [value!(null), value!([]), value!("x"), value!(1)] {
        invalid(daemon.set("ann", body));
    }
    invalid(daemon.delete_with("ann", &options().field_path("quota")));
    assert_eq!(daemon.history(), ["ann created 1"]);
}

#[test]
fn the_primary_key_may_be_left_out_of_a_body_but_may_not_differ() {
    let daemon = Daemon::start(accounts());
    daemon.set("ann", value!({"id": "ann"})).unwrap();
    assert_eq!(invalid(daemon.set("ann", value!({"id": "bob"}))), ["id"]);
}

#[test]
fn a_key_is_any_text_up_to_a_kibibyte_and_is_never_parsed() {
    let longest = "é".repeat(512);
    let keys = [
        "a.b@c",
        "accounts[\"x\"].quota",
        " a\n\tb\0",
        "$x ${y}",
        "#",
        "nil",
        "../x",
        &longest,
    ];
    for &storage in DURABLE_STORAGES {
        let daemon = Daemon::start(accounts().storage(storage));
        keys.iter().for_each(|key| daemon.put(key, 1));
        invalid(daemon.set(&format!("{longest}x"), value!({})));
        invalid(daemon.set("", value!({})));
        let daemon = daemon.stop().open(accounts().storage(storage));
        for key in keys {
            assert_wire!(daemon.fields(key), {"id": key, "quota": 1});
        }
        assert_eq!(daemon.history().len(), keys.len());
    }
}

#[test]
fn a_singleton_must_be_addressed_without_a_key_and_replies_with_its_canonical_one() {
    let spec = NamespaceSpec::singleton("theme", [text("colour")]).storage(Storage::Memory);
    for (spec, canonical) in [(spec.clone(), "current"), (spec.canonical_key("it"), "it")] {
        let daemon = Daemon::start(spec);
        refused(daemon.get(""), NotFound);
        assert_eq!(
            daemon.set("", value!({"colour": "red"})).unwrap().key,
            canonical
        );
        assert_eq!(daemon.get("").unwrap(), daemon.get(canonical).unwrap());
        invalid(daemon.get("other"));
        invalid(daemon.set("other", value!({})));
        invalid(daemon.delete("other"));
        assert_eq!(daemon.delete("").unwrap().key, canonical);
    }
}

#[test]
fn a_cause_past_its_limit_is_refused_by_every_write_verb() {
    let daemon = Daemon::start(accounts());
    let cause = |bytes| options().cause("x".repeat(bytes));
    daemon.set_with("ann", value!({}), &cause(1024)).unwrap();
    invalid(daemon.set_with("ann", value!({}), &cause(1025)));
    invalid(daemon.validate("ann", value!({}), &cause(1025)));
    invalid(daemon.delete_with("ann", &cause(1025)));
}

#[test]
fn a_closed_service_is_unavailable() {
    let daemon = Daemon::start(accounts());
    daemon.put("ann", 1);
    daemon.service.close();
    refused(daemon.get("ann"), Unavailable);
    refused(daemon.list(&Default::default()), Unavailable);
    refused(daemon.set("ann", value!({})), Unavailable);
    refused(daemon.validate("ann", value!({}), &options()), Unavailable);
    refused(daemon.delete("ann"), Unavailable);
    refused(daemon.watch(None), Unavailable);
    refused(daemon.service.get_path(""), Unavailable);
}
