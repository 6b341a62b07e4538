//! From what a store holds to what its daemon does about it.

mod compare;
mod decide;
mod divergence;
mod evidence;
mod reading;
mod stale;
mod unfit;
mod unserved;

use mixdata::Map;
use mixprops_backends::{Accepted, Digest, FileContent, Refusal, RestoreRequest, Standing};
use mixprops_text::{Diagnostic, Format};

use crate::problem::Problem;
pub use compare::check_records;
use compare::compare;
use decide::{Consent, Decision, Situation, decide};
pub use divergence::{Divergence, RecordChange};
pub use evidence::{Evidence, RecordCheck, Vetting};
pub use reading::Reading;
pub use unfit::unreadable;
pub use unserved::unserved_warnings;

/// What follows from the evidence.
pub struct Judgement {
    /// What the daemon does.
    pub outcome: Outcome,
    /// How the stored records differ from the history's; not at all, if they cannot be used.
    pub divergence: Divergence,
    /// The save that they are from, if there is a usable one.
    pub save: Option<Accepted>,
    /// The hash of the file, if it could be read.
    pub hash: Option<Digest>,
}

/// What a daemon does about its store.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It serves, with no event.
    Serve,
    /// It commits an event for each record that differs, and serves.
    TakeIn {
        /// Who let the edit through, if anyone did.
        acknowledged_by: Option<String>,
    },
    /// It sets the history aside, adopts the records, and serves.
    BeginNewHistory {
        /// Who gave the history up.
        acknowledged_by: Option<String>,
    },
    /// It refuses writes until someone acts.
    Refuse(Problem),
}

/// Judges a namespace whose record file holds `file`. With no `file`, the store holds just the
/// records of the ledger: it is a database, or its file is as last accepted.
pub fn judge(evidence: &Evidence<'_>, file: Option<FileContent>) -> Judgement {
    let hash = evidence.hash_of(file.as_ref());
    let reading = evidence
        .read_hashed(file, hash)
        .and_then(|reading| match evidence.refusal {
            Some(Refusal::Rejected { file, findings }) if Some(*file) == hash => {
                Err(Problem::Invalid(findings.clone()))
            }
            _ => evidence.vet(&reading).map(|()| reading),
        });
    let (
        outcome,
        Reading {
            save, divergence, ..
        },
    ) = match reading {
        Ok(reading) => (evidence.outcome(&reading), reading),
        Err(problem) => (Outcome::Refuse(problem), Reading::default()),
    };
    Judgement {
        outcome,
        divergence,
        save,
        hash,
    }
}

impl Evidence<'_> {
    /// How the records in `file` differ from those known, or why they cannot go in. Only those
    /// that differ are validated.
    pub fn read(&self, file: Option<FileContent>) -> Result<Reading, Problem> {
        let hash = self.hash_of(file.as_ref());
        self.read_hashed(file, hash)
    }

    /// The same for the records that an operator wants back in a database.
    pub fn read_request(&self, request: &RestoreRequest) -> Result<Divergence, Problem> {
        let (mut records, mut removed) = (request.records.clone(), Vec::new());
        records.retain(|key, fields| {
            removed.extend(
                (fields.is_nil() && self.ledger.get(key).is_some()).then(|| key.to_owned()),
            );
            !fields.is_nil()
        });
        compare(self, records, removed)
            .map_err(|faults| Problem::Invalid(faults.into_iter().map(Diagnostic::from).collect()))
    }

    fn hash_of(&self, file: Option<&FileContent>) -> Option<Digest> {
        Some(self.audit_key.of_file(file?.bytes()?))
    }

    fn read_hashed(
        &self,
        file: Option<FileContent>,
        hash: Option<Digest>,
    ) -> Result<Reading, Problem> {
        match (file, Format::of_storage(self.declaration.storage).zip(hash)) {
            (Some(FileContent::Bytes(bytes)), Some((format, hash))) => {
                self.read_save(format, bytes, hash)
            }
            (Some(FileContent::Missing), _) if !self.may_be_empty() => Err(Problem::Missing),
            (Some(FileContent::Unreadable(cause)), _) => Err(Problem::Unreadable(cause)),
            _ => Ok(Reading {
                divergence: self.divergence_without_file(),
                ..Reading::default()
            }),
        }
    }

    /// Names `divergence` and no other, if there is something in it to acknowledge. With no journal
    /// there is no key that the daemon will use.
    pub fn token(&self, divergence: &Divergence) -> Option<String> {
        let is_open = self.is_damaged() || !divergence.changes.is_empty();
        (is_open && *self.standing != Standing::Absent)
            .then(|| divergence.token(&self.known(), self.audit_key))
    }

    /// A database with a damaged history has records that nothing vouches for. They cannot be
    /// edited, so they are not validated either. A request that is not valid is void.
    fn divergence_without_file(&self) -> Divergence {
        if !self.is_damaged() {
            let request = self
                .request
                .filter(|it| it.audit_epoch == self.ledger.audit_epoch);
            return request
                .and_then(|it| self.read_request(it).ok())
                .unwrap_or_default();
        }
        let changes = self.ledger.records().map(|(key, record)| RecordChange {
            key: key.to_owned(),
            new: Some(Map::clone(&record.content.fields)),
        });
        Divergence {
            changes: changes.collect(),
            ..Divergence::default()
        }
    }

    fn outcome(
        &self,
        Reading {
            divergence, doubt, ..
        }: &Reading,
    ) -> Outcome {
        let count = divergence.changes.len();
        let (situation, if_held) = match self.standing {
            Standing::Damaged(cause) => (
                Situation::HistoryDamaged,
                Problem::HistoryDamaged(cause.clone()),
            ),
            _ if count == 0 => return Outcome::Serve,
            Standing::Absent => (Situation::Edited, Problem::NoHistory),
            _ if self.has_accepted_nothing() => (Situation::Edited, Problem::Unadopted),
            Standing::Sound { .. } => match *doubt {
                Some(doubt) => (Situation::InDoubt, Problem::Stale(doubt, count)),
                None => (Situation::Edited, Problem::Unacknowledged(count)),
            },
        };
        let given = self
            .acknowledgement
            .filter(|given| Some(&given.token) == self.token(divergence).as_ref());
        let acknowledged_by = given.map(|given| given.by.clone());
        match decide(
            situation,
            self.declaration.external_edit_policy,
            Consent::of(given),
        ) {
            Decision::TakeIn => Outcome::TakeIn { acknowledged_by },
            Decision::BeginNewHistory => Outcome::BeginNewHistory { acknowledged_by },
            Decision::Hold => Outcome::Refuse(if_held),
        }
    }
}
