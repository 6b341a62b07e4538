//! What we write must read the same in every Mix parser.

use std::collections::BTreeMap;

use mixdata::{ErrorKind, Map, Value};

#[test]
fn strings_use_only_the_portable_escapes() {
    let texts = [
        "~/a",
        "${a} $b",
        "\n\t\r\x1b\"\\",
        "\0\x07\u{7f}\u{9b}",
        "é🦀",
        "word",
    ];
    let expected =
        r#"["\~/a", "\${a} $b", "\n\t\r\e\"\\", "\u{0}\u{7}\u{7f}\u{9b}", "é🦀", "word"]"#;
    assert_eq!(mixdata::to_string(&texts).unwrap(), expected);
}

#[test]
fn keys_are_quoted_unless_they_are_plain_words() {
    let map = Map::from([("host", 1), ("end", 2), ("a.b", 3), ("9", 4), ("", 5)]);
    assert_eq!(
        mixdata::to_string(&map).unwrap(),
        r#"{ host: 1, "end": 2, "a.b": 3, "9": 4, "": 5 }"#
    );
}

#[test]
fn pretty_text_is_laid_out_as_a_person_would() {
    let tidy = "a: 1\nm: {\n  short: [1, \"two\"],\n  empty: {},\n  maps: [\n    {\n      b: nil,\n    },\n  ],\n}\n";
    assert_eq!(
        mixdata::to_string_pretty(&tidy.parse::<Value>().unwrap()).unwrap(),
        tidy
    );
    assert_eq!(mixdata::to_string_pretty(&Map::new()).unwrap(), "{}\n");
    assert_eq!(
        mixdata::to_string_pretty(&["long enough"; 9])
            .unwrap()
            .lines()
            .count(),
        11
    );
}

#[test]
fn floats_read_back_bit_for_bit() {
    let floats = [
        -0.0,
        0.1,
        1e21,
        1e-7,
        5e-324,
        f64::MAX,
        f64::MIN_POSITIVE,
        9007199254740992.0,
        0.30000000000000004,
    ];
    let back: [f64; 9] = mixdata::from_str(&mixdata::to_string(&floats).unwrap()).unwrap();
    assert_eq!(back.map(f64::to_bits), floats.map(f64::to_bits));
}

#[test]
fn what_mix_cannot_hold_is_refused_with_its_path() {
    for (error, path) in [
        (
            mixdata::to_string(&BTreeMap::from([("a", [1.0, f64::NAN])])),
            "a[1]",
        ),
        (
            mixdata::to_string_pretty(&BTreeMap::from([("a", f32::INFINITY)])),
            "a",
        ),
        (mixdata::to_string(&[u128::MAX]), "[0]"),
        (mixdata::to_string(&[i128::MIN]), "[0]"),
        (mixdata::to_string(&[BTreeMap::from([((1, 2), 3)])]), "[0]"),
        (mixdata::to_string(&5), ""),
    ] {
        let error = error.unwrap_err();
        assert_eq!(
            (error.kind(), &*error.path().to_string()),
            (ErrorKind::Unwritable, path)
        );
    }
}

#[test]
fn a_list_stays_on_one_line_up_to_its_limit() {
    let pretty = |last: usize| mixdata::to_string_pretty(&(1, "\n", "x".repeat(last))).unwrap();
    assert_eq!(
        pretty(60),
        format!("[1, \"\\n\", \"{}\"]\n", "x".repeat(60))
    );
    assert_eq!(
        pretty(61),
        format!("[\n  1,\n  \"\\n\",\n  \"{}\",\n]\n", "x".repeat(61))
    );
    assert_eq!(
        mixdata::to_string_pretty(&(1, [0; 0], [2])).unwrap(),
        "[\n  1,\n  [],\n  [2],\n]\n"
    );
}

#[test]
fn a_character_is_escaped_at_any_place_in_a_string_of_any_length() {
    for length in 0..40 {
        for at in 0..=length {
            let around = |it| format!("{}{it}{}", "a".repeat(at), "a".repeat(length - at));
            for (raw, escaped) in [("\"", "\\\""), ("${", "\\${"), ("\x7f", "\\u{7f}")] {
                let map = Map::from([(around(" "), around(raw))]);
                let expected = format!("{{ \"{}\": \"{}\" }}", around(" "), around(escaped));
                assert_eq!(mixdata::to_string(&map).unwrap(), expected);
            }
        }
    }
}

#[test]
fn a_key_that_is_written_twice_is_refused_in_a_map_of_any_size() {
    #[derive(serde::Serialize)]
    struct Flattened {
        end: usize,
        #[serde(flatten)]
        rest: BTreeMap<String, usize>,
    }
    for others in [0, 100] {
        let mut rest = BTreeMap::from_iter((0..others).map(|n| (n.to_string(), n)));
        rest.insert("end".into(), 2);
        let error = mixdata::to_string(&[Flattened { end: 1, rest }]).unwrap_err();
        assert_eq!(
            (error.kind(), &*error.path().to_string()),
            (ErrorKind::DuplicateKey, "[0].end")
        );
    }
}
