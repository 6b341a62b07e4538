//! set, delete and validate: transactions of one step.

use mixdata::{Path, Value};
use mixprops_schema::ConformanceLevel::L4;
use mixprops_schema::{Patch, Violation};

use super::Namespace;
use crate::api::{
    DeleteReply, Error, ErrorCode, Result, SetReply, ValidateReply, WriteOptions, fit_to_show,
};
use crate::auth::Capability;
use crate::engine::{Action, Committed, Refusal, Request, Scrutiny, Step};

impl Namespace {
    /// Merges `fields` into the record, which it creates if need be. A nil unsets a field.
    pub fn set(&self, key: &str, fields: impl Into<Value>) -> Result<SetReply> {
        self.set_with(key, fields, &WriteOptions::default())
    }

    /// Sets a record, some of its fields or one value in it. In a Saga namespace it returns when
    /// the saga has ended; a saga that failed is no error.
    pub fn set_with(
        &self,
        key: &str,
        body: impl Into<Value>,
        options: &WriteOptions,
    ) -> Result<SetReply> {
        self.admit(Capability::Write, L4)?;
        let action = Action::Set(patch(body.into(), options)?);
        let (request, mut committed) = self.write_alone(key, action, options)?;
        let warnings = self.warnings(&request, &mut committed);
        let written = committed.written.swap_remove(0);
        Ok(SetReply {
            namespace: self.name().to_owned(),
            version: written.version,
            nseq: written.nseq,
            created: written.old.is_none(),
            changed: self.shows_change(&request, &written),
            key: written.key,
            completion: written.completion,
            warnings,
        })
    }

    /// Removes a record.
    pub fn delete(&self, key: &str) -> Result<DeleteReply> {
        self.delete_with(key, &WriteOptions::default())
    }

    /// Removes a record, with an `if_version` or a `cause`.
    pub fn delete_with(&self, key: &str, options: &WriteOptions) -> Result<DeleteReply> {
        self.admit(Capability::Write, L4)?;
        if options.field_path.is_some() {
            return Err(Error::invalid(
                "delete takes no field_path; to unset a field, set it to null",
            ));
        }
        let (request, mut committed) = self.write_alone(key, Action::Delete, options)?;
        let warnings = self.warnings(&request, &mut committed);
        let written = committed.written.swap_remove(0);
        Ok(DeleteReply {
            namespace: self.name().to_owned(),
            warnings,
            key: written.key,
            deleted: true,
            tombstone_version: written.version,
            nseq: written.nseq,
        })
    }

    /// All that [`set_with`](Self::set_with) would find wrong. It writes nothing, and runs no
    /// hook but the namespace's checks.
    pub fn validate(
        &self,
        key: &str,
        body: impl Into<Value>,
        options: &WriteOptions,
    ) -> Result<ValidateReply> {
        self.admit(Capability::Write, L4)?;
        let (key, patch) = (self.stored_key(key)?, patch(body.into(), options)?);
        // As a step of its own, a condition that fails does not keep the record from being judged.
        let condition = options.if_version.map(|version| Step {
            if_version: Some(version),
            ..Step::new(key, Action::Check)
        });
        let steps = condition
            .into_iter()
            .chain([Step::new(key, Action::Set(patch))]);
        let request = self.request(steps.collect(), options.cause.as_ref())?;
        let mut faults = self
            .require_versions(&request)
            .err()
            .map_or_else(Vec::new, Refusal::into_faults);
        match self.hosted.hooks.engine.rehearse(&request, Scrutiny::Whole) {
            Err(refusal)
                if matches!(
                    refusal.code(),
                    ErrorCode::Unavailable | ErrorCode::StorageError
                ) =>
            {
                return Err(refusal.alone());
            }
            Err(refusal) => faults.extend(refusal.into_faults()),
            Ok(_) => {}
        }
        Ok(ValidateReply {
            namespace: self.name().to_owned(),
            key: key.to_owned(),
            validation_errors: fit_to_show(faults),
        })
    }

    /// Commits a transaction of one step, which makes one event.
    fn write_alone(
        &self,
        key: &str,
        action: Action,
        options: &WriteOptions,
    ) -> Result<(Request, Committed)> {
        let step = Step {
            if_version: options.if_version,
            ..Step::new(self.stored_key(key)?, action)
        };
        let mut request = self.request(vec![step], options.cause.as_ref())?;
        request.read_at = options.read_at;
        let committed = self.commit(&request).map_err(Refusal::alone)?;
        Ok((request, committed))
    }
}

fn patch(body: Value, options: &WriteOptions) -> Result<Patch, Violation> {
    match (
        options.by_path,
        options.replace || options.field_path.is_some(),
    ) {
        (false, _) => Patch::new(body, options.field_path.as_ref(), options.replace),
        (true, false) => Patch::of_paths(body),
        (true, true) => Err(Violation::new(
            Path::root(),
            "a set by path takes neither a field_path nor a whole record",
        )),
    }
}
