use mixdata::{Map, Value};
use mixprops_schema::{MAX_KEY_BYTES, MAX_RECORD_BYTES, Schema};

use crate::{declare, lines, map, paths, value};

fn one_field(settings: &str) -> Schema {
    declare(&format!("fields: {{ it: {{ {settings} }} }}")).schema
}

fn faults(schema: &Schema, it: &str) -> Vec<String> {
    lines(schema.validate("", &Map::from([("it", value(it))])))
}

#[track_caller]
fn assert_judges(settings: &str, good: &[&str], bad: &[&str]) {
    let schema = one_field(settings);
    for it in good {
        assert_eq!(faults(&schema, it), [""; 0], "{settings}: {it}");
    }
    for it in bad {
        assert_eq!(faults(&schema, it).len(), 1, "{settings}: {it}");
    }
}

fn accounts() -> Schema {
    declare(
        r#"key: "email", fields: {
            email: { type: "email" },
            username: { type: "string", regex: "^[a-z]+$", unique: true },
            quota_mb: { type: "u64", default: 500, min: 1 },
            theme: { type: "enum<light, dark>", default: "light" },
            pager: { type: "string", until: "0.2" },
            hosts: { type: "list<struct>", default: [], fields: {
                name: { type: "string" },
                port: { type: "u64", default: 25, max: 65535 },
                note: { type: "option<string>" },
                weight: { type: "u64", until: 1 },
            } },
        }"#,
    )
    .schema
}

