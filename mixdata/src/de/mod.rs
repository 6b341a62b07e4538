//! Reading into any type that implements `Deserialize`.

mod document;
mod entries;
mod key;
mod scalar;
mod text;
mod value;
mod variant;

use std::io;
use std::str::FromStr;

use serde::de::{Deserialize, DeserializeOwned};

pub use document::Deserializer;

use crate::syntax::Walker;
use crate::{Error, Value, decode_utf8};

/// Reads a document into `T`. A string with no escapes can be borrowed from `text`.
///
/// # Errors
/// The text is not valid Mix, or does not fit `T`. The error has a position, and in the second
/// case a path.
pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    document::read(text, |root| T::deserialize(root))
}

/// Reads the bytes of a file into `T`.
///
/// # Errors
/// As for [`from_str`], or the bytes are not UTF-8.
pub fn from_slice<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    from_str(decode_utf8(bytes)?)
}

/// Reads all of `reader` into `T`.
///
/// # Errors
/// As for [`from_slice`], or the reader fails.
pub fn from_reader<R: io::Read, T: DeserializeOwned>(mut reader: R) -> Result<T, Error> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(Error::io)?;
    from_slice(&bytes)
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
