//! `--wait` after a write.

use std::time::Duration;

use mixprops::{Error, ErrorCode};
use mixprops_backends::timing::ANSWER_WAIT;
use mixprops_bus::ClientError;
use tokio::time::timeout;

use super::Daemon;
use crate::failure::Failure;
use crate::globals::Qualified;

impl Daemon<'_> {
    /// With `patience`, waits until `on_change` has applied the write that ended at `nseq`.
    pub(crate) fn wait_applied(
        &self,
        nseq: u64,
        patience: Option<Duration>,
    ) -> Result<(), Failure> {
        let Some(patience) = patience else {
            return Ok(());
        };
        let Qualified { service, namespace } = self.target;
        let namespace = self.client.namespace(service, namespace);
        let waited = self.runtime.block_on(async {
            // A daemon that has hung keeps no time.
            let longest = patience.saturating_add(ANSWER_WAIT);
            timeout(longest, namespace.wait_applied(Some(nseq), patience)).await
        });
        let error = match waited {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(ClientError::Refused(error))) => error,
            Ok(Err(_)) => Error::new(ErrorCode::Unavailable, "the daemon has gone away"),
            Err(_) => Error::not_applied_within(patience),
        };
        let status = self
            .globals
            .suggest(&format!("status {} --wait", self.target));
        let message = format!("the change is saved as nseq {nseq}, but not applied: {error}");
        Err(Failure::from(Error::new(error.code(), message))
            .hint(format_args!(
                "a running daemon keeps trying; {status} waits for that"
            ))
            .field("nseq", nseq))
    }
}
