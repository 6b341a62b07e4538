//! Serde's errors in Mix's words, and without the values that serde would quote.

use std::fmt::Display;

use serde::de::{self, Expected, Unexpected};

use super::{Error, ErrorKind};
use crate::Value;

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::of(ErrorKind::Unwritable, message.to_string())
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        let mut error = Self::new(message.to_string());
        error.0.foreign = true;
        error
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = in_plain_words(expected);
        let error = Self::new(format!("expected {expected}, found {}", kind_of(found)));
        match (found, expected.as_str()) {
            (_, "a boolean") => error.with_hint("write true or false, without quotes"),
            (Unexpected::Str(text), _)
                if text.parse::<f64>().is_ok() && expected.contains("number") =>
            {
                error.with_hint("write the number without quotes")
            }
            (Unexpected::Str("null"), _) => error.with_hint("write nil for no value"),
            (Unexpected::Map | Unexpected::Seq | Unexpected::Unit, "a string") => error,
            (_, "a string") => error.with_hint("put the value in double quotes"),
            (_, "a list") => error.with_hint("put the items in [ ], even if there is only one"),
            _ => error,
        }
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let (expected, found) = (in_plain_words(expected), kind_of(found));
        if expected.starts_with(found) {
            return Self::new(format!("this is out of range: expected {expected}"));
        }
        Self::new(format!(
            "expected {expected}, found {found} that is not valid here"
        ))
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::new(format!("expected {expected}, found a length of {length}"))
    }

    fn unknown_variant(found: &str, expected: &'static [&'static str]) -> Self {
        suggest(Self::new("this is not one of the choices"), found, expected)
    }

    fn unknown_field(found: &str, expected: &'static [&'static str]) -> Self {
        suggest(Self::new("unknown field"), found, expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("missing field `{field}`"))
            .with_hint(format!("add `{field}:` and a value"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::of(
            ErrorKind::DuplicateKey,
            format!("the field `{field}` is set twice"),
        )
    }
}

fn kind_of(found: Unexpected<'_>) -> &'static str {
    match found {
        Unexpected::Bool(_) => "a boolean",
        Unexpected::Unsigned(_) | Unexpected::Signed(_) => "a whole number",
        Unexpected::Float(_) => "a decimal number",
        Unexpected::Char(_) | Unexpected::Str(_) | Unexpected::UnitVariant => "a string",
        Unexpected::Unit => "nil",
        Unexpected::Seq | Unexpected::Bytes(_) => "a list",
        Unexpected::Map => "a map",
        _ => "another kind of value",
    }
}

/// Rewords the names of Rust types, which mean nothing to the person who edits the file.
fn in_plain_words(expected: &dyn Expected) -> String {
    let range = |least: i64, most: u64| format!("a whole number from {least} to {most}");
    let expected = expected.to_string();
    match expected.as_str() {
        "u8" => range(0, u8::MAX.into()),
        "u16" => range(0, u16::MAX.into()),
        "u32" => range(0, u32::MAX.into()),
        "u64" | "u128" | "usize" => "a whole number from 0 to 2^64 - 1".into(),
        "i8" => range(i8::MIN.into(), i8::MAX as u64),
        "i16" => range(i16::MIN.into(), i16::MAX as u64),
        "i32" => range(i32::MIN.into(), i32::MAX as u64),
        "i64" | "i128" | "isize" => "a whole number of at most 64 bits".into(),
        "f32" | "f64" => "a number".into(),
        "a sequence" => "a list".into(),
        "unit" => "nil".into(),
        name if name.starts_with("struct ") && !name.contains(" with ") => "a map".into(),
        _ => expected,
    }
}

fn suggest(error: Error, found: &str, choices: &[&str]) -> Error {
    let found = found[..found.floor_char_boundary(64)].to_lowercase();
    let nearest = choices
        .iter()
        .map(|choice| (strsim::osa_distance(&found, &choice.to_lowercase()), choice))
        .filter(|(distance, choice)| *distance <= choice.len().div_ceil(3))
        .min();
    match nearest {
        Some((_, choice)) => error.with_hint(format!("did you mean `{choice}`?")),
        None if choices.is_empty() => error.with_hint("remove it"),
        None => error.with_hint(format!("use one of `{}`", choices.join("`, `"))),
    }
}

impl Error {
    /// Whether the message may quote a value, and so needs [`Self::conceal`].
    pub(crate) fn is_foreign(&self) -> bool {
        self.0.foreign
    }

    /// Blanks out every string and number of `value` that a foreign message quotes.
    pub(crate) fn conceal(&mut self, value: &Value) {
        match value {
            _ if !self.is_foreign() => {}
            Value::String(text) => {
                self.blank_out(text);
                self.blank_out(format!("{text:?}").trim_matches('"'));
            }
            Value::Number(number) => self.blank_out(&number.to_string()),
            Value::List(items) => items.iter().for_each(|item| self.conceal(item)),
            Value::Map(map) => map.values().for_each(|value| self.conceal(value)),
            Value::Nil | Value::Bool(_) => {}
        }
    }

    fn blank_out(&mut self, secret: &str) {
        // A very short value turns up in ordinary words, so it counts only between quotes.
        let blanked = if secret.len() > 3 {
            self.0.message.replace(secret, "…")
        } else {
            ['"', '\'', '`']
                .iter()
                .fold(self.0.message.to_string(), |message, quote| {
                    message.replace(&format!("{quote}{secret}{quote}"), "…")
                })
        };
        self.0.message = blanked.into();
    }
}
