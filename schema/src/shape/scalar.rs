//! Whether one value has the form that its type asks for, and what to say if not.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use mixdata::Value;

use super::FieldType;
use crate::suggest::{did_you_mean, listed};

/// Whether `value` fits, without looking inside a list or map.
pub(super) fn fits(field_type: &FieldType, value: &Value) -> bool {
    match (field_type, value) {
        (FieldType::Bool, Value::Bool(_))
        | (FieldType::String, Value::String(_))
        | (FieldType::List(_), Value::List(_))
        | (FieldType::Map(_) | FieldType::Struct(_), Value::Map(_))
        | (FieldType::Option(_), Value::Nil) => true,
        (FieldType::Option(inner), _) => fits(inner, value),
        (FieldType::I64, Value::Number(number)) => number.as_i64().is_some(),
        (FieldType::U64, Value::Number(number)) => number.as_u64().is_some(),
        (FieldType::F64 | FieldType::Any, Value::Number(number)) => number.as_f64().is_finite(),
        (FieldType::Any, _) => true,
        (FieldType::Bytes, Value::String(text)) => decoded_len(text).is_some(),
        (FieldType::Path, Value::String(text)) => !text.is_empty() && !text.contains('\0'),
        (FieldType::Email, Value::String(text)) => is_email(text),
        (FieldType::Url, Value::String(text)) => is_url(text),
        (FieldType::Enum(variants), Value::String(text)) => variants.contains(text),
        _ => false,
    }
}

pub(super) fn decoded_len(base64: &str) -> Option<usize> {
    BASE64.decode(base64).ok().map(|bytes| bytes.len())
}

/// An unquoted address, with the letters of any script. A bare host such as `localhost` counts.
fn is_email(text: &str) -> bool {
    let in_local_part = |byte| matches!(byte, b'!' | b'#'..=b'\'' | b'*' | b'+' | b'-' | b'/' | b'=' | b'?' | b'^'..=b'`' | b'{'..=b'~');
    let is_visible = |c: char| !c.is_whitespace() && !c.is_control();
    let Some(at) = text.bytes().position(|byte| byte == b'@') else {
        return false;
    };
    is_dotted(&text[..at], in_local_part)
        && is_dotted(&text[at + 1..], |byte| byte == b'-')
        && (text.is_ascii() || text.chars().all(is_visible))
}

/// Whether `text` is words with a dot between each two. What lies beyond ASCII counts as letters.
fn is_dotted(text: &str, is_punctuation: impl Fn(u8) -> bool) -> bool {
    let mut last = b'.';
    let is_allowed = |byte: u8| match std::mem::replace(&mut last, byte) {
        b'.' if byte == b'.' => false,
        _ => {
            byte.is_ascii_alphanumeric() || byte == b'.' || !byte.is_ascii() || is_punctuation(byte)
        }
    };
    text.bytes().all(is_allowed) && last != b'.'
}

fn is_url(text: &str) -> bool {
    iri_string::types::IriStr::new(text).is_ok_and(|url| {
        let has_host = url
            .authority_components()
            .is_some_and(|a| !a.host().is_empty());
        has_host || !url.path_str().is_empty()
    })
}

/// The message for a value that does not fit.
pub(super) fn mismatch(field_type: &FieldType, value: &Value) -> String {
    let field_type = field_type.without_option();
    let right_kind = match value {
        Value::String(_) => field_type.is_text(),
        Value::Number(_) => field_type.is_number() || *field_type == FieldType::Any,
        _ => false,
    };
    let expected = match field_type {
        FieldType::Bool => "true or false",
        FieldType::I64 if right_kind => "a whole number that fits in 64 bits with a sign",
        FieldType::U64 if right_kind => "a whole number, 0 or more, that fits in 64 bits",
        FieldType::I64 | FieldType::U64 => "a whole number",
        FieldType::F64 if right_kind => "a finite number",
        FieldType::F64 => "a number",
        FieldType::Any => "a finite number",
        FieldType::String => "a string",
        FieldType::Bytes => "bytes in padded base64",
        FieldType::Path if right_kind => "a path that is not empty and has no NUL",
        FieldType::Path => "a path",
        FieldType::Email => "an email address",
        FieldType::Url => "a URL",
        FieldType::Enum(variants) => {
            &format!("one of {}", listed(variants.iter().map(String::as_str)))
        }
        FieldType::List(_) => "a list",
        FieldType::Map(_) | FieldType::Struct(_) | FieldType::Option(_) => "a map",
    };
    match value {
        _ if right_kind => format!("expected {expected}"),
        Value::Nil => format!("expected {expected}, found nil"),
        _ => format!("expected {expected}, found a {}", value.type_name()),
    }
}

/// Advice for a value that does not fit. It hints at the value, so it is not for secrets.
pub(super) fn advice(field_type: &FieldType, value: &Value) -> Option<String> {
    let field_type = field_type.without_option();
    let advice = match (field_type, value) {
        (FieldType::Enum(variants), Value::String(text)) => {
            return did_you_mean(text, variants.iter().map(String::as_str));
        }
        (_, Value::String(text)) if text == "null" => "in a Mix file, `nil` unsets a field",
        (FieldType::Bool, Value::String(_)) => "write `true` or `false`, without quotes",
        (FieldType::Url, Value::String(_)) => {
            "start with a scheme, such as https://, and escape spaces"
        }
        (_, Value::String(text)) if field_type.is_number() && text.parse::<f64>().is_ok() => {
            "remove the quotes"
        }
        (_, Value::Number(_) | Value::Bool(_)) if field_type.is_text() => "put it in quotes",
        (FieldType::List(item), _) if fits(item, value) => "put it in [ ]",
        _ => return None,
    };
    Some(advice.into())
}
