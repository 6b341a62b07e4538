//! What the daemon makes of a namespace's files, worked out by the rules that it goes by.

use mixprops_backends::{
    Acknowledgement, AuditKey, Digest, Event, Found, History, Ledger, RecordFile, Sighting, Verdict,
};
use mixprops_reconcile::{
    Consent, Divergence, Outcome, Situation, Trouble, assess, assess_without_history, decide,
};

use super::{StoredNamespace, explain};
use crate::{Error, Result};

/// More mistakes than this are only counted.
const LISTED_MISTAKES: usize = 20;

/// How far a journal can be believed.
pub(super) enum Trust {
    /// There is none, so neither is there a key that the daemon will use.
    Absent,
    Sound,
    /// For this reason.
    Lost(String),
}

/// What the sidecar says. Unless the journal is sound, it knows no record and no event.
pub(super) struct Known {
    pub(super) trust: Trust,
    pub(super) ledger: Ledger,
    pub(super) audit_key: AuditKey,
    /// The last events, oldest first.
    pub(super) events: Vec<Event>,
    pub(super) retained: usize,
    pub(super) accepted_hash: Option<Digest>,
    pub(super) acknowledgement: Option<Acknowledgement>,
    pub(super) verdict: Option<Verdict>,
    pub(super) is_served: bool,
}

impl Known {
    /// Whether the file is as the history last left it, which may be absent.
    pub(super) fn matches(&self, sighting: &Sighting) -> bool {
        sighting.hash == self.accepted_hash
    }

    /// Whether the history has neither an event nor a version of the file.
    pub(super) fn has_accepted_nothing(&self) -> bool {
        self.accepted_hash.is_none() && self.ledger.nseq == 0
    }
}

/// What a record file means to the daemon.
pub(super) struct Inspection {
    /// Empty if the file cannot be used.
    pub(super) divergence: Divergence,
    /// Present if there is something that could be acknowledged.
    pub(super) token: Option<String>,
    pub(super) outcome: Outcome,
    /// Present if the outcome is to hold or to break.
    pub(super) trouble: Option<Trouble>,
}

impl StoredNamespace {
    /// Reads the sidecar with its last `events` events, and the file. The daemon's commits wait
    /// only while the bytes are read.
    pub(super) fn observe(&self, file: &RecordFile, events: usize) -> Result<(Known, Sighting)> {
        self.with_lock(|lock| self.survey_then(file, events, || drop(lock)))
    }

    /// As [`observe`](Self::observe), for a caller that holds the lock and goes on to write.
    pub(super) fn survey(&self, file: &RecordFile, events: usize) -> Result<(Known, Sighting)> {
        self.survey_then(file, events, || ())
    }

    fn survey_then(
        &self,
        file: &RecordFile,
        events: usize,
        release: impl FnOnce(),
    ) -> Result<(Known, Sighting)> {
        let acknowledgement = self.sidecar.acknowledgement().map_err(explain)?;
        let verdict = self.sidecar.verdict();
        // Under the lock, or two commands could take each other for the daemon.
        let is_served = self.sidecar.is_owned().map_err(explain)?;
        let survey = file.survey_then(events, release).map_err(explain)?;
        let mut known = Known {
            trust: Trust::Absent,
            ledger: Ledger::new(&self.declaration),
            audit_key: survey.audit_key,
            events: Vec::new(),
            retained: 0,
            accepted_hash: None,
            acknowledgement,
            verdict,
            is_served,
        };
        match survey.history {
            History::Absent => {}
            History::Untrusted(cause) => known.trust = Trust::Lost(cause.to_string()),
            History::Sound {
                ledger,
                events,
                retained,
                file,
            } => {
                (known.trust, known.ledger, known.accepted_hash) = (Trust::Sound, ledger, file);
                (known.events, known.retained) = (events, retained);
            }
        }
        Ok((known, survey.sighting))
    }

