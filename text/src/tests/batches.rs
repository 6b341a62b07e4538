//! Many edits at once, against the same edits one by one.

use fastrand::Rng;
use mixdata::{Map, Value};

use super::toml_generator::{Generator, KEYS};
use super::{Format, RecordText, parse, value};
use crate::Revision;

type Edits = Vec<(String, Option<Value>)>;

fn one_by_one(mut text: RecordText, edits: &Edits) -> RecordText {
    for (key, new) in edits {
        match new {
            Some(new) => text.put(key, new).unwrap(),
            None => text.remove(key).unwrap(),
        }
    }
    text
}

fn entries(text: &RecordText) -> Map {
    RecordText::parse(text.format(), text.as_str().into())
        .unwrap()
        .1
}

#[test]
fn any_edits_give_the_same_values() {
    for seed in 0..500 {
        let mut random = Generator(Rng::with_seed(seed));
        let format = Format::ALL[random.0.usize(..2)];
        let before = match format {
            Format::Mix => format.write(&random.map(2).into()).unwrap(),
            Format::Toml => random.text(true),
        };
        let mut text = parse(format, &before);
        let edit = |_| {
            let key = random.pick(&KEYS[..3 + seed as usize % 3]).to_owned();
            let new = match random.0.u8(..30) {
                0 => None,
                1 => Some(Value::Nil),
                _ => Some(random.value(2)),
            };
            (key, new)
        };
        let edits: Edits = (0..seed % 40).map(edit).collect();
        let expected = one_by_one(text.clone(), &edits);
        text = text
            .with(edits)
            .unwrap_or_else(|error| panic!("{error}: {seed}"));
        assert_eq!(entries(&text), entries(&expected), "{seed}");
        assert!(
            KEYS.iter().all(|key| text.get(key) == expected.get(key)),
            "{seed}"
        );
        if format == Format::Mix {
            assert!(
                entries(&text).keys().eq(entries(&expected).keys()),
                "{seed}"
            );
        }
    }
}

#[test]
fn changes_then_additions_then_removals_give_the_same_lines() {
    let layouts = [
        (Format::Mix, "KEY: { n: 0x1 }  # beside\n"),
        (Format::Mix, "KEY: {\n\t# n: 0,\n\tn: 0x1,\n}\n"),
        (Format::Toml, "KEY = { n = 0x1 }  # beside\n"),
        (Format::Toml, "KEY.n=0x1\n"),
        (Format::Toml, "[KEY]\n  n = 0x1\n  # m = 2\n"),
    ];
    for seed in 0..300 {
        let mut random = Generator(Rng::with_seed(seed));
        let (format, record) = layouts[random.0.usize(..layouts.len())];
        let gap = random.pick(&["", "\n"]);
        let mut before = random.pick(&["", "# head\n", "# head\n\n"]).to_owned();
        let mut phases: [Edits; 3] = Default::default();
        for n in 0..30 {
            before += if n > 0 { gap } else { "" };
            before += random.pick(&["", "", "# about\n", "# apart\n\n", "# x: 1\n# x = 1\n"]);
            before += &record.replace("KEY", &format!("k{n}"));
            let new = Some(value(&format!("{{ n: {n}, o: true }}")));
            match random.0.u8(..4) {
                0 => phases[0].push((format!("k{n}"), new)),
                1 => phases[1].push((format!("new{n}"), new)),
                // Once it is gone, the comment of the next would be the opening one, and stay.
                _ if n == 0 && !before.starts_with("# head\n\n") => {}
                _ => phases[2].push((format!("k{n}"), None)),
            }
        }
        let mut text = parse(format, &before.replace('\n', random.pick(&["\n", "\r\n"])));
        text.set_revision(random.0.bool().then_some(Revision { nseq: 1, tag: seed }));
        let edits = phases.concat();
        let expected = one_by_one(text.clone(), &edits);
        text = text.with(edits).unwrap();
        let lines = |text: &RecordText| -> String {
            let lines = text.as_str().split_inclusive('\n');
            lines.filter(|line| !line.trim().is_empty()).collect()
        };
        assert_eq!(lines(&text), lines(&expected), "{seed}");
        assert!(
            !text.as_str().replace('\r', "").contains("\n\n\n"),
            "{seed}"
        );
    }
}

#[test]
fn one_bad_edit_fails_them_all_and_an_emptied_text_is_not_blank() {
    for format in Format::ALL {
        for count in [2, 50] {
            let all = |new: Option<Value>| (0..count).map(move |n| (format!("k{n}"), new.clone()));
            let mut text = parse(format, "");
            text = text.with(all(Some(1.into())).collect()).unwrap();
            let unwritable = Value::List(vec![f64::NAN.into(), Value::Nil]);
            let edits = all(Some(2.into())).chain([("bad".into(), Some(unwritable))]);
            text.with(edits.collect()).unwrap_err();
            text = text.with(all(None).collect()).unwrap();
            assert!(entries(&text).is_empty() && !text.is_blank());
        }
    }
}
