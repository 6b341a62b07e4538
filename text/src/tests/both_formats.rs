//! What holds of a record file in either format.

use mixdata::{Map, Path, Value};
use mixprops_schema::{Cardinality, Declaration, Field, FieldType, Schema};

use super::{Format, RecordText, parse, value};

const FORMATS: [Format; 2] = [Format::Mix, Format::Toml];

fn entries(format: Format, text: &str) -> Value {
    format.read(text.as_bytes()).unwrap()
}

#[test]
fn removing_the_last_entry_leaves_a_comment() {
    for (format, text) in [(Format::Mix, "a: 1"), (Format::Toml, "a = 1")] {
        for (mark, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let mut text = parse(format, &format!("{mark}{text}{ending}"));
            text.remove("a").unwrap();
            let left = text.as_str();
            assert!(
                left.starts_with(&format!("{mark}# ")) && left.ends_with(&format!(".{ending}"))
            );
            text.put("b", &2.into()).unwrap();
            assert_eq!(entries(format, text.as_str()), value("{ b: 2 }"));
        }
    }
}

#[test]
fn removing_what_is_not_there_changes_nothing() {
    for format in FORMATS {
        let mut text = parse(format, "# none\n");
        text.remove("a").unwrap();
        assert_eq!(text.as_str(), "# none\n");
    }
}

#[test]
fn a_finding_points_at_its_path_or_the_nearest_ancestor() {
    let padding = "# é\n".repeat(400);
    for (format, body, expected) in [
        (
            Format::Mix,
            "a: {\n  \"é\": [1, 22],\n}\n",
            [(402, 3), (402, 12), (401, 1), (1, 1)],
        ),
        (
            Format::Toml,
            "[a]\n\"é\" = [1, 22]\n",
            [(402, 1), (402, 11), (401, 2), (1, 1)],
        ),
    ] {
        let text = parse(format, &format!("\u{feff}{padding}{body}"));
        let list = Path::from(["a", "é"]);
        let paths = [
            list.clone(),
            list.index(1),
            ["a", "none", "x"].into(),
            "none".into(),
        ];
        let found = paths.map(|path| text.place(mixprops_schema::Violation::new(path, "wrong")));
        assert_eq!(
            found.map(|finding| (finding.line, finding.column)),
            expected
        );
    }
}

#[test]
fn nothing_said_about_a_broken_file_quotes_it() {
    let lines = [
        "a = \"hunter2",
        "a = hunter2",
        "a: \"hunter2",
        "hunter2",
        "a: 1 hunter2",
        "a = 1hunter2",
        "a = 2001-hunter2",
    ];
    for format in FORMATS {
        for line in lines {
            let said = format!("{:?}", RecordText::parse(format, line.into()).unwrap_err());
            assert!(!said.contains("hunter2"), "{said}");
        }
        assert!(!format!("{:?}", parse(format, "# hunter2")).contains("hunter2"));
    }
}

#[test]
fn bytes_that_are_not_utf8_are_named_as_such() {
    for format in FORMATS {
        let findings = RecordText::parse(format, b"\n# caf\xe9\n".to_vec()).unwrap_err();
        assert!(findings[0].message.contains("UTF-8"));
        assert_eq!((findings[0].line, findings[0].column), (2, 6));
    }
}

#[test]
fn a_list_is_no_record_file() {
    let findings = RecordText::parse(Format::Mix, b"[1]".to_vec()).unwrap_err();
    assert_eq!(findings[0].message, "this file is a list, not a map");
}

#[test]
fn what_a_format_cannot_hold_is_named_by_path() {
    let mut record: Map =
        mixdata::from_str("big: 9223372036854775808, l: [1, nil], m: { unset: nil }").unwrap();
    record.insert("float", f64::INFINITY);
    let paths = |violations: Vec<mixprops_schema::Violation>| -> Vec<String> {
        violations
            .iter()
            .map(|violation| violation.field_path.to_string())
            .collect()
    };
    assert_eq!(paths(Format::Mix.unrepresentable(&record)), ["float"]);
    assert_eq!(
        paths(Format::Toml.unrepresentable(&record)),
        ["big", "l[1]"]
    );
    assert_eq!(
        paths(Format::Toml.write(&record.into()).unwrap_err()),
        ["big", "l[1]", "m.unset"]
    );
}

fn declaration(cardinality: Cardinality, first: Field) -> Declaration {
    let fields = [
        first,
        Field::new("limits", FieldType::Map(FieldType::U64.into())).default(value("{ a: 1 }")),
        Field::new("level", FieldType::U64)
            .default(3)
            .help("How loud\nx = 1\rx: 1"),
        Field::new("token", FieldType::Option(FieldType::String.into())).secret(),
    ];
    Declaration::new("things", Schema::new(cardinality, fields))
}

#[test]
fn a_new_file_holds_only_the_defaults_of_a_singleton_that_needs_nothing_else() {
    let name = || Field::new("name", FieldType::String);
    for (declaration, expected) in [
        (declaration(Cardinality::collection("name"), name()), "{}"),
        (declaration(Cardinality::singleton(), name()), "{}"),
        (
            declaration(Cardinality::singleton(), name().default("n")),
            "{ name: 'n', limits: { a: 1 }, level: 3 }",
        ),
    ] {
        for format in FORMATS {
            let text = crate::new_file(format, &declaration);
            assert_eq!(entries(format, &text), value(expected));
            assert!(
                text.starts_with("# things\n")
                    && text.contains("How loud")
                    && text.contains("token")
            );
        }
    }
}

