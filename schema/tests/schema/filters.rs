use mixprops_schema::{Filter, Schema};

use crate::{declare, lines, map};

fn schema() -> Schema {
    declare(
        r#"key: id, fields: {
            id: { type: string },
            quota: { type: u64, default: 500 },
            nick: { type: "option<string>" },
            token: { type: "option<string>", secret: true },
        }"#,
    )
    .schema
}

fn matching(filter: &str) -> String {
    let schema = schema();
    let mut filter = Filter::new(&schema, &map(filter)).unwrap();
    let records = [
        ("a", "quota: 1, nick: ann"),
        ("b", "nick: bob"),
        ("c", "quota: 900"),
    ];
    let kept = records
        .iter()
        .filter(|(key, record)| filter.matches(key, &map(record)).unwrap());
    kept.map(|(key, _)| *key).collect()
}

#[test]
fn predicates_compose_with_and() {
    assert_eq!(matching(""), "abc");
    assert_eq!(matching("nick: bob"), "b");
    assert_eq!(matching("nick: { regex: 'n$' }"), "a");
    assert_eq!(matching("quota: { in: [1.0, 900] }"), "ac");
    assert_eq!(matching("quota: { gt: 1, lt: 900 }"), "b");
    assert_eq!(matching("quota: { gt: 1 }, id: { in: [a, c] }"), "c");
}

#[test]
fn an_unset_field_counts_as_its_default_or_nil() {
    assert_eq!(matching("quota: 500"), "b");
    assert_eq!(matching("nick: nil"), "c");
}

#[test]
fn a_filter_that_does_not_fit_the_schema_is_refused() {
    let cases = [
        ("quota: x", "expected a whole number"),
        ("quota: { regex: a }", "does not apply"),
        ("nick: { gt: 1 }", "does not apply"),
        ("quota: { gt: x }", "takes a number"),
        ("quota: { in: [1, x] }", "expected a whole number"),
        ("quota: { in: 1 }", "takes a list"),
        ("quota: {}", "known predicate"),
        ("nick: { regx: a }", "did you mean `regex`"),
        ("nick: { regex: '(' }", "unclosed group"),
        ("nick: { regex: '((a{100}){100}){100}' }", "limit"),
        (&format!("nick: {{ regex: {} }}", "a".repeat(5000)), "limit"),
        ("qouta: 1", "did you mean `quota`"),
    ];
    for (filter, reason) in cases {
        let report = lines(Filter::new(&schema(), &map(filter)).unwrap_err());
        assert!(
            report.len() == 1 && report[0].contains(reason),
            "{report:?}"
        );
    }
}

#[test]
fn a_filter_names_its_fields_but_gives_no_secret_away() {
    let schema = schema();
    let filter = Filter::new(&schema, &map("token: hunter2, quota: 1")).unwrap();
    assert_eq!(filter.fields().collect::<Vec<_>>(), ["quota", "token"]);
    assert!(!format!("{filter:?}").contains("hunter2"));
    assert_eq!(lines(schema.check_names(["tokn"])), ["tokn: unknown field"]);
}
