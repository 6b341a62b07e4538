use std::time::Duration;

use mixprops_schema::{Grantee, Id, Permission, ServiceFile};

use crate::service_file;

fn errors(text: &str) -> Vec<String> {
    let errors = ServiceFile::parse(text).unwrap_err();
    errors.iter().map(ToString::to_string).collect()
}

#[test]
fn hooks_and_grants_are_read_with_what_they_imply() {
    let settings = r#"fields: { a: { type: bool } },
        hooks: { after_set: ["./notify", "a b"], timeout_s: 1.5 },
        grants: [{ user: ann, can: [write] }, { group: 7, can: [audit] }, { anyone: true, can: [read] }]"#;
    let namespace = ServiceFile::parse(&service_file(settings))
        .unwrap()
        .namespaces
        .remove(0);
    assert_eq!(namespace.hooks.after_set.unwrap(), ["./notify", "a b"]);
    assert_eq!(namespace.hooks.timeout, Duration::from_millis(1500));

    use Permission::{Audit, Describe, DescribeFull, Read, Write};
    let grants: Vec<_> = namespace
        .grants
        .into_iter()
        .map(|g| (g.to, g.can))
        .collect();
    let expected = [
        (
            Grantee::User(Id::Name("ann".into())),
            vec![Write, Describe, DescribeFull],
        ),
        (Grantee::Group(Id::Number(7)), vec![Audit]),
        (Grantee::Anyone, vec![Read, Describe]),
    ];
    assert_eq!(grants, expected);
}

#[test]
fn every_fault_is_reported_at_once_with_its_position() {
    let text = r#"service: "Mail D"
namespaces: {
  accounts: {
    key: "emial",
    storge: "toml",
    lifecycle: "sage",
    fields: {
      email: { type: "email", secert: true },
      quota: { type: "u64", default: 0, min: 1 },
      theme: { type: "enum<light, dark" },
      age: "u64",
      nick: { help: "No type" },
    },
    hooks: { after_set: "notify --all" },
    grants: [{ user: "ann", can: ["raed"] }],
  },
}"#;
    insta::assert_snapshot!(errors(text).join("\n"));
}

#[track_caller]
fn assert_one_error(settings: &str, reason: &str) {
    let errors = errors(&service_file(settings));
    assert!(
        errors.len() == 1 && errors[0].contains(reason),
        "{settings}: {errors:?}"
    );
}

#[test]
fn a_field_that_cannot_work_is_refused() {
    let cases = [
        ("type: u64, default: x", "default: expected a whole number"),
        ("type: bool, min: 1", "does not apply"),
        ("type: u64, regex: a", "does not apply"),
        ("type: string, min: -1", "a length"),
        ("type: u64, min: 2, max: 1", "less than"),
        ("type: string, regex: '['", "invalid regex"),
        ("type: string, regex: '((a{100}){100}){100}'", "limit"),
        ("type: u64, one_of: [1, x]", "one_of[1]"),
        ("type: u64, one_of: []", "needs a value"),
        ("type: u64, unique: true, default: 1", "would share"),
        ("type: u64, since: 2, until: 1", "earlier"),
        ("type: u64, since: 1.10", "in quotes"),
        ("type: u64, default_withheld: true", "unknown setting"),
        ("type: 'enum<>'", "needs a variant"),
        ("type: 'enum<a, a>'", "twice"),
        ("type: 'option<option<u64>>'", "option of an option"),
        ("type: struct", "needs a field"),
        ("type: u64, fields: {}", "no struct"),
        (
            "type: struct, fields: { b: { type: u64, unique: true } }",
            "top-level",
        ),
    ];
    for (field, reason) in cases {
        assert_one_error(&format!("fields: {{ a: {{ {field} }} }}"), reason);
    }
}

#[test]
fn a_primary_key_that_cannot_work_is_refused() {
    for field in [
        "type: bool",
        "type: 'option<u64>'",
        "type: u64, secret: true",
        "type: u64, default: 1",
    ] {
        assert_one_error(
            &format!("key: a, fields: {{ a: {{ {field} }} }}"),
            "the primary key",
        );
    }
}

#[test]
fn settings_that_cannot_hold_together_are_refused() {
    let cases = [
        ("delete_mode: hard, require_version: true", "hard delete"),
        ("subscribe_payload: full", "a field is secret"),
        ("key: a, flat: true", "only a singleton"),
        ("key: a, canonical_key: b", "only a singleton"),
        ("aliases: [things]", "already has this name"),
        ("replay_window: { events: 0 }", "cannot be empty"),
        ("tombstone_ttl_s: -1", "negative"),
        ("hooks: { before_set: [] }", "no program"),
        ("grants: [{ can: [read] }]", "exactly one"),
        ("grants: [{ anyone: false, can: [read] }]", "exactly one"),
        (
            "grants: [{ user: 1, group: 1, can: [read] }]",
            "exactly one",
        ),
    ];
    let fields = "fields: { a: { type: string }, s: { type: string, secret: true } }";
    for (settings, reason) in cases {
        assert_one_error(&format!("{settings}, {fields}"), reason);
    }
    assert_one_error("fields: { _lifecycle: { type: bool } }", "reserved");
}

#[test]
fn one_slip_is_one_error() {
    assert_one_error("key: a, fields: { a: { type: strng } }", "unknown type");
    assert_one_error("key: a", "`fields` is missing");
    assert_one_error("fields: []", "expected a map");
    assert_one_error("fields: {}", "needs a field");
    assert_one_error(
        "fields: { a: { type: struct, fields: { b: { type: strng } } } }",
        "unknown type",
    );
}

#[test]
fn an_alias_cannot_be_another_namespace() {
    let fields = "fields: { a: { type: bool } }";
    let text =
        format!("service: s, namespaces: {{ a: {{ {fields} }}, b: {{ aliases: [a], {fields} }} }}");
    assert!(errors(&text)[0].contains("namespaces.b.aliases[0]: this name is already taken"));
}

#[test]
fn every_syntax_slip_is_reported_at_once() {
    let text = "service: s\nnamespaces: {\n  a: {}\n  b: {}\n  c: {}\n}";
    assert_eq!(errors(text).len(), 2);
}

#[test]
fn an_empty_file_says_what_it_lacks() {
    let errors = errors("");
    assert!(errors[0].starts_with("line 1, column 1: the setting `service` is missing"));
    assert!(errors[1].contains("`namespaces` is missing"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = service_file("fields: {\n a: { type: bool, help: \"x\ny\" }\n}");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(
        ServiceFile::parse(&saved).unwrap(),
        ServiceFile::parse(&text).unwrap()
    );
}

#[test]
fn the_manuals_example_is_a_valid_service_file() {
    let manual = std::fs::read_to_string("../docs/service-file.md").unwrap();
    let example = manual
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("mix")
        .unwrap();
    assert_eq!(ServiceFile::parse(example).unwrap().service, "maild");
}
