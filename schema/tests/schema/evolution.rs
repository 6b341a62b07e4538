use mixprops_schema::Declaration;

use crate::{declare, map, paths};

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

/// The last of these, when each has followed the stored copy of the one before.
fn after(releases: &[&str]) -> Declaration {
    let follow = |old: Declaration, mut new: Declaration| {
        let (_, stored) = Declaration::from_stored(&old.to_stored("maild")).unwrap();
        assert_eq!(new.check_evolution(&stored), []);
        new.succeed(&stored);
        new
    };
    releases
        .iter()
        .map(|it| declare(it))
        .reduce(follow)
        .unwrap()
}

#[test]
fn fields_and_types_change_freely_and_the_values_decide() {
    let changes = [
        ("enum<a, b>", "enum<a, b, c>", "b", "c"),
        ("u64", "i64", "1", "-1"),
        ("i64", "f64", "1", "1.5"),
        ("string", "option<string>", "x", "nil"),
        ("list<email>", "list<string>", "['a@example.org']", "[x]"),
        ("struct{x: u64}", "any", "{ x: 1 }", "[1]"),
    ];
    for (narrow, wide, in_both, only_in_wide) in changes {
        let [narrow, wide] =
            [narrow, wide].map(|it| format!("fields: {{ a: {{ type: '{it}' }} }}"));
        let [in_both, only_in_wide] = [in_both, only_in_wide].map(|it| map(&format!("a: {it}")));
        assert_eq!(after(&[&narrow, &wide]).schema.unreadable("", &in_both), []);
        let rolled_back = after(&[&narrow, &wide, &narrow]).schema;
        assert_eq!(rolled_back.unreadable("", &in_both), []);
        assert_eq!(rolled_back.unreadable("", &only_in_wide).len(), 1, "{wide}");
    }
}

#[test]
fn former_fields_are_remembered_at_any_depth_through_renames_and_restarts() {
    let first = "fields: { a: { type: 'list<struct{x: u64, y: u64}>' }, b: { type: u64 } }";
    let last = "fields: { c: { type: 'list<struct{x: u64}>', aliases: [a] } }";
    let declared = after(&[first, last, last]);
    assert_eq!(declared, after(&[first, last]));
    let record = map("c: [{ x: 1, y: 2, z: 3 }], b: 4, y: 5");
    assert_eq!(
        paths(declared.schema.validate("", &record)),
        ["c[0].z", "y"]
    );
}

#[test]
fn a_secret_that_was_removed_does_not_come_back_in_the_open_unannounced() {
    let with = |b| format!("fields: {{ a: {{ type: string }}, b: {{ type: u64, {b} }} }}");
    let stored = after(&[&with("secret: true"), ONE]);
    assert!(stored.schema.has_secret());
    assert_eq!(
        paths(declare(&with("")).check_evolution(&stored)),
        ["fields.b.secret"]
    );
    assert_eq!(declare(&with("secret: true")).check_evolution(&stored), []);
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
            assert!(refused(&format!("{old}, since_version: 2"), new).is_empty());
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
