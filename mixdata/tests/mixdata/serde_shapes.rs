//! Every shape of serde's data model, through text and through `Value`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Checks that `value` is written as `spelling`, and comes back by every route.
#[track_caller]
fn assert_shape<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T, spelling: &str) {
    let list = [value];
    assert_eq!(mixdata::to_string(&list).unwrap(), format!("[{spelling}]"));
    assert_eq!(
        mixdata::from_str::<[T; 1]>(&format!("[{spelling}]")).unwrap(),
        list
    );
    let [value] = list;
    assert_eq!(
        mixdata::from_value::<T>(mixdata::to_value(&value).unwrap()).unwrap(),
        value
    );
    if spelling.starts_with(['{', '[']) {
        assert_eq!(
            mixdata::from_str::<T>(&mixdata::to_string_pretty(&value).unwrap()).unwrap(),
            value
        );
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum External {
    Unit,
    Newtype(u8),
    Tuple(u8, u8),
    Struct { a: u8 },
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Id(u8);

#[test]
fn scalars_round_trip() {
    assert_shape(
        (u64::MAX, i64::MIN, 7_u128, -7_i128),
        "[18446744073709551615, -9223372036854775808, 7, -7]",
    );
    assert_shape(
        (0.1_f32, 5.0_f64, 'é', (), true),
        "[0.1, 5.0, \"é\", nil, true]",
    );
    assert_shape(std::ffi::CString::new("ab").unwrap(), "[97, 98]");
}

#[test]
fn options_tuples_and_newtypes_round_trip() {
    assert_shape(
        (None::<u8>, Some(Id(1)), Some("nil".to_owned())),
        "[nil, 1, \"nil\"]",
    );
    assert_eq!(
        mixdata::from_str::<Vec<Option<&str>>>("[nil, nile]").unwrap(),
        [None, Some("nile")]
    );
}

#[test]
fn enums_round_trip_in_every_representation() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "t")]
    enum Internal {
        Struct { a: External },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        Unit,
        Tuple(u8, u8),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(i8),
        Struct { a: Option<u8> },
    }
    assert_shape(External::Unit, "\"Unit\"");
    assert_shape(External::Newtype(1), "{ Newtype: 1 }");
    assert_shape(External::Tuple(1, 2), "{ Tuple: [1, 2] }");
    assert_shape(External::Struct { a: 1 }, "{ Struct: { a: 1 } }");
    assert_shape(
        Internal::Struct { a: External::Unit },
        "{ t: \"Struct\", a: \"Unit\" }",
    );
    assert_shape(Adjacent::Unit, "{ t: \"Unit\" }");
    assert_shape(Adjacent::Tuple(1, 2), "{ t: \"Tuple\", c: [1, 2] }");
    assert_shape(Untagged::Number(-1), "-1");
    assert_shape(Untagged::Struct { a: None }, "{ a: nil }");
}

#[test]
fn flattened_fields_round_trip() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Outer {
        a: u8,
        #[serde(flatten)]
        rest: BTreeMap<String, f64>,
    }
    assert_shape(
        Outer {
            a: 1,
            rest: [("b".to_owned(), 2.5)].into(),
        },
        "{ a: 1, b: 2.5 }",
    );
    let clash = Outer {
        a: 1,
        rest: [("a".to_owned(), 2.0)].into(),
    };
    assert_eq!(
        mixdata::to_string(&clash).unwrap_err().kind(),
        mixdata::ErrorKind::DuplicateKey
    );
}

#[test]
fn keys_may_be_integers_booleans_newtypes_and_variants() {
    assert_shape(
        BTreeMap::from([(-1, 1), (25, 2)]),
        "{ \"-1\": 1, \"25\": 2 }",
    );
    assert_shape(BTreeMap::from([(true, 1)]), "{ \"true\": 1 }");
    assert_shape(BTreeMap::from([(Id(7), 1)]), "{ \"7\": 1 }");
    assert_shape(BTreeMap::from([(External::Unit, 1)]), "{ Unit: 1 }");
    assert!(mixdata::from_str::<BTreeMap<u8, u8>>("'1': 1\n'0x1': 2").is_err());
}

#[test]
fn strings_without_escapes_are_borrowed() {
    #[derive(Deserialize)]
    struct Texts<'a> {
        plain: [&'a str; 5],
        #[serde(borrow)]
        escaped: Cow<'a, str>,
    }
    let text = "plain: [\"$a{\", 'b', c, \"\\d\", <<T\ne\nT\n]\nescaped: \"\\n\"";
    let texts: Texts<'_> = mixdata::from_str(text).unwrap();
    assert_eq!(
        (texts.plain, &*texts.escaped),
        (["$a{", "b", "c", "\\d", "e"], "\n")
    );
}

#[test]
fn numbers_convert_only_when_exact() {
    assert_eq!(
        mixdata::from_str::<(u16, i8, f64, f32)>("[1e3, -2.0, 3, 4]").unwrap(),
        (1000, -2, 3.0, 4.0)
    );
    assert!(mixdata::from_str::<[u8; 1]>("[1.5]").is_err());
    assert!(mixdata::from_str::<[u64; 1]>("[18446744073709551616]").is_err());
    assert!(mixdata::from_str::<[i64; 1]>("[-9223372036854775809]").is_err());
    assert!(mixdata::from_str::<[f32; 1]>("[1e39]").is_err());
}

#[test]
fn fields_are_matched_in_any_order_and_spelling() {
    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default)]
    struct Fields {
        a: u8,
        ab: u8,
        #[serde(rename = "c-d", alias = "e")]
        cd: u8,
    }
    for text in [
        "a: 1, ab: 2, 'c-d': 3",
        "ab: 2, a : 1, e: 3",
        "\"a\": 1, abc: [9], ab: 2, \"c\\x2dd\": 3",
    ] {
        assert_eq!(
            mixdata::from_str::<Fields>(text).unwrap(),
            Fields { a: 1, ab: 2, cd: 3 }
        );
    }
    assert!(mixdata::from_str::<Fields>("a: 1, ab: 2, c-d: 3").is_err());
}

#[test]
fn a_hash_set_is_written_sorted() {
    let set = std::collections::HashSet::<u8>::from_iter(0..50);
    let sorted = mixdata::to_value(&Vec::from_iter(0..50)).unwrap();
    assert_eq!(mixdata::to_value(&set).unwrap(), sorted);
}

#[test]
fn json_numbers_are_numbers_with_arbitrary_precision_too() {
    // What serde_json shows a visitor once that feature is on.
    let disguised = |text| format!(r#"{{"$serde_json::private::Number": "{text}"}}"#);
    let read = |json: &str| serde_json::from_str::<mixdata::Value>(json).ok();
    for text in ["0.25", "-1e-3", "18446744073709551616", "1e999"] {
        assert_eq!(read(&disguised(text)), read(text), "{text}");
    }
    assert_eq!(read("0.25"), Some(0.25.into()));
    let written = mixdata::to_value(&serde_json::json!([1, -2, 0.5])).unwrap();
    assert_eq!(written, "[1, -2, 0.5]".parse::<mixdata::Value>().unwrap());
}
