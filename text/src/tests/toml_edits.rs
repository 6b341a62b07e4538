//! Which bytes of a TOML file an edit changes.

use super::{Format, parse, value};

/// Holds for the text as given, and for each other way in which people save it.
#[track_caller]
fn edits(before: &str, key: &str, new: &str, after: &str) {
    let ways: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.strip_suffix('\n').unwrap().to_owned(),
    ];
    for saved in ways {
        let mut text = parse(Format::Toml, &saved(before));
        text.put(key, &value(new)).unwrap();
        assert_eq!(text.as_str(), saved(after));
    }
}

#[track_caller]
fn removes(before: &str, key: &str, after: &str) {
    edits(before, key, "nil", after);
}

#[test]
fn a_changed_value_keeps_its_comments_and_its_neighbours_spellings() {
    edits(
        "# head\n\n[a] # table\n# above\nx   = 1  # beside\n# y = 0\nmode = 0o640\nname = 'lit'\n",
        "a",
        "{ name: 'lit', x: 2, mode: 416 }",
        "# head\n\n[a] # table\n# above\nx   = 2  # beside\n# y = 0\nmode = 0o640\nname = 'lit'\n",
    );
}

#[test]
fn a_date_keeps_its_spelling_while_equal_and_stays_a_date_if_it_can() {
    let before = "[a]\non = 1979-05-27 07:32:00Z\nx = 1\n";
    edits(
        before,
        "a",
        "{ on: '1979-05-27 07:32:00Z', x: 2 }",
        &before.replace("= 1\n", "= 2\n"),
    );
    edits(
        "on = 1979-05-27\n",
        "on",
        "'2001-01-02'",
        "on = 2001-01-02\n",
    );
    edits("on = 1979-05-27\n", "on", "'soon'", "on = \"soon\"\n");
}

#[test]
fn interleaved_dotted_keys_stay_where_they_are() {
    let before = "a.x = 1\nb.x = 2\na.y = 3\nb.y = 4\n";
    edits(
        before,
        "a",
        "{ x: 1, y: 5, z: 6 }",
        "a.x = 1\nb.x = 2\na.y = 5\na.z = 6\nb.y = 4\n",
    );
    removes(before, "a", "b.x = 2\nb.y = 4\n");
    edits(before, "c", "{ x: 7 }", &format!("{before}c.x = 7\n"));
    edits("a.x = 1\n", "a", "{}", "[a]\n");
}

#[test]
fn a_new_field_goes_last_in_its_table_and_copies_the_line_before() {
    edits(
        "[a]\n\tx=1\n\n[a.sub]\n\n# about b\n[b]\n",
        "a",
        "{ y: 2, x: 1, sub: { z: 3 }, more: { w: 4 } }",
        "[a]\n\tx=1\n\ty=2\n\n[a.sub]\nz = 3\n\n[a.more]\nw = 4\n\n# about b\n[b]\n",
    );
}

#[test]
fn a_table_without_a_header_gets_one_for_its_first_pair() {
    edits(
        "[a.b]\nx = 1\n",
        "a",
        "{ b: { x: 1 }, y: 2 }",
        "[a.b]\nx = 1\n\n[a]\ny = 2\n",
    );
}

#[test]
fn a_new_record_copies_the_form_of_the_last() {
    edits(
        "# head\n",
        "a b",
        "{ x: 1 }",
        "# head\n\n[\"a b\"]\nx = 1\n",
    );
    edits(
        "[a]\n  x = 1\n",
        "b",
        "{ x: 2 }",
        "[a]\n  x = 1\n\n[b]\n  x = 2\n",
    );
    edits("[a]\n[b]\n", "c", "{}", "[a]\n[b]\n[c]\n");
    edits(
        "a = { x = 1 }\n",
        "b",
        "{ x: 2 }",
        "a = { x = 1 }\nb = { x = 2 }\n",
    );
}

#[test]
fn a_new_top_level_pair_goes_before_the_first_header() {
    edits("x = 1\n\n[t]\n", "y", "2", "x = 1\ny = 2\n\n[t]\n");
    edits(
        "# head\n\n# about t\n[t]\n",
        "y",
        "2",
        "# head\n\ny = 2\n\n# about t\n[t]\n",
    );
    edits("# head\n", "y", "2", "# head\n\ny = 2\n");
}

#[test]
fn comments_leave_with_their_own_record_and_no_other() {
    let (a, b, c) = (
        "# about a\n[a]\nx = 1\n",
        "# about b\n[b] # b\nx = 2 # two\n",
        "# about c\n[c]\n",
    );
    let all = format!("# head\n\n{a}\n{b}\n{c}");
    removes(&all, "a", &format!("# head\n\n{b}\n{c}"));
    removes(&all, "b", &format!("# head\n\n{a}\n{c}"));
    removes(&all, "c", &format!("# head\n\n{a}\n{b}"));
}

