//! The ways in which a program may print a secret, and the search for them in its output.

use std::fmt::Write;
use std::sync::Arc;

use mixdata::{Map, Value};

use crate::{Field, MASK, Schema, secret_places, value_at};

/// How much of a text is searched, and so may be shown. With it, the cost of a search depends
/// neither on the length of the text nor on that of a secret.
const SEARCHED_BYTES: usize = 16 << 10;
/// A shorter spelling counts only where it stands alone. To mask the `e` in `failed` would make
/// the text unreadable, and give the secret away.
const DISTINCTIVE_BYTES: usize = 3;

/// How much of a text has any bearing on what is shown of it.
pub const SCRUBBED_BYTES: usize = 2 * SEARCHED_BYTES;

/// The ways in which a program is likely to print the secrets of some records.
pub struct Spellings {
    sorted: Vec<String>,
    /// For each of them, the longest other one that it starts with.
    prefixes: Vec<Option<usize>>,
}

impl Spellings {
    /// Of the secrets of `records`. A field that the schema lacks counts as one.
    pub fn of<'m>(schema: &Schema, records: impl IntoIterator<Item = &'m Map>) -> Self {
        let mut spellings = Vec::new();
        for record in records {
            let places = secret_places(schema, record, &schema.known_hidden_places(record));
            places
                .iter()
                .filter_map(|it| value_at(record, it.segments()))
                .for_each(|it| spell(it, &mut spellings));
        }
        // The daemon's code sees an unset field as its default.
        spell_defaults(schema.fields(), &mut spellings);
        Self::new(spellings)
    }

    fn new(mut sorted: Vec<String>) -> Self {
        for spelling in &mut sorted {
            spelling.truncate(spelling.floor_char_boundary(SEARCHED_BYTES));
        }
        sorted.retain(|spelling| !spelling.is_empty());
        sorted.sort_unstable();
        sorted.dedup();
        let mut prefixes: Vec<Option<usize>> = Vec::with_capacity(sorted.len());
        for (at, spelling) in sorted.iter().enumerate() {
            let mut chain = std::iter::successors(at.checked_sub(1), |&it| prefixes[it]);
            prefixes.push(chain.find(|&it| spelling.starts_with(&sorted[it])));
        }
        Self { sorted, prefixes }
    }

    /// The length of the longest spelling that starts `at` this place.
    fn longest_at(&self, text: &str, at: usize) -> Option<usize> {
        let (before, rest) = text.split_at(at);
        // Whatever `rest` starts with, its nearest neighbour below starts with too.
        let nearest = self.sorted.partition_point(|it| it.as_str() <= rest);
        let nearest = nearest.checked_sub(1)?;
        let pairs = self.sorted[nearest].bytes().zip(rest.bytes());
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        std::iter::successors(Some(nearest), |&it| self.prefixes[it])
            .map(|it| self.sorted[it].len())
            .filter(|&length| length <= shared)
            .find(|&length| {
                let (found, after) = rest.split_at(length);
                length >= DISTINCTIVE_BYTES || !(runs_on(before, found) || runs_on(found, after))
            })
    }
}

/// The start of `text` with each spelling of these `sets` masked, and whether that is all of it.
pub(crate) fn mask(sets: &[Arc<Spellings>], text: &str) -> (String, bool) {
    // A spelling that was cut short and is found here still reaches past `searched`.
    let searched = &text[..text.floor_char_boundary(SEARCHED_BYTES - char::MAX.len_utf8())];
    let (mut masked, mut hidden_to) = (String::new(), None);
    for (at, character) in searched.char_indices() {
        // Secrets may overlap, so the search goes on inside one that has been found.
        if let Some(length) = sets.iter().filter_map(|it| it.longest_at(text, at)).max() {
            if hidden_to.is_none_or(|end| end < at) {
                masked.push_str(MASK);
            }
            hidden_to = hidden_to.max(Some(at + length));
        }
        match hidden_to {
            Some(end) if end >= searched.len() => return (masked, end == text.len()),
            Some(end) if end > at => {}
            _ => masked.push(character),
        }
    }
    (masked, searched.len() == text.len())
}

/// Whether one word, or one number, goes on from `left` into `right`.
fn runs_on(left: &str, right: &str) -> bool {
    let seam = [left.chars().next_back(), right.chars().next()];
    [char::is_ascii_alphabetic, char::is_ascii_digit]
        .iter()
        .any(|is_kind| seam.iter().all(|it| it.as_ref().is_some_and(is_kind)))
}

fn spell_defaults(fields: &[Field], spellings: &mut Vec<String>) {
    for field in fields {
        field
            .default_value()
            .filter(|_| field.is_secret())
            .into_iter()
            .for_each(|it| spell(it, spellings));
        spell_defaults(field.field_type.members().unwrap_or_default(), spellings);
    }
}

fn spell(value: &Value, spellings: &mut Vec<String>) {
    match value {
        Value::Nil | Value::Bool(_) => {}
        Value::Number(number) => {
            spellings.extend([number.to_string(), number.as_f64().to_string()])
        }
        Value::String(text) => spell_text(text, spellings),
        Value::List(items) => items.iter().for_each(|item| spell(item, spellings)),
        Value::Map(map) => map.iter().for_each(|(key, item)| {
            spell_text(key, spellings);
            spell(item, spellings);
        }),
    }
}

