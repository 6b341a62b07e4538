//! Calls a hook of any kind, and keeps the namespace's secrets out of what it reports.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use mixdata::Map;
use mixprops_schema::{Scrubber, Spellings, Violation};

use super::published::{Notice, Published};
use crate::api::{Error, ErrorCode, HookResult};

/// After this many events, the secrets of all records are learnt afresh.
const MOST_CHANGES: u64 = 500;

/// A hook gave no verdict: its program could not be run, or timed out.
#[derive(Debug)]
pub(crate) struct NoVerdict(pub(crate) String);

impl fmt::Display for NoVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoVerdict {}

/// Why a hook did not succeed, with the secrets masked.
pub(crate) struct HookFailure {
    hook: &'static str,
    pub(crate) reason: String,
    violations: Vec<Violation>,
    has_verdict: bool,
}

impl fmt::Display for HookFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed: {}", self.hook, self.reason)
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

impl Published {
    /// Makes the `call` of a `hook`. If it fails or panics, the reason has the secrets of the
    /// namespace's records masked, and those of the `shown` ones, which need not be stored.
    pub(crate) fn call_hook<'m>(
        &self,
        hook: &'static str,
        shown: impl IntoIterator<Item = &'m Map>,
        call: impl FnOnce() -> HookResult,
    ) -> Result<(), HookFailure> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(call));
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
        let scrubber = self.scrubber(shown);
        let violations = violations.into_iter().map(|it| scrubber.violation(it));
        Err(HookFailure {
            hook,
            reason: scrubber.text(&error.to_string()),
            violations: violations.collect(),
            has_verdict: !error.is::<NoVerdict>(),
        })
    }

    /// The error of a write that a hook stopped. Without a verdict, the fault is the service's.
    pub(crate) fn stopped_by(&self, failure: HookFailure) -> Error {
        if !failure.has_verdict {
            self.tell(Notice::WriteFailed(failure.to_string()));
        }
        failure.into()
    }

    /// Knows the secrets of the stored records and of the `shown` ones. A hook may fail for each
    /// record in turn, so those that are stored are learnt once, and then only what has changed.
    fn scrubber<'m>(&self, shown: impl IntoIterator<Item = &'m Map>) -> Scrubber<'_> {
        let (schema, state) = (&self.rules.declaration.schema, self.read());
        let (cache, nseq) = (state.known_secrets.clone(), state.ledger.nseq);
        let cached = cache.lock().clone().and_then(|(since, known)| {
            if nseq - since > MOST_CHANGES {
                return None;
            }
            let events = (since..nseq).map(|it| state.event_after(it)?.ok());
            let changed = events.map(|it| Some(state.ledger.get(&it?.event.key).cloned()));
            Some((known, changed.collect::<Option<Vec<_>>>()?))
        });
        let (known, changed) = match cached {
            Some(cached) => {
                drop(state);
                cached
            }
            None => {
                // Taken out, so that no commit waits for the learning.
                let stored = state.ledger.records_in_any_order();
                let stored = Vec::from_iter(stored.map(|(_, record)| record.clone()));
                drop(state);
                let fields = stored.iter().map(|record| &record.content.fields);
                let known = Arc::new(Spellings::of(schema, fields));
                *cache.lock() = Some((nseq, known.clone()));
                (known, Vec::new())
            }
        };
        let mut records = Vec::from_iter(shown);
        records.extend(
            changed
                .iter()
                .flatten()
                .map(|record| &record.content.fields),
        );
        Scrubber::new(schema, records).and(known)
    }
}
