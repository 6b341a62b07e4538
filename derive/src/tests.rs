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
fn options_that_no_schema_would_honour_are_refused() {
    assert_refused(&[
        ("struct A { _lifecycle: String }", "reserved"),
        ("struct A(#[property(min = 1)] u8);", "only `secret`"),
        (
            "enum A { B { #[property(unique)] c: u8 } }",
            "only `secret`",
        ),
        (
            "struct A { #[serde(flatten)] #[property(max = 1)] b: B }",
            "only `secret`",
        ),
        (
            "#[serde(from = \"B\")] struct A { #[property(primary_key)] c: u8 }",
            "only `secret`",
        ),
        (
            "#[serde(remote = \"B\")] struct A { #[property(secret)] c: u8 }",
            "mark the field",
        ),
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
        errors("struct A { #[property(y)] a: B, #[property(x)] b: u8 }").len(),
        2
    );
}
