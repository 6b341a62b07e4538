//! set, delete and validate, with the hooks in their order.

use mixdata::{Path, Value};
use mixprops_backends::Origin;
use mixprops_schema::ConformanceLevel::L4;
use mixprops_schema::{LifecycleMode, Patch, Violation};

use super::Namespace;
use crate::engine::{Action, Applied, Basis, Request, Step};
use crate::hooks::{KeyGuard, Stage};
use crate::validators::refuse_inside_validator;
use crate::{Capability, DeleteReply, Error, Result, SetReply, ValidateReply, WriteOptions};

const MAX_CAUSE_BYTES: usize = 1024;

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
        let request = self.request(key, Action::Set(patch(body.into(), options)?), options)?;
        self.require_version(options)?;
        let key = request.key.clone();
        let _key_lock = self.lock_key(&key)?;
        let step = self.commit_after(Stage::BeforeSet, request)?;
        let (completion, warnings) = match self.core.declaration.lifecycle {
            LifecycleMode::Saga => (Some(self.core.run_saga(&key, &step)?), Vec::new()),
            _ => (None, self.warnings_of(Stage::AfterSet, &key, &step)),
        };
        Ok(SetReply {
            namespace: self.name().to_owned(),
            key,
            version: step.version,
            nseq: step.nseq,
            created: step.old.is_none(),
            completion,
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
        let request = self.request(key, Action::Delete, options)?;
        self.require_version(options)?;
        let key = request.key.clone();
        let _key_lock = self.lock_key(&key)?;
        let step = self.commit_after(Stage::BeforeDelete, request)?;
        Ok(DeleteReply {
            namespace: self.name().to_owned(),
            warnings: self.warnings_of(Stage::AfterDelete, &key, &step),
            key,
            deleted: true,
            tombstone_version: step.version,
            nseq: step.nseq,
        })
    }

    /// All that [`set_with`](Self::set_with) would find wrong. It writes nothing and runs no hook.
    pub fn validate(
        &self,
        key: &str,
        body: impl Into<Value>,
        options: &WriteOptions,
    ) -> Result<ValidateReply> {
        self.admit(Capability::Write, L4)?;
        let (key, patch) = (self.stored_key(key)?, patch(body.into(), options)?);
        check_cause(options)?;
        let state = self.core.writable_state()?;
        let batch = self.core.batch(&state)?;
        let (current, exists) = (batch.version(key), batch.get(key).is_some());
        let mismatch = options.if_version.filter(|&expected| expected != current);
        let mismatch = mismatch.map(|expected| Error::version_mismatch(expected, current, exists));
        let of_version = self.require_version(options).err().or(mismatch);
        let mut validation_errors =
            Vec::from_iter(of_version.map(|error| Violation::new(Path::root(), error.to_string())));
        validation_errors.extend(
            self.core
                .plan(&state, &batch, key, &patch)
                .err()
                .into_iter()
                .flat_map(|no| no.violations),
        );
        Ok(ValidateReply {
            namespace: self.name().to_owned(),
            key: key.to_owned(),
            validation_errors,
        })
    }

    fn request(&self, key: &str, action: Action, options: &WriteOptions) -> Result<Request> {
        refuse_inside_validator()?;
        check_cause(options)?;
        let actor = match &self.service.peer {
            Some(peer) => format!("operator:uid-{}", peer.uid()),
            None => self.core.own_origin().actor,
        };
        Ok(Request {
            key: self.stored_key(key)?.to_owned(),
            action,
            if_version: options.if_version,
            read_at: options.read_at,
            basis: None,
            origin: Origin {
                actor,
                cause: options.cause.clone(),
                acknowledged_by: None,
            },
        })
    }

    fn require_version(&self, options: &WriteOptions) -> Result<()> {
        if self.core.declaration.require_version && options.if_version.is_none() {
            let message = format!(
                "{} requires if_version on every write; 0 creates a record",
                self.core.qualified
            );
            return Err(Error::invalid(message));
        }
        Ok(())
    }

    /// Without hooks there is nothing to keep apart, and writes to one key can share a commit.
    fn lock_key(&self, key: &str) -> Result<Option<KeyGuard<'_>>> {
        let core = &self.core;
        let needed = !core.hooks.is_empty() || core.declaration.lifecycle == LifecycleMode::Saga;
        let lock = || {
            self.service
                .shared
                .key_locks
                .lock(core.position, key, self.service.peer.as_ref())
        };
        needed.then(lock).transpose()
    }

    /// Commits exactly the change that the `before` hook has been shown.
    fn commit_after(&self, before: Stage, mut request: Request) -> Result<Step> {
        let core = &self.core;
        loop {
            if core.hooks.has(before) {
                core.catch_up()?;
                request.basis = None;
                if let Applied::Done(Step { old, new, .. }) = core.rehearse(&request)? {
                    core.run_hook(before, &request.key, old.as_deref(), new.as_deref())?;
                    request.basis = Some(Basis::of(old.as_deref()));
                }
            }
            if let Applied::Done(step) = core.submit(request.clone())? {
                return Ok(step);
            }
        }
    }

    fn warnings_of(&self, after: Stage, key: &str, step: &Step) -> Vec<String> {
        let core = &self.core;
        if core.hooks.has(after) {
            core.tell_of_edits(key, step.nseq);
        }
        let failure = core.run_after(after, key, step.old.as_deref(), step.new.as_deref());
        Vec::from_iter(failure.map(|failure| failure.to_string()))
    }
}

fn patch(body: Value, options: &WriteOptions) -> Result<Patch, Violation> {
    Patch::new(body, options.field_path.as_ref(), options.replace)
}

fn check_cause(options: &WriteOptions) -> Result<()> {
    match &options.cause {
        Some(cause) if cause.len() > MAX_CAUSE_BYTES => Err(Error::invalid(format!(
            "cause is longer than the limit of {MAX_CAUSE_BYTES} bytes"
        ))),
        _ => Ok(()),
    }
}