#[test]
fn a_comment_in_a_list_never_passes_to_another_item() {
    let hosts = |step| {
        (0..1200)
            .step_by(step)
            .map(|n| format!("[\"h{n}\", 1]"))
            .collect::<Vec<_>>()
    };
    let items = |items: &[&str]| {
        items
            .iter()
            .map(|item| item.to_string())
            .collect::<Vec<_>>()
    };
    for (old, new, comments) in [
        (
            items(&["[\"old\", 1]", "[\"prod\", 2]"]),
            items(&["[\"prod\", 3]"]),
            1,
        ),
        (
            items(&["[\"a\", 1]", "[\"b\", 2]"]),
            items(&["[\"a\", 2]", "[\"b\", 1]"]),
            2,
        ),
        (
            items(&["[\"zed\"]", "[\"bob\"]", "[\"amy\"]"]),
            items(&["[\"amy\"]", "[\"bob\"]", "[\"zed\"]"]),
            3,
        ),
        (
            items(&["[\"a\", \"main\", 9]", "[\"b\", \"spare\", 0]"]),
            items(&["[\"a\", \"spare\", 0]", "[\"b\", \"main\", 9]"]),
            2,
        ),
        (hosts(1), hosts(2), 600),
    ] {
        let name = |line: &str| line.split('"').nth(1).unwrap().to_owned();
        let lines: String = (old.iter())
            .map(|item| format!("  {item},  # {}\n", name(item)))
            .collect();
        for (format, key) in [(Format::Mix, "list:"), (Format::Toml, "list =")] {
            let (mut text, _) =
                RecordText::parse(format, format!("{key} [\n{lines}]\n").into()).unwrap();
            text.put("list", &format!("[{}]", new.join(", ")).parse().unwrap())
                .unwrap();
            let commented: Vec<_> = text
                .as_str()
                .lines()
                .filter_map(|line| line.split_once("# "))
                .collect();
            assert!(
                commented
                    .iter()
                    .all(|(item, comment)| name(item) == *comment),
                "{}",
                text.as_str()
            );
            assert_eq!(commented.len(), comments, "{}", text.as_str());
        }
    }
}

#[test]
fn a_sorted_list_keeps_each_item_as_it_was_written() {
    let [zed, bob, amy] = [
        "  # the last\n  'zed',  # Z\n",
        "  'bob',\n",
        "  # the first,\n  # by far\n  'amy', # A\n",
    ];
    for (format, key) in [(Format::Mix, "list:"), (Format::Toml, "list =")] {
        for ending in ["\n", "\r\n"] {
            let file =
                |items: [&str; 3]| format!("{key} [\n{}]\n", items.concat()).replace('\n', ending);
            let mut text = parse(format, &file([zed, bob, amy]));
            text.put("list", &value("[amy, bob, zed]")).unwrap();
            assert_eq!(text.as_str(), file([amy, bob, zed]));
        }
    }
}

fn pair(format: Format, value: &str) -> String {
    let sign = if format == Format::Mix { ":" } else { " =" };
    format!("k{sign} {value}\n")
}

#[test]
fn a_changed_integer_keeps_its_radix_and_its_groups() {
    for (old, new, expected) in [
        ("0o640", "384", "0o600"),
        ("0o0640", "8", "0o0010"),
        ("0xff", "171", "0xab"),
        ("0xFF", "171", "0xAB"),
        ("0xdead_beef", "1048576", "0x10_0000"),
        ("0b0000_0101", "2", "0b0000_0010"),
        ("2_000", "-1234567", "-1_234_567"),
        ("2_000", "500", "500"),
        ("2024_01_31", "20250101", "20250101"),
        ("0", "12000", "12000"),
        ("0x10", "1.5", "1.5"),
        ("1_000.5", "2000", "2000"),
    ] {
        for format in FORMATS {
            let mut text = parse(format, &pair(format, old));
            text.put("k", &value(new)).unwrap();
            assert_eq!(text.as_str(), pair(format, expected));
        }
    }
    for (format, expected) in [(Format::Mix, "-0x1f"), (Format::Toml, "-31")] {
        let mut text = parse(format, &pair(format, "0x10"));
        text.put("k", &value("-31")).unwrap();
        assert_eq!(text.as_str(), pair(format, expected));
    }
}

#[test]
fn any_string_can_take_the_place_of_any_kind_of_string() {
    let pieces = [
        "a", "T", "n", " ", "'", "\"", "\\", "\n", "\r", "\t", "$", "{", "~", "#", "\0",
    ];
    let kinds = [
        (
            Format::Mix,
            ["word", "'a'", "'a\nb'", "\"a\nb\"", "<<T\na\nT"],
        ),
        (
            Format::Toml,
            [
                "'a'",
                "'''a'''",
                "'''\na'''",
                "\"\"\"a\"\"\"",
                "\"\"\"\na\"\"\"",
            ],
        ),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let new: String = (0..random.usize(..7))
            .filter_map(|_| random.choice(pieces))
            .collect();
        let ending = if random.bool() { "\n" } else { "\r\n" };
        for (format, olds) in kinds {
            for old in olds {
                let mut text = parse(format, &pair(format, old).replace('\n', ending));
                let put = text.put("k", &new.as_str().into());
                assert_eq!(put, Ok(()), "{new:?} for {old:?}");
                assert_eq!(
                    entries(format, text.as_str()).get("k"),
                    Some(&new.as_str().into())
                );
            }
        }
    }
}
