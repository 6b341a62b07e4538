//! From a sparse stored record to a dense struct.

use mixdata::{Map, Value};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess};

use super::CodecError;
use crate::{Field, Schema, Scrubber, Violation};

/// The struct for a stored record. It is shown only the fields of `schema`.
pub fn decode<T: DeserializeOwned>(
    schema: &Schema,
    key: &str,
    stored: &Map,
) -> Result<T, CodecError> {
    let has_members = |field: &Field| field.field_type().members().is_some();
    if !schema.fields().iter().any(has_members) {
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
    dense.retain(|name, _| schema.field(name).is_some());
    schema.fill_defaults(&mut dense);
    T::deserialize(&dense).map_err(|error| {
        let fault = Violation::new(error.path(), error.message());
        let summary = format!("the record {} does not fit the struct", Value::from(key));
        CodecError::Unreadable(summary, Scrubber::new(schema, [&dense]).violation(fault))
    })
}

/// A record with its key and defaults, read in place.
struct Dense<'a> {
    fields: std::slice::Iter<'a, Field>,
    schema: &'a Schema,
    key: &'a Value,
    stored: &'a Map,
    value: Option<&'a Value>,
}

type DeResult<T> = Result<T, mixdata::Error>;

impl<'a> MapAccess<'a> for Dense<'a> {
    type Error = mixdata::Error;

    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> DeResult<Option<K::Value>> {
        for field in self.fields.by_ref() {
            let name = field.name();
            self.value = match self.schema.primary_key() {
                Some(primary_key) if primary_key == name => Some(self.key),
                _ => self.stored.get(name).or_else(|| field.default_value()),
            };
            if self.value.is_some() {
                let name = BorrowedStrDeserializer::new(name);
                return seed.deserialize(name).map(Some);
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> DeResult<V::Value> {
        seed.deserialize(self.value.take().unwrap_or(&Value::Nil))
    }
}
