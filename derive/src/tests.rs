//! What the derive refuses. What it accepts is tested through the `mixprops` crate.

fn errors(source: &str) -> Vec<String> {
    let input = syn::parse_str(source).unwrap();
    let refused = crate::container::expand(&input).err();
    refused
        .into_iter()
        .flatten()
        .map(|error| error.to_string())
        .collect()
}

#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (source, reason) in cases {
        let errors = errors(source);
        assert!(
            errors.len() == 1 && errors[0].contains(reason),
            "{source}: {errors:?}"
        );
    }
}

#[test]
fn shapes_without_a_schema_are_refused() {
    assert_refused(&[
        ("struct A;", "named fields"),
        ("struct A(u8, u8);", "named fields"),
        ("struct A {}", "needs a field"),
        ("struct A<T> { a: T }", "generic"),
        ("struct A { children: Vec<A> }", "recursive"),
        ("struct A { next: Option<Box<Self>> }", "recursive"),
        ("enum A { B(u8) }", "hold data"),
        ("enum A {}", "needs a variant"),
        ("struct A { _lifecycle: String }", "reserved"),
    ]);
}

#[test]
fn serde_attributes_that_a_schema_cannot_honour_are_refused() {
    assert_refused(&[
        ("struct A { #[serde(flatten)] b: B }", "flatten"),
        ("struct A { #[serde(alias = \"c\")] b: u8 }", "alias"),
        (
            "struct A { #[serde(rename(serialize = \"c\"))] b: u8 }",
            "rename alike",
        ),
        (
            "struct A { a: u8, #[serde(skip_serializing)] b: u8 }",
            "read back",
        ),
        ("struct A { #[serde(with = \"m\")] b: B }", "type ="),
        (
            "#[serde(try_from = \"String\")] struct A(String);",
            "see through",
        ),
        ("#[serde(tag = \"t\")] enum A { B }", "tag"),
        ("enum A { B, #[serde(other)] C }", "other"),
        ("enum A { #[serde(alias = \"c\")] B }", "alias"),
    ]);
}

#[test]
fn faulty_options_are_refused() {
    let cases = [
        ("secrett", "unknown option `secrett`"),
        ("secret = true", "takes no value"),
        ("min", "needs a value"),
        ("min = 1, min = 2", "twice"),
        ("regex = \"(\"", "unclosed group"),
        ("since = \"1.x\"", "version"),
        ("type = \"emial\"", "expected bool"),
        ("type = \"map<u64, bool>\"", "keys must be"),
        ("help = \"x\"", "doc comment"),
        ("primary_key, secret", "cannot be secret"),
        ("primary_key, default = \"x\"", "cannot have a default"),
        ("unique, default = \"x\"", "would share"),
        ("until = 2", "make it an `Option`"),
    ];
    for (options, reason) in cases {
        assert_refused(&[(
            &format!("struct A {{ #[property({options})] a: String }}"),
            reason,
        )]);
    }
    assert_refused(&[
        (
            "struct A { #[property(primary_key)] a: Option<u8> }",
            "optional",
        ),
        (
            "struct A { #[property(primary_key)] a: u8, #[property(primary_key)] b: u8 }",
            "only one",
        ),
        (
            "struct A { #[serde(default)] #[property(default = 1)] a: u8 }",
            "two defaults",
        ),
        ("#[property(namespace = \"a\")] struct A { a: u8 }", "spec("),
    ]);
}

#[test]
fn every_faulty_field_is_reported_at_once() {
    assert_eq!(
        errors("struct A { #[serde(flatten)] a: B, #[property(x)] b: u8 }").len(),
        2
    );
}

#[test]
fn renaming_and_a_namesake_in_another_module_are_not_faults() {
    let source = "#[serde(rename_all = \"kebab-case\")] struct A { log_level: other::A, #[serde(rename = \"c\")] b: u8 }";
    assert_eq!(errors(source), [""; 0]);
}
