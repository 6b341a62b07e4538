//! What goes into a transaction or an apply, and what comes out.

use std::fmt;

use mixdata::Value;
use mixprops_admin::RecordDiff;
use mixprops_backends::Lifecycle;
use serde::{Deserialize, Serialize};

/// The most ops in a transaction, and the most records given to an apply.
pub const MAX_OPS: usize = 200_000;

/// One step of a transaction. It sees what the steps before it did.
#[derive(Clone)]
#[must_use]
pub struct Op {
    pub(crate) key: String,
    pub(crate) kind: OpKind,
    pub(crate) if_version: Option<u64>,
    pub(crate) if_absent: bool,
}

#[derive(Clone)]
pub(crate) enum OpKind {
    Merge(Value),
    Replace(Value),
    Delete,
    Rename(String),
    Check,
}

impl Op {
    /// Merges `fields` into the record, which it creates if need be. A nil unsets a field.
    pub fn set(key: impl Into<String>, fields: impl Into<Value>) -> Self {
        Self::new(key, OpKind::Merge(fields.into()))
    }

    /// Makes `fields` the whole record.
    pub fn replace(key: impl Into<String>, fields: impl Into<Value>) -> Self {
        Self::new(key, OpKind::Replace(fields.into()))
    }

    /// Removes a record, which must exist.
    pub fn delete(key: impl Into<String>) -> Self {
        Self::new(key, OpKind::Delete)
    }

    /// Moves a record to a key that has none. In a file it keeps its place and its comments.
    pub fn rename(key: impl Into<String>, to: impl Into<String>) -> Self {
        Self::new(key, OpKind::Rename(to.into()))
    }

    /// Changes nothing, and only has its condition checked. With none, the record must exist.
    pub fn check(key: impl Into<String>) -> Self {
        Self::new(key, OpKind::Check)
    }

    /// The record, or its tombstone, must be at this version; 0 if there must be neither.
    pub fn if_version(mut self, version: u64) -> Self {
        self.if_version = Some(version);
        self
    }

    /// The key must have no record. It may have a tombstone.
    pub fn if_absent(mut self) -> Self {
        self.if_absent = true;
        self
    }

    pub(super) fn new(key: impl Into<String>, kind: OpKind) -> Self {
        Self {
            key: key.into(),
            kind,
            if_version: None,
            if_absent: false,
        }
    }
}

impl OpKind {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Merge(_) | Self::Replace(_) => "set",
            Self::Delete => "delete",
            Self::Rename(_) => "rename",
            Self::Check => "check",
        }
    }
}

impl fmt::Debug for Op {
    /// Leaves out the fields, which may be secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Op({} {:?})", self.kind.name(), self.key)
    }
}

/// How to make a transaction.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TransactOptions {
    /// Why, for the history. At most 1 KiB.
    pub cause: Option<String>,
    /// Go ahead only if this is still the namespace's last event.
    pub if_nseq: Option<u64>,
    /// Judge it, with the namespace's checks, but write nothing and run no other hook.
    pub dry_run: bool,
    /// As in [`WriteOptions`](super::WriteOptions), for the earliest of the reads.
    #[doc(hidden)]
    pub read_at: Option<u64>,
}

impl TransactOptions {
    /// Records why.
    #[must_use]
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    /// Makes it depend on the whole namespace being as it was at `nseq`.
    #[must_use]
    pub fn if_nseq(mut self, nseq: u64) -> Self {
        self.if_nseq = Some(nseq);
        self
    }

    /// Only says what would happen.
    #[must_use]
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }
}

/// How to apply records.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// Delete the records that are not given.
    pub prune: bool,
    /// Have the reply say how each record changes.
    pub diff: bool,
    /// The cause, the condition, and whether it is a dry run.
    pub transaction: TransactOptions,
}

impl ApplyOptions {
    /// Deletes the records that are not given.
    #[must_use]
    pub fn prune(mut self) -> Self {
        self.prune = true;
        self
    }

    /// Asks for the diff.
    #[must_use]
    pub fn diff(mut self) -> Self {
        self.diff = true;
        self
    }
}

impl From<TransactOptions> for ApplyOptions {
    fn from(transaction: TransactOptions) -> Self {
        Self {
            transaction,
            ..Self::default()
        }
    }
}

/// A transaction that is durable, or would be made if it were no dry run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TransactReply {
    /// The namespace's name.
    pub namespace: String,
    /// Its last event. If it made none, or is a dry run, the last event before it.
    pub nseq: u64,
    /// Whether any op changed a record.
    pub changed: bool,
    /// One for each op, in order.
    pub results: Vec<OpResult>,
    /// As in a [`SetReply`](super::SetReply).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What one op did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpResult {
    /// The record's key; after a rename, the new one.
    pub key: String,
    /// The version that the op, and its saga, left the record or its tombstone at.
    pub version: u64,
    /// Whether the record is new.
    pub created: bool,
    /// As in a [`SetReply`](super::SetReply).
    pub changed: bool,
    /// How its saga ended, in a Saga namespace.
    #[serde(flatten, with = "super::wire_lifecycle")]
    pub lifecycle: Option<Lifecycle>,
}

/// What an apply did or, in a dry run, would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApplyReply {
    /// The namespace's name.
    pub namespace: String,
    /// As in a [`TransactReply`].
    pub nseq: u64,
    /// Whether any record is created, updated or deleted.
    pub changed: bool,
    /// How many records are new.
    pub created: usize,
    /// How many have other fields.
    pub updated: usize,
    /// How many are pruned.
    pub deleted: usize,
    /// How many were given as they are.
    pub unchanged: usize,
    /// How each record changes, if that was asked for.
    #[serde(default)]
    pub changes: Vec<RecordDiff>,
    /// The records whose saga failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<OpResult>,
    /// As in a [`SetReply`](super::SetReply).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
