//! Writing any type that implements `Serialize`.

mod to_value;
mod writer;

use serde::Serialize;

pub(crate) use writer::{Style, Writer, check_entries, check_writable};

use crate::{Error, ErrorKind, Value};

/// Converts `value` into a [`Value`].
///
/// # Errors
/// It has a map key that is not a string, an integer or a boolean, the same key twice, an integer
/// beyond 64 bits, or nesting past the limit. The error has a path.
pub fn to_value<T: Serialize + ?Sized>(value: &T) -> Result<Value, Error> {
    value.serialize(to_value::Builder::default())
}

/// Writes a document on one line, with no line feed at the end.
///
/// # Errors
/// As for [`to_value`], or `value` holds an infinity or NaN, or is neither a map nor a list.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> Result<String, Error> {
    let value = to_document_value(value)?;
    check_writable(&value, 0)?;
    let mut writer = Writer::new(Style::default(), "");
    writer.one_line(&value);
    Ok(writer.finish())
}

/// Writes a document as a person would: indented, one entry a line, and with no outer braces.
///
/// # Errors
/// As for [`to_string`].
pub fn to_string_pretty<T: Serialize + ?Sized>(value: &T) -> Result<String, Error> {
    let mut writer = Writer::new(Style::default(), "");
    writer.document(&to_document_value(value)?)?;
    Ok(writer.finish())
}

pub(crate) fn to_document_value<T: Serialize + ?Sized>(value: &T) -> Result<Value, Error> {
    match to_value(value)? {
        value @ (Value::Map(_) | Value::List(_)) => Ok(value),
        other => {
            let message = format!(
                "a document must be a map or a list, not a lone {}",
                other.type_name()
            );
            Err(Error::of(ErrorKind::Unwritable, message))
        }
    }
}
