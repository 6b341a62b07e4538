//! The daemon's own code around a write.

mod command;
mod follow_up;
mod key_locks;

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use mixdata::Map;
use mixprops_backends::Record;
use mixprops_schema::{Scrubber, TypedRecord, Violation};

use crate::engine::Core;
use crate::{Error, ErrorCode, Result, Service};
pub(crate) use command::install_commands;
pub(crate) use follow_up::{FollowUps, Reconciled};
pub(crate) use key_locks::{KeyGuard, KeyLocks};

/// What a hook returns. The error's text is the reason, with any secret of the record masked.
pub type HookResult = std::result::Result<(), Box<dyn std::error::Error + Send + Sync>>;

type Hook = Arc<dyn Fn(&HookCall<'_>) -> HookResult + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    BeforeSet,
    AfterSet,
    BeforeDelete,
    AfterDelete,
    AfterReconcile,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BeforeSet => "before_set",
            Self::AfterSet => "after_set",
            Self::BeforeDelete => "before_delete",
            Self::AfterDelete => "after_delete",
            Self::AfterReconcile => "after_reconcile",
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Hooks([Option<Hook>; 5]);

impl Hooks {
    pub(crate) fn install(&mut self, stage: Stage, hook: Hook) {
        self.0[stage as usize] = Some(hook);
    }

    pub(crate) fn has(&self, stage: Stage) -> bool {
        self.0[stage as usize].is_some()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }
}

/// The change that a hook runs for. The records have their secrets.
pub struct HookCall<'a> {
    core: &'a Core,
    service: Service,
    key: &'a str,
    old: Option<Map>,
    new: Option<Map>,
}

impl HookCall<'_> {
    /// The service, for reads and for writes to other keys. A write to this key is refused.
    pub fn service(&self) -> &Service {
        &self.service
    }

    /// The namespace's name.
    pub fn namespace(&self) -> &str {
        &self.core.declaration.name
    }

    /// The record's key.
    pub fn key(&self) -> &str {
        self.key
    }

    /// The stored fields before, with the primary key. `None` for a new record and in a replayed
    /// saga. After a hand edit made while the daemon was down, the secrets are missing.
    pub fn old_fields(&self) -> Option<&Map> {
        self.old.as_ref()
    }

    /// The stored fields afterwards, with the primary key. `None` for a removal.
    pub fn new_fields(&self) -> Option<&Map> {
        self.new.as_ref()
    }

    /// The record before as a struct, with defaults filled in. It fails if a required secret is
    /// missing; see [`old_fields`](Self::old_fields).
    pub fn old_record<T: TypedRecord>(&self) -> Result<Option<T>> {
        self.decode(self.old.as_ref())
    }

    /// The record afterwards as a struct, with defaults filled in.
    pub fn new_record<T: TypedRecord>(&self) -> Result<Option<T>> {
        self.decode(self.new.as_ref())
    }

    fn decode<T: TypedRecord>(&self, fields: Option<&Map>) -> Result<Option<T>> {
        let schema = &self.core.declaration.schema;
        let decode = |fields| mixprops_schema::decode(schema, self.key, fields);
        Ok(fields.map(decode).transpose()?)
    }
}

impl fmt::Debug for HookCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_struct("HookCall");
        call.field("namespace", &self.namespace())
            .field("key", &self.key)
            .finish_non_exhaustive()
    }
}

/// Why a hook did not succeed, with the record's secrets masked.
pub(crate) struct HookFailure {
    stage: Stage,
    pub(crate) reason: String,
    violations: Vec<Violation>,
}

impl fmt::Display for HookFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed: {}", self.stage, self.reason)
    }
}

impl From<HookFailure> for Error {
    fn from(failure: HookFailure) -> Self {
        if failure.violations.is_empty() {
            Self::new(ErrorCode::HookError, failure.to_string())
        } else {
            failure.violations.into()
        }
    }
}

impl Core {
    /// Runs a hook that follows a commit. Its failure is logged, and undoes nothing.
    pub(crate) fn run_after(
        &self,
        stage: Stage,
        key: &str,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Option<HookFailure> {
        let failure = self.run_hook(stage, key, old, new).err()?;
        tracing::warn!("{} {key:?}: {failure}", self.qualified);
        Some(failure)
    }

    /// Runs a hook, if there is one. The caller holds the key's lock, and no other.
    pub(crate) fn run_hook(
        &self,
        stage: Stage,
        key: &str,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<(), HookFailure> {
        let Some(hook) = &self.hooks.0[stage as usize] else {
            return Ok(());
        };
        let failure = |reason, violations| {
            Err(HookFailure {
                stage,
                reason,
                violations,
            })
        };
        let Some(service) = self.service() else {
            return failure("the service is closed".to_owned(), Vec::new());
        };
        let schema = &self.declaration.schema;
        let [old, new] = [old, new].map(|record| Some(&record?.content.fields));
        let call = HookCall {
            core: self,
            service,
            key,
            old: old.map(|fields| schema.with_key(key, fields)),
            new: new.map(|fields| schema.with_key(key, fields)),
        };
        let error = match panic::catch_unwind(AssertUnwindSafe(|| hook(&call))) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => error,
            Err(_) => return failure("the hook panicked".to_owned(), Vec::new()),
        };
        let violations = match (
            error.downcast_ref::<Violation>(),
            error.downcast_ref::<Error>(),
        ) {
            (Some(violation), _) => vec![violation.clone()],
            (_, Some(error)) => error.violations().to_vec(),
            _ => Vec::new(),
        };
        let scrubber = Scrubber::new(schema, old.into_iter().chain(new));
        let violations = violations
            .into_iter()
            .map(|violation| scrubber.violation(violation));
        failure(scrubber.text(&error.to_string()), violations.collect())
    }
}
