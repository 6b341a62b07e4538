//! A value together with the places of all its parts.

use std::ops::Range;

use crate::Value;
use crate::syntax::{Form, Item, Reader, Stop};

/// A value as it lies in a text.
pub struct Written {
    /// Where its entry starts: at the key, if it has one.
    pub start: usize,
    /// The bytes of the value. It is empty for a TOML table that is not between braces.
    pub span: Range<usize>,
    /// What it holds.
    pub parts: Parts,
}

/// What a [`Written`] holds.
pub enum Parts {
    /// No map and no list.
    Scalar(Value),
    /// The items of a list.
    List(Vec<Written>),
    /// The entries of a map.
    Map(Vec<(String, Written)>),
}

impl Written {
    /// Reads the next value, whose entry began at `start`.
    pub(super) fn read(reader: &mut Reader<'_>, start: usize) -> Result<Self, Stop> {
        let value_start = reader.at;
        let parts = match reader.any_item()? {
            Item::Nil => Parts::Scalar(Value::Nil),
            Item::Bool(flag) => Parts::Scalar(flag.into()),
            Item::Number(number) => Parts::Scalar(Value::Number(number)),
            Item::String(text) => Parts::Scalar(text.into_owned().into()),
            Item::Open(form) => Self::read_parts(reader, form)?,
        };
        let span = value_start..reader.at;
        Ok(Self { start, span, parts })
    }

    fn read_parts(reader: &mut Reader<'_>, form: Form) -> Result<Parts, Stop> {
        let (mut entries, mut items) = (Vec::new(), Vec::new());
        while reader.more(form, entries.is_empty() && items.is_empty())? {
            let start = reader.at;
            match reader.label(form)? {
                Some(key) => entries.push((key.into_owned(), Self::read(reader, start)?)),
                None => items.push(Self::read(reader, start)?),
            }
        }
        Ok(match form {
            Form::List => Parts::List(items),
            Form::Map | Form::Body => Parts::Map(entries),
        })
    }
}
