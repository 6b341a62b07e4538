//! What is secret, and how it is kept out of descriptions and out of what a program's own code
//! reports about a record.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use mixdata::{Map, Value, is_unprintable};

use crate::shape::Validator;
use crate::{
    Field, MASK, Schema, Violation, enclosing_secret, secret_places, steps_into, value_at,
};

const MAX_TEXT_BYTES: usize = 1024;

/// Removes the secret fields, and redacts the secret validators, at every depth.
pub(crate) fn make_public(fields: &mut Vec<Field>) {
    fields.retain(|field| !field.secret);
    for field in fields {
        if field.validator_secret {
            let redacted = Validator::Opaque("<redacted>".into());
            field.validators.fill(redacted);
        }
        if let Some(members) = field.field_type.members_mut() {
            make_public(members);
        }
    }
}

/// The ways in which a program is likely to print the secrets of some records.
pub struct Scrubber<'a> {
    schema: &'a Schema,
    spellings: Result<AhoCorasick, BuildError>,
}

impl<'a> Scrubber<'a> {
    /// Learns the secrets of `records`. A field that the schema lacks counts as one.
    pub fn new<'m>(schema: &'a Schema, records: impl IntoIterator<Item = &'m Map>) -> Self {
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
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.sort_unstable();
        spellings.dedup();
        // The default would be a DFA, which for a long secret is enormous.
        let kind = Some(AhoCorasickKind::NoncontiguousNFA);
        let spellings = AhoCorasick::builder().kind(kind).build(spellings);
        Self { schema, spellings }
    }

    /// One short, printable line with each secret masked.
    pub fn text(&self, text: &str) -> String {
        let Ok(spellings) = &self.spellings else {
            return MASK.to_owned();
        };
        // Secrets may overlap in the text, so all are found before any is replaced.
        let mut hidden: Vec<Range<usize>> = Vec::new();
        for found in spellings.find_overlapping_iter(text) {
            // Matches come in the order of their ends.
            let mut span = found.range();
            while let Some(touching) = hidden.pop_if(|earlier| earlier.end >= span.start) {
                span.start = span.start.min(touching.start);
            }
            hidden.push(span);
        }
        let mut masked = String::new();
        let mut shown_from = 0;
        for span in hidden {
            masked.extend([&text[shown_from..span.start], MASK]);
            shown_from = span.end;
        }
        masked.push_str(&text[shown_from..]);
        one_short_line(&masked)
    }

    /// What a daemon's own code has against `record`, with no secret, nor what may be an alias of one.
    pub fn complaint(&self, record: &Map, complaint: Violation) -> Violation {
        let may_have_aliases = self.schema.is_undeclared() && self.schema.has_secret();
        self.violation(if may_have_aliases {
            without_texts(record, complaint)
        } else {
            complaint
        })
    }

    /// The violation with no secret in its path, message or hint.
    pub fn violation(&self, mut violation: Violation) -> Violation {
        if let Some(field) = enclosing_secret(self.schema, &violation.field_path) {
            violation.field_path = field;
        }
        violation.message = self.text(&violation.message);
        violation.hint = violation.hint.map(|hint| self.text(&hint));
        violation
    }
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

/// A struct's complaint about `record`, without the texts that it is about. In a record that the
/// struct does not read, there is no telling which of them is a secret under an alias.
fn without_texts(record: &Map, mut complaint: Violation) -> Violation {
    fn texts<'v>(value: &'v Value, found: &mut Vec<&'v str>) {
        found.extend(value.as_str().filter(|it| it.len() > 3));
        steps_into(value).for_each(|(_, part)| texts(part, found));
    }
    let (mut found, path) = (Vec::new(), complaint.field_path.segments());
    match value_at(record, path) {
        Some(value) => texts(value, &mut found),
        None => record.values().for_each(|it| texts(it, &mut found)),
    }
    found.sort_unstable_by_key(|it| std::cmp::Reverse(it.len()));
    for text in found {
        let mut spellings = Vec::new();
        spell_text(text, &mut spellings);
        for spelling in spellings.iter().filter(|it| it.len() > 3) {
            complaint.message = complaint.message.replace(spelling, MASK);
        }
    }
    complaint
}

fn one_short_line(text: &str) -> String {
    let text = text.trim();
    let (kept, cut) = text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES));
    kept.replace(is_unprintable, " ") + if cut.is_empty() { "" } else { "…" }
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

fn spell_text(text: &str, spellings: &mut Vec<String>) {
    let json = serde_json::to_string(text).unwrap_or_default();
    let ascii_json = json.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    for quoted in [
        ascii_json.collect(),
        json.clone(),
        format!("{text:?}"),
        Value::from(text).to_string(),
    ] {
        let unquoted = quoted.get(1..quoted.len().saturating_sub(1));
        spellings.extend(unquoted.map(str::to_owned));
    }
    spellings.push(text.to_owned());
    spellings.extend(text.lines().map(|line| line.trim().to_owned()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cardinality, FieldType};

    #[test]
    fn only_fields_known_to_be_public_are_shown() {
        let text = |name| Field::new(name, FieldType::String);
        let schema = Schema::new(
            Cardinality::singleton(),
            [text("public"), text("secret").secret()],
        );
        let record = [("public", "one"), ("secret", "two"), ("unknown", "three")];
        let record = Map::from_iter(record.map(|(name, text)| (name, Value::from(text))));
        let scrubber = Scrubber::new(&schema, [&record]);
        assert_eq!(scrubber.text("one two three"), "one *** ***");
    }
}
