//! Reading into any type that implements `Deserialize`.

mod entries;
mod key;
mod scalar;
mod text;
mod value;
mod variant;

use std::str::FromStr;

use serde::de::{Deserialize, DeserializeOwned};

use crate::syntax::{Reader, Walker};
use crate::{Error, Value, decode_utf8};

/// Reads a document into `T`. A string with no escapes can be borrowed from `text`.
///
/// # Errors
/// The text is not valid Mix, or does not fit `T`. The error has a position, and in the second
/// case a path.
pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    let mut walker = Walker::new(Reader::new(text));
    text::Root::read(&mut walker).map_err(|error| explain(text, error))
}

/// Reads the bytes of a file into `T`.
///
/// # Errors
/// As for [`from_str`], or the bytes are not UTF-8.
pub fn from_slice<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    from_str(decode_utf8(bytes)?)
}

/// Converts a [`Value`] into `T`. To keep the value, call `T::deserialize(&value)`.
///
/// # Errors
/// The value does not fit `T`. The error has a path.
pub fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    value::read(std::marker::PhantomData, &value)
}

impl FromStr for Value {
    type Err = Error;

    /// Reads a document. This is the quickest way from text to a `Value`.
    fn from_str(text: &str) -> Result<Self, Error> {
        Walker::document(text).map_err(|stop| crate::check::first_error(text, stop))
    }
}

/// Turns the bare offset in `error` into a position and a path.
#[cold]
fn explain(text: &str, mut error: Error) -> Error {
    // A slip of syntax comes first: `port: 25 587` is not a fault of type.
    if let Err(stop) = Walker::validate(text) {
        return crate::check::first_error(text, stop);
    }
    let offset = error.span().map(|span| span.start);
    let found = offset.and_then(|offset| Reader::new(text).identify(offset).ok());
    let (path, span) = found.unwrap_or_default();
    if error.is_foreign()
        && let Some(value) = Walker::document(text).iter().find_map(|all| all.at(&path))
    {
        error.conceal(value);
    }
    error.with_path(path).at(text, span)
}
