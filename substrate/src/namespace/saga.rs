//! From provisioning to active or failed.

use mixprops_backends::{Lifecycle, Record};

use crate::engine::{Action, Applied, Core, Request, Step};
use crate::hooks::Stage;
use crate::{Completion, Error, ErrorCode, Result};

impl Core {
    /// Takes a set that is durable to its end. The caller holds the key's lock.
    pub(crate) fn run_saga(&self, key: &str, set: &Step) -> Result<Completion> {
        let unfinished = |error: Error| {
            error.during(format_args!(
                "version {} is committed, but its saga is not complete",
                set.version
            ))
        };
        let mut current = set.new.clone();
        while let Some(record) = current {
            let lifecycle = self.provision(key, set.old.as_deref(), &record);
            if let Some(completion) = self
                .complete(key, record.version, lifecycle)
                .map_err(unfinished)?
            {
                return Ok(completion);
            }
            // A hand edit changed the record under the hook, which must see what is there now.
            current = self
                .writable_state()
                .map_err(unfinished)?
                .ledger
                .get(key)
                .cloned();
        }
        Err(unfinished(Error::new(
            ErrorCode::NotFound,
            "the record was removed by hand meanwhile",
        )))
    }

    /// Runs `after_set`, and says where that leaves the record.
    pub(crate) fn provision(&self, key: &str, old: Option<&Record>, new: &Record) -> Lifecycle {
        let old = old.map(|old| &old.content.fields);
        match self.run_hook(Stage::AfterSet, key, old, Some(&new.content.fields)) {
            Ok(()) => Lifecycle::Active,
            Err(failure) => {
                tracing::warn!("{} {key:?}: {failure}", self.qualified);
                Lifecycle::Failed {
                    reason: failure.reason,
                }
            }
        }
    }

    /// Commits the end of the saga of `version`; `None` if the record has moved on. After an error
    /// the result is kept, to be committed once the namespace takes writes again.
    pub(crate) fn complete(
        &self,
        key: &str,
        version: u64,
        lifecycle: Lifecycle,
    ) -> Result<Option<Completion>> {
        let applied = self.submit(Request {
            key: key.to_owned(),
            action: Action::Complete(lifecycle.clone()),
            if_version: None,
            basis: Some(version),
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
                self.follow_ups.keep_result(key, version, lifecycle);
                Err(error)
            }
        }
    }
}