#[test]
#[rustfmt::skip]
fn each_type_accepts_exactly_its_values() {
    let judge = |name: &str, good: &[&str], bad: &[&str]| assert_judges(&format!("type: '{name}'"), good, bad);
    judge("bool", &["true", "false"], &["True", "1", "nil"]);
    judge("i64", &["-9223372036854775808", "1e3"], &["9223372036854775808", "1.5", "'1'"]);
    judge("u64", &["18446744073709551615", "0"], &["-1", "18446744073709551616"]);
    judge("f64", &["1", "-0.5"], &["'1.0'", "[]"]);
    judge("string", &["''", "'é'"], &["7", "{}"]);
    judge("bytes", &["''", "'aGk='"], &["'aGk'", "'a b='"]);
    judge("path", &["'/etc'", "'a b/c'"], &["''", r#""a\0b""#]);
    judge("email", &["'a.b+c@example.org'", "'root@localhost'", "'zoë@exämple.org'"],
        &["'ann'", "'@a'", "'a@'", "'a@b@c'", "'a b@c'", "'a@b..c'", r#""a@b\n""#]);
    judge("url", &["'https://example.org/a?b#c'", "'mailto:a@b'", "'file:///etc'"],
        &["'example.org'", "'http://'", "'http://a b'"]);
    judge(r#"enum<a, "b, c">"#, &["a", "'b, c'"], &["b", "A", "1"]);
    judge("list<option<u64>>", &["[]", "[1, nil]"], &["1", "[x]"]);
    judge("list<u64>", &["[1]"], &["[nil]"]);
    judge("map<string, list<bool>>", &["{}", "{ a: [true] }"], &["[]", "{ a: [1] }"]);
    judge("struct{a: u64, b: option<u64>}", &["{ a: 1 }"], &["{}", "{ a: 1, c: 1 }"]);
    judge("option<u64>", &["nil", "1"], &["x"]);
}

#[test]
fn a_float_must_be_finite() {
    let record = Map::from([("it", f64::INFINITY)]);
    assert_eq!(paths(one_field("type: f64").validate("", &record)), ["it"]);
}

#[test]
#[rustfmt::skip]
fn each_validator_accepts_exactly_its_values() {
    assert_judges("type: i64, min: -1, max: 1", &["-1", "1"], &["-2", "2"]);
    assert_judges("type: u64, max: 9007199254740992", &["9007199254740992"], &["9007199254740993"]);
    assert_judges("type: 'option<string>', min: 2, max: 2", &["'éé'", "nil"], &["'é'", "abc"]);
    assert_judges("type: bytes, max: 2", &["'aGk='"], &["'aGVq'"]);
    assert_judges("type: 'list<u64>', min: 1", &["[0]"], &["[]"]);
    assert_judges("type: 'map<string, u64>', max: 1", &["{ a: 1, b: nil }"], &["{ a: 1, b: 2 }"]);
    assert_judges(r"type: string, regex: '^\w{1,64}$'", &["abc"], &["'a b'", r#""a\n""#]);
    assert_judges("type: 'list<string>', regex: '^a'", &["[ab, ac]"], &["[ab, b]"]);
    assert_judges("type: f64, one_of: [1, 2.5]", &["1.0", "2.5"], &["2"]);
}

#[test]
fn all_failures_are_reported_together_with_paths_and_suggestions() {
    let record =
        map("qouta_mb: 1, theme: drak, hosts: [{ name: a }, { port: 70000 }], _lifecycle: {}");
    insta::assert_snapshot!(lines(accounts().validate("ann", &record)).join("\n"));
}

#[test]
fn a_secret_shows_in_no_message_hint_or_path() {
    let cases = [
        ("type: u64", "hunter2"),
        ("type: 'map<string, u64>'", "{ hunter2: x }"),
        ("type: 'struct{a: option<u64>}'", "{ hunter2: 1 }"),
        ("type: string, one_of: [hunter3]", "hunter2"),
        ("type: string, regex: '^a', max: 3", "hunter2"),
    ];
    for (settings, it) in cases {
        let report = faults(&one_field(&format!("secret: true, {settings}")), it).concat();
        assert!(
            report.starts_with("it: ") && !report.contains("hunter"),
            "{report}"
        );
    }
}

#[test]
fn a_secret_validator_shows_in_no_message() {
    let schema =
        one_field("type: string, regex: '^x', min: 77, one_of: [y], validator_secret: true");
    assert_eq!(faults(&schema, "a"), ["it: the value is not allowed"; 3]);
}

#[test]
fn the_stored_form_has_no_key_no_nils_and_no_defaults() {
    let written =
        "email: 'a@b', username: a, theme: nil, quota_mb: 1e3, hosts: [{ name: h, note: nil }]";
    let stored = accounts().normalize("a@b", map(written)).unwrap();
    assert_eq!(
        stored.to_string(),
        r#"{ username: "a", quota_mb: 1000, hosts: [{ name: "h" }] }"#
    );
}

#[test]
fn defaults_are_filled_at_every_depth() {
    let mut record = map("username: a, theme: nil, hosts: [{ name: h }]");
    accounts().fill_defaults(&mut record);
    assert_eq!(
        record,
        map("username: a, theme: light, quota_mb: 500, hosts: [{ name: h, port: 25 }]")
    );
}

#[test]
fn a_written_primary_key_must_agree_with_the_key() {
    assert_eq!(
        paths(accounts().validate("a@b", &map("email: 'c@d', username: a"))),
        ["email"]
    );
}

#[test]
fn an_integer_key_has_one_spelling() {
    let schema = declare("key: id, fields: { id: { type: u64 } }").schema;
    assert_eq!(schema.with_key("7", &Map::new()), map("id: 7"));
    assert!(schema.validate("7", &map("id: 7")).is_empty());
    for key in ["07", "+7", "-7", "7.0", ""] {
        assert_eq!(paths(schema.check_key(key)), ["id"], "{key}");
    }
}

#[test]
fn keys_and_records_are_refused_just_past_their_limits() {
    let schema = declare("key: k, fields: { k: { type: string }, v: { type: string } }").schema;
    assert!(schema.check_key(&"k".repeat(MAX_KEY_BYTES)).is_empty());
    assert!(lines(schema.check_key(&"k".repeat(MAX_KEY_BYTES + 1)))[0].contains("1024"));

    let of_size = |bytes: usize| Map::from([("v", "v".repeat(bytes - r#"{"v":""}"#.len()))]);
    assert!(schema.validate("k", &of_size(MAX_RECORD_BYTES)).is_empty());
    assert!(lines(schema.validate("k", &of_size(MAX_RECORD_BYTES + 1)))[0].contains("1048576"));
}

#[test]
fn the_report_on_a_hopeless_record_is_bounded() {
    let record = Map::from([("it", vec![Value::from(1); 100_000])]);
    let report = lines(one_field("type: 'list<bool>'").validate("", &record));
    assert_eq!(report.len(), 101);
    assert_eq!(report[100], "and 99900 more, not listed");
}

#[test]
fn a_deprecated_field_may_stay_or_be_unset_but_not_be_supplied() {
    let (schema, record) = (
        accounts(),
        map("username: a, pager: x, hosts: [{ name: h, weight: 1 }]"),
    );
    assert!(schema.validate("a@b", &record).is_empty());
    assert_eq!(
        paths(schema.deprecated_among(&record)),
        ["pager", "hosts[0].weight"]
    );
    assert!(schema.deprecated_among(&map("pager: nil")).is_empty());
}

#[test]
fn a_misspelt_required_field_is_one_fault() {
    let faults = |record| paths(accounts().validate("a@b", &map(record)));
    assert_eq!(faults("usernmae: ann"), ["usernmae"]);
    assert_eq!(
        faults("username: ann, hosts: [{ nmae: a }]"),
        ["hosts[0].nmae"]
    );
    assert_eq!(faults("colour: red"), ["colour", "username"]);
}

#[test]
fn an_unknown_name_is_shown_only_if_it_cannot_be_part_of_a_secret() {
    use mixprops_schema::{Cardinality, Field, FieldType, Schema};
    let shown = |token: Field, name: &str| {
        let inner = FieldType::Struct(vec![Field::new("street", FieldType::String).default("")]);
        let fields = [token.default(""), Field::new("address", inner)];
        let record = map(&format!("{name}: 1, address: {{ {name}: 1 }}"));
        let found = Schema::new(Cardinality::singleton(), fields).validate("", &record);
        assert_eq!(found[1].unmasked_path(), ["address", name].into());
        format!("{found:?}").matches(&format!("{name:?}")).count()
    };
    let token = || Field::new("token", FieldType::String);
    for slip in ["tokn", "Token", "stret", "addr"] {
        assert_eq!(shown(token().secret(), slip), 2, "{slip}");
    }
    for rest in ["x9", "hunter2", "token_hunter2"] {
        assert_eq!(shown(token().secret(), rest), 0, "{rest}");
        assert_eq!(shown(token(), rest), 2, "{rest}");
    }
}

#[test]
fn a_long_key_may_not_stand_above_many_values() {
    let schema = one_field("type: 'map<string,list<u64>>'");
    let record = |items| {
        let map = Map::from([("k".repeat(100_000), vec![Value::from(1); items])]);
        Map::from([("it", map)])
    };
    assert!(schema.validate("", &record(300)).is_empty());
    assert!(lines(schema.validate("", &record(400)))[0].contains("shorten the keys"));
}
