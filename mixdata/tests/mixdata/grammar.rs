//! The format's cases, and real files.

use std::{env, fs};

use mixdata::{Document, Value};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

#[derive(Deserialize)]
pub(crate) struct Accepted {
    pub(crate) name: String,
    pub(crate) text: String,
    value: Value,
}

#[derive(Deserialize)]
pub(crate) struct Refused {
    pub(crate) name: String,
    pub(crate) text: String,
    line: usize,
    pub(crate) cause: String,
}

fn cases<T: DeserializeOwned>(lines: &str) -> Vec<T> {
    let case = |line| {
        let mut json = serde_json::Deserializer::from_str(line);
        json.disable_recursion_limit();
        T::deserialize(&mut json).unwrap()
    };
    lines.lines().map(case).collect()
}

pub(crate) fn accepted() -> Vec<Accepted> {
    cases(include_str!("cases/accepted.jsonl"))
}

pub(crate) fn refused() -> Vec<Refused> {
    cases(include_str!("cases/refused.jsonl"))
}

fn assert_reads_as(name: &str, text: &str, expected: &Value) {
    let document = Document::parse(text).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(document.as_str(), text, "{name}");
    let tidy = mixdata::format(text).unwrap();
    for value in [
        document.to_value(),
        mixdata::from_str(text).unwrap(),
        tidy.parse().unwrap(),
    ] {
        assert_eq!(&value, expected, "{name}");
    }
    assert!(
        mixdata::check(text).iter().all(mixdata::Error::is_warning),
        "{name}"
    );
}

#[test]
fn every_accepted_case_gives_its_value() {
    for case in accepted() {
        assert_reads_as(&case.name, &case.text, &case.value);
        // Equality ignores the order of keys and the kind of number; the spelling does not.
        assert_eq!(
            case.text.parse::<Value>().unwrap().to_string(),
            case.value.to_string()
        );
    }
}

#[test]
fn every_refused_case_blames_its_line_once() {
    for Refused {
        name, text, line, ..
    } in refused()
    {
        let mut errors = mixdata::check(&text);
        errors.retain(|error| !error.is_warning());
        assert_eq!(errors.len(), 1, "{name}: {errors:?}");
        assert_eq!(errors[0].line(), Some(line), "{name}: {errors:?}");
        assert!(errors[0].hint().is_some(), "{name}");
        assert_eq!(text.parse::<Value>().unwrap_err(), errors[0], "{name}");
        assert_eq!(
            mixdata::from_str::<Value>(&text).unwrap_err(),
            errors[0],
            "{name}"
        );
        assert_eq!(
            mixdata::from_str::<IgnoredAny>(&text).unwrap_err(),
            errors[0],
            "{name}"
        );
        assert_eq!(Document::parse(text).unwrap_err(), errors[0], "{name}");
    }
}

#[test]
fn corners_that_the_cases_leave_open_are_accepted() {
    for (text, json) in [
        ("x: 1\n, y: 2", r#"{"x": 1, "y": 2}"#),
        (
            "[- # why\n 7, 4.e1, 1e1_0, 0e0, -0]",
            "[-7, 40, 1e10, 0, 0]",
        ),
        (
            "[-9223372036854775809, 1e-999]",
            "[-9223372036854775809.0, 0]",
        ),
        (
            r#"["$", "$$", "\\\${", "{a}", "\x4"]"#,
            r#"["$", "$$", "\\${", "{a}", "\\x4"]"#,
        ),
        ("x: \"a\rb\\\r\nc\"", r#"{"x": "a\rb\\\nc"}"#),
        ("x: <<T--why\n~/a\\\nT", r#"{"x": "~/a\\"}"#),
    ] {
        assert_reads_as(text, text, &serde_json::from_str(json).unwrap());
    }
}

#[test]
fn corners_that_the_cases_leave_open_are_refused() {
    for text in [
        ",",
        "x: 1,,",
        "x\n: 1",
        "x: -\n1",
        "x: --1",
        "x: 1 \\",
        "x: 00",
        "x: 0_1",
        "x: 01.5",
        "x: 1._5",
        "x: 0x_f",
        "x: 1e",
        "x: .",
        "x: 0x1_0000_0000_0000_0000",
        "x: -0x8000000000000001",
        r#"x: "\\${a}""#,
        r#"x: "\u{1234567}""#,
        r#"x: "\udc00""#,
        r#"x: "\ud83e\u0041""#,
        r#""~": 1"#,
        "<<T\nk\nT\n: 1",
        "x: <<T # why\nT",
        "{x: <<T\nT,\n}",
        "{x: 1},",
        "x: 1\u{feff}",
    ] {
        assert!(text.parse::<Value>().is_err(), "{text:?}");
    }
}

#[test]
#[ignore = "needs a folder of real files, named by MIX_CORPUS"]
fn real_files_read_as_the_reference_parser_reads_them() {
    let corpus = std::path::PathBuf::from(env::var_os("MIX_CORPUS").expect("MIX_CORPUS is set"));
    let mix_files = |folder| {
        let paths = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let names = paths.map(|path| path.to_str().unwrap().to_owned());
        let names: Vec<_> = names.filter(|name| name.ends_with(".conf.mix")).collect();
        assert!(!names.is_empty());
        names
    };
    for name in mix_files(corpus.clone()) {
        let json = fs::read(name.replace(".conf.mix", ".json")).unwrap();
        let text = fs::read_to_string(&name).unwrap();
        assert_reads_as(&name, &text, &serde_json::from_slice(&json).unwrap());
    }
    for name in mix_files(corpus.join("refused")) {
        assert!(
            mixdata::from_slice::<Value>(&fs::read(&name).unwrap()).is_err(),
            "{name}"
        );
    }
}
