use std::collections::BTreeSet;

use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const RECORDS: Layout<'_> = Layout::Collection { primary_key: "id" };
const FIELDS: Layout<'_> = Layout::Singleton { key: "current" };

fn parse(text: &str) -> Map {
    mixdata::from_str(text).unwrap()
}

/// The merged draft, and the paths that clash.
fn merged(layout: Layout<'_>, base: &Map, draft: &Map, live: &Map) -> (Map, BTreeSet<String>) {
    let Merge { edits, clashes } = merge(layout, base, draft, live);
    let paths = clashes.iter().map(|clash| clash.path.to_string());
    (edited(draft, edits), paths.collect())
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
            let (result, clashes) = merged(RECORDS, &base, draft, live);
            prop_assert!(same_value(&result.into(), &other.clone().into()) && clashes.is_empty());
        }
    }

    #[test]
    fn neither_side_is_favoured(base in records(), a in records(), b in records()) {
        let (one, clashes) = merged(RECORDS, &base, &a, &b);
        let (other, mirrored) = merged(RECORDS, &base, &b, &a);
        prop_assert_eq!(&clashes, &mirrored);
        prop_assert_eq!(same_value(&one.into(), &other.into()), clashes.is_empty());
    }

    #[test]
    fn every_change_survives_or_is_named(base in records(), draft in records(), live in records()) {
        let (result, clashes) = merged(RECORDS, &base, &draft, &live);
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
        let (result, _) = merged(RECORDS, &base, &draft, &live);
        prop_assert!(merge(RECORDS, &base, &result, &live).edits.is_empty());
    }

    #[test]
    fn a_singleton_merges_as_one_record(base in fields(), draft in fields(), live in fields()) {
        let wrap = |fields: &Map| Map::from([("a", fields.clone())]);
        let (alone, clashes) = merged(FIELDS, &base, &draft, &live);
        let (within, same_clashes) = merged(RECORDS, &wrap(&base), &wrap(&draft), &wrap(&live));
        prop_assert_eq!((wrap(&alone), clashes.len()), (within, same_clashes.len()));
    }
}

#[test]
fn spelling_and_nil_are_no_change() {
    let [base, draft, live] = ["a: {x: 100}", "a: {x: 1e2, y: nil}", "a: {x: 5, y: 1}"].map(parse);
    assert_eq!(
        merged(RECORDS, &base, &draft, &live),
        (live, BTreeSet::new())
    );
}

#[test]
fn nothing_inside_a_field_is_merged() {
    let [base, draft, live] = ["m: {x: 1, y: 1}", "m: {x: 2, y: 1}", "m: {x: 1, y: 2}"].map(parse);
    let clash = BTreeSet::from(["m".to_owned()]);
    assert_eq!(merged(FIELDS, &base, &draft, &live), (draft, clash));
}
