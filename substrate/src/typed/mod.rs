//! A namespace whose records are the daemon's own structs.

mod codec;
mod current;

use std::fmt;
use std::marker::PhantomData;

use mixdata::{Map, Value};
use mixprops_schema::ConformanceLevel::L1;
use mixprops_schema::{Declaration, Field, Violation, same_value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{
    Capability, DeleteReply, Error, ErrorCode, Namespace, NamespaceSpec, RecordEvent, Result,
    Service, SetReply, Watch, WriteOptions,
};
pub(crate) use codec::decode;
pub use current::Current;

/// A struct that is the record of a namespace. Derive it, with `Serialize` and `Deserialize`.
pub trait Property: mixprops_schema::Property + Serialize + DeserializeOwned + 'static {
    /// A namespace of these records. A record that would not deserialize is invalid there, whether
    /// it comes from a caller or from a hand edit.
    fn spec(name: impl Into<String>) -> NamespaceSpec {
        NamespaceSpec::of(Declaration::new(name, Self::schema())).validator(|record| {
            let error = Self::deserialize(record).err();
            Vec::from_iter(error.map(|error| Violation::new(error.path(), error.message())))
        })
    }
}

impl<T: mixprops_schema::Property + Serialize + DeserializeOwned + 'static> Property for T {}

/// A namespace whose records are `T`s, with defaults filled in and secrets included.
///
/// A singleton's key is `""`.
pub struct Typed<T> {
    namespace: Namespace,
    record: PhantomData<fn() -> T>,
}

impl Service {
    /// The namespace `name`, with its records as `T`s. It must have `T`'s key and fields.
    pub fn typed<T: Property>(&self, name: &str) -> Result<Typed<T>> {
        let namespace = self.namespace(name)?;
        let (ours, theirs) = (T::schema(), &namespace.core.declaration.schema);
        if ours.primary_key() != theirs.primary_key() {
            let message = format!(
                "{} and the struct have different primary keys",
                namespace.core.qualified
            );
            return Err(Error::invalid(message));
        }
        let unknown = theirs.check_names(ours.fields().iter().map(Field::name));
        if !unknown.is_empty() {
            return Err(Error::from(unknown).during(format_args!(
                "the struct does not fit {}",
                namespace.core.qualified
            )));
        }
        Ok(Typed {
            namespace,
            record: PhantomData,
        })
    }
}

impl<T: Property> Typed<T> {
    /// The same namespace, with all of its verbs.
    pub fn untyped(&self) -> &Namespace {
        &self.namespace
    }

    /// The record at `key`, if there is one.
    pub fn get(&self, key: &str) -> Result<Option<T>> {
        Ok(self.get_versioned(key)?.map(|(record, _)| record))
    }

    /// The record at `key` and its version, for a write with `if_version`.
    pub fn get_versioned(&self, key: &str) -> Result<Option<(T, u64)>> {
        self.admit_reading()?;
        let (core, key) = (&self.namespace.core, self.namespace.stored_key(key)?);
        let state = core.readable_state()?;
        let Some(record) = state.ledger.get(key) else {
            return Ok(None);
        };
        core.require_secrets(true, record, &state)?;
        Ok(Some((
            decode(&core.declaration.schema, key, &record.content.fields)?,
            record.version,
        )))
    }

    /// Every record at one moment, in key order.
    pub fn list(&self) -> Result<Vec<T>> {
        self.admit_reading()?;
        let core = &self.namespace.core;
        let state = core.readable_state()?;
        let records = state.ledger.records().map(|(key, record)| {
            core.require_secrets(true, record, &state)?;
            decode(&core.declaration.schema, key, &record.content.fields)
        });
        records.collect()
    }

    /// Stores `record` under its primary key, in place of any that is there.
    pub fn set(&self, record: &T) -> Result<SetReply> {
        self.set_with(record, &WriteOptions::default())
    }

