use mixprops_schema::Declaration;

use crate::{declare, paths};

/// What is refused when `new` is registered over the stored copy of `old`.
fn refused(old: &str, new: &str) -> Vec<String> {
    let (_, stored) = Declaration::from_stored(&declare(old).to_stored("maild")).unwrap();
    paths(declare(new).check_evolution(&stored))
}

fn field_refused(old: &str, new: &str) -> Vec<String> {
    let settings = |field| format!("fields: {{ a: {{ {field} }} }}");
    refused(&settings(old), &settings(new))
}

const ONE: &str = "fields: { a: { type: string } }";

#[test]
fn a_new_field_must_have_a_default() {
    let with = |b| format!("fields: {{ a: {{ type: string }}, b: {{ {b} }} }}");
    assert_eq!(refused(ONE, &with("type: u64, since: 1")), ["fields.b"]);
    assert!(refused(ONE, &with("type: u64, since: 1, default: 0")).is_empty());
    assert!(refused(ONE, &with("type: 'option<u64>'")).is_empty());
}

#[test]
fn a_type_must_not_change_in_place() {
    let pairs = [
        ("u64", "i64"),
        ("string", "option<string>"),
        ("list<string>", "list<email>"),
        ("enum<a, b>", "enum<a>"),
        ("enum<a, b>", "enum<a, b, c>"),
    ];
    for (old, new) in pairs {
        let (old, new) = (format!("type: '{old}'"), format!("type: '{new}'"));
        assert_eq!(field_refused(&old, &new), ["fields.a.type"], "{new}");
    }
    assert!(field_refused("type: 'enum<a, b>'", "type: 'enum<b, a>'").is_empty());
}

#[test]
fn nested_fields_evolve_by_the_same_rules() {
    let old = "type: 'list<struct{x: u64}>'";
    assert!(field_refused(old, "type: 'list<struct{x: u64, y: option<u64>}>'").is_empty());
    assert_eq!(
        field_refused(old, "type: 'list<struct{x: bool, y: u64}>'"),
        ["fields.a.fields.x.type", "fields.a.fields.y"]
    );
}

#[test]
fn a_field_is_deprecated_and_not_removed() {
    assert!(field_refused("type: u64", "type: u64, until: 2").is_empty());
    assert_eq!(
        refused(ONE, "fields: { b: { type: 'option<u64>' } }"),
        ["fields.a"]
    );
}

#[test]
fn a_field_cannot_lose_its_default_even_a_secret_one() {
    assert_eq!(
        field_refused("type: u64, default: 1", "type: u64"),
        ["fields.a"]
    );
    let secret = "type: u64, secret: true";
    assert_eq!(
        field_refused(&format!("{secret}, default: 1"), secret),
        ["fields.a"]
    );
}

#[test]
fn defaults_validators_and_help_may_change() {
    assert!(
        field_refused(
            "type: u64, default: 1",
            "type: u64, default: 2, min: 2, help: x"
        )
        .is_empty()
    );
}

#[test]
fn a_change_of_visibility_must_raise_the_version() {
    let changes = [
        (
            "fields: { a: { type: string, secret: true } }",
            "fields.a.secret",
        ),
        (
            "fields: { a: { type: string, validator_secret: true } }",
            "fields.a.validator_secret",
        ),
        (
            "fields: { a: { type: string } }, schema_public: deny",
            "schema_public",
        ),
    ];
    for (changed, path) in changes {
        for (old, new) in [(ONE, changed), (changed, ONE)] {
            assert_eq!(refused(old, new), [path]);
            assert!(refused(old, &format!("{new}, since_version: '0.2'")).is_empty());
        }
    }
}

#[test]
fn cardinality_is_fixed_at_registration() {
    let collection = format!("key: a, {ONE}");
    assert_eq!(refused(ONE, &collection), ["key"]);
    assert_eq!(refused(&collection, ONE), ["key"]);
}
