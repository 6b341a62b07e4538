//! What a hand edit means. This crate is part of `mixprops` and has no stable API of its own.
//!
//! [`judge`] is a pure function from what a store holds to what its daemon does about it. The daemon
//! and the operator's commands both go by it. [`Problem`] explains a held or broken namespace, and
//! [`FileWatcher`] says when a save has settled.

mod advice;
mod judge;
mod merge;
mod problem;
mod watcher;

pub use advice::{Subject, counted, lookalike_warnings, orphan_warning};
pub use judge::{
    Divergence, Evidence, Judgement, Outcome, Reading, RecordChange, RecordCheck, Vetting,
    check_records, judge, unreadable, unserved_warnings,
};
pub use merge::{Clash, Merge, merge};
pub use mixprops_backends::quoted;
pub use problem::{Doubt, Problem};
pub use watcher::{FileWatcher, Gate};
