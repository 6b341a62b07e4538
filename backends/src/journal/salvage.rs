//! The highest numbers that can still be read in a damaged journal.

use serde::{Deserialize, Serialize};

/// No real counter gets this far, so a larger number is damage.
const PLAUSIBLE: u64 = 1 << 53;

/// Numbers that a new history must start past.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HighWater {
    pub(crate) nseq: u64,
    pub(crate) audit_epoch: u64,
    pub(crate) version: u64,
}

impl HighWater {
    /// Rises to every number in `journal` that is ours, not a user's.
    pub(crate) fn salvage(&mut self, journal: &[u8]) {
        for piece in String::from_utf8_lossy(journal).split(['\t', '\n']) {
            let ours = piece.split("fields: ").next().unwrap_or_default();
            for (label, highest) in [
                (" nseq: ", &mut self.nseq),
                (" audit_epoch: ", &mut self.audit_epoch),
                (" version: ", &mut self.version),
            ] {
                let digits = ours
                    .split_once(label)
                    .and_then(|(_, rest)| rest.split(',').next());
                let number = digits.and_then(|digits| digits.parse().ok());
                *highest = (*highest).max(number.filter(|&n| n < PLAUSIBLE).unwrap_or(0));
            }
        }
    }
}
