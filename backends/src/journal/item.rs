//! An item of a snapshot that is about to be written.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::source::{Source, Span};
use crate::error::Result;
use crate::model::{decode, encode};

#[derive(Clone)]
pub(crate) enum Item {
    /// It is copied from the old journal.
    Stored(Span),
    Encoded(Box<str>),
}

impl Item {
    pub(crate) fn of(value: &impl Serialize) -> Result<Self> {
        Ok(Self::Encoded(encode(value)?.as_str().into()))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Stored(span) => span.len(),
            Self::Encoded(text) => text.len(),
        }
    }

    pub(super) fn decode<T: DeserializeOwned>(&self, old: &Source) -> Result<T> {
        match self {
            Self::Stored(span) => old.decode(span),
            Self::Encoded(text) => decode(&old.path, text),
        }
    }

    pub(super) fn push_to(self, bytes: &mut Vec<u8>, old: Option<&Source>) -> Result<()> {
        match self {
            Self::Stored(span) => {
                let old = old.expect("a stored item comes with its journal");
                bytes.extend_from_slice(&old.get(span)?);
            }
            Self::Encoded(text) => bytes.extend_from_slice(text.as_bytes()),
        }
        Ok(())
    }
}
