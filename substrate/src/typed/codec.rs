//! Between a sparse stored record and a dense struct.

use mixdata::{Map, Value};
use mixprops_schema::{Field, FieldType, Schema, Violation, key_text};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeSeed, MapAccess};

use super::Property;
use crate::hooks::Scrubber;
use crate::{Error, Result};

/// The struct for a stored record.
pub(crate) fn decode<T: Property>(schema: &Schema, key: &str, stored: &Map) -> Result<T> {
    if !schema
        .fields()
        .iter()
        .any(|field| has_members(field.field_type()))
    {
        let key = schema.key_value(key);
        let dense = Dense {
            fields: schema.fields().iter(),
            schema,
            key: &key,
            stored,
            value: None,
        };
        if let Ok(record) = T::deserialize(MapAccessDeserializer::new(dense)) {
            return Ok(record);
        }
    }
    // The slow way fills in nested defaults, and gives an error its path.
    let mut dense = schema.with_key(key, stored);
    schema.fill_defaults(&mut dense);
    T::deserialize(&dense).map_err(|error| {
        let violation = Scrubber::new(schema, [&dense])
            .violation(Violation::new(error.path(), error.message()));
        Error::from(violation).during(format_args!(
            "the record {} does not fit the struct",
            Value::from(key)
        ))
    })
}

/// The key and the fields of a struct.
pub(super) fn encode<T: Property>(record: &T) -> Result<(String, Map)> {
    let fields = match mixdata::to_value(record) {
        Ok(Value::Map(fields)) => fields,
        Ok(_) => return Err(Error::invalid("the record does not serialize as a map")),
        Err(error) => return Err(Violation::new(error.path(), error.message()).into()),
    };
    let key = T::PRIMARY_KEY.and_then(|name| fields.get(name));
    Ok((key.map(key_text).unwrap_or_default(), fields))
}

fn has_members(field_type: &FieldType) -> bool {
    match field_type {
        FieldType::Struct(_) => true,
        FieldType::List(inner) | FieldType::Map(inner) | FieldType::Option(inner) => {
            has_members(inner)
        }
        _ => false,
    }
}

/// A record with its key and defaults, read in place.
struct Dense<'a> {
    fields: std::slice::Iter<'a, Field>,
    schema: &'a Schema,
    key: &'a Value,
    stored: &'a Map,
    value: Option<&'a Value>,
}

impl<'a> MapAccess<'a> for Dense<'a> {
    type Error = mixdata::Error;

    fn next_key_seed<K: DeserializeSeed<'a>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Self::Error> {
        for field in self.fields.by_ref() {
            let name = field.name();
            self.value = match self.schema.primary_key() {
                Some(primary_key) if primary_key == name => Some(self.key),
                _ => self.stored.get(name).or_else(|| field.default_value()),
            };
            if self.value.is_some() {
                return seed
                    .deserialize(BorrowedStrDeserializer::new(name))
                    .map(Some);
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, Self::Error> {
        seed.deserialize(self.value.take().unwrap_or(&Value::Nil))
    }
}
