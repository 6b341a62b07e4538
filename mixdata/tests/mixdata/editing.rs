//! The exact bytes that an edit leaves.

use mixdata::{Document, Error, ErrorKind, Path, Value};

/// Reads `a.0.b` as a path.
fn path(dotted: &str) -> Path {
    dotted
        .split('.')
        .fold(Path::root(), |path, step| match step.parse() {
            Ok(index) => path.index(index),
            Err(_) => path.key(step),
        })
}

fn value(text: &str) -> Value {
    format!("[{text}]")
        .parse::<Value>()
        .unwrap()
        .as_list()
        .unwrap()[0]
        .clone()
}

/// Checks an edit on the text as given, with CRLF, and behind a byte order mark.
#[track_caller]
fn assert_edit(before: &str, after: &str, edit: impl Fn(&mut Document) -> Result<(), Error>) {
    let crlf = if before.contains('\n') { "\r\n" } else { "\n" };
    for (mark, line_ending) in [("", "\n"), ("", crlf), ("\u{feff}", "\n")] {
        let saved = |text: &str| mark.to_owned() + &text.replace('\n', line_ending);
        let mut document = Document::parse(saved(before)).unwrap();
        edit(&mut document).unwrap();
        assert_eq!(document.as_str(), saved(after));
    }
}

#[track_caller]
fn assert_set(before: &str, at: &str, new: &str, after: &str) {
    assert_edit(before, after, |document| {
        document.set(path(at), &value(new))
    });
}

#[track_caller]
fn assert_insert(before: &str, at: &str, new: &str, after: &str) {
    assert_edit(before, after, |document| {
        document.insert(path(at), &value(new))
    });
}

#[track_caller]
fn assert_remove(before: &str, at: &str, after: &str) {
    assert_edit(before, after, |document| {
        document.remove(path(at)).map(drop)
    });
}

#[test]
fn a_changed_value_keeps_its_comments() {
    assert_set(
        "# head\n\n# why\na:   1 # note\n# b: 2\n",
        "a",
        "2",
        "# head\n\n# why\na:   2 # note\n# b: 2\n",
    );
    assert_set("a: <<T -- why\nx\nT\nb: 1", "a", "2", "a: 2 -- why\nb: 1");
    assert_set("a: 1 # note\n", "a", "{b: 2}", "a: {\n  b: 2,\n} # note\n");
}

#[test]
fn equal_parts_keep_their_spelling() {
    let before = "m: {\n  mode: 0o640,\n  s: 'x',\n  h: <<T\nx\nT\n  , w: word, f: 1e3, n: 1\n}\n";
    let new = "{n: 2, mode: 416, s: \"x\", h: \"x\", w: \"word\", f: 1000}";
    assert_set(before, "m", new, &before.replace("n: 1", "n: 2"));
}

#[test]
fn a_new_entry_copies_indentation_and_comma_style() {
    assert_set("a: 1\n", "b", "2", "a: 1\nb: 2\n");
    assert_set("a: 1", "b", "2", "a: 1\nb: 2");
    assert_set("  a: 1,\n", "b", "2", "  a: 1,\n  b: 2,\n");
    assert_set("a: 1,\nb: 2\n", "c", "3", "a: 1,\nb: 2,\nc: 3\n");
    assert_set(
        "{\n\ta: 1, # one\n}",
        "b",
        "2",
        "{\n\ta: 1, # one\n\tb: 2,\n}",
    );
    assert_set(
        "{\n    a: 1 # one\n}",
        "b",
        "{c: 2}",
        "{\n    a: 1, # one\n    b: {\n        c: 2\n    }\n}",
    );
    assert_set("{ a: 1\n, b: 2\n}", "c", "3", "{ a: 1\n, b: 2\n, c: 3\n}");
    assert_set("{ a: 1,\n  b: 2 }", "c", "3", "{ a: 1,\n  b: 2,\n  c: 3 }");
    assert_set(
        "{\n  \"a\": 1\n}",
        "b",
        "2",
        "{\n  \"a\": 1,\n  \"b\": 2\n}",
    );
    assert_set(
        "{\n  a: <<T\nx\nT\n}",
        "b",
        "2",
        "{\n  a: <<T\nx\nT\n  , b: 2\n}",
    );
}

#[test]
fn a_new_entry_copies_the_one_line_or_many_line_form() {
    assert_set(
        "m: { a: 1 }\n",
        "m.b",
        "{c: [2]}",
        "m: { a: 1, b: { c: [2] } }\n",
    );
    assert_set("a: 1, b: 2\n", "c", "3", "a: 1, b: 2, c: 3\n");
    assert_set("a: { x: 1 }\n", "b", "{x: 2}", "a: { x: 1 }\nb: { x: 2 }\n");
    assert_set(
        "a: {\n\tx: 1\n}\n",
        "b",
        "{x: 2}",
        "a: {\n\tx: 1\n}\nb: {\n\tx: 2\n}\n",
    );
    assert_set("a: 1\n\nb: 2\n", "c", "3", "a: 1\n\nb: 2\n\nc: 3\n");
    assert_insert("[1,2,]", "2", "3", "[1,2,3,]");
}

