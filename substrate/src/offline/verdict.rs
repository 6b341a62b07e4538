//! The daemon's side: it tells the offline commands what they cannot work out for themselves.

use mixprops_backends::{Digest, PropertyStore, RecordFile, StoreError, Verdict};
use mixprops_reconcile::Trouble;

use crate::engine::Core;

impl Core {
    /// Only this process can run its validators, so only it knows that the file fails them.
    pub(crate) fn leave_rejection(&self, file: &RecordFile, hash: Option<Digest>, why: &Trouble) {
        let verdict = match (hash, why) {
            (Some(file), Trouble::Invalid(findings)) if !self.validators.is_empty() => {
                let findings = findings.clone();
                Some(Verdict::Rejected { file, findings })
            }
            _ => None,
        };
        file.sidecar().leave_verdict(verdict.as_ref());
    }

    /// A reader may well succeed where the daemon's writes fail.
    pub(crate) fn leave_failure(&self, store: &dyn PropertyStore, error: &StoreError) {
        if let Some(sidecar) = store.sidecar()
            && !matches!(error, StoreError::NewerFormat { .. })
        {
            let verdict = Verdict::Failed(error.to_string());
            sidecar.leave_verdict(Some(&verdict));
        }
    }
}
