//! Schemas that change between one start and the next.

use mixprops::{
    ExternalEditPolicy, Field, FieldPath, FieldType, GetOptions, NamespaceSpec, OutageKind,
    Property, SchemaPublic, Storage, Value, View,
};
use serde::{Deserialize, Serialize};

use crate::support::*;

/// A folder in which `ann` was stored under `spec`.
fn stored(spec: NamespaceSpec, ann: Value) -> Folder {
    let daemon = Daemon::start(spec);
    daemon.set("ann", ann).unwrap();
    daemon.stop()
}

#[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
struct Amended {
    #[property(primary_key)]
    id: String,
    login: Option<String>,
    #[property(default = 500, since = "2")]
    quota: u64,
}

#[test]
fn after_a_field_is_added_reads_must_stay_sparse_and_typed_reads_are_dense() {
    for &storage in DURABLE_STORAGES {
        let strict = |spec: NamespaceSpec| {
            spec.storage(storage)
                .external_edit_policy(ExternalEditPolicy::RefuseStartup)
        };
        let folder = stored(
            strict(accounts_with([text("login")])),
            value!({"login": "a"}),
        );
        let daemon = folder.open(strict(Amended::spec("accounts")).since_version(2));
        assert_eq!(daemon.history(), ["ann created 1"]);
        let typed = daemon.service.typed::<Amended>("accounts").unwrap();
        let ann = typed.get("ann").unwrap().unwrap();
        assert_eq!(ann.quota, 500);
        assert_eq!(
            wire(&daemon.describe(View::Public).unwrap())["fields"][2]["since"],
            "2.0.0"
        );

        daemon.set("ann", value!({"login": "b"})).unwrap();
        assert_wire!(daemon.fields("ann"), {"id": "ann", "login": "b"});
        assert_wire!(daemon.list(&Default::default()).unwrap().records[0].fields, {"id": "ann", "login": "b"});
        typed.set(&ann).unwrap();
        assert_wire!(daemon.fields("ann"), {"id": "ann", "login": "a", "quota": 500});
    }
}

#[test]
fn a_deprecated_field_is_still_read_and_may_be_unset_but_must_not_be_written() {
    let folder = stored(
        accounts_with([text("login"), quota()]),
        value!({"login": "a"}),
    );
    let daemon = folder.open(accounts_with([text("login").until(2), quota()]));
    daemon.put("ann", 1);
    assert_wire!(daemon.fields("ann"), {"id": "ann", "login": "a", "quota": 1});
    assert_eq!(
        invalid(daemon.set("ann", value!({"login": "a"}))),
        ["login"]
    );
    assert_eq!(
        invalid(daemon.set_with("ann", "b", &options().field_path("login"))),
        ["login"]
    );
    daemon.edit("ann: { login: \"b\", quota: 1 }\n");
    assert_eq!(daemon.outage().unwrap().kind, OutageKind::Broken);
    daemon.edit("ann: { login: \"a\", quota: 2 }\n");
    daemon.set("ann", value!({"login": null})).unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 2});
}

#[test]
fn a_field_path_cannot_change_a_deprecated_field_at_any_depth() {
    let spec = |deprecate: fn(Field) -> Field| {
        let limits = Field::new("limits", FieldType::option(FieldType::map(FieldType::U64)));
        let devices = FieldType::list(FieldType::Struct(vec![deprecate(text("fax"))]));
        accounts_with([deprecate(limits), Field::new("devices", devices)])
    };
    let folder = stored(
        spec(|field| field),
        value!({"limits": {"day": 1}, "devices": [{}, {"fax": "1"}]}),
    );
    let daemon = folder.open(spec(|field| field.until(2)));
    let set =
        |path: FieldPath, value: Value| daemon.set_with("ann", value, &options().field_path(path));
    let fax = FieldPath::from("devices").index(1).key("fax");
    assert_eq!(
        invalid(set(["limits", "day"].into(), Value::Nil)),
        ["limits"]
    );
    assert_eq!(invalid(set(fax.clone(), "2".into())), ["devices[1].fax"]);
    set(fax, Value::Nil).unwrap();
    set("limits".into(), Value::Nil).unwrap();
    assert_wire!(daemon.fields("ann"), {"id": "ann", "devices": [{}, {}]});
}