pub(crate) fn spell_text(text: &str, spellings: &mut Vec<String>) {
    let first = spellings.len();
    let mut add = |spelling: &str| {
        if !spellings[first..].iter().any(|it| it == spelling) {
            spellings.push(spelling.to_owned());
        }
    };
    add(text);
    if text.bytes().all(is_unreserved) {
        return;
    }
    let unquoted = |quoted: String| {
        let inner = quoted.get(1..quoted.len().saturating_sub(1));
        inner.unwrap_or_default().to_owned()
    };
    add(&unquoted(format!("{text:?}")));
    add(&unquoted(Value::from(text).to_string()));
    let json = unquoted(serde_json::to_string(text).unwrap_or_default());
    let ascii_json = with_unicode_escapes(&json, |it| !it.is_ascii());
    add(&json);
    add(&ascii_json);
    // As Go and PHP write JSON.
    add(&with_unicode_escapes(&json, |it| "<>&".contains(it)));
    add(&ascii_json.replace('/', "\\/"));
    // As Python quotes it.
    let in_python = json.replace("\\\"", "\"");
    add(&in_python);
    add(&in_python.replace('\'', "\\'"));
    // As shells and SQL quote it.
    for quote in ["'\\''", "'\"'\"'", "''"] {
        add(&text.replace('\'', quote));
    }
    for special in ["\"\\", "\"\\$`", " !\"#$&'()*,;<>?[\\]^`{|}"] {
        add(&with_backslashes(text, special));
    }
    // As URLs, access logs and markup have it.
    let in_url = with_hex_bytes(text, "%", |it| !is_unreserved(it));
    add(&in_url);
    add(&in_url.replace("%20", "+"));
    add(&in_url.replace("%2F", "/"));
    add(&with_hex_bytes(text, "\\x", |it| {
        !matches!(it, b' '..=b'~') || b"\"\\".contains(&it)
    }));
    let in_markup = text.replace('&', "&amp;").replace('<', "&lt;");
    let in_markup = in_markup.replace('>', "&gt;").replace('"', "&quot;");
    for apostrophe in ["'", "&#39;", "&#x27;", "&apos;"] {
        add(&in_markup.replace('\'', apostrophe));
    }
    let lines = text.lines().map(str::trim);
    spellings.extend(lines.filter(|line| *line != text).map(str::to_owned));
}

/// Whether no way of quoting changes it.
fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

fn with_backslashes(text: &str, special: &str) -> String {
    let escape = |it| special.contains(it).then_some('\\').into_iter().chain([it]);
    text.chars().flat_map(escape).collect()
}

fn with_unicode_escapes(text: &str, is_escaped: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if is_escaped(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// `is_escaped` must hold for every byte that is not ASCII.
fn with_hex_bytes(text: &str, prefix: &str, is_escaped: fn(u8) -> bool) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        if is_escaped(byte) {
            let _ = write!(escaped, "{prefix}{byte:02X}");
        } else {
            escaped.push(byte.into());
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn masked(secrets: &[&str], text: &str) -> (String, bool) {
        let mut spellings = Vec::new();
        for secret in secrets {
            spell_text(secret, &mut spellings);
        }
        mask(&[Arc::new(Spellings::new(spellings))], text)
    }

    #[test]
    fn a_secret_is_masked_however_it_is_quoted() {
        for printed in [
            r#"it's "a/b" & é\"#,
            r#"it's \"a/b\" & é\\"#,
            r#"it's \"a/b\" & \u00e9\\"#,
            r#"it's \"a\/b\" & \u00e9\\"#,
            r#"it's \"a/b\" \u0026 é\\"#,
            r#"it\'s "a/b" & é\\"#,
            r#"it'\''s "a/b" & é\"#,
            r#"it''s "a/b" & é\"#,
            r#"it\'s\ \"a/b\"\ \&\ é\\"#,
            r"it's \x22a/b\x22 & \xC3\xA9\x5C",
            r"it&#39;s &quot;a/b&quot; &amp; é\",
            "it%27s%20%22a%2Fb%22%20%26%20%C3%A9%5C",
            "it%27s+%22a%2Fb%22+%26+%C3%A9%5C",
        ] {
            let (shown, _) = masked(&[r#"it's "a/b" & é\"#], &format!("<{printed}>"));
            assert_eq!(shown, "<***>", "{printed}");
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_where_it_stands_alone() {
        let (shown, _) = masked(&["e", "12"], "failed: 'e' at line 112, pin12");
        assert_eq!(shown, "failed: '***' at line 112, pin***");
    }

    #[test]
    fn no_part_shows_of_a_secret_that_outruns_the_search() {
        let long = String::from_iter((0..SCRUBBED_BYTES).map(|it| it.to_string() + "é"));
        for lead in [0, 1, 2, 3, SEARCHED_BYTES - 8] {
            let lead = "-".repeat(lead);
            let text = format!("{lead}{long} and more");
            for text in [&text, &text[..text.floor_char_boundary(SCRUBBED_BYTES)]] {
                assert_eq!(masked(&[&long], text), (format!("{lead}***"), false));
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn exactly_what_some_secret_covers_is_masked(
            secrets in prop::collection::vec("[._]{1,6}", 0..6),
            text in "[._x]{0,40}",
        ) {
            let is_covered = |at: usize| (0..=at).any(|start| {
                let covers = |it: &String| text[start..].starts_with(it) && start + it.len() > at;
                secrets.iter().any(covers)
            });
            let mut expected = String::new();
            for (at, character) in text.char_indices() {
                if !is_covered(at) {
                    expected.push(character);
                } else if !expected.ends_with(MASK) {
                    expected.push_str(MASK);
                }
            }
            let secrets = Vec::from_iter(secrets.iter().map(String::as_str));
            prop_assert_eq!(masked(&secrets, &text), (expected, true));
        }
    }
}
