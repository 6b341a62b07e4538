//! Our TOML reader, writer and editor on random input, with the `toml` crate as the judge.

use mixdata::{Map, Value};

use super::toml_generator::{Generator, KEYS};
use super::{Format, RecordText};

const ROUNDS: u64 = 600;

fn generators() -> impl Iterator<Item = Generator> {
    (0..ROUNDS).map(|seed| Generator(fastrand::Rng::with_seed(seed)))
}

fn oracle(text: &str) -> Option<Value> {
    fn convert(value: ::toml::Value) -> Value {
        match value {
            ::toml::Value::String(text) => text.into(),
            ::toml::Value::Integer(number) => number.into(),
            ::toml::Value::Float(number) => number.into(),
            ::toml::Value::Boolean(flag) => flag.into(),
            ::toml::Value::Datetime(date) => date.to_string().into(),
            ::toml::Value::Array(items) => Value::List(items.into_iter().map(convert).collect()),
            ::toml::Value::Table(table) => Value::Map(
                table
                    .into_iter()
                    .map(|(key, value)| (key, convert(value)))
                    .collect(),
            ),
        }
    }
    let table: ::toml::Table = text.replace("\r\n", "\n").parse().ok()?;
    Some(convert(table.into()))
}

#[test]
fn we_accept_and_refuse_what_the_oracle_does() {
    let mut verdicts = [0, 0];
    for mut random in generators() {
        let keep_valid = random.0.bool();
        let mut text = random.text(keep_valid);
        if random.0.u8(..3) == 0 {
            let at = text.floor_char_boundary(random.0.usize(..=text.len()));
            text.insert_str(
                at,
                random.pick(&["[", "]", "{", "}", ",", ".", "=", "\"", "'", "\n", "#", "é"]),
            );
        }
        let ours = Format::Toml.read(text.as_bytes()).ok();
        verdicts[usize::from(ours.is_some())] += 1;
        assert_eq!(ours, oracle(&text), "{text}");
    }
    assert!(
        verdicts.iter().all(|&count| count > ROUNDS / 4),
        "{verdicts:?}"
    );
}

#[test]
fn what_we_write_reads_back() {
    for mut random in generators() {
        let value = Value::Map(random.map(4));
        let text = Format::Toml.write(&value).unwrap();
        assert_eq!(oracle(&text), Some(value), "{text}");
    }
}

#[test]
fn edits_do_to_the_text_what_they_do_to_a_map() {
    for mut random in generators() {
        let source = random.text(true);
        let (mut text, mut model) = RecordText::parse(Format::Toml, source.clone().into()).unwrap();
        assert_eq!(text.as_str(), source);
        for _ in 0..6 {
            let before = text.as_str().to_owned();
            let key = random.pick(&KEYS);
            let new = (random.0.u8(..5) > 0).then(|| next_value(&mut random, &model, key));
            let result = match &new {
                Some(new) => text.put(key, new).map(|()| model.insert(key, new.clone())),
                None => text.remove(key).map(|()| model.remove(key)),
            };
            let story = format!("{before}\n--- {key:?} becomes {new:?}\n{}", text.as_str());
            let old = result.unwrap_or_else(|error| panic!("{error}\n{story}"));
            assert_eq!(oracle(text.as_str()), Some(model.clone().into()), "{story}");
            assert!(
                KEYS.iter()
                    .all(|key| text.get(key).as_ref() == model.get(key)),
                "{story}"
            );
            assert!(
                old != new || new.is_none() || text.as_str() == before,
                "{story}"
            );
            assert_keeps_its_habits(&before, text.as_str(), &story);
        }
    }
}

#[test]
fn an_edited_text_takes_the_next_edit_as_a_fresh_reading_of_it_would() {
    for mut random in generators() {
        let source = random.text(true).trim_end().to_owned() + "\n";
        let (mut text, _) = RecordText::parse(Format::Toml, source.into()).unwrap();
        for _ in 0..6 {
            let before = text.as_str().to_owned();
            let (mut fresh, model) =
                RecordText::parse(Format::Toml, before.clone().into()).unwrap();
            let key = random.pick(&KEYS);
            let new =
                Value::from((random.0.u8(..4) > 0).then(|| next_value(&mut random, &model, key)));
            text.put(key, &new).unwrap();
            fresh.put(key, &new).unwrap();
            assert_eq!(
                text.as_str(),
                fresh.as_str(),
                "{before}\n--- {key:?} becomes {new}"
            );
        }
    }
}

#[test]
fn adding_an_entry_only_inserts_text() {
    for mut random in generators() {
        let before = random.text(true);
        let (mut text, _) = RecordText::parse(Format::Toml, before.clone().into()).unwrap();
        text.put("new", &random.value(3)).unwrap();
        let (old, new) = (before.as_bytes(), text.as_str().as_bytes());
        let head = old
            .iter()
            .zip(new)
            .take_while(|(old, new)| old == new)
            .count();
        assert!(
            new.ends_with(&old[head..]),
            "{before}\n---\n{}",
            text.as_str()
        );
    }
}

#[test]
fn shuffling_lists_keeps_every_comment() {
    fn shuffle(value: &mut Value, random: &mut fastrand::Rng) {
        match value {
            Value::List(items) if items.len() == 1 => shuffle(&mut items[0], random),
            Value::List(items) => random.shuffle(items),
            Value::Map(map) => map.iter_mut().for_each(|(_, item)| shuffle(item, random)),
            _ => {}
        }
    }
    for mut random in generators() {
        let before = random.text(true);
        let (mut text, mut model) = RecordText::parse(Format::Toml, before.clone().into()).unwrap();
        for (key, value) in model.iter_mut() {
            shuffle(value, &mut random.0);
            let put = text.put(key, value);
            put.unwrap_or_else(|error| panic!("{error}\n{before}\n--- {key:?} becomes {value}"));
        }
        let story = format!("{before}\n---\n{}", text.as_str());
        assert_eq!(oracle(text.as_str()), Some(model.into()), "{story}");
        let comments = |text: &str| text.matches('#').count();
        assert_eq!(comments(text.as_str()), comments(&before), "{story}");
        assert_keeps_its_habits(&before, text.as_str(), &story);
    }
}

fn next_value(random: &mut Generator, model: &Map, key: &str) -> Value {
    let mut value = model.get(key).cloned().unwrap_or_else(|| random.value(3));
    random.mutate(&mut value);
    value
}

fn assert_keeps_its_habits(before: &str, after: &str, story: &str) {
    assert_eq!(
        before.starts_with('\u{feff}'),
        after.starts_with('\u{feff}'),
        "{story}"
    );
    if before.contains("\r\n") {
        assert!(!after.replace("\r\n", "").contains('\n'), "{story}");
    }
    assert!(before.contains('\r') || !after.contains('\r'), "{story}");
}
