//! From what a store holds to what its daemon does about it.

use std::borrow::Cow;

use mixdata::Map;
use mixprops_backends::{
    Accepted, Acknowledgement, AuditKey, Digest, FileContent, Ledger, Refusal, Standing,
};
use mixprops_schema::Declaration;
use mixprops_text::{Format, RecordText};

use crate::compare::{Divergence, RecordChange, RecordCheck, compare, place};
use crate::decide::{Consent, Decision, Situation, decide};
use crate::problem::Problem;

/// All that bears on a namespace, apart from its record file.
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
    /// The operator's word, if one is waiting.
    pub acknowledgement: Option<&'a Acknowledgement>,
    /// The daemon's own checks, if they are at hand.
    pub check: RecordCheck<'a>,
    /// What the daemon made of the file, for whoever lacks those checks.
    pub refusal: Option<&'a Refusal>,
}

/// What follows from the evidence.
pub struct Judgement {
    /// What the daemon does.
    pub outcome: Outcome,
    /// How the stored records differ from the history's; not at all, if they cannot be used.
    pub divergence: Divergence,
    /// The text that they are from, if there is a usable one.
    pub text: Option<Accepted>,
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
    let hash = match &file {
        Some(FileContent::Bytes(bytes)) => Some(evidence.audit_key.of_file(bytes)),
        _ => None,
    };
    let compared = evidence
        .compare(file)
        .and_then(|compared| match evidence.refusal {
            Some(Refusal::Rejected { file, findings }) if Some(*file) == hash => {
                Err(Problem::Invalid(findings.clone()))
            }
            _ => Ok(compared),
        });
    let (outcome, (text, divergence)) = match compared {
        Ok(compared) => (evidence.outcome(&compared.1), compared),
        Err(problem) => (Outcome::Refuse(problem), Default::default()),
    };
    let text = text.zip(hash).map(|(text, hash)| Accepted { text, hash });
    Judgement {
        outcome,
        divergence,
        text,
        hash,
    }
}

impl Evidence<'_> {
    /// How the records in `file` differ from those known, or why they cannot go in. Only those
    /// that differ are validated.
    pub fn compare(
        &self,
        file: Option<FileContent>,
    ) -> Result<(Option<RecordText>, Divergence), Problem> {
        let (schema, known) = (&self.declaration.schema, self.known());
        // With a damaged history, there is no telling that there were no records.
        let may_be_empty = known.is_empty() && !self.is_damaged();
        let (bytes, format) = match (file, Format::of_storage(self.declaration.storage)) {
            (Some(FileContent::Bytes(bytes)), Some(format)) => (bytes, format),
            (Some(FileContent::Missing), _) if !may_be_empty => return Err(Problem::Missing),
            (Some(FileContent::Unreadable(cause)), _) => return Err(Problem::Unreadable(cause)),
            _ => return Ok((None, self.unvouched_records())),
        };
        if !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return Err(Problem::Zeroed);
        }
        let (text, entries) = RecordText::parse(format, bytes).map_err(Problem::Invalid)?;
        if text.is_blank() && !may_be_empty {
            return Err(Problem::Blank);
        }
        match compare(schema, &known, entries, self.audit_key, self.check) {
            Ok(divergence) => Ok((Some(text), divergence)),
            Err(violations) => Err(Problem::Invalid(place(&text, violations))),
        }
    }

    /// Names `divergence` and no other, if there is something in it to acknowledge. With no journal
    /// there is no key that the daemon will use.
    pub fn token(&self, divergence: &Divergence) -> Option<String> {
        let is_open = self.is_damaged() || !divergence.changes.is_empty();
        (is_open && *self.standing != Standing::Absent)
            .then(|| divergence.token(&self.known(), self.audit_key))
    }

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

    fn is_damaged(&self) -> bool {
        matches!(self.standing, Standing::Damaged(_))
    }

    /// The records of a database whose history is damaged. They cannot be edited, so they are not
    /// validated either.
    fn unvouched_records(&self) -> Divergence {
        let records = self.is_damaged().then(|| self.ledger.records());
        let changes = records
            .into_iter()
            .flatten()
            .map(|(key, record)| RecordChange {
                key: key.to_owned(),
                new: Some(Map::clone(&record.content.fields)),
            });
        Divergence {
            changes: changes.collect(),
            ..Divergence::default()
        }
    }

    fn outcome(&self, divergence: &Divergence) -> Outcome {
        let count = divergence.changes.len();
        let (situation, if_held) = match self.standing {
            Standing::Damaged(cause) => (
                Situation::HistoryDamaged,
                Problem::HistoryDamaged(cause.clone()),
            ),
            _ if count == 0 => return Outcome::Serve,
            Standing::Absent => (Situation::Edited, Problem::NoHistory),
            _ if self.has_accepted_nothing() => (Situation::Edited, Problem::Unadopted),
            Standing::Sound { .. } => (Situation::Edited, Problem::Unacknowledged(count)),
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
