//! What TOML text reads as, and what is said when it is refused.

use super::{Format, value};

fn findings(text: &str) -> Vec<String> {
    (Format::Toml.check(text.as_bytes()).iter())
        .map(ToString::to_string)
        .collect()
}

#[test]
fn each_slip_is_named_at_its_place() {
    let texts = [
        "a = 1\na = 2\n",
        "[t]\nx = 1\n[u]\n[t]\n",
        "a = { x = 1, x = 2 }\n",
        "a = { x = 1 }\n[a.b]\n",
        "a = word\nb = 1\nc: 2\n",
        "a = [1, 2\nb = 3\n",
        "a = [1 2]\n",
        "[ann@example.org]\n",
        "a = \"open\n",
        "a = “curly”\n",
        "a\u{a0}= 1\n",
        "a = 9223372036854775808\n",
        "a = 1e999\n",
        "a = 1\rb = 2\r",
        "```toml\na = 1\n",
        "a = 2024-13-01\n",
        "\u{feff}\u{feff}a = 1\n",
        "\0\0\0\0",
        "a = info\nb = tcp\nc = fast\nd = none\ne = nano.example.org\n",
        "a = yes\nb = no\nc = True\nd = null\n",
        "; a note\n// another\na = 1 ; why\nb = \"x\";\n",
        "a = 10.0.0.1\nb =\nc = 30s\n",
        "a = 1,5\nb = \"x\",\n",
    ];
    for text in texts {
        assert_eq!(findings(&text.replace('\n', "\r\n")), findings(text));
    }
    let report = texts.map(|text| format!("{text:?}\n  {}\n", findings(text).join("\n  ")));
    insta::assert_snapshot!("toml_mistakes", report.concat());
}

#[test]
fn line_endings_inside_a_long_string_read_as_line_feeds() {
    let read = Format::Toml.read(b"a = \"\"\"\r\nx\r\ny\\r\\n\"\"\"\r\nb = '''x\r\ny'''\r\n");
    assert_eq!(read.unwrap(), value(r#"{ a: "x\ny\r\n", b: "x\ny" }"#));
}

#[test]
fn nesting_is_limited_however_it_is_spelled() {
    let spellings: [fn(usize) -> String; 5] = [
        |depth| format!("a = {}{}", "[".repeat(depth - 1), "]".repeat(depth - 1)),
        |depth| format!("a = {}1{}", "{a=".repeat(depth - 1), "}".repeat(depth - 1)),
        |depth| format!("{}a = 1", "a.".repeat(depth - 1)),
        |depth| format!("[{}a]", "a.".repeat(depth - 2)),
        |depth| format!("[[{}a]]\nb.c = []", "a.".repeat(depth - 5)),
    ];
    for spell in spellings {
        let deepest = Format::Toml.read(spell(200).as_bytes()).unwrap();
        let rewritten = Format::Toml.write(&deepest).unwrap();
        assert_eq!(Format::Toml.read(rewritten.as_bytes()).unwrap(), deepest);
        for depth in [201, 20_000] {
            assert!(findings(&spell(depth))[0].contains("200 levels"));
        }
    }
}

#[test]
fn each_marker_of_a_merge_conflict_is_named() {
    let text = "<<<<<<< HEAD\na = 1\n||||||| base\na = 0\n=======\na = 2\n>>>>>>> other\n";
    let found = Format::Toml.check(text.as_bytes());
    assert!(
        found
            .iter()
            .all(|finding| finding.message.contains("conflict")),
        "{found:?}"
    );
    assert!(found.iter().map(|finding| finding.line).eq([1, 3, 5, 7]));
}

#[test]
fn only_an_integer_that_is_too_large_is_called_so() {
    for (integer, is_too_large) in [
        ("10_000ms", false),
        ("0x", false),
        ("0xffffffffffffffff", true),
        ("-9223372036854775809", true),
    ] {
        let found = findings(&format!("a = {integer}\n"));
        assert_eq!(found[0].contains("64-bit range"), is_too_large, "{found:?}");
    }
}
