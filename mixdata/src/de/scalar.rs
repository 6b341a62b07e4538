//! How scalars meet visitors, whether they come from text or from a `Value`.

use std::borrow::Cow;

use serde::de::{Error as _, Unexpected, Visitor};

use crate::value::Repr;
use crate::{Error, Number};

#[inline]
pub(super) fn string<'de, V: Visitor<'de>>(
    text: Cow<'de, str>,
    visitor: V,
) -> Result<V::Value, Error> {
    match text {
        Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
        Cow::Owned(text) => visitor.visit_string(text),
    }
}

#[inline]
pub(super) fn number<'de, V: Visitor<'de>>(number: Number, visitor: V) -> Result<V::Value, Error> {
    match number.0 {
        Repr::Unsigned(n) => visitor.visit_u64(n),
        Repr::Negative(n) => visitor.visit_i64(n),
        Repr::Float(x) => visitor.visit_f64(x),
    }
}

/// Offers a float that is exactly a whole number as an integer.
#[inline]
pub(super) fn integer<'de, V: Visitor<'de>>(found: Number, visitor: V) -> Result<V::Value, Error> {
    let whole = || {
        found
            .as_u64()
            .map(Number::from)
            .or(found.as_i64().map(Number::from))
    };
    number(
        if found.is_float() {
            whole().unwrap_or(found)
        } else {
            found
        },
        visitor,
    )
}

/// Refuses a number that an `f32` would turn into infinity.
pub(super) fn narrow_float<'de, V: Visitor<'de>>(
    found: Number,
    visitor: V,
) -> Result<V::Value, Error> {
    let wide = found.as_f64();
    if wide.is_finite() && (wide as f32).is_infinite() {
        return Err(Error::invalid_value(
            Unexpected::Float(wide),
            &"a 32-bit float",
        ));
    }
    number(found, visitor)
}

/// Sends every integer type, and `f32`, to `self.read_number` with the matching function above.
macro_rules! deserialize_numbers {
    () => {
        $crate::de::scalar::deserialize_numbers! {
            deserialize_u8 integer, deserialize_u16 integer, deserialize_u32 integer,
            deserialize_u64 integer, deserialize_u128 integer, deserialize_i8 integer,
            deserialize_i16 integer, deserialize_i32 integer, deserialize_i64 integer,
            deserialize_i128 integer, deserialize_f32 narrow_float, deserialize_f64 number
        }
    };
    ($($method:ident $visit:ident),+) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.read_number(visitor, $crate::de::scalar::$visit)
        }
    )+};
}
pub(super) use deserialize_numbers;

/// Options and newtypes, for a deserializer whose value cannot be `nil`.
macro_rules! deserialize_never_nil {
    () => {
        fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.visit_some(self)
        }

        fn deserialize_newtype_struct<V: Visitor<'de>>(
            self,
            _: &str,
            visitor: V,
        ) -> Result<V::Value, Error> {
            visitor.visit_newtype_struct(self)
        }
    };
}
pub(super) use deserialize_never_nil;

#[cold]
pub(super) fn too_many_entries() -> Error {
    Error::new("this has more entries than expected").with_hint("remove the extra ones")
}

#[cold]
pub(super) fn not_one_variant() -> Error {
    Error::new("expected a map with exactly one key, the name of the choice")
}

/// Lets these deserializers stand inside a `Spanned`.
macro_rules! into_itself {
    ($($deserializer:ty),*) => {$(
        impl<'de> serde::de::IntoDeserializer<'de, Error> for $deserializer {
            type Deserializer = Self;

            fn into_deserializer(self) -> Self {
                self
            }
        }
    )*};
}
pub(super) use into_itself;
