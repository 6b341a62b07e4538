//! An operator's word that the edit which holds a namespace may go in.

use mixprops_backends::{Acknowledgement, Timestamp};
use mixprops_reconcile::{Consent, Trouble};

use super::repair::Deed;
use super::{Repair, StoredNamespace, explain};
use crate::{Error, ErrorCode, Result, ServiceBuilder};

impl ServiceBuilder {
    /// Does the job of a daemon's `--acknowledge-reconcile` flag, in place of [`open`](Self::open):
    /// lets in the hand edit that holds `namespace`, if it passes the validators, and no later one.
    ///
    /// `namespace` is such as `accounts` or `maild.accounts`. The daemon may be running or not.
    /// Returns a report for the operator, which shows no secret. It is no error if nothing is held.
    pub fn acknowledge_reconcile(self, namespace: &str) -> Result<String> {
        let repair = self.offline(namespace)?.acknowledge(None)?;
        if repair.is_complete() {
            Ok(repair.to_string())
        } else {
            Err(Error::unavailable(repair.to_string()))
        }
    }
}

impl StoredNamespace {
    /// Lets in the hand edit that holds the namespace, and no later one. With `expect`, it fails
    /// unless that is the edit's [token](super::Diff::token). It is no error if nothing is held.
    pub fn acknowledge(&self, expect: Option<&str>) -> Result<Repair> {
        self.consent(Consent::Edit, expect)
    }

    /// As [`acknowledge`](Self::acknowledge), and if the history is damaged, has the daemon set it
    /// aside and begin a new one from the records in the file.
    pub fn acknowledge_new_history(&self, expect: Option<&str>) -> Result<Repair> {
        self.consent(Consent::NewHistory, expect)
    }

    fn consent(&self, consent: Consent, expect: Option<&str>) -> Result<Repair> {
        let mut deed = Deed::nothing("Nothing to acknowledge");
        let Some(file) = self.file() else {
            return self.conclude(deed);
        };
        let by = format!("operator:uid-{}", nix::unistd::getuid());
        let (known, sighting) = self.observe(&file, 0)?;
        let inspection = self.usable(&file, self.inspect(&known, sighting))?;
        if let (Some(expected), Some(token)) = (expect, &inspection.token)
            && expected != token
        {
            let (name, diff) = (self.name(), self.command("diff"));
            let message = format!(
                "the edit of {name} is not the one with that token, so nothing was acknowledged\n\
                 Look at it again with {diff}"
            );
            return Err(Error::new(ErrorCode::Conflict, message));
        }
        let new_history = match &inspection.trouble {
            None => None,
            Some(Trouble::Unacknowledged(_) | Trouble::Unadopted) => Some(false),
            Some(Trouble::HistoryUntrusted(_)) if consent == Consent::NewHistory => Some(true),
            Some(trouble) => return Err(self.refusal(&file, trouble)),
        };
        if let (Some(new_history), Some(token)) = (new_history, inspection.token.clone()) {
            deed.notes = vec![format!("Acknowledged, with token {token}")];
            let given = Acknowledgement {
                token,
                by,
                at: Timestamp::now(),
                new_history,
            };
            // Should the file have changed since it was read, the token is void.
            self.locked(|| self.sidecar.acknowledge(&given).map_err(explain))?;
            deed.written = true;
        }
        deed.changes = self.changes(&known, inspection.divergence);
        self.conclude(deed)
    }
}
