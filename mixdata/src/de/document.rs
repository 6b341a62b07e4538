//! Reading a whole text, and saying where that failed.

use serde::de::{self, Visitor};

use super::text::Root;
use crate::Error;
use crate::syntax::{Reader, Walker};

/// A document as a serde deserializer, for a `DeserializeSeed` or a crate such as `serde_ignored`.
///
/// ```
/// # use serde::Deserialize;
/// let ports = Vec::<u16>::deserialize(mixdata::Deserializer::new("[25, 587]"))?;
/// assert_eq!(ports, [25, 587]);
/// # Ok::<(), mixdata::Error>(())
/// ```
pub struct Deserializer<'de>(&'de str);

impl<'de> Deserializer<'de> {
    /// The text is read, and checked to its end, once a type asks for its value.
    pub fn new(text: &'de str) -> Self {
        Self(text)
    }
}

macro_rules! forward_to_root {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            read(self.0, |root| root.$method($($argument,)* visitor))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Deserializer<'de> {
    type Error = Error;

    forward_to_root! {
        deserialize_any()
        deserialize_option()
        deserialize_ignored_any()
        deserialize_newtype_struct(name: &'static str)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier
    }
}

#[inline]
pub(super) fn read<'de, T>(
    text: &'de str,
    take: impl FnOnce(Root<'_, 'de>) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut walker = Walker::new(Reader::new(text));
    let value = take(Root::open(&mut walker));
    let whole = value.and_then(|value| Ok(walker.reader.finish().map(|()| value)?));
    whole.map_err(|error| explain(text, error))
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
