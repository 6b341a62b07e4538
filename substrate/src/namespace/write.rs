//! set, delete and validate, with the hooks in their order.

use mixdata::{Path, Value};
use mixprops_backends::Origin;
use mixprops_schema::ConformanceLevel::L4;
use mixprops_schema::{Patch, Violation};

use super::{Namespace, dropped_secrets};
use crate::api::{DeleteReply, Error, Result, SetReply, ValidateReply, WriteOptions, fit_to_show};
use crate::auth::Capability;
use crate::engine::{Action, Request, refuse_inside_validator};
use crate::hooks::Finished;

const MAX_CAUSE_BYTES: usize = Origin::MAX_CAUSE_BYTES;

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
        let patch = patch(body.into(), options)?;
        let reach = dropped_secrets::Reach::of(&patch);
        let request = self.request(key, Action::Set(patch), options)?;
        self.require_version(options)?;
        let key = request.key.clone();
        let Finished {
            written,
            completion,
            mut warnings,
        } = self.hosted.hooks.write(request, self.peer.as_ref())?;
        if let Some(reach) = reach {
            warnings.extend(dropped_secrets::warnings(
                self.rules(),
                &key,
                &written,
                reach,
            ));
        }
        Ok(SetReply {
            namespace: self.name().to_owned(),
            key,
            version: written.version,
            nseq: written.nseq,
            created: written.old.is_none(),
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
        let Finished {
            written, warnings, ..
        } = self.hosted.hooks.write(request, self.peer.as_ref())?;
        Ok(DeleteReply {
            namespace: self.name().to_owned(),
            warnings,
            key,
            deleted: true,
            tombstone_version: written.version,
            nseq: written.nseq,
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
        let state = self.published().writable()?;
        let batch = self.rules().batch(&state)?;
        let (current, exists) = (batch.version(key), batch.get(key).is_some());
        let mismatch = options.if_version.filter(|&expected| expected != current);
        let mismatch = mismatch.map(|expected| Error::version_mismatch(expected, current, exists));
        let of_version = self.require_version(options).err().or(mismatch);
        let mut validation_errors =
            Vec::from_iter(of_version.map(|error| Violation::new(Path::root(), error.to_string())));
        validation_errors.extend(
            self.rules()
                .plan(&state, &batch, key, &patch)
                .err()
                .into_iter()
                .flat_map(|no| no.violations),
        );
        Ok(ValidateReply {
            namespace: self.name().to_owned(),
            key: key.to_owned(),
            validation_errors: fit_to_show(validation_errors),
        })
    }

    fn request(&self, key: &str, action: Action, options: &WriteOptions) -> Result<Request> {
        refuse_inside_validator()?;
        check_cause(options)?;
        let origin = match &self.peer {
            Some(peer) => peer.origin(),
            None => self.rules().own_origin(),
        };
        Ok(Request {
            key: self.stored_key(key)?.to_owned(),
            action,
            if_version: options.if_version,
            read_at: options.read_at,
            basis: None,
            origin: Origin {
                cause: options.cause.clone(),
                ..origin
            },
        })
    }

    fn require_version(&self, options: &WriteOptions) -> Result<()> {
        if self.rules().declaration.require_version && options.if_version.is_none() {
            let message = format!(
                "{} requires if_version on every write; 0 creates a record",
                self.rules().qualified
            );
            return Err(Error::invalid(message));
        }
        Ok(())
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

fn check_cause(options: &WriteOptions) -> Result<()> {
    match &options.cause {
        Some(cause) if cause.len() > MAX_CAUSE_BYTES => Err(Error::invalid(format!(
            "cause is longer than the limit of {MAX_CAUSE_BYTES} bytes"
        ))),
        _ => Ok(()),
    }
}