    /// As [`set`](Self::set), with an `if_version` or a `cause`.
    pub fn set_with(&self, record: &T, options: &WriteOptions) -> Result<SetReply> {
        let (key, fields) = codec::encode(record)?;
        self.namespace
            .set_with(&key, fields, &options.clone().replace())
    }

    /// Stores `record` unless its key is taken, which is a
    /// [`VersionMismatch`](ErrorCode::VersionMismatch).
    pub fn create(&self, record: &T) -> Result<SetReply> {
        let (key, _) = codec::encode(record)?;
        loop {
            let version = self.vacant_version(&key)?;
            match self.set_with(
                record,
                &WriteOptions::default().if_version(version.unwrap_or(0)),
            ) {
                Err(error) if error.code() == ErrorCode::VersionMismatch && version.is_some() => {}
                outcome => return outcome,
            }
        }
    }

    /// Changes a record, and writes only the fields that differ. If another write or a hand edit
    /// gets in first, `change` runs again on the new record. A singleton that does not exist starts
    /// from its defaults.
    pub fn update(&self, key: &str, mut change: impl FnMut(&mut T)) -> Result<SetReply> {
        let core = &self.namespace.core;
        loop {
            let vacant = self.vacant_version(key)?;
            let (mut record, version) = match (self.get_versioned(key)?, vacant) {
                (Some(found), _) => found,
                (None, None) => continue,
                (None, Some(version)) => {
                    (self.defaults().map_err(|_| core.no_record(key))?, version)
                }
            };
            let (_, before) = codec::encode(&record)?;
            change(&mut record);
            let (_, after) = codec::encode(&record)?;
            match self.namespace.set_with(
                key,
                difference(&before, after),
                &WriteOptions::default().if_version(version),
            ) {
                Err(error) if error.code() == ErrorCode::VersionMismatch => {}
                outcome => return outcome,
            }
        }
    }

    /// Removes a record.
    pub fn delete(&self, key: &str) -> Result<DeleteReply> {
        self.namespace.delete(key)
    }

    /// Every change from now on, by a write or by hand.
    pub fn watch(&self) -> Result<Watch<RecordEvent>> {
        self.namespace.watch(None)
    }

    /// The record of a singleton that has none stored.
    fn defaults(&self) -> Result<T> {
        let core = &self.namespace.core;
        let schema = &core.declaration.schema;
        let key = schema
            .canonical_key()
            .ok_or_else(|| Error::invalid(format!("{} is not a singleton", core.qualified)))?;
        decode(schema, key, &Map::new()).map_err(|_| core.no_record(key))
    }

    /// The version of the tombstone at `key`, or 0; `None` if there is a record.
    fn vacant_version(&self, key: &str) -> Result<Option<u64>> {
        let (key, state) = (
            self.namespace.stored_key(key)?,
            self.namespace.core.readable_state()?,
        );
        Ok(state
            .ledger
            .get(key)
            .is_none()
            .then(|| state.ledger.version(key, crate::Timestamp::now())))
    }

    fn admit_reading(&self) -> Result<()> {
        if self.namespace.service.peer.is_some()
            && self.namespace.core.declaration.schema.has_secret()
        {
            self.namespace.admit(Capability::Secrets, L1)?;
        }
        self.namespace.admit(Capability::Read, L1)
    }
}

/// The merge that turns `before` into `after`.
fn difference(before: &Map, mut after: Map) -> Map {
    let unset: Vec<_> = before
        .keys()
        .filter(|name| !after.contains_key(name))
        .collect();
    after.retain(|name, value| !before.get(name).is_some_and(|old| same_value(old, value)));
    after.extend(unset.into_iter().map(|name| (name, Value::Nil)));
    after
}

impl<T> Clone for Typed<T> {
    fn clone(&self) -> Self {
        Self {
            namespace: self.namespace.clone(),
            record: PhantomData,
        }
    }
}

impl<T> fmt::Debug for Typed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Typed")
            .field(&self.namespace.core.qualified)
            .finish()
    }
}
