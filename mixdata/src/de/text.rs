//! Deserializers that read straight from text.

use serde::de::{self, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use serde_spanned::de::{SpannedDeserializer, is_spanned};

use super::entries::Entries;
use super::scalar::{self, deserialize_never_nil, deserialize_numbers, into_itself};
use crate::syntax::{Form, Item, Walker};
use crate::{Error, Number};

/// The outermost container, already opened.
pub(super) struct Root<'w, 'de> {
    walker: &'w mut Walker<'de>,
    form: Form,
}

impl<'w, 'de> Root<'w, 'de> {
    pub(super) fn open(walker: &'w mut Walker<'de>) -> Self {
        let form = walker.reader.root();
        Self { walker, form }
    }
}

into_itself!(Root<'_, 'de>, Next<'_, 'de>);

impl<'de> de::Deserializer<'de> for Root<'_, 'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        Entries::new(self.walker, self.form).visit(visitor)
    }

    deserialize_never_nil!();

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if is_spanned(name) {
            let whole = 0..self.walker.reader.text.len();
            return visitor.visit_map(SpannedDeserializer::new(self, whole));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        Entries::new(self.walker, self.form).visit_variant(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.walker.skip_container(self.form)?;
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier
    }
}

/// The value at which the walker stands.
pub(super) struct Next<'w, 'de>(pub(super) &'w mut Walker<'de>);

impl<'de> Next<'_, 'de> {
    #[inline]
    fn visit<V: Visitor<'de>>(self, item: Item<'de>, visitor: V) -> Result<V::Value, Error> {
        match item {
            Item::Nil => visitor.visit_unit(),
            Item::Bool(flag) => visitor.visit_bool(flag),
            Item::Number(number) => scalar::number(number, visitor),
            Item::String(text) => scalar::string(text, visitor),
            Item::Open(form) => Entries::new(self.0, form).visit(visitor),
        }
    }

    /// The general way, for when the shortcut for the wanted type declines.
    #[inline(never)]
    fn read_unusual<V: Visitor<'de>>(
        self,
        visitor: V,
        visit: impl FnOnce(Number, V) -> Result<V::Value, Error>,
    ) -> Result<V::Value, Error> {
        match self.0.reader.any_item()? {
            Item::Number(number) => visit(number, visitor),
            other => self.visit(other, visitor),
        }
    }

    #[inline]
    fn read_number<V: Visitor<'de>>(
        self,
        visitor: V,
        visit: impl FnOnce(Number, V) -> Result<V::Value, Error>,
    ) -> Result<V::Value, Error> {
        match self.0.reader.short_number() {
            Some(number) => visit(number, visitor),
            None => self.read_unusual(visitor, visit),
        }
    }

    #[inline]
    fn read_container<V: Visitor<'de>>(
        self,
        form: Form,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.0.reader.open(form) {
            return Entries::new(self.0, form).expecting(fields).visit(visitor);
        }
        self.read_unusual(visitor, scalar::number)
    }
}

impl<'de> de::Deserializer<'de> for Next<'_, 'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let item = self.0.reader.item()?;
        self.visit(item, visitor)
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.reader.boolean() {
            Some(flag) => visitor.visit_bool(flag),
            None => self.read_unusual(visitor, scalar::number),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.reader.plain_string() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.read_unusual(visitor, scalar::number),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.read_container(Form::List, &[], visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if is_spanned(name) {
            let (start, mut ahead) = (self.0.reader.at, self.0.reader);
            ahead.pass_value()?;
            return visitor.visit_map(SpannedDeserializer::new(self, start..ahead.at));
        }
        self.read_container(Form::Map, fields, visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut ahead = self.0.reader;
        if ahead.peek() == Some(b'n') && matches!(ahead.any_item(), Ok(Item::Nil)) {
            self.0.reader = ahead;
            return visitor.visit_none();
        }
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0.reader.any_item()? {
            Item::String(name) => visitor.visit_enum(name.into_deserializer()),
            Item::Open(form) => Entries::new(self.0, form).visit_variant(visitor),
            other => self.visit(other, visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.skip_value()?;
        visitor.visit_unit()
    }

    deserialize_numbers!();

    forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct map identifier
    }
}
