//! A history that takes over from a damaged one, and uses none of its numbers again.

use mixdata::Map;
use mixprops_schema::Declaration;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::digest::AuditKey;
use super::event::Event;
use super::ledger::Ledger;
use super::origin::Origin;
use super::transition::Transition;
use crate::clock::Timestamp;
use crate::error::Result;

/// No real counter gets this far, so a larger number is damage.
const PLAUSIBLE: u64 = 1 << 53;

/// The highest numbers that a history has given out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HighWater {
    pub(crate) nseq: u64,
    pub(crate) audit_epoch: u64,
    pub(crate) version: u64,
}

impl HighWater {
    pub(crate) fn of(ledger: &Ledger) -> Self {
        let records = ledger.records_in_any_order().map(|(_, it)| it.version);
        let tombstones = ledger.tombstones().map(|(_, it)| it.version);
        Self {
            nseq: ledger.nseq,
            audit_epoch: ledger.audit_epoch,
            version: records.chain(tombstones).max().unwrap_or(0),
        }
    }

    pub(crate) fn follow(&mut self, event: &Event) {
        (self.nseq, self.audit_epoch) = (event.nseq, event.audit_epoch);
        self.version = self.version.max(event.version);
    }

    /// Rises to every number in damaged `items` that is ours, not a user's. Tabs and line breaks
    /// part them.
    pub(crate) fn salvage(&mut self, items: &[u8]) {
        for item in String::from_utf8_lossy(items).split(['\t', '\n']) {
            let unquoted = without_strings(item);
            let ours = unquoted.split("fields: ").next().unwrap_or_default();
            for (label, highest) in [
                (" nseq: ", &mut self.nseq),
                (" audit_epoch: ", &mut self.audit_epoch),
                (" version: ", &mut self.version),
            ] {
                let after_label = ours.split_once(label).map(|(_, rest)| rest);
                let number = after_label.and_then(|rest| rest.split(',').next()?.parse().ok());
                *highest = (*highest).max(number.filter(|&n| n < PLAUSIBLE).unwrap_or(0));
            }
        }
    }
}

/// Keys, causes and reasons are users' text, and may look like anything.
fn without_strings(item: &str) -> String {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_outside = |&c: &char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        !is_quoted
    };
    item.chars().filter(is_outside).collect()
}

/// A fresh key, and the events that adopt the records under it.
pub(crate) struct NewHistory {
    pub(crate) key: AuditKey,
    /// The state before the transitions.
    pub(crate) ledger: Ledger,
    pub(crate) transitions: Vec<Transition>,
}

impl NewHistory {
    pub(crate) fn after(
        reached: HighWater,
        declaration: &Declaration,
        records: Vec<(String, Map)>,
        origin: &Origin,
        now: Timestamp,
    ) -> Result<Self> {
        let (key, mut ledger) = (AuditKey::generate()?, Ledger::new(declaration));
        // One number is left out, so that no watcher crosses over without listing again.
        (ledger.nseq, ledger.audit_epoch) = (reached.nseq + 1, reached.audit_epoch);
        let mut batch = Batch::new(&ledger, declaration, &key, now).above_version(reached.version);
        for (record_key, fields) in records {
            batch.reconcile(&record_key, Some(fields), origin);
        }
        let transitions = batch.finish();
        Ok(Self {
            key,
            ledger,
            transitions,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_is_never_read_as_a_counter() {
        let mut reached = HighWater::default();
        let items = [
            r#"["x nseq: 777, y", { version: 4, hash: "…", content: { fields: { nseq: 888, } } }]"#,
            r#"["\\\" version: 999, fields: ", { version: 5, hash: "…" }]"#,
            r#"{ version: 2, key: "a audit_epoch: 666, b", at: "…" }"#,
            r#"{ nseq: 9, audit_epoch: 3, version: 1, key: "k" }"#,
        ];
        reached.salvage(items.join("\t").as_bytes());
        let (nseq, audit_epoch, version) = (9, 3, 5);
        assert_eq!(
            reached,
            HighWater {
                nseq,
                audit_epoch,
                version
            }
        );
    }
}
