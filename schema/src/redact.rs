//! What is secret, and how it is kept out of descriptions and out of what a program's own code
//! reports about a record.

use mixdata::{Map, Value, is_unprintable};

use crate::shape::Validator;
use crate::spellings::{Spellings, spell, spell_text};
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
    spellings: Spellings,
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
        let spellings = Spellings::new(spellings);
        Self { schema, spellings }
    }

    /// One short, printable line with each secret masked.
    pub fn text(&self, text: &str) -> String {
        let (masked, is_whole) = self.spellings.mask(text);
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
