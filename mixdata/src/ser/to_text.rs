//! The serializer that writes text, with no `Value` in between.

use serde::ser::{self, Serialize, Serializer};

use super::to_value::{Builder, is_hash_set};
use super::writer::{OpenList, OpenMap, Writer, Wrote};
use crate::value::disguise;
use crate::{Error, Map, to_value};

macro_rules! numbers {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Result<Wrote, Error> {
            self.number(number.into())
        }
    )*};
}

impl<'w, 'a> Serializer for &'w mut Writer<'a> {
    type Ok = Wrote;
    type Error = Error;
    type SerializeSeq = Items<'w, 'a>;
    type SerializeTuple = Items<'w, 'a>;
    type SerializeTupleStruct = Items<'w, 'a>;
    type SerializeTupleVariant = Variant<Items<'w, 'a>>;
    type SerializeMap = Entries<'w, 'a>;
    type SerializeStruct = Entries<'w, 'a>;
    type SerializeStructVariant = Variant<Entries<'w, 'a>>;

    numbers! {
        serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64
    }

    fn serialize_i128(self, number: i128) -> Result<Wrote, Error> {
        self.built(&to_value(&number)?)
    }

    fn serialize_u128(self, number: u128) -> Result<Wrote, Error> {
        self.built(&to_value(&number)?)
    }

    #[inline]
    fn serialize_bool(self, flag: bool) -> Result<Wrote, Error> {
        Ok(self.word(if flag { "true" } else { "false" }))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result<Wrote, Error> {
        Ok(self.string(text))
    }

    fn serialize_char(self, character: char) -> Result<Wrote, Error> {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Wrote, Error> {
        self.collect_seq(bytes)
    }

    #[inline]
    fn serialize_none(self) -> Result<Wrote, Error> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Wrote, Error> {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Result<Wrote, Error> {
        Ok(self.word("nil"))
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Wrote, Error> {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Wrote, Error> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<Wrote, Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<Wrote, Error> {
        let tag = open_tag(self, variant)?;
        self.entry_value(&tag, value)?;
        self.close_map(&tag)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Items<'w, 'a>, Error> {
        Ok(Items {
            list: self.open_list()?,
            writer: self,
        })
    }

    #[inline]
    fn collect_seq<I>(self, items: I) -> Result<Wrote, Error>
    where
        I: IntoIterator<Item: Serialize>,
    {
        if is_hash_set::<I>() {
            return self.built(&Builder::default().collect_seq(items)?);
        }
        let mut list = self.open_list()?;
        for item in items {
            self.item(&mut list, &item)?;
        }
        Ok(self.close_list(&list))
    }

    fn serialize_tuple(self, _: usize) -> Result<Items<'w, 'a>, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Items<'w, 'a>, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant, Error> {
        let tag = open_tag(self, variant)?;
        let content = self.serialize_seq(None)?;
        Ok(Variant { tag, content })
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Result<Entries<'w, 'a>, Error> {
        Ok(Entries {
            map: self.open_map(),
            writer: self,
            has_one_entry: length == Some(1),
            unmasked: None,
        })
    }

    #[inline]
    fn serialize_struct(self, _: &str, length: usize) -> Result<Entries<'w, 'a>, Error> {
        self.serialize_map(Some(length))
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        length: usize,
    ) -> Result<Self::SerializeStructVariant, Error> {
        let tag = open_tag(self, variant)?;
        let content = self.serialize_map(Some(length))?;
        Ok(Variant { tag, content })
    }
}

/// Writes the start of `{ Variant: content }`.
fn open_tag(writer: &mut Writer<'_>, variant: &str) -> Result<OpenMap, Error> {
    let mut tag = writer.open_map();
    writer.field(&mut tag, variant)?;
    Ok(tag)
}

pub(crate) struct Items<'w, 'a> {
    writer: &'w mut Writer<'a>,
    list: OpenList,
}

macro_rules! list_shapes {
    ($($shape:ident $method:ident),*) => {$(
        impl ser::$shape for Items<'_, '_> {
            type Ok = Wrote;
            type Error = Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Error> {
                self.writer.item(&mut self.list, item)
            }

            #[inline]
            fn end(self) -> Result<Wrote, Error> {
                Ok(self.writer.close_list(&self.list))
            }
        }
    )*};
}
list_shapes! {
    SerializeSeq serialize_element, SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field
}

pub(crate) struct Entries<'w, 'a> {
    writer: &'w mut Writer<'a>,
    map: OpenMap,
    has_one_entry: bool,
    /// What was written in place of a struct that is a scalar in disguise.
    unmasked: Option<Wrote>,
}

impl Entries<'_, '_> {
    #[inline]
    fn close(&mut self) -> Result<Wrote, Error> {
        match self.unmasked {
            Some(wrote) => Ok(wrote),
            None => self.writer.close_map(&self.map),
        }
    }
}

impl ser::SerializeMap for Entries<'_, '_> {
    type Ok = Wrote;
    type Error = Error;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.writer.any_key(&mut self.map, key)
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.writer.entry_value(&self.map, value)
    }

    #[inline]
    fn end(mut self) -> Result<Wrote, Error> {
        self.close()
    }
}

impl ser::SerializeStruct for Entries<'_, '_> {
    type Ok = Wrote;
    type Error = Error;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        if self.has_one_entry && disguise::is_field(name) {
            let scalar = disguise::unmask(Map::from([(name, to_value(value)?)]));
            self.unmasked = Some(self.writer.built(&scalar)?);
            return Ok(());
        }
        self.writer.field(&mut self.map, name)?;
        self.writer.entry_value(&self.map, value)
    }

    #[inline]
    fn end(mut self) -> Result<Wrote, Error> {
        self.close()
    }
}

/// The content of an enum variant, inside the map that names it.
pub(crate) struct Variant<T> {
    tag: OpenMap,
    content: T,
}

impl ser::SerializeTupleVariant for Variant<Items<'_, '_>> {
    type Ok = Wrote;
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Error> {
        ser::SerializeSeq::serialize_element(&mut self.content, item)
            .map_err(|error| self.content.writer.blame(&self.tag, error))
    }

    fn end(self) -> Result<Wrote, Error> {
        let Items { writer, list } = self.content;
        writer.close_list(&list);
        writer.close_map(&self.tag)
    }
}

impl ser::SerializeStructVariant for Variant<Entries<'_, '_>> {
    type Ok = Wrote;
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        ser::SerializeStruct::serialize_field(&mut self.content, name, value)
            .map_err(|error| self.content.writer.blame(&self.tag, error))
    }

    fn end(mut self) -> Result<Wrote, Error> {
        self.content
            .close()
            .map_err(|error| self.content.writer.blame(&self.tag, error))?;
        self.content.writer.close_map(&self.tag)
    }
}
