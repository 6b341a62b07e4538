//! What a writer asks of the engine, and what it is told.

use std::sync::Arc;

use mixprops_backends::{Digest, Lifecycle, Origin, Record};
use mixprops_schema::Patch;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) key: String,
    pub(crate) action: Action,
    /// The caller's condition.
    pub(crate) if_version: Option<u64>,
    /// The key must not have been deleted since this `nseq`.
    pub(crate) read_at: Option<u64>,
    /// What a hook was shown. If the record has moved on, nothing is done.
    pub(crate) basis: Option<Basis>,
    pub(crate) origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Action {
    Set(Patch),
    Delete,
    Complete(Lifecycle),
}

/// What a hook was shown at a key. The version alone would not tell: after a hard delete it starts
/// again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Basis {
    Absent,
    Record { version: u64, hash: Digest },
}

impl Basis {
    pub(crate) fn of(record: Option<&Record>) -> Self {
        record.map_or(Self::Absent, |&Record { version, hash, .. }| Self::Record {
            version,
            hash,
        })
    }
}

/// What became of a request that was not refused.
pub(crate) enum Applied {
    Done(Written),
    /// The record is no longer at the request's `basis`.
    Overtaken,
}

/// One event, with its record before and after.
pub(crate) struct Written {
    pub(crate) nseq: u64,
    pub(crate) version: u64,
    pub(crate) old: Option<Arc<Record>>,
    pub(crate) new: Option<Arc<Record>>,
    /// What its commit cost the record file.
    pub(crate) warnings: Vec<String>,
}
