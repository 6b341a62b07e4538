//! What an operator does to a state folder, with the daemon up or down. This crate is part of
//! `mixprops` and has no stable API of its own: use the commands' `--json` output.
//!
//! Each command is a function of a [`StoredNamespace`] that returns data, which serializes as that
//! output. Only [`migrate()`] writes a journal, and only [`export()`] shows a secret. Called by root, they touch files only as
//! the owner of the namespace's sidecar.

mod acknowledge;
mod applied;
mod author;
mod changes;
mod check;
mod diff;
mod edit;
mod error;
mod export;
mod forecast;
mod log;
mod migrate;
mod monitor;
mod namespace;
mod owner;
mod period;
mod poll;
mod purge;
mod rebuild;
mod repair;
mod restore;
mod rewrite;
mod status;
mod verify;
mod view;

pub use acknowledge::{Consent, acknowledge};
pub use applied::Applied;
pub use author::{actor_of, author, login_uid, user_name};
pub use changes::{FieldDiff, RecordDiff};
pub use check::{check, check_file};
pub use diff::{Diff, diff};
pub use edit::{Draft, Submission};
pub use error::{AdminError, ErrorKind};
pub use export::{Export, ExportOptions, export, exported_entries};
pub use forecast::forecast;
pub use log::{Log, LogEntry, log};
pub use migrate::{Migrated, MigrationStep, migrate};
pub use mixprops_reconcile::counted;
pub use monitor::{Answer, Checkup, monitor};
pub use namespace::{Checks, StoredNamespace};
pub use period::{Moment, Period};
pub use purge::{Purged, purge};
pub use repair::{Effect, Repair, Run};
pub use restore::{Restore, Source, restore};
pub use rewrite::rewrite_file;
pub use status::{Health, LastSave, Status, status};
pub use verify::{Verification, verify};
