//! The serializer that builds a `Value`.

use compact_str::CompactString;
use serde::ser::{self, Serialize, Serializer};

use super::writable::{repeated_key, unwritable};
use crate::error::Slip;
use crate::syntax::MAX_DEPTH;
use crate::value::disguise;
use crate::{Error, Map, Segment, Value};

#[derive(Clone, Copy, Default)]
pub(super) struct Builder {
    depth: usize,
}

impl Builder {
    /// The builder for what a container holds. The outermost map may be a body, which is free.
    fn nested(self) -> Result<Self, Error> {
        if self.depth > MAX_DEPTH {
            return Err(Slip::TooDeep.into());
        }
        Ok(Self {
            depth: self.depth + 1,
        })
    }
}

/// Whether `I` is a hash set. Serde tells it from a list by nothing but the name of its type.
#[inline]
pub(super) fn is_hash_set<I>() -> bool {
    let name = std::any::type_name::<I>();
    let container = &name[..memchr::memchr(b'<', name.as_bytes()).unwrap_or(name.len())];
    container.ends_with("::HashSet")
}

/// The string that stands for a map's `key`.
pub(super) fn key_text<T: Serialize + ?Sized>(key: &T) -> Result<CompactString, Error> {
    match key.serialize(Builder::default())? {
        Value::String(key) => Ok(key.into()),
        Value::Bool(flag) => Ok(flag.to_string().into()),
        Value::Number(number) if !number.is_float() => Ok(number.to_string().into()),
        _ => Err(unwritable(
            "a map key must be a string, an integer or a boolean",
        )),
    }
}

/// Wraps the content of an enum variant as `{ Variant: content }`.
fn tagged(variant: Option<&str>, content: Value) -> Value {
    match variant {
        Some(variant) => Map::from([(variant, content)]).into(),
        None => content,
    }
}

fn blame(variant: Option<&str>, error: Error) -> Error {
    variant.into_iter().fold(error, |error, variant| {
        error.inside(Segment::Key(variant.into()))
    })
}

macro_rules! scalars {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<Value, Error> {
            Ok(value.into())
        }
    )*};
}

impl Serializer for Builder {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = ListBuilder;
    type SerializeTuple = ListBuilder;
    type SerializeTupleStruct = ListBuilder;
    type SerializeTupleVariant = ListBuilder;
    type SerializeMap = MapBuilder;
    type SerializeStruct = MapBuilder;
    type SerializeStructVariant = MapBuilder;

    scalars! {
        serialize_bool bool, serialize_str &str, serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64
    }

    fn serialize_i128(self, n: i128) -> Result<Value, Error> {
        i64::try_from(n)
            .map(Value::from)
            .or_else(|_| self.serialize_u128(n as u128))
    }

    fn serialize_u128(self, n: u128) -> Result<Value, Error> {
        u64::try_from(n)
            .map(Value::from)
            .map_err(|_| unwritable("Mix integers have at most 64 bits"))
    }

    fn serialize_char(self, character: char) -> Result<Value, Error> {
        Ok(character.to_string().into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value, Error> {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Result<Value, Error> {
        Ok(Value::Nil)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value, Error> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Value, Error> {
        Ok(Value::Nil)
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Value, Error> {
        Ok(Value::Nil)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Value, Error> {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<Value, Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<Value, Error> {
        let content = value
            .serialize(self.nested()?)
            .map_err(|error| blame(Some(variant), error))?;
        Ok(tagged(Some(variant), content))
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<ListBuilder, Error> {
        let items = Vec::with_capacity(length.unwrap_or(0));
        Ok(ListBuilder {
            inner: self.nested()?,
            variant: None,
            items,
        })
    }

    /// A hash set is sorted, so that equal sets give equal values.
    fn collect_seq<I>(self, items: I) -> Result<Value, Error>
    where
        I: IntoIterator<Item: Serialize>,
    {
        let items = items.into_iter();
        let mut list = self.serialize_seq(Some(items.size_hint().0))?;
        for item in items {
            ser::SerializeSeq::serialize_element(&mut list, &item)?;
        }
        if is_hash_set::<I>() {
            let rank = |item: &Value| (item.as_i64(), item.to_string());
            list.items.sort_by_cached_key(rank);
        }
        ser::SerializeSeq::end(list)
    }

    fn serialize_tuple(self, length: usize) -> Result<ListBuilder, Error> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_struct(self, _: &str, length: usize) -> Result<ListBuilder, Error> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<ListBuilder, Error> {
        let list = self.nested()?.serialize_seq(Some(length))?;
        Ok(ListBuilder {
            variant: Some(variant),
            ..list
        })
    }

    fn serialize_map(self, length: Option<usize>) -> Result<MapBuilder, Error> {
        let map = Map::with_capacity(length.unwrap_or(0));
        Ok(MapBuilder {
            inner: self.nested()?,
            variant: None,
            map,
            key: CompactString::default(),
        })
    }

    fn serialize_struct(self, _: &str, length: usize) -> Result<MapBuilder, Error> {
        self.serialize_map(Some(length))
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<MapBuilder, Error> {
        let map = self.nested()?.serialize_map(Some(length))?;
        Ok(MapBuilder {
            variant: Some(variant),
            ..map
        })
    }
}

pub(super) struct ListBuilder {
    inner: Builder,
    variant: Option<&'static str>,
    items: Vec<Value>,
}

macro_rules! list_shapes {
    ($($shape:ident $method:ident),*) => {$(
        impl ser::$shape for ListBuilder {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Error> {
                let index = Segment::Index(self.items.len());
                let item = item.serialize(self.inner);
                self.items.push(item.map_err(|error| blame(self.variant, error.inside(index)))?);
                Ok(())
            }

            fn end(self) -> Result<Value, Error> {
                Ok(tagged(self.variant, Value::List(self.items)))
            }
        }
    )*};
}
list_shapes! {
    SerializeSeq serialize_element, SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field
}

pub(super) struct MapBuilder {
    inner: Builder,
    variant: Option<&'static str>,
    map: Map,
    /// The key whose value comes next.
    key: CompactString,
}

impl MapBuilder {
    fn add<T: Serialize + ?Sized>(&mut self, key: CompactString, value: &T) -> Result<(), Error> {
        let value = match self.map.contains_key(&key) {
            true => Err(repeated_key()),
            false => value.serialize(self.inner),
        };
        let segment = || Segment::Key(key.to_string());
        let value = value.map_err(|error| blame(self.variant, error.inside(segment())))?;
        self.map.push(key, value);
        Ok(())
    }
}

impl ser::SerializeMap for MapBuilder {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.key = key_text(key)?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let key = std::mem::take(&mut self.key);
        self.add(key, value)
    }

    fn end(self) -> Result<Value, Error> {
        Ok(self.map.into())
    }
}

macro_rules! struct_shapes {
    ($($shape:ident),*) => {$(
        impl ser::$shape for MapBuilder {
            type Ok = Value;
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Result<(), Error> {
                self.add(key.into(), value)
            }

            fn end(self) -> Result<Value, Error> {
                Ok(tagged(self.variant, disguise::unmask(self.map)))
            }
        }
    )*};
}
struct_shapes!(SerializeStruct, SerializeStructVariant);
