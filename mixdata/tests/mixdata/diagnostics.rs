//! What a person is told about a slip.

use std::collections::HashMap;

use mixdata::{Document, Error, ErrorKind, Value};

use crate::grammar::refused;

fn report(text: &str) -> String {
    let findings = mixdata::check(text).into_iter();
    findings
        .map(|finding| finding.render("test.mix", text) + "\n")
        .collect()
}

fn reports<'a>(cases: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    cases
        .into_iter()
        .map(|(name, text)| format!("## {name}\n{}\n", report(text)))
        .collect()
}

#[test]
fn each_refused_case_is_explained() {
    let cases = refused();
    insta::assert_snapshot!(reports(cases.iter().map(|case| (&*case.name, &*case.text))));
}

#[test]
fn no_two_causes_share_a_message() {
    let mut causes = HashMap::new();
    for case in refused() {
        let message = case.text.parse::<Value>().unwrap_err().message().to_owned();
        assert_eq!(
            *causes.entry(message).or_insert(case.cause.clone()),
            case.cause
        );
    }
}

#[test]
fn everyday_slips_are_blamed_where_they_were_made() {
    let shown = reports([
        (
            "quote left out in mid-file",
            "a: \"one\nb: \"two\"\nc: \"three\"\n",
        ),
        ("quote left out of a key", "\"ann: {\n  name: \"Ann\",\n}\n"),
        (
            "brace left out in mid-file",
            "a: {\n  x: 1,\nb: {\n  y: 2,\n}\nc: 3\n",
        ),
        ("inner brace left out", "a: {\n  b: {\n    x: 1,\n}\nc: 3\n"),
        (
            "bracket left out on one line",
            "a: {\n  l: [1, 2,\n  m: 3,\n}\n",
        ),
        ("opening brace left out", "a:\n  x: 1,\n  y: 2,\n}\n"),
        ("quote inside a string", "a: \"say \"hi\" now\"\n"),
        (
            "backslash before the closing quote",
            "dir: \"C:\\mail\\\"\nb: 1\n",
        ),
        (
            "address",
            "a: http://example.org/x\nb: ann@example.org\nc: 10:30\nd: [a.b, c]\n",
        ),
        ("unit", "size: 25 MB\nshare: 50%\n"),
        ("apostrophe", "a: it's\nb: 'x'\n"),
        ("key in a list", "l: [a: 1]\n"),
        ("list with no brackets", "l: \"a\", \"b\"\n"),
        ("no colon", "port 25\nhost \"mx\"\n"),
        ("comma on the tag line", "m: {\n  a: <<T\nx\nT,\n}\n"),
        (
            "no comma after a heredoc",
            "m: {\n  a: <<T\nx\nT\n  b: 1\n}\n",
        ),
        (
            "remark after a value",
            "a: \"x\" the host\nb: 1 ; the port\n/* one\ntwo */\n",
        ),
        ("TOML", "[server]\nport = 25\n"),
        ("zero-width space", "a\u{200b}: 1\n"),
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn independent_slips_are_all_reported() {
    let text = "a: {\n  x: 1\n  y: [1 2]\n  z: $z,\n  x: 0640,\n}\nb = \"~/mail\"\nmax-size: 30s\nc:\nd: null\n";
    insta::assert_snapshot!(report(text));
}

#[test]
fn likely_slips_in_valid_text_are_warned_of() {
    let text = "a: [null, True, off, NaN, \"null\", strict]\nb:\n  - 1\nc: 123456789012345678901\n, d: [1\n, 2]\n";
    assert!(text.parse::<Value>().is_ok());
    insta::assert_snapshot!(report(text));
}

#[test]
fn a_flood_of_slips_is_cut_short_and_says_so() {
    let findings = mixdata::check(&"k: $x\n".repeat(10_000));
    assert_eq!(findings.len(), 101);
    assert_eq!(findings[100].kind(), ErrorKind::Limit);
}

#[test]
fn the_caret_is_right_under_tabs_wide_characters_and_long_lines() {
    let long = format!("a: [{0}$x, {0}]", "1, ".repeat(100_000));
    let shown = reports([
        ("tabs", "m: {\n\ta:\t$x,\n}"),
        ("wide", "\"東京🦀\": [\"e\u{301}\", $x]"),
        ("mark and CRLF", "\u{feff}a: $x\r\n"),
        ("long", &long),
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn an_excerpt_cannot_drive_the_terminal() {
    let nasty = "\x1b[2J\u{9b}31m\x07\r\u{202e}\u{85}";
    let text = format!("a: \"{nasty}\" x\n");
    let error = Error::new(nasty)
        .with_hint(nasty)
        .with_path(nasty)
        .at(&text, 3..text.len());
    let shown = error.render(nasty, &text);
    assert!(
        !shown.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'),
        "{shown:?}"
    );
    assert!(error.render_ansi("f", &text).contains("\x1b["));
}

#[test]
fn a_callers_own_rule_is_shown_like_ours() {
    let document = Document::parse("smtp: {\n  port: 99,\n}\n").unwrap();
    let (text, path) = (document.as_str(), ["smtp", "port"]);
    let error = Error::new("this port is reserved")
        .with_hint("use 25")
        .with_path(path);
    let placed = error.clone().at(text, document.span(path).unwrap());
    assert_eq!(
        placed.to_string(),
        "line 2, column 9: smtp.port: this port is reserved; use 25"
    );
    insta::assert_snapshot!(
        [placed, error]
            .map(|error| error.render("test.mix", text))
            .join("\n")
    );
}

#[test]
fn any_span_can_be_rendered_against_any_text() {
    for text in ["", "\n", "\u{feff}", "é\r\n東\t\n"] {
        for (start, end) in (0..12).flat_map(|start| (0..12).map(move |end| (start, end))) {
            let shown = Error::new("wrong").at(text, start..end).render("f", text);
            assert!(shown.starts_with("error: wrong"));
        }
    }
}

#[test]
fn no_message_quotes_a_broken_line() {
    for text in [
        "p: hunter2 hunter2",
        "p: \"hunter2",
        "p: \"hunter2${x}\"",
        "hunter2",
        "p: $hunter2",
        "p: 1, hunter2: 1, hunter2: 2",
    ] {
        let error = text.parse::<Value>().unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
    assert!(!format!("{:?}", Document::parse("p: hunter2").unwrap()).contains("hunter2"));
}

#[test]
fn one_slip_is_one_finding() {
    for (text, cause) in [
        ("x: [25; 587]\ny: 2\nz: 3\n", "semicolon"),
        ("a: [\n  { x: 1 }},\n  { x: 2 },\n]\n", "closes nothing"),
        ("a: {\n  y: [1, 2]],\n  z: 3,\n}\n", "closes nothing"),
        (
            "a: {\n  ; ports [see below\n  x: 1,\n}\nb: 2\n",
            "semicolon",
        ),
        ("home: ~/mail\nb: 1\n", "`~` without quotes"),
        ("home: ${HOME}\nb: 1\n", "names a variable"),
        ("colour: #fff\nb: 1\n", "is a comment"),
        ("m: {\n  flag: --verbose\n  b: 1,\n}\n", "is a comment"),
    ] {
        let findings = mixdata::check(text);
        assert!(
            findings.len() == 1 && findings[0].message().contains(cause),
            "{}",
            report(text)
        );
    }
}

#[test]
fn no_slip_hides_a_bracket_or_makes_one_seem_unclosed() {
    for (text, lines) in [
        ("x: { host: mx1; port: 25; }\ny: 2\nz: 3\n", [1, 1]),
        ("a: [1, 2}\nb: 1\nc: {x: 1}}\nd: 2\n", [1, 3]),
        ("a: {\n  x: 1,\nb: 2\nc: 3\nd: it's\n", [1, 5]),
        ("a: {\n  x: 1,\nb: it's\nc: [\n  3,\n]\n", [1, 3]),
    ] {
        let found = mixdata::check(text)
            .into_iter()
            .filter_map(|finding| finding.line());
        assert!(found.eq(lines), "{}", report(text));
    }
}