    pub(super) fn inspect(&self, known: &Known, sighting: Sighting) -> Inspection {
        let is_accepted = sighting.hash.is_some() && known.matches(&sighting);
        let compared = match &known.verdict {
            _ if is_accepted => Ok(Divergence::default()),
            Some(Verdict::Rejected { file, findings }) if Some(*file) == sighting.hash => {
                let compared = self.compare(known, sighting.found);
                compared.and(Err(Trouble::Invalid(findings.clone())))
            }
            _ => self.compare(known, sighting.found),
        };
        match compared {
            Ok(divergence) => self.judge(known, divergence),
            Err(trouble) => Inspection {
                divergence: Divergence::default(),
                token: None,
                outcome: Outcome::Break,
                trouble: Some(trouble),
            },
        }
    }

    /// How the records that were `found` differ from those known, or why they cannot go in.
    pub(super) fn compare(&self, known: &Known, found: Found) -> Result<Divergence, Trouble> {
        let (declaration, key) = (&*self.declaration, &known.audit_key);
        let check = |key: &str, record: &_| self.validators.run(&declaration.schema, key, record);
        let assessment = match known.trust {
            Trust::Lost(_) => assess_without_history(found, declaration, key, &check),
            _ => assess(found, &declaration.schema, &known.ledger, key, &check),
        };
        assessment.0.map(|reading| reading.divergence)
    }

    fn judge(&self, known: &Known, divergence: Divergence) -> Inspection {
        let count = divergence.changes.len();
        let (situation, if_held) = match &known.trust {
            Trust::Lost(cause) => (
                Situation::HistoryUntrusted,
                Trouble::HistoryUntrusted(cause.clone()),
            ),
            _ if count == 0 => (Situation::SameRecords, Trouble::Unacknowledged(count)),
            Trust::Absent => (Situation::Edited, Trouble::NoHistory),
            Trust::Sound if known.has_accepted_nothing() => (Situation::Edited, Trouble::Unadopted),
            Trust::Sound => (Situation::Edited, Trouble::Unacknowledged(count)),
        };
        let token = (situation != Situation::SameRecords && !matches!(known.trust, Trust::Absent))
            .then(|| divergence.token(&known.ledger, &known.audit_key));
        let consent = token.clone().map_or(Consent::None, |token| {
            Consent::of(known.acknowledgement.as_ref(), || token)
        });
        let outcome = decide(situation, self.declaration.external_edit_policy, consent);
        Inspection {
            divergence,
            token,
            outcome,
            trouble: (outcome == Outcome::Hold).then_some(if_held),
        }
    }

    /// The cause of a `trouble`, and then the command that helps, on lines of their own.
    pub(super) fn describe(&self, file: &RecordFile, trouble: &Trouble) -> String {
        let mut lines = vec![trouble.cause(file.path())];
        if let Trouble::Invalid(findings) = trouble {
            let alone = |finding: &_| Trouble::Invalid(vec![Clone::clone(finding)]);
            let listed = findings.iter().take(LISTED_MISTAKES);
            lines = listed.map(|one| alone(one).cause(file.path())).collect();
            let more = findings.len() - lines.len();
            lines.extend((more > 0).then(|| format!("and {more} more")));
        }
        lines.push(trouble.remedy(&self.name(), self.sidecar.state_dir()));
        lines.join("\n")
    }

    /// Why the journal cannot be believed, if so, and what is still to be done about it.
    pub(super) fn distrust(
        &self,
        file: &RecordFile,
        known: &Known,
        sighting: Sighting,
    ) -> Option<String> {
        let Trust::Lost(cause) = &known.trust else {
            return None;
        };
        Some(match self.inspect(known, sighting).outcome {
            Outcome::BeginNewHistory => {
                format!("{cause}\nA new history is acknowledged, and waits for the daemon")
            }
            _ => self.describe(file, &Trouble::HistoryUntrusted(cause.clone())),
        })
    }

    /// The error of a command that `trouble` stands in the way of.
    pub(super) fn refusal(&self, file: &RecordFile, trouble: &Trouble) -> Error {
        let state = if trouble.is_held() { "held" } else { "broken" };
        let (name, why) = (self.name(), self.describe(file, trouble));
        Error::unavailable(format!("{name} is {state}\n{why}"))
    }
}
