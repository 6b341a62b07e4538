//! From a sparse stored record to a dense struct.

use mixdata::{Map, Value};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess};

use super::CodecError;
use crate::schema::enclosing_secret;
use crate::shape::{Unset, fill_unset};
use crate::{Field, Schema, Scrubber, UnknownFields, Violation};

/// The struct for a stored record. It is shown the fields of `schema`, and the others only if
/// that keeps them.
pub fn decode<T: DeserializeOwned>(
    schema: &Schema,
    key: &str,
    stored: &Map,
) -> Result<T, CodecError> {
    if schema.is_undeclared() {
        return T::deserialize(stored).map_err(|error| unreadable(schema, key, stored, &error));
    }
    let key_value = schema.key_value(key);
    let entries = schema.fields().iter().filter_map(|field| {
        let value = match schema.primary_key() {
            Some(name) if name == field.name() => &key_value,
            _ => field.value_in(stored).or_else(|| stand_in(field))?,
        };
        Some((field.name(), value))
    });
    let has_members = |field: &Field| field.field_type().members().is_some();
    let takes_others = schema.unknown_fields() == UnknownFields::Warn;
    if !takes_others && !schema.fields().iter().any(has_members) {
        let (entries, value) = (entries.clone(), &Value::Nil);
        if let Ok(record) = T::deserialize(MapAccessDeserializer::new(Dense { entries, value })) {
            return Ok(record);
        }
    }
    // The slow way fills in nested defaults, and gives an error its path.
    let mut dense = Map::with_capacity(schema.fields().len());
    dense.extend(entries.map(|(name, value)| (name, value.clone())));
    fill_unset(schema.fields(), &mut dense, stand_in);
    if takes_others {
        dense.extend(other_keys(schema, stored));
    }
    T::deserialize(&dense).map_err(|error| unreadable(schema, key, &dense, &error))
}

fn unreadable(schema: &Schema, key: &str, record: &Map, error: &mixdata::Error) -> CodecError {
    let fault = Violation::new(error.path(), error.message());
    let is_public = enclosing_secret(schema, error.path()).is_none();
    let fault = fault.hinting(error.hint().filter(|_| is_public).map(str::to_owned));
    let summary = format!("the record {} does not fit the struct", Value::from(key));
    CodecError::Unreadable(
        summary,
        Box::new(Scrubber::new(schema, [record]).complaint(record, fault)),
    )
}

/// The entries of a record that are none of the schema's fields.
pub(super) fn other_keys<'m>(
    schema: &Schema,
    record: &'m Map,
) -> impl Iterator<Item = (&'m str, Value)> {
    let others = record.iter().filter(|(key, _)| schema.field(key).is_none());
    others.map(|(key, value)| (key, value.clone()))
}

/// What `Deserialize` is shown for a field that is unset.
fn stand_in(field: &Field) -> Option<&Value> {
    match field.habits.unset {
        Unset::Default => field.default_value(),
        Unset::DefaultOrNil => field.default_value().or(Some(&Value::Nil)),
        Unset::Nothing => None,
    }
}

/// A record with its key and defaults, read in place.
struct Dense<'a, I> {
    entries: I,
    /// That of the entry whose name was read last.
    value: &'a Value,
}

type DeResult<T> = Result<T, mixdata::Error>;

impl<'a, I: Iterator<Item = (&'a str, &'a Value)>> MapAccess<'a> for Dense<'a, I> {
    type Error = mixdata::Error;

    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> DeResult<Option<K::Value>> {
        let Some((name, value)) = self.entries.next() else {
            return Ok(None);
        };
        self.value = value;
        let name = BorrowedStrDeserializer::new(name);
        seed.deserialize(name).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> DeResult<V::Value> {
        seed.deserialize(self.value)
    }
}
