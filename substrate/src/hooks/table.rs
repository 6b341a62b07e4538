//! A namespace's hooks, and one call of one.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use mixdata::Map;
use mixprops_backends::Record;
use mixprops_schema::{Declaration, Scrubber, Violation};

use super::key_locks::KeyGuard;
use crate::api::{Error, ErrorCode};

/// What a hook returns. The error's text is the reason, with any secret of the record masked.
pub type HookResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

type Hook = Box<dyn Fn(&Invocation<'_>) -> HookResult + Send + Sync>;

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

/// The change that a hook runs for. The records have their primary key and their secrets.
pub(crate) struct Invocation<'a> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) key: &'a KeyGuard<'a>,
    pub(crate) old: Option<Map>,
    pub(crate) new: Option<Map>,
}

/// Why a hook did not succeed, with the record's secrets masked.
pub(super) struct HookFailure {
    stage: Stage,
    pub(super) reason: String,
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

#[derive(Default)]
pub(crate) struct HookTable([Option<Hook>; 5]);

impl HookTable {
    pub(crate) fn install(
        &mut self,
        stage: Stage,
        hook: impl Fn(&Invocation<'_>) -> HookResult + Send + Sync + 'static,
    ) {
        self.0[stage as usize] = Some(Box::new(hook));
    }

    pub(super) fn has(&self, stage: Stage) -> bool {
        self.0[stage as usize].is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// Runs a hook, if there is one, for a record before and after.
    pub(super) fn run(
        &self,
        stage: Stage,
        declaration: &Declaration,
        key: &KeyGuard<'_>,
        records: [Option<&Record>; 2],
    ) -> Result<(), HookFailure> {
        let Some(hook) = &self.0[stage as usize] else {
            return Ok(());
        };
        let (schema, stored) = (
            &declaration.schema,
            records.map(|it| Some(&it?.content.fields)),
        );
        let [old, new] =
            stored.map(|fields| Some(schema.with_key(key.key(), &schema.served(fields?))));
        let invocation = Invocation {
            declaration,
            key,
            old,
            new,
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| hook(&invocation)));
        let Err(error) = outcome.unwrap_or_else(|_| Err("the hook panicked".into())) else {
            return Ok(());
        };
        let violations = match (
            error.downcast_ref::<Violation>(),
            error.downcast_ref::<Error>(),
        ) {
            (Some(violation), _) => vec![violation.clone()],
            (_, Some(error)) => error.violations().to_vec(),
            _ => Vec::new(),
        };
        let scrubber = Scrubber::new(schema, stored.into_iter().flatten());
        let violations = violations
            .into_iter()
            .map(|it| scrubber.violation(it))
            .collect();
        Err(HookFailure {
            stage,
            reason: scrubber.text(&error.to_string()),
            violations,
        })
    }
}
