//! What a hand edit means. This crate is part of `mixprops` and has no stable API of its own.
//!
//! [`assess`] compares a reading of the record file with the last-known records, and [`decide`]
//! says what follows from that under a policy. Both are pure, and both the daemon and the offline
//! commands use them. [`Trouble`] explains a held or broken namespace, and [`FileWatcher`] says
//! when a save has settled.

mod activity;
mod assess;
mod compare;
mod decide;
mod merge;
mod trouble;
mod watcher;

pub use assess::{Assessment, Reading, assess, assess_without_history, check_records};
pub use compare::{Divergence, RecordChange, RecordCheck};
pub use decide::{Consent, Outcome, Situation, decide};
pub use merge::{Clash, Entries, Merge, merge};
pub use trouble::{Loss, Trouble, command_line, quoted};
pub use watcher::{FileWatcher, Gate};
