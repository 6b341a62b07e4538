//! What a writer asks of the engine, and what it is told.

use std::sync::Arc;

use mixprops_backends::{Digest, Lifecycle, Origin, Record};
use mixprops_schema::Patch;

use crate::api::{Completion, Error};

/// A transaction. A single write is one with one step.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) steps: Arc<Vec<Step>>,
    /// Whether the records that no step names are deleted.
    pub(crate) prunes: bool,
    /// The namespace must have had no event since this one.
    pub(crate) if_nseq: Option<u64>,
    /// No key may have been deleted since this `nseq`, unless its step wants it absent.
    pub(crate) read_at: Option<u64>,
    /// What the hooks were shown, event by event. If it would now do anything else, it does nothing.
    pub(crate) shown: Option<Vec<(String, Basis)>>,
    pub(crate) origin: Origin,
}

impl Request {
    pub(crate) fn new(steps: Vec<Step>, origin: Origin) -> Self {
        Self {
            steps: Arc::new(steps),
            prunes: false,
            if_nseq: None,
            read_at: None,
            shown: None,
            origin,
        }
    }

    /// The keys that its steps write.
    pub(crate) fn written_keys(&self) -> impl Iterator<Item = &str> {
        let keys = self
            .steps
            .iter()
            .flat_map(|Step { key, action, .. }| match action {
                Action::Check | Action::Fail(_) => [None, None],
                Action::Rename { to } => [Some(key), Some(to)],
                _ => [Some(key), None],
            });
        keys.flatten().map(String::as_str)
    }

    pub(crate) fn may_set(&self) -> bool {
        let mut actions = self.steps.iter().map(|step| &step.action);
        actions.any(|it| matches!(it, Action::Set(_) | Action::Rename { .. }))
    }

    pub(crate) fn may_delete(&self) -> bool {
        let mut actions = self.steps.iter().map(|step| &step.action);
        self.prunes || actions.any(|it| matches!(it, Action::Delete | Action::Rename { .. }))
    }
}

/// One op. It sees what the steps before it did.
pub(crate) struct Step {
    pub(crate) key: String,
    pub(crate) action: Action,
    pub(crate) if_version: Option<u64>,
    /// The key must have no record, whether or not it has a tombstone.
    pub(crate) if_absent: bool,
}

impl Step {
    pub(crate) fn new(key: impl Into<String>, action: Action) -> Self {
        Self {
            key: key.into(),
            action,
            if_version: None,
            if_absent: false,
        }
    }
}

pub(crate) enum Action {
    /// With [`Patch::Apply`], a record that it would not change gets no event.
    Set(Patch),
    Delete,
    Rename {
        to: String,
    },
    /// Only the step's condition. With none, the record must exist.
    Check,
    Complete(Lifecycle),
    /// The caller's op could not be made a step.
    Fail(Error),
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
    Done(Committed),
    /// The records are no longer as they were `shown`.
    Overtaken,
}

impl Applied {
    pub(super) fn is_change(&self) -> bool {
        matches!(self, Self::Done(it) if it.written.iter().any(Written::is_change))
    }
}

/// What a transaction did.
pub(crate) struct Committed {
    pub(crate) written: Vec<Written>,
    /// For each step, the version that it left its record at.
    pub(crate) versions: Vec<u64>,
    /// Its last event or, if it has none, the one before it.
    pub(crate) nseq: u64,
    /// What its commit cost the record file.
    pub(crate) warnings: Vec<String>,
}

impl Committed {
    /// What each of its events started from.
    pub(crate) fn bases(&self) -> Vec<(String, Basis)> {
        let basis = |it: &Written| (it.key.clone(), Basis::of(it.old.as_deref()));
        self.written.iter().map(basis).collect()
    }
}

/// One event, with its record before and after.
pub(crate) struct Written {
    /// The position of its step; `None` for a record that was pruned.
    pub(crate) step: Option<usize>,
    pub(crate) key: String,
    pub(crate) nseq: u64,
    pub(crate) version: u64,
    pub(crate) old: Option<Arc<Record>>,
    pub(crate) new: Option<Arc<Record>>,
    /// How its saga ended, once the hooks have run.
    pub(crate) completion: Option<Completion>,
    /// What its `after` hook reported.
    pub(crate) warning: Option<String>,
}

impl Written {
    pub(crate) fn records(&self) -> [Option<&Record>; 2] {
        [self.old.as_deref(), self.new.as_deref()]
    }

    /// Whether it left other fields than it found.
    pub(crate) fn is_change(&self) -> bool {
        let [old, new] = self.records().map(|record| Some(record?.hash));
        old != new
    }
}
