//! The revision line: finding it, setting it, and editing around it.

use fastrand::Rng;
use mixdata::Value;

use super::toml_generator::{Generator, KEYS};
use super::{Format, parse};
use crate::{Revision, revision_of};

const OLD: Revision = Revision { nseq: 7, tag: 0xab };
const NEW: Revision = Revision {
    nseq: 10,
    tag: u64::MAX,
};
const SHORT: &str = "# mixprops revision 7-00000000000000ab";

#[test]
fn a_revision_is_stored_as_its_token() {
    let token = Value::from("7-00000000000000ab");
    assert_eq!(mixdata::to_value(&OLD), Ok(token.clone()));
    assert_eq!(mixdata::from_value(token), Ok(OLD));
    assert!(mixdata::from_value::<Revision>("ab".into()).is_err());
}

#[test]
fn the_line_is_found_anywhere_in_the_opening_comments_and_nowhere_else() {
    for text in [
        SHORT.to_owned(),
        format!("\u{feff}{SHORT}\r\na: 1\r\n"),
        format!("#!/bin/x\n\n-- why\n \t{SHORT} (keep\n# this line)\n"),
        format!("{SHORT}\na = 1\n{SHORT}\n"),
    ] {
        assert_eq!(revision_of(&text), Ok(Some(OLD)), "{text}");
    }
    for text in [
        String::new(),
        format!("a: 1\n{SHORT}\n"),
        format!("--a = '''\n{SHORT}\n'''\n"),
        format!("# {SHORT}\n"),
        SHORT.replace("7-", ""),
        SHORT.replace("ab", "é"),
    ] {
        assert_eq!(revision_of(&text), Ok(None), "{text}");
    }
}

#[test]
fn a_second_line_is_an_error_until_a_revision_is_set() {
    let two = format!("{SHORT}\n\n  {SHORT}\n");
    let error = revision_of(&two).unwrap_err();
    assert_eq!(
        (error.line, error.column, error.hint.is_some()),
        (3, 3, true)
    );
    for format in Format::ALL {
        let mut text = parse(format, &two);
        text.put("a", &1.into()).unwrap();
        assert!(text.as_str().starts_with(&two));
        text.set_revision(Some(NEW));
        assert_eq!(revision_of(text.as_str()), Ok(Some(NEW)));
    }
}

#[test]
fn a_new_line_goes_first_but_for_what_must_be() {
    let line =
        format!("{SHORT} (keep this line: it lets your save be merged with the daemon's writes)");
    for (before, after) in [
        ("", format!("{line}\n")),
        ("\u{feff}# a\r\n", format!("\u{feff}{line}\r\n# a\r\n")),
        ("#:schema s\n# a", format!("#:schema s\n{line}\n# a")),
        ("#!/bin/x", format!("#!/bin/x\n{line}\n")),
    ] {
        for format in Format::ALL {
            let mut text = parse(format, before);
            text.set_revision(Some(OLD));
            assert_eq!(text.as_str(), after);
            assert!(!text.is_blank());
        }
    }
}

/// Opening lines, and a body that ends its last line.
fn file(format: Format, random: &mut Generator) -> (Vec<&'static str>, String) {
    let lines = [
        "# why\n",
        "# why\n",
        "\n",
        "# a = 1\n",
        "# a: 1\n",
        "  # [t]\n",
    ];
    let opening = (0..random.0.usize(..5))
        .map(|_| random.pick(&lines))
        .collect();
    let body = match format {
        Format::Toml => random.text(true).replace(['\r', '\u{feff}'], ""),
        Format::Mix if random.0.u8(..4) == 0 => Value::from(random.map(2)).to_string(),
        Format::Mix => format
            .write(&random.map(2).into())
            .unwrap()
            .replace("{}\n", "{} # c\n# d\n"),
    };
    let body = body.trim_end();
    (
        opening,
        format!("{body}{}", if body.is_empty() { "" } else { "\n" }),
    )
}

#[test]
fn the_line_outlives_every_edit_and_changes_none() {
    for seed in 0..800 {
        let mut random = Generator(Rng::with_seed(seed));
        let format = Format::ALL[random.0.usize(..2)];
        let (mut opening, body) = file(format, &mut random);
        let (mark, ending) = (random.pick(&["", "\u{feff}"]), random.pick(&["\n", "\r\n"]));
        let saved = |opening: &[&str]| {
            [mark, &opening.concat(), &body]
                .concat()
                .replace('\n', ending)
        };
        let mut bare = parse(format, &saved(&opening));
        // With no line of its own, a text has no line ending to go by.
        if bare.is_blank() && ending != "\n" {
            continue;
        }
        let line = format!("{SHORT}\n");
        let above = random.0.usize(..=opening.len());
        opening.insert(above, &line);
        let mut lined = parse(format, &saved(&opening));
        for round in 0..8 {
            let story = lined.as_str().to_owned();
            let key = random.pick(&KEYS);
            let new = random.0.bool().then(|| random.value(2));
            for text in [&mut bare, &mut lined] {
                match &new {
                    Some(new) => text.put(key, new).unwrap(),
                    None => text.remove(key).unwrap(),
                }
            }
            let story = format!("{story}--- {key:?} becomes {new:?}\n{}", lined.as_str());
            let revision = Revision {
                nseq: round * 3,
                tag: round,
            };
            assert!(revision_of(lined.as_str()).unwrap().is_some(), "{story}");
            lined.set_revision(Some(revision));
            assert_eq!(revision_of(lined.as_str()), Ok(Some(revision)), "{story}");
            assert!(
                above > 0 || lined.as_str()[mark.len()..].starts_with("# mixprops"),
                "{story}"
            );
            assert!(
                KEYS.iter().all(|key| lined.get(key) == bare.get(key)),
                "{story}"
            );
            let mut unlined = lined.clone();
            unlined.set_revision(None);
            assert_eq!(unlined.as_str(), bare.as_str(), "{story}");
        }
    }
}

#[test]
fn setting_and_formatting_keep_the_line_and_the_values() {
    for seed in 0..300 {
        let mut random = Generator(Rng::with_seed(seed));
        let format = Format::ALL[random.0.usize(..2)];
        let (opening, body) = file(format, &mut random);
        let whole = opening.concat() + &body;
        let before = if random.0.bool() {
            whole.trim_end()
        } else {
            &whole
        };
        let mut text = parse(format, before);
        text.set_revision(Some(OLD));
        let first = text.as_str().to_owned();
        text.set_revision(Some(NEW));
        assert_eq!(
            text.as_str(),
            first.replace(&OLD.to_string(), &NEW.to_string())
        );
        assert_eq!(
            format.read(text.as_str().as_bytes()),
            format.read(before.as_bytes())
        );
        if format == Format::Mix {
            assert_eq!(
                revision_of(&mixdata::format(text.as_str()).unwrap()),
                Ok(Some(NEW))
            );
        }
        text.set_revision(None);
        assert_eq!(text.as_str(), before);
    }
}
