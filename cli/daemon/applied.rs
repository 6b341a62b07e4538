//! `--wait` after a write.

use std::time::Duration;

use mixprops::{Error, ErrorCode};
use mixprops_backends::timing::ANSWER_WAIT;
use mixprops_bus::ClientError;
use tokio::time::timeout;

use super::Daemon;
use crate::failure::Failure;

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
        // A daemon that has hung keeps no time.
        let longest = patience.saturating_add(ANSWER_WAIT);
        let waited = self.call(async |namespace| {
            let waited = timeout(longest, namespace.wait_applied(Some(nseq), patience)).await;
            waited
                .unwrap_or_else(|_| Err(ClientError::Refused(Error::not_applied_within(patience))))
        });
        let error = match waited {
            Ok(()) => return Ok(()),
            Err(ClientError::Refused(error)) => error,
            Err(_) => Error::new(ErrorCode::Unavailable, "the daemon has gone away"),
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
