//! Crash-safe stores. This crate is part of `mixprops` and has no stable API of its own.
//!
//! A namespace's records live in memory, in a [`Ledger`]. A [`Batch`] turns changes into
//! [`Transition`]s, a [`PropertyStore`] makes those durable, and the ledger then applies them.
//! [`FileStore`] keeps a `.mix` or `.toml` file and a journal, doing all its I/O through [`Disk`].
//! It knows no policy: it reports that the file changed, and its caller decides what that means.

mod atomic;
mod batch;
mod digest;
mod disk;
mod error;
mod event;
mod file;
mod journal;
mod ledger;
mod memory;
mod parallel;
mod record;
mod sidecar;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
mod time;

pub use atomic::{replace_file, write_atomically};
pub use batch::{Batch, Origin};
pub use digest::{AuditKey, Digest};
pub use disk::{Access, Disk, DiskFile, Lock, OsDisk, Rename};
pub use error::StoreError;
pub use event::{Change, Event, Transition, Verb};
pub use file::{
    FileStore, Found, History, MAX_FILE_BYTES, RecordFile, STAGED_SUFFIX, Sighting, Survey,
};
pub use ledger::{Ledger, Tombstone};
pub use memory::MemoryStore;
pub use record::{Content, Lifecycle, Record};
pub use sidecar::{Acknowledgement, Sidecar, Verdict, claim_state_folder};
#[cfg(feature = "sqlite")]
pub use sqlite::{DatabaseSurvey, SqliteStore, survey_database};
pub use store::{Loaded, PropertyStore, Retention, Tidy};
pub use time::Timestamp;
