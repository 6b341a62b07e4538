//! Runs a daemon's checks of the whole state that a write or a hand edit would leave.

use std::collections::BTreeMap;

use mixdata::Map;
use mixprops_backends::{Ledger, Origin};

use super::hook_failure::HookFailure;
use super::published::Published;
use super::records::Records;
use super::validators::forbidding_writes;

impl Published {
    /// Judges `ledger` with the `changes` made, in which `None` removes a record. Only the holder of
    /// the writer may call this: a commit that waited for a slow check would hold up every reader.
    pub(super) fn check_state<'a>(
        &'a self,
        ledger: &'a Ledger,
        origin: &Origin,
        changes: impl FnOnce() -> BTreeMap<&'a str, Option<&'a Map>>,
    ) -> Result<(), HookFailure> {
        let checks = self.rules.validators.of_state();
        if checks.is_empty() {
            return Ok(());
        }
        let changes = changes();
        let records = Records::after(&self.rules.declaration, ledger, &changes);
        let run =
            || forbidding_writes(|| checks.iter().try_for_each(|check| check(&records, origin)));
        self.call_hook("check", changes.values().flatten().copied(), run)
    }
}
