//! Structs as records: all that a typed handle decides, local or remote. The handles only read and
//! write what a [`Codec`] tells them to.

mod changes;
mod decode;
mod fit;

use std::marker::PhantomData;

use mixdata::{Map, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::redact::enclosing_secret;
use crate::shape::unset_deprecated_defaults;
use crate::{Field, Property, Schema, Violation, key_text, same_value};
pub use decode::decode;

/// A struct that derives `Property`, `Serialize` and `Deserialize`.
pub trait TypedRecord: Property + Serialize + DeserializeOwned + 'static {}

impl<T: Property + Serialize + DeserializeOwned + 'static> TypedRecord for T {}

/// Why a [`Codec`] cannot go on. The text is a summary, and none of it holds a secret.
#[derive(Debug)]
pub enum CodecError {
    /// The struct does not fit the namespace, or does not serialize.
    Unfit(String, Vec<Violation>),
    /// A stored record does not deserialize.
    Unreadable(String, Violation),
    /// There is no record to start from.
    NoRecord(String),
}

/// Turns one namespace's records into `T`s, and `T`s into the merges that store them.
pub struct Codec<T> {
    /// `<service>.<namespace>`, for messages.
    namespace: String,
    /// The fields that `T` has, as the namespace declares them.
    schema: Schema,
    record: PhantomData<fn() -> T>,
}

impl<T: TypedRecord> Codec<T> {
    /// The fields to read.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.schema.fields().iter().map(Field::name)
    }

    /// Whether one of them is secret.
    pub fn has_secret(&self) -> bool {
        self.schema.has_secret()
    }

    /// The struct for a stored record.
    pub fn decode(&self, key: &str, stored: &Map) -> Result<T, CodecError> {
        decode(&self.schema, key, stored)
    }

    /// As [`decode`](Self::decode); for a singleton with no record, its defaults.
    pub fn decode_or_defaults(&self, key: &str, stored: Option<&Map>) -> Result<T, CodecError> {
        let missing =
            |rest| CodecError::NoRecord(format!("{} has no record{rest}", self.namespace));
        match stored {
            Some(stored) => self.decode(key, stored),
            None if T::PRIMARY_KEY.is_some() => Err(missing(format!(" {}", Value::from(key)))),
            None => self.decode(key, &Map::new()).map_err(|error| match error {
                CodecError::Unreadable(_, why) => {
                    missing(format!(", and there is no default: {why}"))
                }
                other => other,
            }),
        }
    }

    /// The key of `record`, and the merge that stores all of it. If that
    /// [`sets_deprecated`](Self::sets_deprecated), it is not ready to send.
    pub fn plan_set(&self, record: &T) -> Result<(String, Map), CodecError> {
        let mut merge = self.encode(record)?;
        for name in self.field_names() {
            if !merge.contains_key(name) {
                merge.insert(name, Value::Nil);
            }
        }
        unset_deprecated_defaults(self.schema.fields(), &mut merge);
        let key = T::PRIMARY_KEY.and_then(|name| merge.get(name));
        Ok((key.map(key_text).unwrap_or_default(), merge))
    }

    /// Whether `merge` would be refused unless [`omit_as_stored`](Self::omit_as_stored) helps.
    pub fn sets_deprecated(&self, merge: &Map) -> bool {
        !self.schema.deprecated_among(merge).is_empty()
    }

    /// Leaves out of `merge` each field that is, or holds, a deprecated one and is as `stored`
    /// already. Those cannot be supplied, but a record that was read must be fit to store again.
    pub fn omit_as_stored(&self, merge: &mut Map, stored: &Map) {
        let mut kept = stored.clone();
        self.schema.fill_defaults(&mut kept);
        unset_deprecated_defaults(self.schema.fields(), &mut kept);
        merge.retain(|name, value| {
            self.schema.deprecated_among([(name, &*value)]).is_empty()
                || !kept.get(name).is_some_and(|kept| same_value(kept, value))
        });
    }

    /// The merge that writes what `change` does to the record at `key`, and no more.
    pub fn plan_update(
        &self,
        key: &str,
        stored: Option<&Map>,
        change: impl FnOnce(&mut T),
    ) -> Result<Map, CodecError> {
        let mut record = self.decode_or_defaults(key, stored)?;
        let before = self.encode(&record)?;
        change(&mut record);
        let after = self.encode(&record)?;
        let served = stored.map(|it| self.schema.served(it)).unwrap_or_default();
        let mut merge = changes::changes(&served, &before, after);
        unset_deprecated_defaults(self.schema.fields(), &mut merge);
        Ok(merge)
    }

    fn encode(&self, record: &T) -> Result<Map, CodecError> {
        let fault = match mixdata::to_value(record) {
            Ok(Value::Map(fields)) => return Ok(fields),
            Ok(_) => Violation::whole("it is not a map"),
            // With no value to scrub the message by, that of a secret is left out.
            Err(error) => match enclosing_secret(&self.schema, error.path()) {
                Some(field) => Violation::new(field, "the value is refused"),
                None => Violation::new(error.path(), error.message()),
            },
        };
        let summary = "the record does not serialize".into();
        Err(CodecError::Unfit(summary, vec![fault]))
    }
}
