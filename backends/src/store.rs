//! What every store does.

use crate::digest::AuditKey;
use crate::error::Result;
use crate::event::{Event, Transition};
use crate::file::FileStore;
use crate::ledger::Ledger;
use crate::sidecar::Sidecar;

/// Keeps one namespace's records and history. The caller holds the records in a [`Ledger`], so
/// reads never reach a store.
pub trait PropertyStore: Send {
    /// Settles whatever a crash or a failure left open, and returns what is stored.
    fn load(&mut self) -> Result<Loaded>;

    /// False before the first `load`, and after a failure that calls for another.
    fn is_loaded(&self) -> bool;

    /// Makes all of the transitions durable, or none of them. Only
    /// [`OutcomeUnknown`](crate::StoreError::OutcomeUnknown) leaves it open which.
    fn commit(&mut self, transitions: &[Transition]) -> Result<()>;

    /// Does work that commits put off. `ledger` is the state after the last commit.
    fn tidy(&mut self, ledger: &Ledger, scope: Tidy) -> Result<()>;

    /// Whether [`Tidy::Due`] will find work later without a further commit.
    fn has_chores(&self) -> bool {
        false
    }

    /// Its private folder, unless it keeps nothing on disk.
    fn sidecar(&self) -> Option<&Sidecar> {
        None
    }

    /// The store as one whose file a person may edit, if it is one.
    fn as_file(&mut self) -> Option<&mut FileStore> {
        None
    }
}

/// What a store holds.
#[derive(Debug)]
pub struct Loaded {
    /// The records. Those of a file store have their secrets masked, unless its file is as last
    /// accepted.
    pub ledger: Ledger,
    /// The last events, as many as the replay window has room for, oldest first.
    pub recent: Vec<Event>,
    /// The key for new events.
    pub audit_key: AuditKey,
}

/// How much put-off work to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tidy {
    /// Only what keeps disk use bounded; writers are waiting.
    Urgent,
    /// Also what has waited long enough.
    Due,
    /// All of it, as before closing.
    All,
}

/// How much history a store keeps. It never keeps less than the replay window.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// The number of events.
    pub events: usize,
    /// Fewer are kept if they would take more bytes than this.
    pub bytes: usize,
    /// A journal grows by at least this much before it is compacted.
    pub slack_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            events: 10_000,
            bytes: 64 << 20,
            slack_bytes: 1 << 20,
        }
    }
}
