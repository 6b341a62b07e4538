//! A map key, which is always a string in Mix, as whatever type the reader wants.

use std::borrow::Cow;

use serde::de::{self, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use serde_spanned::de::{SpannedDeserializer, is_spanned};

use super::scalar::{self, deserialize_never_nil, deserialize_numbers, into_itself};
use crate::syntax::lexer::token_at;
use crate::syntax::number;
use crate::{Error, Number};

/// With the text that it comes from, if any, and its offset there.
pub(super) struct Key<'de>(
    pub(super) Cow<'de, str>,
    pub(super) Option<(&'de str, usize)>,
);

into_itself!(Key<'de>);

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

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.1.filter(|_| is_spanned(name)) {
            Some((text, at)) => {
                visitor.visit_map(SpannedDeserializer::new(self, token_at(text, at).1))
            }
            None => self.deserialize_any(visitor),
        }
    }

    deserialize_numbers!();

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map
        identifier ignored_any
    }
}
