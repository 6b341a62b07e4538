//! What is secret, and how it is kept out of descriptions and out of what a program's own code
//! reports about a record.

use std::sync::Arc;

use mixdata::{Map, Value, is_unprintable};

use crate::shape::Validator;
use crate::spellings::{Spellings, mask, spell_text};
use crate::{Field, MASK, Schema, Violation, enclosing_secret, steps_into, value_at};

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

/// Keeps the secrets of some records out of texts.
pub struct Scrubber<'a> {
    schema: &'a Schema,
    spellings: Vec<Arc<Spellings>>,
}

impl<'a> Scrubber<'a> {
    /// Learns the secrets of `records`.
    pub fn new<'m>(schema: &'a Schema, records: impl IntoIterator<Item = &'m Map>) -> Self {
        let spellings = vec![Arc::new(Spellings::of(schema, records))];
        Self { schema, spellings }
    }

    /// Also masks these, which were learnt before.
    pub fn and(mut self, known: Arc<Spellings>) -> Self {
        self.spellings.push(known);
        self
    }

    /// One short, printable line with each secret masked.
    pub fn text(&self, text: &str) -> String {
        let (masked, is_whole) = mask(&self.spellings, text);
        let masked = masked.trim();
        let (kept, cut) = masked.split_at(masked.floor_char_boundary(MAX_TEXT_BYTES));
        kept.replace(is_unprintable, " ")
            + if is_whole && cut.is_empty() {
                ""
            } else {
                "…"
            }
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
