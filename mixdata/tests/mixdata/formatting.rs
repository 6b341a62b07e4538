//! What `format` changes, and what it keeps.

#[track_caller]
fn assert_formats(messy: &str, tidy: &str) {
    assert_eq!(mixdata::format(messy).unwrap(), tidy);
    assert_eq!(mixdata::format(tidy).unwrap(), tidy);
}

#[test]
fn layout_is_tidied() {
    assert_formats(
        "  a :1,b:{c:[ 1 ,2, ],d:{ }}",
        "a: 1\nb: { c: [1, 2], d: {} }\n",
    );
    assert_formats(
        "{a:[\n1,{b:2}],c:\\\n[\n]}",
        "{\n  a: [\n    1,\n    { b: 2 },\n  ],\n  c: [],\n}\n",
    );
    assert_formats(" \n", "");
}

#[test]
fn spellings_are_kept() {
    let text = "'k': [0O7, 1_0, - 7, .5, word, 'raw', \"\\x41\"]\nh: <<T -- why\n  x \n T\n";
    assert_formats(text, text);
    assert_formats(
        "[<<T\nx\nT\n,<<T\ny\nT\n,]",
        "[\n  <<T\nx\nT\n  ,\n  <<T\ny\nT\n]\n",
    );
}

#[test]
fn comments_stay_with_their_entries_and_groups_stay_apart() {
    assert_formats(
        "\n\n# head \n\n\n\n  -- a\na: { # open\n\n# b\nb: 1 # one\n\n\n,c: # why\n2\n# last\n\n}\n#end",
        "# head\n\n-- a\na: {  # open\n  # b\n  b: 1,  # one\n\n  c:  # why\n    2,\n  # last\n}\n#end\n",
    );
}

#[test]
fn the_line_ending_and_byte_order_mark_are_kept() {
    assert_formats(
        "\u{feff}# c\r\na:{\r\nb:1}",
        "\u{feff}# c\r\na: {\r\n  b: 1,\r\n}\r\n",
    );
}

#[test]
fn what_the_writer_writes_is_tidy_already() {
    for case in crate::grammar::accepted() {
        let written =
            mixdata::to_string_pretty(&case.text.parse::<mixdata::Value>().unwrap()).unwrap();
        assert_eq!(mixdata::format(&written).unwrap(), written, "{}", case.name);
    }
}
