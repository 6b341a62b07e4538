//! `&Value` and `&Map` as deserializers.

use std::{iter, slice};

use serde::de::value::{BorrowedStrDeserializer, MapDeserializer};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::key::Key;
use super::scalar::{
    self, deserialize_never_nil, deserialize_numbers, not_one_variant, too_many_entries,
};
use super::variant::Variant;
use crate::value::disguise::{DATE_FIELD, DATE_STRUCT};
use crate::{Error, Map, MapIter, Number, Segment, Value};

#[inline]
pub(super) fn read<'de, S: DeserializeSeed<'de>>(
    seed: S,
    value: &'de Value,
) -> Result<S::Value, Error> {
    seed.deserialize(value).map_err(|mut error| {
        if error.path().is_root() {
            error.conceal(value);
        }
        error
    })
}

impl Value {
    #[inline]
    fn read_number<'de, V: Visitor<'de>>(
        &'de self,
        visitor: V,
        visit: impl FnOnce(Number, V) -> Result<V::Value, Error>,
    ) -> Result<V::Value, Error> {
        match self {
            Self::Number(number) => visit(*number, visitor),
            other => de::Deserializer::deserialize_any(other, visitor),
        }
    }
}

impl<'de> de::Deserializer<'de> for &'de Value {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Value::Nil => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => scalar::number(*number, visitor),
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Map(map) => map.deserialize_any(visitor),
            Value::List(items) => {
                let mut items = Items(items.iter().enumerate());
                let value = visitor.visit_seq(&mut items)?;
                items
                    .0
                    .next()
                    .map_or(Ok(value), |_| Err(too_many_entries()))
            }
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_nil() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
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
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Value::String(name) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            Value::Map(map) => map.deserialize_enum(name, variants, visitor),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Value::String(date) if name == DATE_STRUCT => {
                visitor.visit_map(MapDeserializer::new(iter::once((DATE_FIELD, &**date))))
            }
            other => other.deserialize_any(visitor),
        }
    }

    deserialize_numbers!();

    forward_to_deserialize_any! {
        bool char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier
    }
}

impl<'de> de::Deserializer<'de> for &'de Map {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut entries = Entries::of(self);
        let value = visitor.visit_map(&mut entries)?;
        entries
            .rest
            .next()
            .map_or(Ok(value), |_| Err(too_many_entries()))
    }

    deserialize_never_nil!();

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.len() != 1 {
            return Err(not_one_variant());
        }
        visitor.visit_enum(Variant(Entries::of(self)))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier
    }
}

struct Items<'de>(iter::Enumerate<slice::Iter<'de, Value>>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((index, item)) = self.0.next() else {
            return Ok(None);
        };
        read(seed, item)
            .map(Some)
            .map_err(|error| error.inside(Segment::Index(index)))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct Entries<'de> {
    rest: MapIter<'de>,
    current: (&'de str, &'de Value),
}

impl<'de> Entries<'de> {
    #[inline]
    fn of(map: &'de Map) -> Self {
        Self {
            rest: map.iter(),
            current: ("", &Value::Nil),
        }
    }

    #[cold]
    fn blame(&self, error: Error) -> Error {
        error.inside(Segment::Key(self.current.0.to_owned()))
    }
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(entry) = self.rest.next() else {
            return Ok(None);
        };
        self.current = entry;
        seed.deserialize(Key(entry.0.into(), None))
            .map(Some)
            .map_err(|error| self.blame(error))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        read(seed, self.current.1).map_err(|error| self.blame(error))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}