#[test]
fn a_new_entry_takes_no_comment_from_another() {
    assert_set("a: 1, b: 2 # two\n", "c", "3", "a: 1, b: 2, # two\nc: 3\n");
    assert_set("a: 1\n\n# the end\n", "b", "2", "a: 1\nb: 2\n\n# the end\n");
    assert_set("# head", "a", "1", "# head\n\na: 1\n");
    assert_set(
        "m: {\n  # none yet\n}\n",
        "m.a",
        "1",
        "m: {\n  # none yet\n\n  a: 1,\n}\n",
    );
    assert_insert(
        "[\n  1,\n  # two\n  2,\n]",
        "1",
        "9",
        "[\n  1,\n  9,\n  # two\n  2,\n]",
    );
}

#[test]
fn empty_containers_are_filled_and_missing_maps_are_made() {
    assert_set("", "a", "1", "a: 1\n");
    assert_set("{}\n", "a", "1", "{\n  a: 1,\n}\n");
    assert_set("m: { n: {} }\n", "m.n.a", "1", "m: { n: { a: 1 } }\n");
    assert_set(
        "x: 1\n",
        "a.b.c",
        "1",
        "x: 1\na: {\n  b: {\n    c: 1,\n  },\n}\n",
    );
    assert_insert("l: []\n", "l.0", "1", "l: [1]\n");
}

#[test]
fn a_removed_entry_takes_its_own_comments_only() {
    let three = "# head\n\n# A\na: 1 # a\n\n# B\nb: 2 # b\n\n# C\nc: 3 # c\n";
    assert_remove(three, "a", "# head\n\n# B\nb: 2 # b\n\n# C\nc: 3 # c\n");
    assert_remove(three, "b", "# head\n\n# A\na: 1 # a\n\n# C\nc: 3 # c\n");
    assert_remove(three, "c", "# head\n\n# A\na: 1 # a\n\n# B\nb: 2 # b\n");
    assert_remove("# head\na: 1\nb: 2\n", "a", "# head\nb: 2\n");
    assert_remove(
        "a: 1\n# apart\n\nb: 2\nc: 3\n",
        "b",
        "a: 1\n# apart\n\nc: 3\n",
    );
    assert_remove("a: 1\n# about b\nb: 2\n", "a", "# about b\nb: 2\n");
    assert_remove("m: { # about m\n  a: 1,\n}\n", "m.a", "m: { # about m\n}\n");
}

#[test]
fn a_removal_keeps_the_comma_style() {
    assert_remove("[1, 2, 3]", "0", "[2, 3]");
    assert_remove("[1, 2, 3]", "2", "[1, 2]");
    assert_remove("{ a: 1, b: 2, }", "b", "{ a: 1, }");
    assert_remove("{\n  a: 1, # one\n  b: 2\n}", "b", "{\n  a: 1 # one\n}");
    assert_remove("{\n  a: 1,\n  b: 2,\n}", "b", "{\n  a: 1,\n}");
    assert_remove("{ a: 1\n, b: 2\n, c: 3\n}", "b", "{ a: 1\n, c: 3\n}");
    assert_remove("{\n  a: <<T\nx\nT\n  ,\n  b: 2\n}", "a", "{\n  b: 2\n}");
    assert_remove("m: {\n  a: 1,\n}\n", "m.a", "m: {}\n");
    assert_remove("a: 1\nb: 2", "b", "a: 1");
}

#[test]
fn setting_a_list_moves_no_comment_to_another_item() {
    let before = "l: [\n  'a', # A\n  'b', # B\n  'c', # C\n]\n";
    assert_set(
        before,
        "l",
        "[b, c, d]",
        "l: [\n  'b', # B\n  'c', # C\n  \"d\",\n]\n",
    );
    assert_set(before, "l", "[a, x, c]", &before.replace("'b'", "'x'"));
}

#[test]
fn an_update_from_a_struct_changes_only_what_differs() {
    #[derive(serde::Serialize)]
    struct Settings {
        port: u16,
        host: &'static str,
        tls: bool,
    }
    let before = "# Mail\n\nhost: 'mx' # ours\n# gone\nold: 1\nport: 0x19\n";
    let after = "# Mail\n\nhost: 'mx' # ours\nport: 0x19\ntls: true\n";
    assert_edit(before, after, |document| {
        document.update(&Settings {
            port: 25,
            host: "mx",
            tls: true,
        })
    });
}

#[test]
fn a_list_with_more_changes_than_are_aligned_is_still_right() {
    let mut document =
        Document::parse(mixdata::to_string(&Vec::from_iter(0..2000)).unwrap()).unwrap();
    let wanted = Vec::from_iter((0..2000).filter(|n| n % 2 == 1));
    document.update(&wanted).unwrap();
    assert_eq!(document.as_str(), mixdata::to_string(&wanted).unwrap());
}

