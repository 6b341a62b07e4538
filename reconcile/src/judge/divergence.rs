//! How a file's records differ from those that are known.

use mixdata::Map;
use mixprops_backends::{AuditKey, Ledger};

/// A record that was added, changed or removed by hand.
pub struct RecordChange {
    /// Its key.
    pub key: String,
    /// What the file has now; `None` if it was removed.
    pub new: Option<Map>,
}

/// How a file's records differ from a ledger's.
#[derive(Default)]
pub struct Divergence {
    /// In key order.
    pub changes: Vec<RecordChange>,
    /// The records that are the same, for those of which the ledger lacks the secrets or the order.
    pub revealed: Vec<(String, Map)>,
}

impl Divergence {
    /// Names this divergence and no other. Every reconciliation raises the epoch, so an
    /// acknowledgement of the token cannot be used twice.
    pub(crate) fn token(&self, ledger: &Ledger, audit_key: &AuditKey) -> String {
        let mut description = ledger.audit_epoch.to_be_bytes().to_vec();
        for (_, record) in ledger.records() {
            description.extend(record.hash.as_bytes());
        }
        for RecordChange { key, new } in &self.changes {
            description.push(u8::from(new.is_some()));
            let hash = audit_key.of_record(key, new.as_ref().unwrap_or(&Map::new()));
            description.extend(hash.as_bytes());
        }
        format!("{:.16}", audit_key.of_divergence(&description))
    }
}
