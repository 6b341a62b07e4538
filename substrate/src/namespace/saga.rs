//! From provisioning to active or failed.

use mixprops_backends::{Lifecycle, Record};

use crate::engine::{Action, Applied, Basis, Core, Request, Step};
use crate::hooks::Stage;
use crate::{Completion, Error, ErrorCode, Result};

/// The reason of a saga that was cut off by a crash, and then failed in its replay.
const REPLAY_EXHAUSTED: &str = "provisioning_crash_replay_exhausted";

impl Core {
    /// Takes a set that is durable to its end. The caller holds the key's lock.
    pub(crate) fn run_saga(&self, key: &str, set: &Step) -> Result<Completion> {
        let unfinished = |error: Error| {
            error.during(format_args!(
                "version {} is committed, but its saga is not complete",
                set.version
            ))
        };
        let (mut current, mut nseq) = (set.new.clone(), set.nseq);
        while let Some(record) = current {
            let lifecycle = self.provision(key, nseq, set.old.as_deref(), &record);
            let completed = self.complete(key, Basis::of(Some(&record)), lifecycle);
            if let Some(completion) = completed.map_err(unfinished)? {
                return Ok(completion);
            }
            // A hand edit changed the record under the hook, which must see what is there now.
            let state = self.writable_state().map_err(unfinished)?;
            (current, nseq) = (state.ledger.get(key).cloned(), state.ledger.nseq);
        }
        Err(unfinished(Error::new(
            ErrorCode::NotFound,
            "the record was removed by hand meanwhile",
        )))
    }

    /// Ends a saga that no caller waits for, unless the namespace is held or broken. The caller
    /// holds the key's lock.
    pub(crate) fn replay_saga(&self, key: &str) {
        let Ok(state) = self.writable_state() else {
            return;
        };
        let (record, nseq) = (state.ledger.get(key).cloned(), state.ledger.nseq);
        let was_interrupted = state.interrupted.contains(key);
        drop(state);
        let result = self.follow_ups.take_result(key);
        let Some(record) =
            record.filter(|record| record.lifecycle == Some(Lifecycle::Provisioning))
        else {
            return;
        };
        let basis = Basis::of(Some(&record));
        let lifecycle = match result {
            Some((seen, lifecycle)) if seen == basis => lifecycle,
            _ => match self.provision(key, nseq, None, &record) {
                Lifecycle::Failed { .. } if was_interrupted => Lifecycle::Failed {
                    reason: REPLAY_EXHAUSTED.into(),
                },
                lifecycle => lifecycle,
            },
        };
        // A hand edit or an outage in the way asks for another replay when it is over.
        let _ = self.complete(key, basis, lifecycle);
    }

    /// Runs `after_set` for the record as of `nseq`, and says where that leaves it.
    fn provision(&self, key: &str, nseq: u64, old: Option<&Record>, new: &Record) -> Lifecycle {
        self.tell_of_edits(key, nseq);
        match self.run_after(Stage::AfterSet, key, old, Some(new)) {
            None => Lifecycle::Active,
            Some(failure) => Lifecycle::Failed {
                reason: failure.reason,
            },
        }
    }

    /// Commits the end of a saga; `None` if the record has moved on. After an error the result is
    /// kept, to be committed once the namespace takes writes again.
    fn complete(
        &self,
        key: &str,
        basis: Basis,
        lifecycle: Lifecycle,
    ) -> Result<Option<Completion>> {
        let applied = self.submit(Request {
            key: key.to_owned(),
            action: Action::Complete(lifecycle.clone()),
            if_version: None,
            read_at: None,
            basis: Some(basis),
            origin: self.own_origin(),
        });
        match applied {
            Ok(Applied::Done(Step { version, nseq, .. })) => Ok(Some(Completion {
                version,
                nseq,
                lifecycle,
            })),
            Ok(Applied::Overtaken) => Ok(None),
            Err(error) => {
                self.follow_ups.keep_result(key, basis, lifecycle);
                Err(error)
            }
        }
    }
}
