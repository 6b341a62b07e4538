//! Structs as records: all that a typed handle decides, local or remote. The handles only read and
//! write what a [`Codec`] tells them to.

mod changes;
mod decode;
mod fit;
mod read_back;

use std::marker::PhantomData;

use mixdata::{Map, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::schema::enclosing_secret;
use crate::shape::{Shape, Written, unset_deprecated_defaults};
use crate::{Field, Patch, Property, Schema, Violation, inner_secrets, key_text, same_value};
pub use decode::decode;
use decode::other_keys;
use read_back::{Intent, UNSTORABLE};

/// A struct that derives `Property`, `Serialize` and `Deserialize`.
pub trait TypedRecord: Property + Serialize + DeserializeOwned + 'static {}

impl<T: Property + Serialize + DeserializeOwned + 'static> TypedRecord for T {}

/// Why a [`Codec`] cannot go on. The text is a summary, and none of it holds a secret.
#[derive(Debug)]
pub enum CodecError {
    /// The struct does not fit the namespace, or does not serialize.
    Unfit(String, Vec<Violation>),
    /// A stored record does not deserialize.
    Unreadable(String, Box<Violation>),
    /// There is no record to start from.
    NoRecord(String),
}

impl CodecError {
    /// What is wrong with the stored record, if that is the cause.
    pub fn into_fault(self) -> Option<Violation> {
        match self {
            Self::Unreadable(_, fault) => Some(*fault),
            _ => None,
        }
    }
}

/// Turns one namespace's records into `T`s, and `T`s into the merges that store them.
pub struct Codec<T> {
    /// `<service>.<namespace>`, for messages.
    namespace: String,
    /// The fields that `T` has, as the namespace declares them.
    schema: Schema,
    /// The same, as `T` declares them.
    own_fields: Vec<Field>,
    record: PhantomData<fn() -> T>,
}

impl<T: TypedRecord> Codec<T> {
    /// The fields to read.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.schema.fields().iter().map(Field::name)
    }

    /// The same, and the secrets inside them, which are masked unless they are asked for.
    pub fn paths_to_read(&self) -> impl Iterator<Item = String> {
        let inner = inner_secrets(&self.schema).into_iter();
        self.field_names()
            .map(str::to_owned)
            .chain(inner.map(|it| it.to_string()))
    }

    /// Whether one of them is secret.
    pub fn has_secret(&self) -> bool {
        self.schema.has_secret() || self.takes_other_keys()
    }

    /// Whether `T` flattens keys that the schema lacks. Their values count as secret.
    pub fn takes_other_keys(&self) -> bool {
        self.schema.keeps_unserved()
    }

    /// What is wrong with a stored record, if `T` cannot read it.
    pub fn judge(&self, key: &str, stored: &Map) -> Option<Violation> {
        self.decode(key, stored).err()?.into_fault()
    }

    /// The struct for a stored record, with the overrides laid over it.
    pub fn decode(&self, key: &str, stored: &Map) -> Result<T, CodecError> {
        decode(&self.schema, key, &self.schema.overridden(stored))
    }

    /// As [`decode`](Self::decode); for a singleton with no record, its defaults.
    pub fn decode_or_defaults(&self, key: &str, stored: Option<&Map>) -> Result<T, CodecError> {
        match stored {
            Some(stored) => self.decode(key, stored),
            None if T::PRIMARY_KEY.is_some() => Err(self.no_record(key)),
            None => self.decode(key, &Map::new()).map_err(|error| match error {
                CodecError::Unreadable(_, why) => CodecError::NoRecord(format!(
                    "{} has no record, and there is no default: {why}",
                    self.namespace
                )),
                other => other,
            }),
        }
    }

    /// The error for a `key` that has no record.
    pub fn no_record(&self, key: &str) -> CodecError {
        CodecError::NoRecord(format!(
            "{} has no record {}",
            self.namespace,
            Value::from(key)
        ))
    }

    /// The key of `record`, and the merge that stores all of it. If that
    /// [`depends_on_stored`](Self::depends_on_stored), it is not ready to send.
    pub fn plan_set(&self, record: &T) -> Result<(String, Map), CodecError> {
        let after = self.encode(record)?;
        let mut merge = after.clone();
        for field in self
            .schema
            .fields()
            .iter()
            .filter(|it| !after.contains_key(&it.name))
        {
            match field.habits.written {
                Written::Never if field.is_required() => {
                    let fault = Violation::new(field.name(), "required, but never serialized");
                    return Err(CodecError::Unfit(UNSTORABLE.into(), vec![fault]));
                }
                Written::Never => {}
                _ => _ = merge.insert(field.name(), Value::Nil),
            }
        }
        let key = T::PRIMARY_KEY.and_then(|name| merge.get(name));
        let key = key.map(key_text).unwrap_or_default();
        let intent = Intent {
            key: &key,
            stored: &Map::new(),
            before: None,
            after: &after,
        };
        self.check_read_back(&intent, &merge)?;
        unset_deprecated_defaults(self.schema.fields(), &mut merge);
        self.schema.remove_key(&mut merge);
        Ok((key, merge))
    }

    /// Whether the merge of a set must first be [fitted](Self::fit_to_stored).
    pub fn depends_on_stored(&self, merge: &Map) -> bool {
        self.schema.overrides.paths().next().is_some()
            || self.takes_other_keys()
            || self.sets_deprecated(merge)
    }

    /// Makes the merge of a set leave the overrides unwritten, remove the `stored` keys that `T`
    /// flattens and no longer has, and not supply deprecated fields again.
    pub fn fit_to_stored(&self, merge: &mut Map, stored: Option<&Map>) {
        if self.schema.overrides.paths().next().is_some() {
            let served = stored.map(|it| self.schema.served(it));
            self.schema
                .overrides
                .strip(merge, &served.unwrap_or_default());
        }
        let Some(stored) = stored else { return };
        if self.takes_other_keys() {
            for (key, _) in other_keys(&self.schema, stored) {
                if !merge.contains_key(key) {
                    merge.insert(key, Value::Nil);
                }
            }
        }
        if self.sets_deprecated(merge) {
            self.omit_as_stored(merge, stored);
        }
    }

    /// The record that a `merge` makes of the `stored` one, as far as `T` reads it.
    pub fn merged(&self, stored: Option<&Map>, merge: &Map) -> Map {
        let merged = Patch::Merge(merge.clone()).apply(&self.schema, stored);
        self.schema
            .stored_form(merged.expect("only a patch with paths can fail"))
    }

    fn sets_deprecated(&self, merge: &Map) -> bool {
        !self.schema.deprecated_among(merge).is_empty()
    }

    /// Leaves out of `merge` each field that is, or holds, a deprecated one and is as `stored`
    /// already. Those cannot be supplied, but a record that was read must be fit to store again.
    fn omit_as_stored(&self, merge: &mut Map, stored: &Map) {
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
        let mut served = stored.map(|it| self.schema.served(it)).unwrap_or_default();
        if let Some(stored) = stored.filter(|_| self.takes_other_keys()) {
            served.extend(other_keys(&self.schema, stored));
        }
        let overridden = self.schema.overridden(&served);
        let intent = Intent {
            key,
            stored: &overridden,
            before: Some(&before),
            after: &after,
        };
        let mut merge = changes::changes(&overridden, &before, after.clone());
        for name in self.misread_fields(&intent, &merge) {
            merge.insert(&name, after.get(&name).cloned());
        }
        self.check_read_back(&intent, &merge)?;
        self.schema.overrides.strip(&mut merge, &served);
        unset_deprecated_defaults(self.schema.fields(), &mut merge);
        Ok(merge)
    }

    /// Gives each field the name that it is read by, and drops those that are not to be written.
    fn as_deserialized(&self, mut record: Map) -> Map {
        Shape::rewrite(&self.own_fields, &mut record, |shape, value| {
            let (Some(fields), Value::Map(map)) = (shape.members(), value) else {
                return;
            };
            for (key, value) in std::mem::take(map) {
                let is_source = |field: &&Field| match field.habits.written {
                    Written::Under(name) => key == name,
                    _ => field.is_called(&key),
                };
                match fields.iter().find(is_source) {
                    Some(field) if field.habits.written == Written::Never => {}
                    Some(field) => _ = map.insert(field.name(), value),
                    None => _ = map.insert(key, value),
                }
            }
        });
        record
    }

    fn encode(&self, record: &T) -> Result<Map, CodecError> {
        let fault = match mixdata::to_value(record) {
            Ok(Value::Map(fields)) => return Ok(self.as_deserialized(fields)),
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
