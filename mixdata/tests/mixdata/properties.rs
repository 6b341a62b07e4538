//! Seeded property tests.

use mixdata::{Document, Map, Path, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::grammar::{accepted, refused};
use crate::invariants::{edit_agrees, readers_agree};
use crate::messy::Messy;

fn text() -> impl Strategy<Value = String> {
    let pieces = [
        "a", "b", "end", " ", "~", "/", "$", "{", "(", "\\", "\"", "'", "\n", "\r", "#", "--", "é",
        "\0", "12345678",
    ];
    prop_oneof![4 => vec(select(pieces.to_vec()), 0..5).prop_map(|pieces| pieces.concat()), 1 => any::<String>()]
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Nil),
        any::<bool>().prop_map(Value::from),
        (-2..3).prop_map(Value::from),
        (-999..999, 0..5).prop_map(|(n, places)| Value::from(f64::from(n) / 10_f64.powi(places))),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>()
            .prop_filter("finite", |x| x.is_finite())
            .prop_map(Value::from),
        text().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 24, 4, containers)
}

fn containers(inner: impl Strategy<Value = Value> + Clone) -> impl Strategy<Value = Value> {
    let key = prop_oneof![3 => "[a-e]", 1 => text()];
    prop_oneof![
        1 => vec(inner.clone(), 0..6).prop_map(Value::List),
        2 => vec((key, inner), 0..6).prop_map(|entries| Value::Map(Map::from_iter(entries))),
    ]
}

fn document() -> impl Strategy<Value = Value> {
    containers(value().boxed())
}

fn tape() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 0..400)
}

/// A piece of Mix, or of what people type by mistake.
fn fragment() -> impl Strategy<Value = &'static str> {
    let pieces = "{|}|[|]|:|,|\n|\r| |\t|\\|#|-|\"|'|<<T|T|a|fn|nil|0|1|.|e|_|0x|$|(|=|;|/|~|\\u|\\u{|é|“|\u{feff}|\0|a: ";
    select(pieces.split('|').collect::<Vec<_>>())
}