#[test]
fn a_forbidden_change_must_be_refused_at_registration_and_leaves_the_folder_as_it_was() {
    for &storage in DURABLE_STORAGES {
        let original = accounts_with([text("login")]).storage(storage);
        let folder = stored(original.clone(), value!({"login": "a"}));
        let contents = || {
            let files = folder
                .files()
                .into_iter()
                .map(|file| (std::fs::read(&file).unwrap(), file));
            std::collections::BTreeSet::from_iter(files)
        };
        let before = contents();
        for (spec, path) in [
            (
                accounts_with([text("login").secret()]),
                "fields.login.secret",
            ),
            (
                accounts_with([text("login").validator_secret()]),
                "fields.login.validator_secret",
            ),
            (
                original.clone().schema_public(SchemaPublic::Deny),
                "schema_public",
            ),
            (
                NamespaceSpec::singleton(
                    "accounts",
                    [Field::new("id", FieldType::String), text("login")],
                ),
                "key",
            ),
        ] {
            let newcomer = NamespaceSpec::singleton("newcomer", [quota()]);
            let opened = folder
                .builder()
                .register(newcomer)
                .register(spec.storage(storage))
                .open();
            assert_eq!(invalid(opened), [path]);
        }
        assert!(contents() == before);
        assert_eq!(folder.open(original).history(), ["ann created 1"]);
    }
}

#[test]
fn a_field_may_become_secret_and_public_again_with_a_higher_version() {
    for &storage in DURABLE_STORAGES {
        let spec = |login, version: u32| {
            accounts_with([login])
                .storage(storage)
                .since_version(version)
        };
        let daemon = stored(spec(text("login"), 1), value!({"login": "hunter2"}))
            .open(spec(text("login").secret(), 2));
        assert_wire!(daemon.fields("ann"), {"id": "ann"});
        let named = daemon.get_with("ann", &GetOptions::default().field_path("login"));
        assert_wire!(named.unwrap().value, "hunter2");
        let event = daemon.watch(Some(0)).unwrap().take_replayed().remove(0);
        assert_eq!(
            (
                event.fields_changed.len(),
                event.secret_fields_changed_count
            ),
            (0, 1)
        );
        let audited = daemon.audit(Some(0)).unwrap().take_replayed().remove(0);
        if storage != Storage::Sqlite {
            assert!(
                !daemon
                    .folder
                    .read("accounts.sidecar/history.journal.mix")
                    .contains("hunter2")
            );
        }

        let daemon = daemon.stop().open(spec(text("login"), 3));
        assert_wire!(daemon.fields("ann"), {"id": "ann", "login": "hunter2"});
        let history = daemon.audit(Some(0)).unwrap().take_replayed();
        assert_wire!(
            Vec::from_iter(history.iter().map(|event| &event.audit_digest)),
            [audited.audit_digest]
        );
    }
}

#[test]
fn a_tighter_rule_binds_a_record_only_once_it_changes() {
    let folder = stored(accounts_with([quota()]), value!({"quota": 900}));
    let daemon = folder.open(accounts_with([quota().max(600)]));
    daemon.edit("ann: { quota: 900 }\nbob: {}\n");
    assert_eq!(daemon.history(), ["ann created 1", "bob reconciled 1"]);
    assert_eq!(invalid(daemon.set("ann", value!({}))), ["quota"]);
}

#[test]
fn a_renamed_namespace_keeps_its_records_and_history_and_answers_to_its_alias() {
    for &storage in DURABLE_STORAGES {
        let folder = stored(
            accounts_with([quota()]).storage(storage),
            value!({"quota": 1}),
        );
        let users = |quota| {
            NamespaceSpec::collection("users", "id", [Field::new("id", FieldType::String), quota])
                .storage(storage)
        };
        invalid(
            folder
                .builder()
                .register(users(quota().secret()).alias("accounts"))
                .open(),
        );

        let daemon = folder.open(users(quota()).alias("accounts"));
        let by_alias = daemon
            .service
            .namespace("accounts")
            .unwrap()
            .set("ann", value!({}))
            .unwrap();
        assert_eq!(
            (by_alias.namespace.as_str(), by_alias.version),
            ("users", 2)
        );
        let daemon = daemon.stop().open(users(quota()));
        assert_eq!(daemon.history(), ["ann created 1", "ann updated 2"]);
        assert_wire!(daemon.fields("ann"), {"id": "ann", "quota": 1});
        refused(
            daemon.service.namespace("accounts"),
            mixprops::ErrorCode::NotFound,
        );
    }
}

#[test]
fn a_change_of_storage_that_would_leave_records_behind_is_refused() {
    let folder = stored(accounts_on_disk(), value!({}));
    assert_eq!(
        invalid(folder.builder().register(accounts()).open()),
        ["storage"]
    );
}
