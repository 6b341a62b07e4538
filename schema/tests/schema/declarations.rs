use mixprops_schema::{
    Cardinality, Declaration, Description, Field, FieldType, Schema, StoredError, View,
};

use crate::{declare, lines};

/// Every setting away from its default.
const EVERYTHING: &str = r#"
    help: "Line one\nline two \${x}", canonical_key: "only", storage: toml, flat: true,
    external_edit_policy: refuse_startup, lifecycle: saga, require_version: true,
    tombstone_ttl_s: 0.25, replay_window: { events: 7, seconds: 9 }, subscribe_payload: full,
    schema_public: deny, conformance_level: 4, since_version: "1.2", aliases: [stuff],
    fields: {
        end: { type: 'enum<a, "b \"c\"">', default: a, help: "\~", since: 1, until: "1.1" },
        name: { type: string, min: 1, max: 9, regex: '^\w$', one_of: [a], unique: true, validator_secret: true },
        hosts: { type: "map<string, option<struct>>", fields: { "a b": { type: f64, default: 0.5 } } },
    }"#;

const SECRETS: &str = r#"key: id, lifecycle: saga, fields: {
    id: { type: string, regex: "^corp-", validator_secret: true, help: "Who" },
    size: { type: "option<list<u64>>", default: [1], min: 1, one_of: [1, 2], since: "0.2" },
    token: { type: string, secret: true, default: hunter2 },
    login: { type: "option<struct>", secret: true, fields: { pin: { type: string, default: hunter2 } } },
}"#;

#[test]
fn a_declaration_reads_back_from_its_stored_form() {
    let declared = declare(EVERYTHING);
    let stored = declared.to_stored("maild");
    assert_eq!(
        Declaration::from_stored(&stored),
        Ok(("maild".into(), declared))
    );
    insta::assert_snapshot!(stored);
}

#[test]
fn a_secret_default_is_in_no_stored_form_description_or_debug_output() {
    let declared = declare(SECRETS);
    let stored = declared.to_stored("maild");
    let full = serde_json::to_string(&declared.describe(View::Full)).unwrap();
    for text in [&stored, &full, &format!("{declared:?}")] {
        assert!(
            text.contains("token") && !text.contains("hunter2"),
            "{text}"
        );
    }
    let (_, read) = Declaration::from_stored(&stored).unwrap();
    assert!(!read.schema.field("token").unwrap().is_required());
    assert_eq!(read.to_stored("maild"), stored);
}

#[test]
fn a_newer_stored_form_is_told_from_a_damaged_one() {
    let stored = declare(SECRETS).to_stored("maild");
    let newer = stored.replace("format_version: 2", "format_version: 3\nnovelty: 1");
    assert_eq!(Declaration::from_stored(&newer), Err(StoredError::Newer(3)));
    for cut in 0..stored.len() - 1 {
        let read = Declaration::from_stored(&stored[..cut]);
        assert!(matches!(read, Err(StoredError::Damaged(_))), "cut at {cut}");
    }
}

#[test]
fn the_public_view_omits_secret_fields_and_redacts_secret_validators() {
    let public = declare(SECRETS).describe(View::Public);
    insta::assert_snapshot!(serde_json::to_string_pretty(&public).unwrap());
}

#[test]
fn the_full_view_has_every_field_and_validator() {
    let full = declare(SECRETS).describe(View::Full);
    let names: Vec<_> = full.fields.iter().map(Field::name).collect();
    assert_eq!(names, ["id", "size", "token", "login", "_lifecycle"]);
    assert_eq!(
        full.fields[0].validators().collect::<Vec<_>>(),
        ["regex:^corp-"]
    );
}

#[test]
fn a_description_survives_the_wire_and_ignores_unknown_members() {
    for view in [View::Public, View::Full] {
        let json = serde_json::to_string(&declare(SECRETS).describe(view)).unwrap();
        let read: Description =
            serde_json::from_str(&json.replace("{\"", "{\"later\":1,\"")).unwrap();
        assert_eq!(serde_json::to_string(&read).unwrap(), json);
    }
}

#[test]
fn a_type_expression_prints_as_it_parses() {
    let text = r#"map<string, list<struct{a: option<enum<x-1, "y z", "">>, "b:": url}>>"#;
    assert_eq!(text.parse::<FieldType>().unwrap().to_string(), text);
    let loose: FieldType = " list < struct { a : u64 , } >\n".parse().unwrap();
    assert_eq!(loose.to_string(), "list<struct{a: u64}>");
}

#[test]
fn a_faulty_type_expression_says_what_is_wrong() {
    let cases = [
        ("strng", "did you mean `string`"),
        ("list<u32>", "did you mean `u64`"),
        ("list<u64", "expected `>`"),
        ("list", "expected `<`"),
        ("struct{a u64}", "expected `:`"),
        ("map<u64, bool>", "keys must be `string`"),
        ("u64 u64", "after the type"),
        ("", "expected a name"),
        (&"list<".repeat(100_000), "32 levels"),
    ];
    for (text, reason) in cases {
        let error = text.parse::<FieldType>().unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_name_cannot_leave_the_state_folder() {
    let schema = Schema::new(Cardinality::singleton(), [Field::new("a", FieldType::Bool)]);
    let faults = |name: &str| Declaration::new(name, schema.clone()).check().len();
    assert_eq!(faults("mail.accounts_2"), 0);
    for name in [
        "",
        "../a",
        "a/b",
        "A",
        "a.",
        "a..b",
        "1a",
        "*",
        &"a".repeat(129),
    ] {
        assert_eq!(faults(name), 1, "{name}");
    }
}

#[test]
fn a_field_declared_twice_is_refused() {
    let fields = vec![Field::new("a", FieldType::Bool); 2];
    let declared = Declaration::new("things", Schema::new(Cardinality::singleton(), fields));
    assert_eq!(
        lines(declared.check()),
        ["fields.a: the field is declared twice"]
    );
}

#[test]
fn sqlite_storage_refuses_a_name_that_sqlite_reserves() {
    let mut declared = declare("fields: { a: { type: u64 } }");
    declared.name = "sqlite_cache".into();
    assert_eq!(declared.check(), []);
    declared.storage = mixprops_schema::Storage::Sqlite;
    assert_eq!(declared.check().len(), 1);
}
