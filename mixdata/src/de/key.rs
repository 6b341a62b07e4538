//! A map key, which is always a string in Mix, as whatever type the reader wants.

use std::borrow::Cow;

use serde::de::{self, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::scalar::{self, deserialize_never_nil, deserialize_numbers};
use crate::syntax::number;
use crate::{Error, Number};

pub(super) struct Key<'de>(pub(super) Cow<'de, str>);

impl<'de> Key<'de> {
    fn read_number<V: Visitor<'de>>(
        self,
        visitor: V,
        visit: impl FnOnce(Number, V) -> Result<V::Value, Error>,
    ) -> Result<V::Value, Error> {
        let digits = self.0.strip_prefix('-');
        match number::decode(digits.unwrap_or(&self.0), digits.is_some()) {
            // Only one spelling counts, or "1" and "0x1" would be the same key twice.
            Ok(number) if number.to_string() == self.0 && !number.is_float() => {
                visit(number, visitor)
            }
            _ => Err(Error::new(
                "expected this key to be a whole number in plain digits",
            )),
        }
    }
}

impl<'de> de::Deserializer<'de> for Key<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        scalar::string(self.0, visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.parse() {
            Ok(flag) => visitor.visit_bool(flag),
            Err(_) => self.deserialize_any(visitor),
        }
    }

    deserialize_never_nil!();

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    deserialize_numbers!();

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}