#[test]
fn the_opening_comment_and_comments_set_off_by_a_blank_line_stay() {
    removes("# head\n[a]\nx = 1\n\n[b]\n", "a", "# head\n\n[b]\n");
    removes("x = 1\n\n# apart\n\ny = 2\n", "y", "x = 1\n\n# apart\n");
    removes("[a]\nx = 1\n\n[b]\n", "a", "[b]\n");
}

#[test]
fn the_end_of_a_long_string_is_not_taken_for_a_comment() {
    removes("s = '''\n# text'''\nx = 1\n", "x", "s = '''\n# text'''\n");
}

#[test]
fn a_list_on_one_line_changes_only_where_it_differs() {
    for (before, new, after) in [
        ("[0x1, 0x2, 0x3]", "[1, 3]", "[0x1, 0x3]"),
        ("[0x1, 0x2, 0x3]", "[2, 3, 4]", "[0x2, 0x3, 4]"),
        ("[0x1, 0x2]", "[0, 1, 5, 2]", "[0, 0x1, 5, 0x2]"),
        ("[ 0x1, 0x2, ]", "[1]", "[ 0x1, ]"),
        ("[0x1,0x2]", "[1, 2, 3]", "[0x1,0x2,3]"),
        ("[ 0x1 ]", "[]", "[]"),
        ("[]", "[1, 2]", "[1, 2]"),
        ("{}", "{ a: 1 }", "{ a = 1 }"),
        ("{ a = 0x1, b = 2 }", "{ a: 1, c: 3 }", "{ a = 0x1, c = 3 }"),
        (
            "{ a.x = 0x1, b = 2 }",
            "{ a: { x: 1, y: 3 } }",
            "{ a.x = 0x1, a.y = 3 }",
        ),
    ] {
        edits(
            &format!("k = {before} # c\n"),
            "k",
            new,
            &format!("k = {after} # c\n"),
        );
    }
}

#[test]
fn comments_in_a_list_stay_with_their_items() {
    let before = "k = [\n  # first\n  1, # one\n  2, # two\n  3 # three\n]\n";
    edits(
        before,
        "k",
        "[2, 3, 4]",
        "k = [\n  2, # two\n  3, # three\n  4\n]\n",
    );
    edits(
        before,
        "k",
        "[0, 1, 5]",
        "k = [\n  0,\n  # first\n  1, # one\n  5 # two\n]\n",
    );
    edits(before, "k", "[]", "k = [\n]\n");
    edits("k = [\n]\n", "k", "[1]", "k = [\n  1,\n]\n");
}

#[test]
fn an_array_of_tables_changes_table_by_table() {
    let (one, two) = ("# one\n[[a.l]]\nn = 0x1\n", "# two\n[[a.l]]\nn = 0x2\n");
    let (before, new) = (format!("[a]\n\n{one}\n{two}"), "[[a.l]]\nn = 9\n");
    edits(&before, "a", "{ l: [{ n: 2 }] }", &format!("[a]\n\n{two}"));
    edits(
        &before,
        "a",
        "{ l: [{ n: 1 }, { n: 9 }, { n: 2 }] }",
        &format!("[a]\n\n{one}\n{new}\n{two}"),
    );
    edits(
        &before,
        "a",
        "{ l: [{ n: 9 }, { n: 1 }, { n: 2 }] }",
        &format!("[a]\n\n{new}\n{one}\n{two}"),
    );
    edits(&before, "a", "{ l: [] }", "[a]\nl = []\n");
}

#[test]
fn what_toml_cannot_hold_is_refused_and_changes_nothing() {
    let before = "[a]\nx = 1\n";
    for new in ["{ x: 2, y: [nil] }", "{ x: 18446744073709551615 }", "[nil]"] {
        for key in ["a", "b"] {
            let mut text = parse(Format::Toml, before);
            text.put(key, &value(new)).unwrap_err();
            assert_eq!(text.as_str(), before);
        }
    }
}

