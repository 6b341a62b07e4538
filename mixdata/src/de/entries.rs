//! The entries of a container in text, as serde's sequences, maps and enums.

use std::borrow::Cow;
use std::mem;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::key::Key;
use super::scalar::{not_one_variant, too_many_entries};
use super::text::Next;
use super::variant::Variant;
use crate::Error;
use crate::syntax::{Form, Mark, Stop, Walker};

pub(super) struct Entries<'w, 'de> {
    walker: &'w mut Walker<'de>,
    form: Form,
    mark: Mark,
    progress: Progress,
    /// The fields of the struct being read, for as long as the keys follow their order. Such keys
    /// need no lexing, and cannot repeat.
    fields: &'static [&'static str],
    fields_read: usize,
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
            fields: &[],
            fields_read: 0,
        }
    }

    #[inline]
    pub(super) fn expecting(mut self, fields: &'static [&'static str]) -> Self {
        if !fields.is_empty() && self.walker.keys.are_words(fields) {
            self.fields = fields;
        }
        self
    }

    /// Reads a key that is not the field that was expected next.
    #[inline(never)]
    fn other_key(&mut self) -> Result<Cow<'de, str>, Stop> {
        let Walker { reader, keys, .. } = self.walker;
        for field in &mem::take(&mut self.fields)[..mem::take(&mut self.fields_read)] {
            keys.add(field);
        }
        let key = reader.key()?;
        keys.add(&key);
        reader.colon().map(|()| key)
    }

    #[inline]
    pub(super) fn visit<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        let value = match self.form {
            Form::List => visitor.visit_seq(&mut self),
            Form::Map | Form::Body => visitor.visit_map(&mut self),
        }?;
        if self.progress != Progress::Closed && self.has_rest()? {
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
        let value = visitor.visit_enum(Variant(&mut self))?;
        if self.has_rest()? {
            Err(not_one_variant())
        } else {
            Ok(value)
        }
    }

    /// Whether the visitor left entries unread.
    fn has_rest(&mut self) -> Result<bool, Stop> {
        self.more(self.form)
    }

    #[inline(always)]
    fn more(&mut self, form: Form) -> Result<bool, Stop> {
        if self.progress == Progress::Closed {
            return Ok(false);
        }
        let Walker { reader, keys, .. } = self.walker;
        if reader.more(form, self.progress == Progress::Opened)? {
            self.progress = Progress::Reading;
            return Ok(true);
        }
        self.progress = Progress::Closed;
        if form.has_keys() {
            keys.close(self.mark, form, reader)?;
        }
        Ok(false)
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
        if self.more(Form::List)? {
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
        if !self.more(self.form)? {
            return Ok(None);
        }
        let start = self.walker.reader.at;
        let place = Some((self.walker.reader.text, start));
        let key = match self.fields.get(self.fields_read) {
            Some(&field) if self.walker.reader.known_key(field) => {
                self.fields_read += 1;
                self.walker.reader.colon()?;
                seed.deserialize(Key(field.into(), place))
            }
            _ => seed.deserialize(Key(self.other_key()?, place)),
        };
        key.map(Some).map_err(|error| error.near(start))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.value(seed)
    }
}
