//! Waiting for `on_change`.

use std::time::Duration;

use mixprops_schema::ConformanceLevel::L4;

use super::Namespace;
use crate::api::{Error, Result};
use crate::auth::Capability;
use crate::watch::Watch;

impl Namespace {
    /// Waits until [`on_change`](crate::NamespaceSpec::on_change) has applied the state at `nseq`
    /// or a later one; with `None`, every change so far. Without that hook it returns at once.
    ///
    /// It fails as a `hook_error` as soon as a run for that state has failed, and as `unavailable`
    /// when the time is up or the service closes. The changes stand, and the hook is tried again.
    pub fn wait_applied(&self, nseq: Option<u64>, timeout: Duration) -> Result<()> {
        let Some(mut outcome) = self.watch_applied(nseq)? else {
            return Ok(());
        };
        match outcome.next_timeout(timeout) {
            Some(outcome) => outcome?,
            None if outcome.has_ended() => Err(self.published().closed()),
            None => Err(Error::not_applied_within(timeout)),
        }
    }

    /// As [`wait_applied`](Self::wait_applied), on any runtime. It has no timeout: drop it to give up.
    pub async fn wait_applied_async(&self, nseq: Option<u64>) -> Result<()> {
        let Some(outcome) = self.watch_applied(nseq)? else {
            return Ok(());
        };
        let outcome = outcome.into_stream().recv().await;
        outcome.ok_or_else(|| self.published().closed())??
    }

    fn watch_applied(&self, nseq: Option<u64>) -> Result<Option<Watch<Result<()>>>> {
        self.admit(Capability::Write, L4)?;
        let nseq = match nseq {
            Some(nseq) => nseq,
            None => self.published().readable()?.ledger.nseq,
        };
        let applier = self.hosted.applier.as_ref();
        Ok(applier.map(|applier| Watch::new([applier.outcome(nseq)])))
    }
}
