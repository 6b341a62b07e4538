//! Writing any type that implements `Serialize`.

mod to_text;
mod to_value;
mod writable;
mod writer;

use std::io;

use serde::Serialize;

pub(crate) use writable::{check_entries, check_writable};
use writer::Wrote;
pub(crate) use writer::{Spread, Style, Writer};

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
    write_document(value, Spread::OneLine)
}

/// Writes a document as a person would: indented, one entry a line, and with no outer braces.
///
/// # Errors
/// As for [`to_string`].
pub fn to_string_pretty<T: Serialize + ?Sized>(value: &T) -> Result<String, Error> {
    write_document(value, Spread::Body).map(|text| text + "\n")
}

/// Gives `writer` the text of [`to_string`], or nothing if there is none.
///
/// # Errors
/// As for `to_string`, or the writer fails.
pub fn to_writer<W: io::Write, T: Serialize + ?Sized>(
    mut writer: W,
    value: &T,
) -> Result<(), Error> {
    writer
        .write_all(to_string(value)?.as_bytes())
        .map_err(Error::io)
}

/// The same for [`to_string_pretty`].
///
/// # Errors
/// As for [`to_writer`].
pub fn to_writer_pretty<W: io::Write, T: Serialize + ?Sized>(
    mut writer: W,
    value: &T,
) -> Result<(), Error> {
    writer
        .write_all(to_string_pretty(value)?.as_bytes())
        .map_err(Error::io)
}

fn write_document<T: Serialize + ?Sized>(value: &T, spread: Spread) -> Result<String, Error> {
    let mut writer = Writer::strict(spread);
    match value.serialize(&mut writer)? {
        Wrote::Empty | Wrote::Entries => Ok(writer.finish()),
        Wrote::Key | Wrote::Scalar(_) => Err(not_a_document(&to_value(value)?)),
    }
}

pub(crate) fn to_document_value<T: Serialize + ?Sized>(value: &T) -> Result<Value, Error> {
    match to_value(value)? {
        value @ (Value::Map(_) | Value::List(_)) => Ok(value),
        other => Err(not_a_document(&other)),
    }
}

fn not_a_document(scalar: &Value) -> Error {
    let message = format!(
        "a document must be a map or a list, not a lone {}",
        scalar.type_name()
    );
    Error::of(ErrorKind::Unwritable, message)
}

/// A [`Value`] or a map of them on one line, even if it would not read back.
pub(crate) fn one_line(value: &impl Serialize) -> String {
    Writer::new(Style::default(), "", Spread::OneLine).finish_with(value)
}