#[test]
fn an_edit_that_does_not_apply_changes_nothing() {
    let text = "n: 1\nl: [1]\nm: {}\n";
    let mut document = Document::parse(text).unwrap();
    for at in ["n.x", "l.1", "l.x", "l.1.x", "m.0", "m.a.0.b", "0"] {
        let error = document.set(path(at), &2).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Edit, &path(at)));
    }
    assert!(document.insert("n", &2).is_err());
    assert!(document.insert(path("l.2"), &2).is_err());
    assert!(document.update(&[1]).is_err());
    assert!(document.remove(Path::root()).is_err());
    assert_eq!(document.remove(path("m.x.y")), Ok(None));
    assert_eq!(
        document.set("m", &[f64::NAN]).unwrap_err().path(),
        &path("m.0")
    );
    assert_eq!(document.as_str(), text);
}

#[test]
fn spans_point_at_keys_and_values() {
    let document = Document::parse("a: 1\n'b c': { d: [10, 20] } # note\n").unwrap();
    let source =
        |span: Option<_>| span.map(|span: std::ops::Range<usize>| &document.as_str()[span]);
    assert_eq!(source(document.key_span("b c")), Some("'b c'"));
    assert_eq!(source(document.span(path("b c.d.1"))), Some("20"));
    assert_eq!(source(document.key_span(path("b c.d.1"))), None);
    assert_eq!(source(document.span(path("a.x"))), None);
}

#[test]
fn commented_out_settings_outlive_their_neighbours() {
    assert_remove(
        "a: 1\n# The spare.\n# relay: 'x'\n# About b.\nb: 2\nc: 3\n",
        "b",
        "a: 1\n# The spare.\n# relay: 'x'\nc: 3\n",
    );
    let old = "  -- old: {\n  --   k: 1,\n  -- },\n";
    let before = format!("m: {{\n{old}  a: 1,\n  # b: 0,\n  b: 2,\n}}\n");
    assert_remove(&before, "m.a", &before.replace("  a: 1,\n", ""));
    assert_set(&before, "m", "{}", &format!("m: {{\n{old}  # b: 0,\n}}\n"));
    let list = "l: [\n  'a',\n  # 'b',\n  'c',\n  'd',\n]\n";
    assert_set(list, "l", "[a, d]", &list.replace("  'c',\n", ""));
    assert_set(
        list,
        "l",
        "[a, d, c]",
        "l: [\n  'a',\n  # 'b',\n  'd',\n  'c',\n]\n",
    );
}

#[test]
fn a_commented_out_setting_does_not_hide_the_blank_line_between_entries() {
    let before = "a: 1\n\n# b: 0\nb: 2\n";
    assert_set(before, "c", "3", &format!("{before}\nc: 3\n"));
}

#[test]
fn a_changed_string_keeps_its_kind_of_quotes_where_it_can() {
    for (old, new, expected) in [
        ("info", "debug", "debug"),
        ("info", "'two words'", "\"two words\""),
        ("info", "'true'", "\"true\""),
        ("info", "'null'", "\"null\""),
        ("info", "'send'", "\"send\""),
        ("nil", "word", "\"word\""),
        ("\"a\"", "word", "\"word\""),
        ("'a'", r#""^\\d+'\\""#, r"'^\d+\'\\'"),
        ("'a'", r#""b\nc""#, r#""b\nc""#),
        ("'a\nb'", r#""b\nc""#, "'b\nc'"),
        ("\"a\nb\"", r#""b\n\"c""#, "\"b\n\\\"c\""),
        (
            "<<T -- why\na\n  T",
            r"'${x}\n\d'",
            "<<T -- why\n\\${x}\\\\n\\d\n  T",
        ),
        ("<<T\na\nT", r#""b\nc\n""#, "<<T\nb\nc\n\nT"),
        ("<<T -- why\na\nT", "T", "\"T\" -- why"),
    ] {
        let file = |value| format!("m: {{\n  l: [\n    {value}\n  ],\n}}\n");
        assert_set(&file(old), "m.l.0", new, &file(expected));
        assert_set(
            &file(old),
            "m",
            &format!("{{ l: [{new}] }}"),
            &file(expected),
        );
    }
}

#[test]
fn a_comment_never_comes_to_touch_a_new_word_or_number() {
    assert_set("a: tiger#42\n", "a", "lion", "a: lion #42\n");
    assert_set("m: { a: 'x'# c\n}", "m", "{ a: 2 }", "m: { a: 2 # c\n}");
}

#[test]
fn only_comments_can_replace_the_opening_comments() {
    for body in ["a: 1\n", "{ a: 1 }\n"] {
        let mut document = Document::parse(format!("# x\n{body}")).unwrap();
        for (range, new) in [
            (0..4, "b: 2\n"),
            (0..4, "# y"),
            (0..5, ""),
            (0..0, "\u{feff}"),
        ] {
            assert!(document.replace_opening(range, new).is_err());
        }
        document.replace_opening(2..3, "one\n# two").unwrap();
        document.set("a", &2).unwrap();
        assert_eq!(
            document.as_str(),
            format!("# one\n# two\n{}", body.replace('1', "2"))
        );
    }
}
