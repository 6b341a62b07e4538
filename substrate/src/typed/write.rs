//! Typed writes. Each is planned from memory and then committed, and only the commit blocks.

use mixdata::{Map, Value};
use mixprops_schema::ConformanceLevel::L4;
use mixprops_schema::same_value;

use super::{Property, Typed, codec};
use crate::{
    Capability, DeleteReply, Error, ErrorCode, Namespace, Result, SetReply, Timestamp, WriteOptions,
};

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
pub(super) fn was_overtaken(outcome: &Result<SetReply>) -> bool {
    matches!(outcome, Err(error) if error.code() == ErrorCode::VersionMismatch)
}

impl<T: Property> Typed<T> {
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
        self.namespace.delete_with(key, &self.options())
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
        options.check_for_struct()?;
        let (key, fields) = codec::encode(record)?;
        let mut fields = self.schema().merge_to_store(&self.own_fields, fields);
        self.omit_deprecated_as_stored(&key, &mut fields);
        let mut options = options.clone();
        options.cause = options.cause.or_else(|| self.cause.clone());
        Ok(Planned {
            key,
            fields,
            options,
        })
    }

    /// A deprecated field cannot be supplied, but a record that was read must be fit to store again.
    fn omit_deprecated_as_stored(&self, key: &str, fields: &mut Map) {
        let declared = self.schema().fields().iter();
        for field in declared.filter(|field| field.is_deprecated()) {
            let (name, stored) = (field.name(), self.stored(key).ok().flatten());
            let kept = stored.as_ref().and_then(|it| it.content.fields.get(name));
            if (kept.zip(fields.get(name))).is_some_and(|(kept, given)| same_value(kept, given)) {
                fields.remove(name);
            }
        }
    }

    pub(super) fn plan_create(&self, record: &T) -> Result<Planned> {
        self.namespace.admit(Capability::Write, L4)?;
        let mut planned = self.plan_set(record, &WriteOptions::default())?;
        match self.version(&planned.key)? {
            (version, true) => Err(Error::version_mismatch(0, version, true)
                .during(format_args!("{} is taken", Value::from(planned.key)))),
            (vacant, false) => {
                planned.options.if_version = Some(vacant);
                Ok(planned)
            }
        }
    }

    pub(super) fn plan_update(&self, key: &str, change: impl FnOnce(&mut T)) -> Result<Planned> {
        self.admit_reading()?;
        // Read first: if the record is newer than this, the commit is refused and tried again.
        let (version, _) = self.version(key)?;
        let stored = self.stored(key)?;
        let mut record = self.decode_or_defaults(key, stored.as_deref())?;
        let (_, before) = codec::encode(&record)?;
        change(&mut record);
        let (_, after) = codec::encode(&record)?;
        let mut options = self.options().if_version(version);
        options.if_hash = stored.as_ref().map(|stored| stored.hash);
        let stored = stored.as_ref().map(|stored| &stored.content.fields);
        let fields = self
            .schema()
            .merge_to_update(stored.unwrap_or(&Map::new()), &before, after);
        Ok(Planned {
            key: key.to_owned(),
            fields,
            options,
        })
    }

    /// The version that a write to `key` must expect, and whether a record is there.
    fn version(&self, key: &str) -> Result<(u64, bool)> {
        let key = self.namespace.stored_key(key)?;
        let ledger = &self.namespace.core.readable_state()?.ledger;
        Ok((
            ledger.version(key, Timestamp::now()),
            ledger.get(key).is_some(),
        ))
    }
}
