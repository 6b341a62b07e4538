//! The entries of a container in text, as serde's sequences, maps and enums.

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::key::Key;
use super::scalar::{not_one_variant, too_many_entries};
use super::text::Next;
use crate::Error;
use crate::syntax::{Form, Mark, Stop, Walker};

pub(super) struct Entries<'w, 'de> {
    walker: &'w mut Walker<'de>,
    form: Form,
    mark: Mark,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Opened,
    Reading,
    Closed,
}

impl<'w, 'de> Entries<'w, 'de> {
    #[inline]
    pub(super) fn new(walker: &'w mut Walker<'de>, form: Form) -> Self {
        let mark = walker.keys.open(&walker.reader);
        Self {
            walker,
            form,
            mark,
            progress: Progress::Opened,
        }
    }

    #[inline]
    pub(super) fn visit<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        let value = match self.form {
            Form::List => visitor.visit_seq(&mut self),
            Form::Map | Form::Body => visitor.visit_map(&mut self),
        }?;
        if self.more()? {
            Err(too_many_entries())
        } else {
            Ok(value)
        }
    }

    /// Reads `{ Variant: content }`.
    pub(super) fn visit_variant<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        if self.form == Form::List {
            return self.visit(visitor);
        }
        if !{ self.walker.reader }.more(self.form, true)? {
            return Err(not_one_variant());
        }
        let value = visitor.visit_enum(MapAccessDeserializer::new(&mut self))?;
        if self.more()? {
            Err(not_one_variant())
        } else {
            Ok(value)
        }
    }

    #[inline]
    fn more(&mut self) -> Result<bool, Stop> {
        if self.progress == Progress::Closed {
            return Ok(false);
        }
        let Walker { reader, keys, .. } = self.walker;
        if reader.more(self.form, self.progress == Progress::Opened)? {
            self.progress = Progress::Reading;
            return Ok(true);
        }
        self.progress = Progress::Closed;
        keys.close(self.mark, self.form, reader).map(|()| false)
    }

    #[inline]
    fn value<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let start = self.walker.reader.at;
        seed.deserialize(Next(self.walker))
            .map_err(|error| error.near(start))
    }
}

impl<'de> SeqAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.more()? {
            self.value(seed).map(Some)
        } else {
            Ok(None)
        }
    }
}

impl<'de> MapAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if !self.more()? {
            return Ok(None);
        }
        let start = self.walker.reader.at;
        let key = self.walker.reader.key()?;
        self.walker.keys.add(&key);
        self.walker.reader.colon()?;
        seed.deserialize(Key(key))
            .map(Some)
            .map_err(|error| error.near(start))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.value(seed)
    }
}
