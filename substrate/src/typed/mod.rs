//! A namespace whose records are the daemon's own structs.

#[cfg(feature = "tokio")]
mod awaitable;
mod codec;
mod current;
mod write;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use mixdata::Map;
use mixprops_backends::Record;
use mixprops_schema::ConformanceLevel::L1;
use mixprops_schema::{Declaration, Field, Schema, Violation};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{
    Capability, Error, Lifecycle, Namespace, NamespaceSpec, RecordEvent, Result, Service, Watch,
};
pub(crate) use codec::decode;
pub use current::Current;

/// A struct that is the record of a namespace. Derive it, with `Serialize` and `Deserialize`.
pub trait Property: mixprops_schema::Property + Serialize + DeserializeOwned + 'static {
    /// A namespace of these records. A record that would not deserialize is invalid there, whether
    /// it comes from a caller or from a hand edit.
    fn spec(name: impl Into<String>) -> NamespaceSpec {
        NamespaceSpec::of(Declaration::new(name, Schema::of::<Self>())).validator(|record| {
            let error = Self::deserialize(record).err();
            Vec::from_iter(error.map(|error| Violation::new(error.path(), error.message())))
        })
    }
}

impl<T: mixprops_schema::Property + Serialize + DeserializeOwned + 'static> Property for T {}

/// A namespace whose records are `T`s, with defaults filled in and secrets included.
///
/// A singleton's key is `""`, and an integer key is given in decimal. Reads never wait for the
/// disk, so async code can call them; writes return once they are durable.
pub struct Typed<T> {
    namespace: Namespace,
    /// The fields that `T` has, which may be fewer than the namespace's.
    own_fields: Arc<[Field]>,
    cause: Option<String>,
    record: PhantomData<fn() -> T>,
}

/// A record, with what its namespace knows about it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Versioned<T> {
    /// The record.
    pub record: T,
    /// Its version, for a write with `if_version`.
    pub version: u64,
    /// Where its saga stands, in a Saga namespace.
    pub lifecycle: Option<Lifecycle>,
}

impl Service {
    /// The namespace `name`, with its records as `T`s. `T` must have the namespace's primary key,
    /// and may have just some of its top-level fields; the others are neither read nor written.
    pub fn typed<T: Property>(&self, name: &str) -> Result<Typed<T>> {
        let namespace = self.namespace(name)?;
        let (qualified, schema) = (
            &namespace.core.qualified,
            &namespace.core.declaration.schema,
        );
        if T::PRIMARY_KEY != schema.primary_key() {
            let message = format!("{qualified} and the struct have different primary keys");
            return Err(Error::invalid(message));
        }
        let own_fields = T::fields();
        let mut misfits = schema.check_names(own_fields.iter().map(Field::name));
        misfits.extend(schema.check_members(&own_fields));
        if !misfits.is_empty() {
            let error = Error::from(misfits);
            return Err(error.during(format_args!("the struct does not fit {qualified}")));
        }
        Ok(Typed {
            namespace,
            own_fields: own_fields.into(),
            cause: None,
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
        self.read(key, |key, stored| self.decode(key, stored))
    }

    /// The record at `key`, with its version and the state of its saga.
    pub fn get_versioned(&self, key: &str) -> Result<Option<Versioned<T>>> {
        self.read(key, |key, stored| {
            Ok(Versioned {
                record: self.decode(key, stored)?,
                version: stored.version,
                lifecycle: stored.lifecycle.clone(),
            })
        })
    }

    /// Every record at one moment, in key order.
    pub fn list(&self) -> Result<Vec<T>> {
        self.admit_reading()?;
        let core = &self.namespace.core;
        let state = core.readable_state()?;
        let records = state.ledger.records().map(|(key, stored)| {
            core.require_secrets(true, stored, &state)?;
            self.decode(key, stored)
        });
        records.collect()
    }

    /// Every change from now on, by a write or by hand. To miss none, watch first and then read.
    pub fn watch(&self) -> Result<Watch<RecordEvent>> {
        self.namespace.watch(None)
    }

    /// What `take` makes of the record at `key`, if there is one.
    fn read<R>(
        &self,
        key: &str,
        take: impl FnOnce(&str, &Arc<Record>) -> Result<R>,
    ) -> Result<Option<R>> {
        self.admit_reading()?;
        let (core, key) = (&self.namespace.core, self.namespace.stored_key(key)?);
        let state = core.readable_state()?;
        let taken = state.ledger.get(key).map(|stored| {
            core.require_secrets(true, stored, &state)?;
            take(key, stored)
        });
        taken.transpose()
    }

    /// The record at `key` as it is stored, to work on without holding up a commit.
    fn stored(&self, key: &str) -> Result<Option<Arc<Record>>> {
        self.read(key, |_, stored| Ok(stored.clone()))
    }

    fn decode(&self, key: &str, stored: &Record) -> Result<T> {
        decode(self.schema(), key, &stored.content.fields)
    }

    /// The struct for `stored`; for a singleton with no record, its defaults.
    fn decode_or_defaults(&self, key: &str, stored: Option<&Record>) -> Result<T> {
        let key = self.namespace.stored_key(key)?;
        let missing = || self.namespace.core.no_record(key);
        match stored {
            Some(stored) => self.decode(key, stored),
            None if T::PRIMARY_KEY.is_some() => Err(missing()),
            None => decode(self.schema(), key, &Map::new()).map_err(|error| {
                let message = format!("{}, and there is no default: {error}", missing());
                Error::new(crate::ErrorCode::NotFound, message)
            }),
        }
    }

    fn schema(&self) -> &Schema {
        &self.namespace.core.declaration.schema
    }

    fn admit_reading(&self) -> Result<()> {
        self.namespace.admit(Capability::Read, L1)?;
        let is_secret = |field: &Field| self.schema().is_secret(field.name());
        if self.namespace.service.peer.is_some() && self.own_fields.iter().any(is_secret) {
            self.namespace.admit(Capability::Secrets, L1)?;
        }
        Ok(())
    }
}

impl<T> Clone for Typed<T> {
    fn clone(&self) -> Self {
        Self {
            namespace: self.namespace.clone(),
            own_fields: self.own_fields.clone(),
            cause: self.cause.clone(),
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

/// ```compile_fail,E0391
/// #[derive(serde::Serialize, serde::Deserialize, mixprops::Property)]
/// struct Folder { entries: Vec<Entry> }
/// #[derive(serde::Serialize, serde::Deserialize, mixprops::Property)]
/// struct Entry { folder: Option<Box<Folder>> }
/// ```
#[cfg(doctest)]
struct TypesThatContainEachOtherAreRefused;
