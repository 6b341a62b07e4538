//! Valid text that does not fit the type.

use std::collections::BTreeMap;

use mixdata::{ErrorKind, Value};
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Account {
    quota_mb: u32,
    name: String,
    active: bool,
    aliases: Vec<String>,
    level: Option<Level>,
    pair: (u8, u8),
    token: Option<Token>,
    home: Option<Home>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Debug,
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "only the errors are looked at")]
struct Home {
    path: String,
}

/// A type whose own error quotes the value.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Token;

impl TryFrom<String> for Token {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Err(format!("{text:?} is not a token"))
    }
}

type File = BTreeMap<String, BTreeMap<String, Account>>;

fn file_with(entry: &str) -> String {
    format!("accounts: {{\n  \"ann@example.org\": {{\n    {entry},\n  }},\n}}\n")
}

#[test]
fn a_type_error_has_a_position_a_path_and_no_value() {
    let entries = [
        "quota_mb: hunter2",
        "quota_mb: \"7777\"",
        "quota_mb: -7777",
        "quota_mb: 7777.5",
        "qouta_mb: 7777",
        "name: 7777",
        "active: yes",
        "aliases: hunter2",
        "aliases: [a, nil]",
        "level: Debug",
        "level: hunter2",
        "level: {}",
        "pair: [1]",
        "pair: [1, 2, 7777]",
        "token: \"hunter2\\n\"",
        "home: {}",
        "home: 7777",
    ];
    let mut shown = String::new();
    for entry in entries {
        let text = file_with(entry);
        let from_text = mixdata::from_str::<File>(&text).unwrap_err();
        let from_value = mixdata::from_value::<File>(text.parse().unwrap()).unwrap_err();
        assert_eq!(from_value.at(&text, from_text.span().unwrap()), from_text);
        let said = format!("{from_text:?}");
        assert!(
            !said.contains("hunter2") && !said.contains("7777"),
            "{said}"
        );
        shown += &format!("{entry}\n  {from_text}\n");
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn a_slip_of_syntax_is_not_mistaken_for_a_wrong_type() {
    let error = mixdata::from_str::<File>(&file_with("name: 10 Downing Street")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Syntax);
}

#[test]
fn a_repeated_key_is_refused_whatever_reads_it() {
    #[derive(Debug, Deserialize)]
    struct Loose {
        #[serde(default, rename = "a")]
        _a: u8,
    }
    let many: String = (0..100).map(|n| format!("k{n}: 1\n")).collect();
    for text in [
        "a: 1\n'a': 2",
        "a: 1\nb: 1\na: 2",
        "b: 1\nb: 2",
        "b: [{c: 1, c: 2}]",
        &(many + "k7: 2"),
    ] {
        for error in [
            mixdata::from_str::<Loose>(text).unwrap_err(),
            mixdata::from_str::<BTreeMap<String, Value>>(text).unwrap_err(),
            mixdata::Document::parse(text).unwrap_err(),
            text.parse::<Value>().unwrap_err(),
        ] {
            assert_eq!(error.kind(), ErrorKind::DuplicateKey, "{text}");
        }
    }
}