fn is_within(path: &Path, outer: &Path) -> bool {
    path.segments().starts_with(outer.segments())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_reads_back_exactly(value in document()) {
        for text in [mixdata::to_string(&value).unwrap(), mixdata::to_string_pretty(&value).unwrap()] {
            // Spellings are compared, since they show key order, and every bit of a float.
            prop_assert_eq!(text.parse::<Value>().unwrap().to_string(), value.to_string());
        }
        prop_assert_eq!(mixdata::from_value::<Value>(mixdata::to_value(&value).unwrap()).unwrap(), value);
    }

    #[test]
    fn every_spelling_reads_alike_and_formatting_keeps_its_comments(value in document(), tape in tape()) {
        let messy = Messy::spell(&value, &tape);
        prop_assert_eq!(messy.text.parse(), Ok(value));
        readers_agree(&messy.text);
        let tidy = mixdata::format(&messy.text).unwrap();
        let places: Option<Vec<_>> = messy.comments.iter().map(|(comment, _)| tidy.find(comment)).collect();
        prop_assert!(places.is_some_and(|places| places.is_sorted()));
    }

    #[test]
    fn the_readers_agree_on_any_text(fragments in vec(fragment(), 0..24)) {
        readers_agree(&fragments.concat());
    }

    #[test]
    fn the_readers_agree_on_a_damaged_text(value in document(), tape in tape(), damage in vec((any::<usize>(), 0..3_usize, fragment()), 1..4)) {
        let mut text = Messy::spell(&value, &tape).text;
        for (at, length, fragment) in damage {
            let start = text.floor_char_boundary(at % (text.len() + 1));
            text.replace_range(start..text.ceil_char_boundary(start + length), fragment);
        }
        readers_agree(&text);
    }

    #[test]
    fn edits_equal_the_same_edits_of_a_value(start in document(), tape in tape(), edits in vec((any::<[u8; 3]>(), value()), 1..8)) {
        let mut document = Document::parse(Messy::spell(&start, &tape).text).unwrap();
        for (choice, new) in edits {
            edit_agrees(&mut document, choice, &new);
        }
    }

    #[test]
    fn an_edit_leaves_other_text_alone(start in document(), tape in tape(), choice in any::<[u8; 3]>(), new in value()) {
        let messy = Messy::spell(&start, &tape);
        let before = Document::parse(&messy.text).unwrap();
        let mut after = before.clone();
        let Some(lost) = edit_agrees(&mut after, choice, &new) else {
            // Only the spaces inside an empty pair of brackets may go.
            let mut kept = after.as_str().chars();
            let mut old = messy.text.split('\n').flat_map(|line| line.chars().filter(|c| !" \\\r".contains(*c)));
            prop_assert!(old.all(|old| kept.any(|new| new == old)));
            return Ok(());
        };
        if choice[0] % 3 != 1 || lost.is_root() {
            let (old, new) = (before.span(&lost).unwrap(), after.span(&lost).unwrap());
            prop_assert_eq!(&messy.text[..old.start], &after.as_str()[..new.start]);
            prop_assert_eq!(&messy.text[old.end..], &after.as_str()[new.end..]);
            return Ok(());
        }
        let parent: Path = lost.segments().split_last().unwrap().1.iter().cloned().collect();
        for (comment, container) in &messy.comments {
            let may_go = is_within(container, &lost) || (*container == parent && !messy.detached.contains(comment));
            prop_assert!(may_go || after.as_str().contains(comment), "{} is gone from {:?}", comment, after.as_str());
        }
    }

    #[test]
    fn an_update_reaches_any_value_and_keeps_detached_comments(old in document(), new in document(), tape in tape()) {
        let messy = Messy::spell(&old, &tape);
        let mut document = Document::parse(&messy.text).unwrap();
        document.update(&old).unwrap();
        prop_assert_eq!(document.as_str(), &messy.text);
        prop_assert_eq!(document.update(&new).is_ok(), old.type_name() == new.type_name(), "{:?}", messy.text);
        prop_assert_eq!(document.as_str().parse(), Ok(if old.type_name() == new.type_name() { new } else { old }));
        for (comment, _) in messy.comments.iter().filter(|(comment, path)| path.is_root() && messy.detached.contains(comment)) {
            prop_assert!(document.as_str().contains(comment), "{} is gone from {:?}", comment, messy.text);
        }
    }

    #[test]
    fn a_batch_of_entries_gives_the_text_that_an_update_gives(
        entries in vec((value(), value(), 0..4), 0..8),
        tape in tape(),
    ) {
        let (mut old, mut puts, mut removals) = (mixdata::Map::new(), mixdata::Map::new(), Vec::new());
        for (n, (before, after, fate)) in entries.into_iter().enumerate() {
            let key = format!("k{n}");
            old.extend((fate != 0).then_some((&key, before)));
            puts.extend((fate < 2).then_some((&key, after)));
            removals.extend((fate == 2).then_some(key));
        }
        let mut batched = Document::parse(Messy::spell(&old.clone().into(), &tape).text).unwrap();
        let (mut updated, mut new) = (batched.clone(), old);
        new.retain(|key, _| !removals.iter().any(|it| it == key));
        new.extend(puts.clone());
        updated.update(&new).unwrap();
        prop_assert_eq!(batched.edit_entries(&puts, &removals), Ok(()));
        prop_assert_eq!(batched.as_str(), updated.as_str());
    }

    #[test]
    fn a_shuffled_list_keeps_every_comment_once(
        (old, new) in vec(value(), 2..7).prop_flat_map(|items| {
            let named: Vec<_> = (0..).zip(items).map(|(n, item)| match n % 2 {
                0 => Value::from(format!("item {n}")),
                _ => Value::List(vec![n.into(), item]),
            }).collect();
            (Just(named.clone()), Just(named).prop_shuffle())
        }),
        tape in tape(),
    ) {
        let messy = Messy::spell(&Value::List(old), &tape);
        let mut document = Document::parse(&messy.text).unwrap();
        prop_assert_eq!(document.update(&new), Ok(()), "{:?}", messy.text);
        for (comment, _) in &messy.comments {
            prop_assert_eq!(document.as_str().matches(comment).count(), 1, "{} of {:?} in {:?}", comment, messy.text, document.as_str());
        }
    }

    #[test]
    fn a_list_keeps_the_comments_of_the_items_that_stay(keep in vec(any::<bool>(), 0..30)) {
        let lines = |all: bool| -> String {
            keep.iter().enumerate().filter(|(_, keep)| all || **keep).map(|(n, _)| format!("  {n}, # c{n}\n")).collect()
        };
        let mut document = Document::parse(format!("[\n{}]", lines(true))).unwrap();
        let mut wanted: Vec<i64> = (0..).zip(&keep).filter(|(_, keep)| **keep).map(|(n, _)| n).collect();
        document.update(&wanted).unwrap();
        if !wanted.is_empty() {
            prop_assert_eq!(document.as_str(), format!("[\n{}]", lines(false)));
            wanted.insert(0, -1);
            wanted.push(-2);
            document.update(&wanted).unwrap();
            prop_assert_eq!(document.as_str(), format!("[\n  -1,\n{}  -2,\n]", lines(false)));
        }
    }
}

#[test]
fn the_readers_agree_on_every_case_cut_short_anywhere() {
    let texts = accepted()
        .into_iter()
        .map(|case| case.text)
        .chain(refused().into_iter().map(|case| case.text));
    for text in texts.filter(|text| text.len() < 200) {
        text.char_indices()
            .for_each(|(end, _)| readers_agree(&text[..end]));
    }
}
