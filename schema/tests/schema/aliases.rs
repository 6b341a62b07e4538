//! Aliases of fields, and fields that the schema lacks.

use mixprops_schema::{Declaration, Patch, Schema};

use crate::{declare, lines, map, value};

const FIELDS: &str = r#"fields: {
    token: { type: "option<string>", secret: true, aliases: ["pass"] },
    peers: { type: "list<struct>", aliases: ["hosts"], fields: {
        name: { type: "string", aliases: ["host"] }, port: { type: "option<u64>" } } } }"#;

fn lenient() -> Schema {
    declare(&format!("unknown_fields: \"warn\", {FIELDS}")).schema
}

#[test]
fn a_value_under_an_alias_is_read_as_the_field() {
    let (schema, record) = (
        lenient(),
        map(r#"hosts: [{ host: "a", prot: 1 }], tokn: "x""#),
    );
    assert_eq!(schema.validate("", &record), []);
    assert_eq!(schema.served(&record), map(r#"peers: [{ name: "a" }]"#));
    assert!(schema.is_secret("pass") && !schema.is_public("tokn"));
    assert_eq!(
        lines(schema.unserved(&record)),
        [
            "hosts[0].prot: unknown field; it is kept, but not served (did you mean `port`?)",
            "tokn: unknown field; it is kept, but not served (did you mean `token`?)"
        ]
    );
    assert_eq!(declare(FIELDS).schema.validate("", &record).len(), 2);
}

#[test]
fn both_names_at_once_are_refused() {
    assert_eq!(
        lines(lenient().validate("", &map("peers: [], hosts: []"))),
        [
            "hosts: `hosts` and `peers` are names of one field, and both are set (remove one of them)"
        ]
    );
}

#[test]
fn a_misspelt_field_does_not_stand_in_for_a_required_one() {
    let found = lenient().validate("", &map("peerz: []"));
    assert_eq!(lines(found), ["peers: required, but not set"]);
}

#[test]
fn a_write_keeps_the_keys_and_the_unknown_fields_of_the_record() {
    let old = map(r#"hosts: [{ host: "a", x: 1 }, { host: "b", x: 2 }], y: 3"#);
    let apply = |patch: Patch| patch.apply(&lenient(), Some(&old)).unwrap();
    let body = map(r#"peers: [{ name: "c" }, { name: "b", port: 1 }, { name: "a" }]"#);
    let kept = r#"hosts: [{ name: "c" }, { host: "b", port: 1, x: 2 }, { host: "a", x: 1 }], y: 3"#;
    assert_eq!(apply(Patch::Merge(body.clone())), map(kept));
    assert_eq!(apply(Patch::Replace(body)), map(kept));
    assert_eq!(
        apply(Patch::At(vec![(
            mixdata::Path::from("peers").index(0).key("name"),
            value("\"z\"")
        )])),
        map(r#"hosts: [{ host: "z", x: 1 }, { host: "b", x: 2 }], y: 3"#)
    );
}

#[test]
fn both_settings_are_stored() {
    let declared = Declaration::new("things", lenient());
    let (_, stored) = Declaration::from_stored(&declared.to_stored("maild")).unwrap();
    assert_eq!(stored, declared);
}
