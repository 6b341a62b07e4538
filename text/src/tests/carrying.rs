//! Which comments a draft takes on from the text that changed under it.

use fastrand::Rng;

use super::toml_generator::{Generator, KEYS};
use super::{Format, parse};
use crate::{Revision, carry_comments};

#[track_caller]
fn carries(format: Format, [base, theirs, ours]: [&str; 3], expected: &str) {
    for (mark, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let saved = |text: &str| mark.to_owned() + &text.replace('\n', ending);
        let [base, theirs, mut ours] = [base, theirs, ours].map(|text| parse(format, &saved(text)));
        carry_comments(&base, &theirs, &mut ours);
        assert_eq!(ours.as_str(), saved(expected));
    }
}

/// For texts that become TOML with ` =` for `:`.
#[track_caller]
fn carries_in_both(texts: [&str; 3], expected: &str) {
    carries(Format::Mix, texts, expected);
    let toml = |text: &str| text.replace(':', " =");
    carries(
        Format::Toml,
        texts.map(toml).each_ref().map(String::as_str),
        &toml(expected),
    );
}

#[test]
fn comments_that_they_added_changed_or_deleted_follow() {
    carries_in_both(
        [
            "# head\n\n# one\n# two\na: 1 # old\n# stale\nb: 2\n",
            "# head\n# more\n\n# one\n# 2\n# three\na: 1  # new\nb: 2 # theirs\n\n# end\n",
            "# head\n\n# stale\nb: 5\n# mine\n# one\n# two\na: 9 # old\n",
        ],
        "# head\n# more\n\nb: 5 # theirs\n# mine\n# one\n# 2\n# three\na: 9  # new\n\n# end\n",
    );
}

#[test]
fn where_both_wrote_both_stay_and_what_both_wrote_stays_once() {
    carries_in_both(
        [
            "x: 0\na: 1 # old\n",
            "x: 0\n# same\na: 1 # theirs\n",
            "x: 0\n# same\na: 1 # mine\n",
        ],
        "x: 0\n# same\n# theirs\na: 1 # mine\n",
    );
}

#[test]
fn what_we_deleted_stays_deleted_and_what_we_kept_keeps_its_comment() {
    carries_in_both(
        [
            "x: 0\n# A\na: 1\nb: 2\n# C\nc: 3\n",
            "x: 0\n# A\na: 1\n# B\nb: 2 # b\n",
            "x: 0\na: 1\n# C\nc: 4\n",
        ],
        "x: 0\na: 1\n# C\nc: 4\n",
    );
}

#[test]
fn a_record_that_they_added_gets_its_comments_wherever_it_was_put() {
    carries(
        Format::Mix,
        [
            "# head\na: {}\n",
            "# head\n\n-- New.\nn: { # n\n  # Why.\n  k: 1, # one\n  # j: 2,\n}\na: {}\n",
            "# head\na: {}\nn: {\n  k: 1,\n}\n",
        ],
        "# head\na: {}\n\n-- New.\nn: { # n\n  # Why.\n  k: 1, # one\n  # j: 2,\n}\n",
    );
    carries(
        Format::Toml,
        [
            "# head\n[a]\n",
            "# head\n\n# New.\n[n] # n\nk = 1 # one\n# j = 2\n[a]\n",
            "# head\n[a]\n\n[n]\nk = 1\n",
        ],
        "# head\n[a]\n\n# New.\n[n] # n\nk = 1 # one\n# j = 2\n",
    );
}

#[test]
fn a_comment_finds_its_list_item_by_content() {
    carries_in_both(
        [
            "l: [\n  'a',\n  'b',\n]\n",
            "l: [\n  'a',\n  'b', # B\n]\n",
            "l: [\n  'b',\n  'c',\n]\n",
        ],
        "l: [\n  'b', # B\n  'c',\n]\n",
    );
}

#[test]
fn strings_are_neither_read_as_comments_nor_written_into() {
    carries(
        Format::Mix,
        [
            "x: 0\ns: 'a'\n",
            "x: '\n# no'\ns: 'a' # why\n",
            "x: 0\ns: <<T\n# text\nT\n",
        ],
        "x: 0\n# why\ns: <<T\n# text\nT\n",
    );
}

#[test]
fn the_revision_line_stays_ours_and_first() {
    let [mut base, mut theirs, mut ours] =
        ["a: 1\n", "# head\na: 1\n", "a: 2\n"].map(|text| parse(Format::Mix, text));
    for (text, bits) in [(&mut base, 1), (&mut theirs, 2), (&mut ours, 1)] {
        text.set_revision(Some(Revision { nseq: 1, tag: bits }));
    }
    let expected = ours.as_str().replace("a: 2", "# head\na: 2");
    carry_comments(&base, &theirs, &mut ours);
    assert_eq!(ours.as_str(), expected);
}

#[test]
fn each_new_comment_arrives_once_and_no_value_changes() {
    for seed in 0..600 {
        let mut random = Generator(Rng::with_seed(seed));
        let format = Format::ALL[random.0.usize(..2)];
        let source = match format {
            Format::Mix => format.write(&random.map(3).into()).unwrap(),
            Format::Toml => random.text(true).replace(['\r', '\u{feff}'], ""),
        };
        let base = parse(format, &source);
        let (mut commented, mut added) = (String::new(), Vec::new());
        for (number, line) in source.lines().enumerate() {
            let comment = format!("# new {number}.");
            let is_plain = !line.contains('#') && !line.contains("'''");
            commented += &match random.0.u8(..4) {
                0 if is_plain => format!("{line} {comment}\n"),
                1 if is_plain => format!("{comment}\n{line}\n"),
                _ => format!("{line}\n"),
            };
            added.extend(commented.contains(&comment).then_some(comment));
        }
        let mut ours = base.clone();
        ours.put("mine", &random.value(2)).unwrap();
        let changes_values = random.0.bool();
        if changes_values {
            ours.put(random.pick(&KEYS), &random.value(2)).unwrap();
        }
        let values = format.read(ours.as_str().as_bytes());
        carry_comments(&base, &parse(format, &commented), &mut ours);
        let story = format!("{commented}---\n{}", ours.as_str());
        assert_eq!(format.read(ours.as_str().as_bytes()), values, "{story}");
        for comment in added {
            let count = ours.as_str().matches(&comment).count();
            assert!(
                count == 1 || changes_values && count == 0,
                "{comment} in {story}"
            );
        }
    }
}

#[test]
fn equal_comments_on_many_records_are_told_apart() {
    let file = |above: &str, beside: &str| -> String {
        let record = |n| format!("# {above}\n# k: 0\nk{n}: 1 # {beside}\n\n# apart\n\n");
        (0..5).map(record).collect()
    };
    let (base, theirs) = (file("a", "b"), file("c", "d"));
    carries_in_both([&base, &theirs, &base], &theirs);
}
