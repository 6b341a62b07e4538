//! Typed writes. Each is planned from memory and then committed, and only the commit blocks.

use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_backends::Record;
use mixprops_schema::ConformanceLevel::L4;
use mixprops_schema::TypedRecord;

use super::Typed;
use crate::api::{DeleteReply, Error, ErrorCode, Result, SetReply, WriteOptions};
use crate::auth::Capability;
use crate::namespace::Namespace;

/// The arguments of an untyped set.
pub(super) struct Planned {
    key: String,
    fields: Map,
    options: WriteOptions,
}

impl Planned {
    pub(super) fn commit(self, namespace: &Namespace) -> Result<SetReply> {
        namespace.set_with(&self.key, self.fields, &self.options)
    }
}

/// Whether another write got in between a plan and its commit.
pub(super) fn was_overtaken<R>(outcome: &Result<R>) -> bool {
    matches!(outcome, Err(error) if error.code() == ErrorCode::VersionMismatch)
}

impl<T: TypedRecord> Typed<T> {
    /// A handle whose writes give `cause` as their reason in the history.
    #[must_use]
    pub fn with_cause(&self, cause: impl Into<String>) -> Self {
        Self {
            cause: Some(cause.into()),
            ..self.clone()
        }
    }

    /// Stores every field of `record` under its primary key, whether or not a record is there.
    /// To leave the fields that you do not change as the operator wrote them, use
    /// [`update`](Self::update).
    pub fn set(&self, record: &T) -> Result<SetReply> {
        self.set_with(record, &WriteOptions::default())
    }

    /// As [`set`](Self::set), with an `if_version` or a `cause`.
    pub fn set_with(&self, record: &T, options: &WriteOptions) -> Result<SetReply> {
        self.plan_set(record, options)?.commit(&self.namespace)
    }

    /// Stores `record` unless its key is taken, which is a
    /// [`VersionMismatch`](ErrorCode::VersionMismatch). A deleted record's key is free.
    pub fn create(&self, record: &T) -> Result<SetReply> {
        self.commit_afresh(|| self.plan_create(record))
    }

    /// Changes a record, and writes only what differs, in nested structs too. If another write or
    /// a hand edit gets in first, `change` runs again on the new record.
    ///
    /// A singleton that has no record starts from its defaults; in a collection that is
    /// [`NotFound`](ErrorCode::NotFound).
    pub fn update(&self, key: &str, mut change: impl FnMut(&mut T)) -> Result<SetReply> {
        self.commit_afresh(|| self.plan_update(key, &mut change))
    }

    /// Removes a record. For a delete with `if_version`, see [`Namespace::delete_with`].
    pub fn delete(&self, key: &str) -> Result<DeleteReply> {
        self.namespace
            .delete_with(&self.key_as_stored(key), &self.options())
    }

    fn commit_afresh(&self, mut plan: impl FnMut() -> Result<Planned>) -> Result<SetReply> {
        loop {
            let outcome = plan()?.commit(&self.namespace);
            if !was_overtaken(&outcome) {
                return outcome;
            }
        }
    }

    pub(super) fn options(&self) -> WriteOptions {
        WriteOptions {
            cause: self.cause.clone(),
            ..WriteOptions::default()
        }
    }

    pub(super) fn plan_set(&self, record: &T, options: &WriteOptions) -> Result<Planned> {
        let options = options.for_struct(self.cause.as_ref())?;
        let (key, mut fields) = self.codec.plan_set(record)?;
        let key = self.key_as_stored(&key);
        if self.codec.depends_on_stored(&fields) {
            let stored = self.stored(&key)?;
            self.codec
                .fit_to_stored(&mut fields, stored.as_ref().map(|it| &it.content.fields));
        }
        Ok(Planned {
            key,
            fields,
            options,
        })
    }

    pub(super) fn plan_create(&self, record: &T) -> Result<Planned> {
        self.namespace.admit(Capability::Write, L4)?;
        let planned = self.plan_set(record, &WriteOptions::default())?;
        match self.read_to_write(&planned.key)? {
            (None, options) => Ok(Planned { options, ..planned }),
            (Some(taken), _) => Err(Error::version_mismatch(0, taken.version, true)
                .during(format_args!("{} is taken", Value::from(planned.key)))),
        }
    }

    pub(super) fn plan_update(&self, key: &str, change: impl FnOnce(&mut T)) -> Result<Planned> {
        self.admit_reading()?;
        let key = &self.key_as_stored(key);
        let (stored, options) = self.read_to_write(key)?;
        let stored = stored.as_ref().map(|stored| &stored.content.fields);
        Ok(Planned {
            key: key.to_owned(),
            fields: self.codec.plan_update(key, stored, change)?,
            options,
        })
    }

    /// What is at `key`, and the options of a write that is refused once that has changed.
    fn read_to_write(&self, key: &str) -> Result<(Option<Arc<Record>>, WriteOptions)> {
        let (published, key) = (self.namespace.published(), self.namespace.stored_key(key)?);
        let state = published.readable()?;
        let stored = state.ledger.get(key).cloned();
        if let Some(stored) = &stored {
            published.require_secrets(stored, &state)?;
        }
        let version = state
            .ledger
            .version(key, self.namespace.rules().clock.timestamp());
        let mut options = self.options().if_version(version);
        options.read_at = Some(state.ledger.nseq);
        Ok((stored, options))
    }
}
