//! A namespace whose records are the daemon's own structs.

#[cfg(feature = "tokio")]
mod awaitable;
mod current;
mod staged;
mod transaction;
mod write;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use mixprops_backends::{Lifecycle, Record};
use mixprops_schema::ConformanceLevel::L1;
use mixprops_schema::{Codec, Field, TypedRecord, key_text};
use serde::Serialize;

use crate::api::{Error, ErrorCode, RecordEvent, Result};
use crate::auth::Capability;
use crate::namespace::Namespace;
use crate::watch::Watch;
pub use current::Current;
pub use staged::{Staged, Transacted};
pub use transaction::Transaction;

/// A namespace whose records are `T`s, with defaults filled in and secrets included.
///
/// A singleton's key is `""`, and an integer key is given in decimal. Reads never wait for the
/// disk, so async code can call them; writes return once they are durable.
pub struct Typed<T> {
    namespace: Namespace,
    codec: Arc<Codec<T>>,
    cause: Option<String>,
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

impl<T: TypedRecord> Typed<T> {
    pub(crate) fn new(namespace: Namespace) -> Result<Self> {
        let codec = Codec::new(
            &namespace.rules().qualified,
            &namespace.rules().declaration.schema,
        )?;
        Ok(Self {
            namespace,
            codec: Arc::new(codec),
            cause: None,
        })
    }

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

    /// The record that has `value` in a `unique` field, if there is one. It is found by an index,
    /// which the first lookup or write builds.
    ///
    /// If several have it, from before the field was unique, that is a [`Conflict`](ErrorCode::Conflict).
    pub fn get_by(&self, field: &str, value: &(impl Serialize + ?Sized)) -> Result<Option<T>> {
        self.admit_reading()?;
        let rules = self.namespace.rules();
        let schema = &rules.declaration.schema;
        if schema.is_secret(field) || schema.field(field).is_some_and(Field::holds_secret) {
            self.namespace.admit(Capability::Secrets, L1)?;
        }
        let value =
            mixdata::to_value(value).map_err(|_| Error::invalid("the value does not serialize"))?;
        let field = match schema.field(field) {
            Some(field) if Some(field.name()) == schema.primary_key() => {
                return self.get(&key_text(&value));
            }
            Some(field) if field.is_unique() => field,
            _ => {
                return Err(Error::invalid(format!(
                    "{} has no unique field `{field}`",
                    rules.qualified
                )));
            }
        };
        let published = self.namespace.published();
        let state = published.readable()?;
        let mut holders = state.holders_of(schema, field, value);
        let found = holders
            .next()
            .and_then(|key| Some((key.to_owned(), state.ledger.get(key)?.clone())));
        if holders.next().is_some() {
            let message = format!(
                "several records of {} have that `{}`",
                rules.qualified,
                field.name()
            );
            return Err(Error::new(ErrorCode::Conflict, message));
        }
        found
            .iter()
            .try_for_each(|(_, stored)| published.require_secrets(stored, &state))?;
        drop(holders);
        drop(state);
        found
            .map(|(key, stored)| self.decode(&key, &stored))
            .transpose()
    }

    /// Every record at one moment, in key order.
    pub fn list(&self) -> Result<Vec<T>> {
        self.admit_reading()?;
        let all = self
            .namespace
            .published()
            .snapshot(None, usize::MAX, true)?;
        let decode = |(key, stored): &(Arc<str>, Arc<Record>)| self.decode(key, stored);
        all.records.iter().map(decode).collect()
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
        let (published, key) = (self.namespace.published(), self.namespace.stored_key(key)?);
        let state = published.readable()?;
        let schema = &self.namespace.rules().declaration.schema;
        let key = match state.ledger.get(key) {
            Some(_) => Cow::Borrowed(key),
            None => state
                .respelt_key(schema, key)
                .unwrap_or(key)
                .to_owned()
                .into(),
        };
        let Some(stored) = state.ledger.get(&key).cloned() else {
            return Ok(None);
        };
        published.require_secrets(&stored, &state)?;
        drop(state);
        take(&key, &stored).map(Some)
    }

    /// `key` as the record that it names spells it, such as `FD00::1` for `fd00::1`.
    fn key_as_stored(&self, key: &str) -> String {
        let schema = &self.namespace.rules().declaration.schema;
        let state = self.namespace.published().readable().ok();
        let respelt = state.as_ref().and_then(|it| it.respelt_key(schema, key));
        respelt.unwrap_or(key).to_owned()
    }

    /// The record at `key` as it is stored, to work on without holding up a commit.
    fn stored(&self, key: &str) -> Result<Option<Arc<Record>>> {
        self.read(key, |_, stored| Ok(stored.clone()))
    }

    fn decode(&self, key: &str, stored: &Record) -> Result<T> {
        Ok(self.codec.decode(key, &stored.content.fields)?)
    }

    fn admit_reading(&self) -> Result<()> {
        self.namespace.admit(Capability::Read, L1)?;
        if self.codec.has_secret() {
            self.namespace.admit(Capability::Secrets, L1)?;
        }
        Ok(())
    }
}

impl<T> Clone for Typed<T> {
    fn clone(&self) -> Self {
        Self {
            namespace: self.namespace.clone(),
            codec: self.codec.clone(),
            cause: self.cause.clone(),
        }
    }
}

impl<T> fmt::Debug for Typed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.namespace.rules().qualified;
        f.debug_tuple("Typed").field(name).finish()
    }
}
