//! Valid text that is refused because it would be misread.

use mixprops_schema::{Cardinality, Field, FieldType, Schema};

use super::{Format, parse};
use crate::{Argument, argument_misreads, misreads};

const CUT: &str = "a comment mark";
const NIL: &str = "this word";
const DOT: &str = "the dot";

fn schema(cardinality: Cardinality) -> Schema {
    let member = FieldType::Struct(vec![Field::new("n", FieldType::I64)]);
    let fields = [
        Field::new("name", FieldType::option(FieldType::String)),
        Field::new("port", FieldType::option(FieldType::U64)),
        Field::new("ratio", FieldType::F64),
        Field::new("auth", FieldType::enumeration(["None", "Basic"])),
        Field::new("tags", FieldType::list(FieldType::String)),
        Field::new("deep", FieldType::map(FieldType::list(member))),
        Field::new("keys", FieldType::map(FieldType::String)).secret(),
    ];
    Schema::new(cardinality, fields)
}

fn said_of_singleton(format: Format, text: &str) -> Vec<String> {
    let schema = schema(Cardinality::singleton());
    let found = misreads(&parse(format, text), &schema, b"");
    found.iter().map(|error| error.summary()).collect()
}

#[track_caller]
fn assert_one(said: &[String], path: &str, cause: &str) {
    let start = format!("{path}: {cause}");
    assert!(matches!(said, [one] if one.starts_with(&start)), "{said:?}");
}

#[test]
fn each_misread_is_named_at_any_depth() {
    for (text, path, cause) in [
        ("name: tiger#42", "name", CUT),
        ("name: tiger#", "name", CUT),
        ("name: xn--bcher", "name", CUT),
        ("name: nil#5", "name", CUT),
        ("port: 8000--8100", "port", CUT),
        ("tags: [a, c#\n]", "tags[1]", CUT),
        ("name: null", "name", NIL),
        ("name: NULL", "name", NIL),
        ("name: Nil", "name", NIL),
        ("tags: [None]", "tags[0]", NIL),
        ("auth: null", "auth", NIL),
        ("port: 1.000", "port", DOT),
        ("deep: { a: [{ n: -250.000 }] }", "deep.a[0].n", DOT),
        ("keys: { hunter2: null }", "keys", NIL),
    ] {
        assert_one(&said_of_singleton(Format::Mix, text), path, cause);
    }
    for (text, path) in [
        ("port = +1.000", "port"),
        ("deep.a = [{ n = 12.500 }]", "deep.a[0].n"),
        ("[[deep.a]]\nn = 1\n[[deep.a]]\nn = 1.000", "deep.a[1].n"),
    ] {
        assert_one(&said_of_singleton(Format::Toml, text), path, DOT);
    }
}

#[test]
fn what_is_plain_passes() {
    for text in [
        "name: 'tiger#42'",
        "name: tiger #42",
        "name: \"a\"# why",
        "tags: [a,# why\n]# why",
        "name: nil",
        "name: none",
        "name: \"null\"",
        "name: '1.000'",
        "auth: None",
        "port: 1.0",
        "port: 1e3",
        "port: 0.000",
        "port: 1_000",
        "ratio: 1.000",
    ] {
        assert_eq!(said_of_singleton(Format::Mix, text), [""; 0], "{text}");
    }
    assert_eq!(said_of_singleton(Format::Toml, "port = 1# why"), [""; 0]);
}

#[test]
fn only_new_lines_are_judged_and_no_value_is_quoted() {
    let text = "a: { port: 1.000 }\nb: {\n  port: 7.000,\n  name: hunter2#x\n}\nc: 1\n";
    let (text, schema) = (
        parse(Format::Mix, text),
        schema(Cardinality::collection("name")),
    );
    let found = misreads(&text, &schema, b"# old\r\na: { port: 1.000 }\r\nb: {\r\n}");
    let places = found
        .iter()
        .map(|error| (error.line, error.column, error.path.to_string()));
    assert_eq!(
        Vec::from_iter(places),
        [(3, 9, "b.port".into()), (4, 9, "b.name".into())]
    );
    assert!(
        found
            .iter()
            .all(|error| error.is_error() && error.hint.is_some())
    );
    let said = format!("{found:?}");
    assert!(!said.contains("hunter2") && !said.contains("7.000"));
    assert!(misreads(&text, &schema, text.as_str().as_bytes()).is_empty());
}

#[test]
fn an_argument_is_judged_by_how_it_was_read() {
    let schema = schema(Cardinality::singleton());
    let said = |name, argument| -> Vec<String> {
        let found = argument_misreads(schema.field(name).unwrap(), argument);
        found.iter().map(ToString::to_string).collect()
    };
    assert_one(&said("port", Argument::Mix("5--3")), "port", CUT);
    assert_one(&said("port", Argument::Json("1.000")), "port", DOT);
    assert_one(&said("name", Argument::Text("nil")), "name", NIL);
    assert_one(&said("tags", Argument::Mix("[a, null]")), "tags[1]", NIL);
    let json = r#"{"a": [{"other": "~/${x}", "n": 1.000}]}"#;
    assert_one(&said("deep", Argument::Json(json)), "deep.a[0].n", DOT);
    for (name, argument) in [
        ("name", Argument::Text("tiger#42")),
        ("auth", Argument::Text("None")),
        ("keys", Argument::Json(r#"{"a": null}"#)),
    ] {
        assert_eq!(said(name, argument), [""; 0]);
    }
}
