//! From provisioning to active or failed.

use mixprops_backends::{Lifecycle, Origin, Record};

use super::backlog::Backlog;
use crate::api::{Completion, Error, ErrorCode, Result};
use crate::engine::{Action, Applied, Basis, Committed, Engine, Request, Step, Written};

/// The reason of a saga that was cut off by a crash, and then failed in its replay.
const REPLAY_EXHAUSTED: &str = "provisioning_crash_replay_exhausted";

/// Runs `after_set` for the record as of an `nseq`, and says why it failed if it did.
type AfterSet<'a> = &'a dyn Fn(u64, Option<&Record>, &Record) -> Option<String>;

/// The saga of one key, whose lock `after_set` has.
pub(super) struct Saga<'a> {
    pub(super) engine: &'a Engine,
    pub(super) backlog: &'a Backlog,
    pub(super) key: &'a str,
    pub(super) after_set: AfterSet<'a>,
    /// That of the set, which its completion repeats.
    pub(super) cause: Option<String>,
}

impl Saga<'_> {
    /// Takes a set that is durable to its end.
    pub(super) fn run(&self, set: &Written) -> Result<Completion> {
        let version = set.version;
        let unfinished = |error: Error| {
            error.during(format_args!(
                "version {version} is committed, but its saga is not complete"
            ))
        };
        let (mut current, mut nseq) = (set.new.clone(), set.nseq);
        while let Some(record) = current {
            let lifecycle = ending((self.after_set)(nseq, set.old.as_deref(), &record));
            if let Some(completion) = self
                .complete(Basis::of(Some(&record)), lifecycle)
                .map_err(unfinished)?
            {
                return Ok(completion);
            }
            // A hand edit changed the record under the hook, which must see what is there now.
            let state = self.engine.published.writable().map_err(unfinished)?;
            (current, nseq) = (state.ledger.get(self.key).cloned(), state.ledger.nseq);
        }
        Err(unfinished(Error::new(
            ErrorCode::NotFound,
            "the record was removed by hand meanwhile",
        )))
    }

    /// Ends a saga that no caller waits for, unless the namespace is held or broken.
    pub(super) fn replay(&self) {
        let Ok(state) = self.engine.published.writable() else {
            return;
        };
        let (record, nseq) = (state.ledger.get(self.key).cloned(), state.ledger.nseq);
        let was_interrupted = state.interrupted.contains(self.key);
        drop(state);
        let result = self.backlog.take_result(self.key);
        let Some(record) = record.filter(|it| it.lifecycle == Some(Lifecycle::Provisioning)) else {
            return;
        };
        let basis = Basis::of(Some(&record));
        let lifecycle = match result {
            Some((seen, lifecycle)) if seen == basis => lifecycle,
            _ => {
                let failure = (self.after_set)(nseq, None, &record);
                ending(failure.map(|reason| {
                    if was_interrupted {
                        REPLAY_EXHAUSTED.into()
                    } else {
                        reason
                    }
                }))
            }
        };
        // A hand edit or an outage in the way asks for another replay when it is over.
        let _ = self.complete(basis, lifecycle);
    }

    /// Commits the end of a saga; `None` if the record has moved on. After an error the result is
    /// kept, to be committed once the namespace takes writes again.
    fn complete(&self, basis: Basis, lifecycle: Lifecycle) -> Result<Option<Completion>> {
        let step = Step::new(self.key, Action::Complete(lifecycle.clone()));
        let origin = Origin {
            cause: self.cause.clone(),
            ..self.engine.rules.own_origin()
        };
        let applied = self.engine.submit(Request {
            shown: Some(vec![(self.key.to_owned(), basis)]),
            ..Request::new(vec![step], origin)
        });
        match applied {
            Ok(Applied::Done(Committed { versions, nseq, .. })) => Ok(Some(Completion {
                version: versions[0],
                nseq,
                lifecycle,
            })),
            Ok(Applied::Overtaken) => Ok(None),
            Err(refusal) => {
                self.backlog.keep_result(self.key, basis, lifecycle);
                Err(refusal.alone())
            }
        }
    }
}

fn ending(failure: Option<String>) -> Lifecycle {
    failure.map_or(Lifecycle::Active, |reason| Lifecycle::Failed { reason })
}
