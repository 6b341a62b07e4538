use mixdata::Value;
use mixprops_schema::{canonical_bytes, digest_json, same_value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::value;

#[test]
fn the_encoding_that_stored_hashes_rest_on_does_not_change() {
    let sample = value("{ b: [nil, true, false, 300, -2, 0.5], a: 'é', c: nil }");
    let expected = b"m\x02\x01as\x02\xc3\xa9\x01bl\x06ntf+\xac\x02-\x02d\x3f\xe0\0\0\0\0\0\0";
    assert_eq!(canonical_bytes(&sample), expected);
}

#[test]
fn order_spelling_and_nil_entries_make_no_difference() {
    let a = value("{ a: 1, b: { c: 0, d: nil }, e: -5 }");
    let b = value("{ z: nil, e: -5.0, b: { c: -0.0 }, a: 0x1 }");
    assert!(same_value(&a, &b) && canonical_bytes(&a) == canonical_bytes(&b));
}

#[test]
fn a_large_integer_differs_from_its_nearest_float() {
    let (a, b) = (value("9007199254740993"), value("9007199254740993.0"));
    assert!(!same_value(&a, &b) && canonical_bytes(&a) != canonical_bytes(&b));
}

#[test]
fn a_large_map_is_sorted_too() {
    let entries = || (0..40).map(|n| (n.to_string(), n));
    let (a, b) = (
        Value::Map(entries().collect()),
        Value::Map(entries().rev().collect()),
    );
    assert!(same_value(&a, &b) && canonical_bytes(&a) == canonical_bytes(&b));
}

#[test]
fn digest_json_is_compact_with_sorted_keys() {
    let record = value(r#"{ b: [{ z: 1.0, y: nil }], a: "é\n", B: 18446744073709551615 }"#);
    let json = digest_json(record.as_map().unwrap().iter());
    let expected = r#"{"B":18446744073709551615,"a":"é\n","b":[{"y":null,"z":1.0}]}"#;
    assert_eq!(String::from_utf8(json).unwrap(), expected);
}

#[test]
fn digest_json_spells_floats_as_the_manual_says() {
    let json = digest_json([("a", &value("[0.1, 1e15, 1e16, 1.5e21, 0.00001, 1e-7]"))].into_iter());
    let expected = r#"{"a":[0.1,1000000000000000.0,1e+16,1.5e+21,0.00001,1e-7]}"#;
    assert_eq!(String::from_utf8(json).unwrap(), expected);
}

/// From so few parts that two values are often the same.
fn small_value() -> impl Strategy<Value = Value> {
    let scalars = ["nil", "1", "1.0", "''"].map(value).to_vec();
    prop::sample::select(scalars).prop_recursive(2, 4, 2, |inner| {
        let entry = (prop::sample::select(&["a", "ab"][..]), inner.clone());
        prop_oneof![
            prop::collection::vec(inner, 0..2).prop_map(Value::List),
            prop::collection::vec(entry, 0..3).prop_map(|e| Value::Map(e.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn bytes_are_equal_exactly_when_values_are_the_same(a in small_value(), b in small_value()) {
        prop_assert_eq!(canonical_bytes(&a) == canonical_bytes(&b), same_value(&a, &b));
    }
}
