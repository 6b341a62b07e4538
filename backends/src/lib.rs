//! Crash-safe stores. This crate is part of `mixprops` and has no stable API of its own.
//!
//! A namespace's records live in memory, in a [`Ledger`]. A [`Batch`] turns changes into
//! [`Transition`]s, a [`Store`] makes those durable, and the ledger then applies them. [`Stores`]
//! opens the stores of a daemon, and [`inspect`] reads one from outside. Files and time are reached
//! only through a [`Host`]. No store knows policy: it reports what it finds, and its caller decides
//! what that means.

mod clock;
mod disk;
mod error;
mod file;
mod journal;
mod memory;
mod model;
mod open;
mod parallel;
mod paths;
mod purge;
mod relocation;
mod sidecar;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
pub mod timing;

pub use clock::{Clock, Timestamp};
pub use disk::{
    Access, Disk, DiskFile, FileInfo, Host, Lock, LockKind, Loss, MAX_FILE_BYTES, OsDisk, Rename,
    Replaced, Replacement, is_staged_for, peer_groups, possible_targets,
};
pub use error::StoreError;
pub use file::{glance_at_events, trace};
pub use model::{
    Ancestry, AuditKey, Base, Batch, Change, Content, Departures, Descent, Difference, Digest,
    Event, Former, Issuer, Ledger, Lifecycle, Lineage, Origin, Record, Retention, Rewind,
    SaveOutcome, SaveReport, Tombstone, Transition, Undo, Verb, is_within,
};
pub use open::{Stores, inspect, inspect_locked};
pub use paths::quoted;
pub use purge::Purge;
pub use relocation::Relocation;
pub use sidecar::{
    Acknowledgement, Author, Authorship, BrokerState, CommitLock, CopyKind, Daemon, FailedRun,
    FileContent, Inventory, Owner, Progress, RecordFile, Refusal, Report, Reporter, RestoreRequest,
    Sidecar, Vault,
};
pub use store::{
    Accepted, Depth, EditableStore, History, Inspection, Merged, Scope, Standing, Store,
    WatchedPaths,
};
