//! What a request makes of the records, and whether it may. Nothing here does I/O.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_backends::{Batch, Clock, Origin, Transition};
use mixprops_reconcile::Subject;
use mixprops_schema::{Declaration, Field, MAX_KEY_BYTES, Patch, SchemaVersion, Violation};
use mixprops_text::Format;

use super::request::{Action, Applied, Basis, Request, Written};
use super::state::State;
use super::validators::Validators;
use crate::api::{Error, ErrorCode, Result};

/// All of a namespace that does not change while it is open.
pub(crate) struct Rules {
    pub(crate) service: String,
    /// `<service>.<namespace>`
    pub(crate) qualified: String,
    pub(crate) state_dir: PathBuf,
    pub(crate) declaration: Arc<Declaration>,
    pub(crate) validators: Validators,
    pub(crate) migration: Option<Migration>,
    pub(crate) clock: Arc<dyn Clock>,
}

/// A daemon's function that changes a record that was stored under the given version.
pub(crate) type Migrate = Arc<
    dyn Fn(SchemaVersion, &mut Map) -> Result<(), Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync,
>;

pub(crate) struct Migration {
    pub(crate) run: Migrate,
    /// What was registered before this start, or else what is now.
    pub(crate) earlier: Declaration,
}

/// Why a record may not be stored.
pub(crate) struct Rejection {
    pub(crate) violations: Vec<Violation>,
    /// Whether all that is wrong is that others have its unique values.
    only_clashes: bool,
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        let error = Self::from(rejection.violations);
        if rejection.only_clashes {
            Self::new(ErrorCode::Conflict, error.to_string())
        } else {
            error
        }
    }
}

impl Rules {
    /// A batch with no change yet, on top of `state`.
    pub(crate) fn batch<'a>(&'a self, state: &'a State) -> Result<Batch<'a>> {
        let audit_key = state.audit_key.as_ref();
        let audit_key = audit_key
            .ok_or_else(|| Error::unavailable(format!("{} is not loaded", self.qualified)))?;
        Ok(Batch::new(
            &state.ledger,
            &self.declaration,
            audit_key,
            self.clock.timestamp(),
        ))
    }

    /// Adds a request to the batch, unless it is refused.
    pub(super) fn apply(
        &self,
        state: &State,
        batch: &mut Batch<'_>,
        request: &Request,
    ) -> Result<Applied> {
        let (key, origin) = (request.key.as_str(), request.origin.clone());
        let (old, current) = (batch.get(key).cloned(), batch.version(key));
        if request
            .basis
            .is_some_and(|basis| basis != Basis::of(old.as_deref()))
        {
            return Ok(Applied::Overtaken);
        }
        if let Some(expected) = request.if_version.filter(|&expected| expected != current) {
            return Err(Error::version_mismatch(expected, current, old.is_some()));
        }
        if let Some(read_at) = request.read_at
            && (batch.deletes(key) || state.may_have_deleted(key, read_at, &self.declaration))
        {
            return Err(Error::deleted_since(read_at, request.if_version, current));
        }
        // Only a fault of ours leads here. Writing the record would erase its secrets.
        if old.as_ref().is_some_and(|old| old.is_masked()) {
            let message = "the record's secrets have not been read; restart the daemon";
            return Err(Error::new(ErrorCode::StorageError, message));
        }
        let transition = match &request.action {
            Action::Set(patch) => {
                Some(batch.set(key, self.plan(state, batch, key, patch)?, origin))
            }
            Action::Delete if self.declaration.schema.is_undeclared() => {
                return Err(Error::invalid(
                    "a config cannot be deleted; unset its keys, or replace it",
                ));
            }
            Action::Delete => old.is_some().then(|| batch.delete(key, origin)),
            Action::Complete(lifecycle) => batch.complete(key, lifecycle.clone(), origin),
        };
        let Transition { event, record, .. } = transition.ok_or_else(|| self.no_record(key))?;
        Ok(Applied::Done(Written {
            nseq: event.nseq,
            version: event.version,
            old,
            new: record.clone(),
            warnings: Vec::new(),
        }))
    }

    /// The stored record that `patch` makes of the one at `key`, or all that is wrong with it.
    pub(crate) fn plan(
        &self,
        state: &State,
        batch: &Batch<'_>,
        key: &str,
        patch: &Patch,
    ) -> Result<Map, Rejection> {
        let reject = |violations, only_clashes| Rejection {
            violations,
            only_clashes,
        };
        let schema = &self.declaration.schema;
        let old = batch.get(key).map(|old| &old.content.fields);
        let record = patch
            .apply(schema, old)
            .map_err(|fault| reject(vec![fault], false))?;
        let mut violations = patch.deprecated(schema);
        let is_changed =
            |(name, value): &(&str, &Value)| old.and_then(|old| old.get(name)) != Some(value);
        let secrets = record.iter().filter(|_| schema.has_secret());
        violations.extend(schema.masks_among(secrets.filter(is_changed)));
        let clashes = self.clashes(state, batch, key, &record);
        let record = schema
            .normalize(key, record)
            .map_err(|found| violations.extend(found))
            .ok();
        if let Some(record) = &record {
            let format = Format::of_storage(self.declaration.storage);
            violations.extend(
                format
                    .iter()
                    .flat_map(|format| format.unrepresentable(record))
                    .map(|fault| schema.conceal(fault)),
            );
            violations.extend(self.validators.run(schema, key, record));
        }
        let only_clashes = violations.is_empty();
        violations.extend(clashes);
        record
            .filter(|_| violations.is_empty())
            .ok_or_else(|| reject(violations, only_clashes))
    }

    /// The holder is not named: a writer need not be allowed to read.
    fn clashes(&self, state: &State, batch: &Batch<'_>, key: &str, record: &Map) -> Vec<Violation> {
        let schema = &self.declaration.schema;
        let is_taken = |field: &&Field| {
            let Some(identity) = schema.identity(field, key, record) else {
                return false;
            };
            let has_it = |holder: &str| {
                let held = batch
                    .get(holder)
                    .and_then(|it| schema.identity(field, holder, &it.content.fields));
                held.is_some_and(|held| held == identity)
            };
            !has_it(key)
                && state
                    .unique_index(schema)
                    .holders(field.name(), &identity)
                    .chain(batch.keys())
                    .any(has_it)
        };
        let taken = schema.unique_fields().filter(is_taken).map(Field::name);
        let message = "must be unique, but another record has the same value";
        taken.map(|name| Violation::new(name, message)).collect()
    }

    pub(crate) fn no_record(&self, key: &str) -> Error {
        let key = Value::from(&key[..key.floor_char_boundary(MAX_KEY_BYTES)]);
        Error::new(
            ErrorCode::NotFound,
            format!("{} has no record {key}", self.qualified),
        )
    }

    /// The namespace, for advice about it.
    pub(crate) fn subject<'a>(&'a self, file: Option<&'a Path>) -> Subject<'a> {
        Subject {
            name: &self.qualified,
            state_dir: &self.state_dir,
            file,
        }
    }

    /// The origin of what the daemon itself writes.
    pub(crate) fn own_origin(&self) -> Origin {
        let actor = format!("daemon:{}", self.service);
        Origin {
            actor,
            ..Origin::default()
        }
    }
}