#[test]
fn a_table_that_moves_in_its_array_takes_its_text_along() {
    let zed =
        "# last\n[[hosts]]\nname = 'zed'  # Z\nport = 0x10\n\n# its keys\n[hosts.tls]\non = true\n";
    let [amy, bob] = ["amy", "bob"].map(|name| format!("[[hosts]]\nname = '{name}'\n"));
    let mut text = super::parse(Format::Toml, &format!("top = 1\n\n{zed}\n{amy}\n{bob}"));
    let sorted = "[{ name: amy }, { name: bob }, { name: zed, port: 16, tls: { on: false } }]";
    text.put("hosts", &value(sorted)).unwrap();
    let zed = zed.replace("true", "false");
    assert_eq!(text.as_str(), format!("top = 1\n\n{amy}\n{bob}\n{zed}"));
}

#[test]
fn commented_out_settings_outlive_their_neighbours() {
    let before = "x = 1\n# relay = 'a'\n# About y.\ny = 2\n\n[t]\nk = 1\n# limit = 9\n[v]\nk = 2\n";
    removes(before, "y", &before.replace("# About y.\ny = 2\n", ""));
    removes(before, "v", &before.replace("[v]\nk = 2\n", ""));
    edits(before, "t", "{}", &before.replace("k = 1\n", ""));
    removes(
        "[a]\n# [old]\n# k = [\n#   1,\n# ]\n[b]\n",
        "b",
        "[a]\n# [old]\n# k = [\n#   1,\n# ]\n",
    );
    let list = "l = [\n  'a',\n  # 'b',\n  'c',\n]\n";
    edits(list, "l", "[a]", &list.replace("  'c',\n", ""));
}

#[test]
fn a_removed_table_takes_only_the_commented_out_settings_that_touch_it() {
    removes(
        "[a]\n\n[b]\nk = 1\n# limit = 9\n# [old]\n# k = 2\n\n[c]\n",
        "b",
        "[a]\n\n# [old]\n# k = 2\n\n[c]\n",
    );
    removes("[a]\n\n[b]\n\n# k = 2\n", "b", "[a]\n\n# k = 2\n");
}

#[test]
fn a_new_table_comes_after_the_comments_that_end_its_sibling() {
    for tail in ["# x = 2\n", "\n# Why.\n# x = 2\n", "# A remark.\n"] {
        for rest in ["", "\n# About z.\n[z]\n", "\n# [old]\n# x = 3\n"] {
            for (first, new, added) in [
                ("[m.a]", "{ a: { k: 1 }, b: {} }", "[m.b]"),
                ("[m.a]", "{ a: { k: 1 }, n: 1 }", "[m]\nn = 1"),
                ("[[m]]", "[{ k: 1 }, {}]", "[[m]]"),
                ("[[m.l]]", "{ l: [{ k: 1 }, {}] }", "[[m.l]]"),
            ] {
                let table = format!("{first}\nk = 1\n{tail}");
                let after = format!("{table}\n{added}\n{rest}");
                edits(&format!("{table}{rest}"), "m", new, &after);
            }
        }
    }
}

#[test]
fn a_table_that_moves_takes_its_commented_out_settings() {
    let [a, b, c] = ["a", "b", "c"].map(|n| format!("[[l]]\nn = '{n}'\n\n# x = '{n}'\n"));
    let (before, after) = (format!("{c}\n{a}\n{b}"), format!("{a}\n{b}\n{c}"));
    edits(
        &format!("k = 1\n\n{before}"),
        "l",
        "[{ n: a }, { n: b }, { n: c }]",
        &format!("k = 1\n\n{after}"),
    );
}

#[test]
fn a_new_top_level_pair_stays_out_of_a_commented_out_table() {
    let tables = "# Spare.\n# [old]\n# k = 1\n\n[t]\n";
    edits(
        &format!("# head\n\n{tables}"),
        "y",
        "2",
        &format!("# head\n\ny = 2\n\n{tables}"),
    );
}

#[test]
fn a_changed_string_keeps_its_kind_of_quotes_where_it_can() {
    for (old, new, expected) in [
        ("'a'", r"'C:\dir'", r"'C:\dir'"),
        ("'a'", r#""it's""#, r#""it's""#),
        ("'a'", r#""b\nc""#, r#""b\nc""#),
        ("'''\na\n'''", r#""it's\n\\d\n""#, "'''\nit's\n\\d\n'''"),
        ("'''a'''", r#""\nb""#, "'''\n\nb'''"),
        ("'''\na'''", r#""b'''\nc""#, "\"\"\"\nb'''\nc\"\"\""),
        (
            "\"\"\"\na\n\"\"\"",
            r#""a \"b\"\n""#,
            "\"\"\"\na \"b\"\n\"\"\"",
        ),
    ] {
        let file = |value| format!("[t]\nl = [{{ k = {value} }}]\n");
        edits(
            &file(old),
            "t",
            &format!("{{ l: [{{ k: {new} }}] }}"),
            &file(expected),
        );
    }
}
