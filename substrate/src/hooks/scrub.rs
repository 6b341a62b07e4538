//! Keeps a record's secrets out of what the daemon's own code reports about it.

use mixdata::{Map, Path, Segment, Value};
use mixprops_backends::is_unprintable;
use mixprops_schema::{Schema, Violation};

const MASK: &str = "***";
const MAX_TEXT_BYTES: usize = 1024;

/// The ways in which a program is likely to print the secrets of some records.
pub(crate) struct Scrubber<'a> {
    schema: &'a Schema,
    spellings: Vec<String>,
}

impl<'a> Scrubber<'a> {
    pub(crate) fn new<'m>(schema: &'a Schema, records: impl IntoIterator<Item = &'m Map>) -> Self {
        let mut spellings = Vec::new();
        let fields = records.into_iter().flatten();
        for (_, value) in fields.filter(|(name, _)| schema.is_secret(name)) {
            spell(value, &mut spellings);
        }
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.sort_unstable();
        spellings.dedup();
        Self { schema, spellings }
    }

    /// One short, printable line with each secret masked.
    pub(crate) fn text(&self, text: &str) -> String {
        // Secrets may overlap in the text, so all are found before any is replaced.
        let mut hidden = vec![false; text.len()];
        for spelling in &self.spellings {
            for (start, found) in text.match_indices(spelling.as_str()) {
                hidden[start..start + found.len()].fill(true);
            }
        }
        let mut shown = String::new();
        for (at, character) in text.char_indices() {
            if shown.len() >= MAX_TEXT_BYTES {
                shown.push('…');
                break;
            } else if !hidden[at] {
                shown.push(if is_unprintable(character) {
                    ' '
                } else {
                    character
                });
            } else if at == 0 || !hidden[at - 1] {
                shown.push_str(MASK);
            }
        }
        shown.trim().to_owned()
    }

    pub(crate) fn violation(&self, mut violation: Violation) -> Violation {
        // The keys inside a secret field are part of the secret.
        if let Some(Segment::Key(name)) = violation.field_path.segments().first()
            && self.schema.is_secret(name)
        {
            violation.field_path = Path::from(name);
        }
        violation.message = self.text(&violation.message);
        violation.hint = violation.hint.map(|hint| self.text(&hint));
        violation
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
        Value::Map(map) => map.values().for_each(|item| spell(item, spellings)),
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
        spellings.extend(
            quoted
                .get(1..quoted.len().saturating_sub(1))
                .map(str::to_owned),
        );
    }
    spellings.push(text.to_owned());
    spellings.extend(text.lines().map(|line| line.trim().to_owned()));
}
