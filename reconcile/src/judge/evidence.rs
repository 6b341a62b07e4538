//! All that bears on a namespace, apart from its record file.

use std::borrow::Cow;

use mixdata::Map;
use mixprops_backends::{
    Acknowledgement, Ancestry, AuditKey, Digest, Ledger, Refusal, RestoreRequest, Standing,
};
use mixprops_schema::{Declaration, Violation};

use super::divergence::Divergence;

/// The checks that a daemon adds to its schema's, given a key and a stored record.
pub type RecordCheck<'a> = &'a dyn Fn(&str, &Map) -> Vec<Violation>;

/// A daemon's checks of all its records, given the known ones and how they would change.
type StateCheck<'a> = &'a dyn Fn(&Ledger, &Divergence) -> Vec<Violation>;

/// Which records are held against the schema.
#[derive(Clone, Copy)]
pub enum Vetting<'a> {
    /// Those that differ from the history's.
    Edits,
    /// The others too, as another schema may have accepted them. With the daemon's struct.
    All(RecordCheck<'a>),
}

/// What a record file, or a database, is judged by.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// Its schema and policies.
    pub declaration: &'a Declaration,
    /// How far its history can be believed.
    pub standing: &'a Standing,
    /// The records that the history has.
    pub ledger: &'a Ledger,
    /// The history's key.
    pub audit_key: &'a AuditKey,
    /// The text that was last accepted, or one shortly before it; empty if there is none.
    pub accepted_text: &'a [u8],
    /// Where the file comes from.
    pub ancestry: &'a Ancestry,
    /// Whether the daemon has not served the namespace yet.
    pub is_starting: bool,
    /// Which records are held against the schema.
    pub vetting: Vetting<'a>,
    /// The operator's word, if one is waiting.
    pub acknowledgement: Option<&'a Acknowledgement>,
    /// The records that the operator wants back in a database, if any.
    pub request: Option<&'a RestoreRequest>,
    /// The daemon's own checks, if they are at hand.
    pub check: RecordCheck<'a>,
    /// Its checks of the state that would result, likewise.
    pub check_state: StateCheck<'a>,
    /// What the daemon made of the file, for whoever lacks what it knows.
    pub refusal: Option<&'a Refusal>,
}

impl Evidence<'_> {
    /// The records that the history vouches for.
    pub fn known(&self) -> Cow<'_, Ledger> {
        match self.standing {
            Standing::Damaged(_) => Cow::Owned(Ledger::new(self.declaration)),
            _ => Cow::Borrowed(self.ledger),
        }
    }

    /// Whether the history has neither an event nor a version of the file.
    pub fn has_accepted_nothing(&self) -> bool {
        self.standing.accepted_hash().is_none() && self.ledger.nseq == 0
    }

    pub(crate) fn is_damaged(&self) -> bool {
        matches!(self.standing, Standing::Damaged(_))
    }

    /// With a damaged history, there is no telling that there were no records.
    pub(crate) fn may_be_empty(&self) -> bool {
        self.ledger.is_empty() && !self.is_damaged()
    }

    pub(crate) fn was_found_at_start(&self, hash: Digest) -> bool {
        self.is_starting || self.refusal == Some(&Refusal::Idle(hash))
    }
}
