use std::collections::BTreeSet;
use std::sync::LazyLock;

use mixprops_schema::{Cardinality, Field, FieldType};
use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

static RECORDS: LazyLock<Schema> = LazyLock::new(|| schema(Cardinality::collection("id")));
static FIELDS: LazyLock<Schema> = LazyLock::new(|| schema(Cardinality::singleton()));

/// Only which fields are secret matters to a merge.
fn schema(cardinality: Cardinality) -> Schema {
    let public = ["x", "y", "z", "m"].map(|name| Field::new(name, FieldType::U64));
    Schema::new(
        cardinality,
        public
            .into_iter()
            .chain([Field::new("s", FieldType::U64).secret()]),
    )
}

fn parse(text: &str) -> Map {
    mixdata::from_str(text).unwrap()
}

/// The merged draft, and the paths that clash.
fn merged(schema: &Schema, base: &Map, draft: &Map, live: &Map) -> (Map, BTreeSet<String>) {
    let Merge { edits, clashes } = merge(schema, base, draft, live);
    let paths = clashes.iter().map(|clash| clash.path.to_string());
    let mut merged = draft.clone();
    apply(&mut merged, edits);
    (merged, paths.collect())
}

/// Few names and values, so that sides often touch the same place.
fn fields() -> impl Strategy<Value = Map> {
    btree_map("[xyz]", 0..3_u64, 0..=3).prop_map(Map::from_iter)
}

fn records() -> impl Strategy<Value = Map> {
    btree_map("[abc]", fields(), 0..=3).prop_map(Map::from_iter)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_side_that_changed_nothing_gives_way(base in records(), other in records()) {
        for (draft, live) in [(&base, &other), (&other, &base), (&other, &other)] {
            let (result, clashes) = merged(&RECORDS, &base, draft, live);
            prop_assert!(same_value(&result.into(), &other.clone().into()) && clashes.is_empty());
        }
    }

    #[test]
    fn neither_side_is_favoured(base in records(), a in records(), b in records()) {
        let (one, clashes) = merged(&RECORDS, &base, &a, &b);
        let (other, mirrored) = merged(&RECORDS, &base, &b, &a);
        prop_assert_eq!(&clashes, &mirrored);
        prop_assert_eq!(same_value(&one.into(), &other.into()), clashes.is_empty());
    }

    #[test]
    fn every_change_survives_or_is_named(base in records(), draft in records(), live in records()) {
        let (result, clashes) = merged(&RECORDS, &base, &draft, &live);
        for (key, name) in ["a", "b", "c"].into_iter().flat_map(|k| ["x", "y", "z"].map(|n| (k, n))) {
            let at = |file: &Map| file.get(key).and_then(|record| record.get(name)).cloned();
            let clashed = clashes.contains(key) || clashes.contains(&format!("{key}.{name}"));
            let expected = if clashed || at(&draft) != at(&base) { &draft } else { &live };
            prop_assert_eq!(at(&result), at(expected));
            prop_assert!(clashed || at(&live) == at(&base) || at(&result) == at(&live));
        }
    }

    #[test]
    fn merging_again_changes_nothing(base in records(), draft in records(), live in records()) {
        let (result, _) = merged(&RECORDS, &base, &draft, &live);
        prop_assert!(merge(&RECORDS, &base, &result, &live).edits.is_empty());
    }

    #[test]
    fn a_singleton_merges_as_one_record(base in fields(), draft in fields(), live in fields()) {
        let wrap = |fields: &Map| Map::from([("a", fields.clone())]);
        let (alone, clashes) = merged(&FIELDS, &base, &draft, &live);
        let (within, same_clashes) = merged(&RECORDS, &wrap(&base), &wrap(&draft), &wrap(&live));
        prop_assert_eq!((wrap(&alone), clashes.len()), (within, same_clashes.len()));
    }
}

#[test]
fn spelling_and_nil_are_no_change() {
    let [base, draft, live] = ["a: {x: 100}", "a: {x: 1e2, y: nil}", "a: {x: 5, y: 1}"].map(parse);
    assert_eq!(
        merged(&RECORDS, &base, &draft, &live),
        (live, BTreeSet::new())
    );
}

#[test]
fn maps_and_lists_merge_at_any_depth_and_a_secret_is_one_value() {
    for (versions, result, clash) in [
        (
            [
                "m: {a: {x: 1, y: 1}}",
                "m: {a: {x: 2, y: 1}}",
                "m: {a: {x: 1, y: 2}}",
            ],
            "m: {a: {x: 2, y: 2}}",
            None,
        ),
        (
            ["x: 1", "m: {a: 1, c: 1}", "x: 1, m: {b: 1, c: 2}"],
            "m: {a: 1, b: 1, c: 1}",
            Some("m.c"),
        ),
        (
            ["s: {x: 1, y: 1}", "s: {x: 2, y: 1}", "s: {x: 1, y: 2}"],
            "s: {x: 2, y: 1}",
            Some("s"),
        ),
        (["m: [a]", "m: [a, p]", "m: [a, d]"], "m: [a, d, p]", None),
        (
            ["m: [a]", "m: [a, both]", "m: [a, both, d]"],
            "m: [a, both, d]",
            None,
        ),
        (["m: [a, b, c]", "m: [b, c]", "m: [a, b]"], "m: [b]", None),
        (
            ["m: [a, b, c]", "m: [a, p, b, c]", "m: [c, a, b]"],
            "m: [c, a, p, b]",
            None,
        ),
        (
            ["m: [a, b, c]", "m: [c, b, a]", "m: [a, b, d, c]"],
            "m: [c, b, d, a]",
            None,
        ),
        (
            [
                "m: [{n: a, x: 1}, {n: b, x: 1}]",
                "m: [{n: b, x: 2}]",
                "m: [{n: d}, {n: a, x: 1}, {n: b, x: 1, y: 1}]",
            ],
            "m: [{n: d}, {n: b, x: 2, y: 1}]",
            None,
        ),
        (
            ["m: [{n: a, x: 1}, b]", "m: [{n: a, x: 2}, b]", "m: [b]"],
            "m: [{n: a, x: 2}, b]",
            Some("m[0]"),
        ),
    ] {
        let [base, draft, live] = versions.map(parse);
        let (found, clashes) = merged(&FIELDS, &base, &draft, &live);
        assert!(
            same_value(&found.clone().into(), &parse(result).into()),
            "{versions:?} gave {found:?}"
        );
        assert_eq!(
            Vec::from_iter(clashes),
            Vec::from_iter(clash),
            "{versions:?}"
        );
    }
}
