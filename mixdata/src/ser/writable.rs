//! What Mix cannot hold.

use crate::error::Slip;
use crate::syntax::MAX_DEPTH;
use crate::{Error, ErrorKind, Map, Segment, Value};

/// Checks that `value` would read back if written inside `depth` brackets.
pub(crate) fn check_writable(value: &Value, depth: usize) -> Result<(), Error> {
    match value {
        Value::Number(number) if !number.as_f64().is_finite() => Err(not_finite()),
        Value::List(_) | Value::Map(_) if depth >= MAX_DEPTH => Err(Slip::TooDeep.into()),
        Value::List(items) => items.iter().enumerate().try_for_each(|(index, item)| {
            check_writable(item, depth + 1).map_err(|error| error.inside(Segment::Index(index)))
        }),
        Value::Map(map) => check_entries(map, depth + 1),
        _ => Ok(()),
    }
}

pub(crate) fn check_entries(map: &Map, depth: usize) -> Result<(), Error> {
    map.iter().try_for_each(|(key, value)| {
        check_writable(value, depth).map_err(|error| error.inside(Segment::Key(key.to_owned())))
    })
}

#[cold]
pub(super) fn unwritable(message: &'static str) -> Error {
    Error::of(ErrorKind::Unwritable, message)
}

pub(super) fn not_finite() -> Error {
    unwritable("Mix has no infinity or NaN")
}

#[cold]
pub(super) fn repeated_key() -> Error {
    Error::of(ErrorKind::DuplicateKey, "this key is written twice")
}
