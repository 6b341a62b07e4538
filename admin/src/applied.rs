//! How far a namespace's `on_change` hook has come, and waiting for it.

use std::fmt;
use std::time::Duration;

use mixprops_backends::{Daemon, Progress};
use serde::Serialize;

use crate::error::Result;
use crate::namespace::StoredNamespace;
use crate::poll::poll;

/// What the `on_change` hook has applied, as its daemon last reported.
#[derive(Clone, Debug, Serialize)]
pub struct Applied {
    /// The last event whose state it has applied; 0 until a run has succeeded since the start.
    pub nseq: u64,
    /// Why its last run failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    progress: Progress,
    /// The event that it should have come to.
    #[serde(skip)]
    pub(crate) due: u64,
}

impl Applied {
    /// The `progress` of a namespace whose last event was `nseq` a moment before.
    pub(crate) fn new(progress: Progress, nseq: u64) -> Self {
        Self {
            nseq: progress.applied.unwrap_or(0).min(nseq),
            error: progress.failed.as_ref().map(|run| run.reason.clone()),
            progress,
            due: nseq,
        }
    }

    /// Whether the state that is due, or a later one, is applied.
    pub fn is_up_to_date(&self) -> bool {
        self.error.is_none() && self.progress.outcome(self.due) == Some(Ok(()))
    }

    /// Waits until a run has ended for the state that is due, or the daemon has gone.
    pub(crate) fn wait(&mut self, namespace: &StoredNamespace, patience: Duration) -> Result<()> {
        let (sidecar, due) = (&namespace.sidecar, self.due);
        let look = || namespace.as_owner(|| Ok((sidecar.daemon()?, sidecar.report()?)));
        let (_, report) = poll(&*sidecar.host().clock, patience, look, |looked| {
            let Ok((Daemon::Serving | Daemon::Unready, report)) = looked else {
                return true;
            };
            let progress = report.as_ref().and_then(|it| it.on_change.as_ref());
            progress.is_some_and(|it| it.outcome(due).is_some())
        })?;
        if let Some(progress) = report.and_then(|it| it.on_change) {
            *self = Self::new(progress, due);
        }
        Ok(())
    }
}

impl fmt::Display for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nseq, due) = (self.nseq, self.due);
        match (&self.error, self.progress.applied) {
            (Some(reason), _) => write!(f, "on_change failed: {reason}"),
            _ if self.is_up_to_date() => write!(f, "on_change has applied nseq {nseq}"),
            (None, None) => write!(f, "on_change has not applied nseq {due} yet"),
            (None, Some(_)) => write!(f, "on_change has applied nseq {nseq}, and not yet {due}"),
        }
    }
}
