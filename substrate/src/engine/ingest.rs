//! Brings a namespace in line with its store: at startup, before each commit, and when the watcher
//! has seen something. It loads, has the evidence judged, and carries the judgement out.

use std::time::Instant;

use mixprops_backends::timing::WRITER_WAIT;
use mixprops_backends::{
    Accepted, Acknowledgement, Depth, Digest, FileContent, History, Origin, Owner, Refusal,
    Standing, Store, StoreError,
};
use mixprops_reconcile::{Divergence, Evidence, Gate, Judgement, Outcome, Problem, Subject, judge};
use mixprops_text::Layout;

use super::published::{Published, Reconciled};
use super::state::Phase;
use crate::api::OutageKind;

/// How often to start over because the files changed again meanwhile.
pub(super) const MAX_ATTEMPTS: usize = 50;

type Result<T> = std::result::Result<T, StoreError>;

/// Why the store is looked at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// A write, or the start, is waiting.
    Write,
    /// The watcher has seen something. A file that is still being saved is left for later.
    Background,
    /// The daemon asks for everything to be checked.
    Settle,
}

pub(super) struct Ingest<'a> {
    pub(super) published: &'a Published,
    pub(super) store: &'a mut dyn Store,
    pub(super) gate: Option<&'a Gate>,
    pub(super) occasion: Occasion,
}

impl Ingest<'_> {
    pub(super) fn run(mut self) -> Result<()> {
        let waits = self.occasion != Occasion::Background;
        let deadline = waits.then(|| self.published.rules.clock.now() + WRITER_WAIT);
        let mut result = self.attempt(deadline);
        for _ in 1..MAX_ATTEMPTS {
            match result {
                Err(error) if error.calls_for_retry() => result = self.attempt(deadline),
                _ => break,
            }
        }
        result.inspect_err(|error| self.fail(error))
    }

    fn attempt(&mut self, deadline: Option<Instant>) -> Result<()> {
        let is_routine = self.occasion == Occasion::Write && self.published.read().is_serving();
        if is_routine && self.store.is_loaded(Depth::Quick)? && self.is_as_accepted()? {
            self.with_owner(Owner::show_serving);
            return Ok(());
        }
        // Before the file: an acknowledgement of a later edit must not be taken for a void one.
        let acknowledgement = self.with_owner(|owner| owner.sidecar().acknowledgement());
        let acknowledgement = acknowledgement.transpose()?.flatten();
        let damaged = self.load(acknowledgement.as_ref())?;
        let is_as_accepted = self.is_as_accepted()?;
        let file = match (self.store.editable().filter(|_| !is_as_accepted), self.gate) {
            (None, _) => None,
            (Some(store), None) => Some(store.file().read()?),
            (Some(store), Some(gate)) => {
                match gate.read_settled(deadline, || store.file().read()) {
                    Some(content) => Some(content?),
                    None => return Ok(()),
                }
            }
        };
        let was_read = file.is_some();
        let Judgement {
            outcome,
            divergence,
            text,
            hash,
        } = self.judge(damaged.as_ref(), acknowledgement.as_ref(), file)?;
        match outcome {
            Outcome::Refuse(problem) => {
                self.refuse(&problem, hash);
                // It may be for a file that is about to be mended.
                if !problem.is_held() {
                    return Ok(());
                }
                return self.retire(acknowledgement);
            }
            Outcome::BeginNewHistory { acknowledged_by } => {
                self.begin_new_history(text, divergence, acknowledged_by, deadline)?;
            }
            Outcome::TakeIn { acknowledged_by } => {
                self.take_in(text, divergence, acknowledged_by)?
            }
            Outcome::Serve if was_read => self.take_in(text, divergence, None)?,
            Outcome::Serve => {}
        }
        self.with_owner(|owner| owner.show_refusal(None));
        self.retire(acknowledgement)?;
        self.published.serve(Vec::new());
        self.with_owner(Owner::show_serving);
        Ok(())
    }

    /// Loads the store unless it is loaded. Returns its history if that is damaged.
    fn load(&mut self, acknowledgement: Option<&Acknowledgement>) -> Result<Option<History>> {
        let depth = match self.occasion {
            // The operator has seen damage, which no metadata need show.
            _ if acknowledgement.is_some_and(|given| given.new_history) => Depth::Chain,
            Occasion::Write => Depth::Quick,
            Occasion::Background => Depth::Metadata,
            Occasion::Settle => Depth::Chain,
        };
        if self.store.is_loaded(depth)? {
            return Ok(None);
        }
        self.with_owner(Owner::show_unready);
        let history = self.store.load()?;
        if let Standing::Damaged(_) = history.standing {
            return Ok(Some(history));
        }
        self.published.install(history);
        Ok(None)
    }

    fn is_as_accepted(&mut self) -> Result<bool> {
        let Some(store) = self.store.editable() else {
            return Ok(true);
        };
        // What a writer has written so far may happen to equal the accepted text.
        Ok(!self.gate.is_some_and(Gate::has_writer) && store.is_unchanged()?)
    }

    fn judge(
        &mut self,
        damaged: Option<&History>,
        acknowledgement: Option<&Acknowledgement>,
        file: Option<FileContent>,
    ) -> Result<Judgement> {
        let (rules, state) = (&self.published.rules, self.published.read());
        let sound = Standing::Sound {
            file: self.store.editable().and_then(|it| it.accepted_hash()),
        };
        let (standing, ledger, audit_key) = match damaged {
            Some(history) => (&history.standing, &history.ledger, &history.audit_key),
            None => (
                &sound,
                &state.ledger,
                state.audit_key.as_ref().ok_or(StoreError::Stale)?,
            ),
        };
        let declaration = &*rules.declaration;
        let check = &|key: &str, record: &_| rules.validators.run(&declaration.schema, key, record);
        Ok(judge(
            &Evidence {
                declaration,
                standing,
                ledger,
                audit_key,
                acknowledgement,
                check,
                refusal: None,
            },
            file,
        ))
    }

    /// Makes the file the accepted one, with an event for each record that differs.
    fn take_in(
        &mut self,
        text: Option<Accepted>,
        divergence: Divergence,
        acknowledged_by: Option<String>,
    ) -> Result<()> {
        let (published, rules) = (self.published, &self.published.rules);
        let (state, origin) = (published.read(), Origin::hand_edit(acknowledged_by));
        let (mut batch, mut reconciled) = (
            rules.batch(&state).map_err(|_| StoreError::Stale)?,
            Vec::new(),
        );
        for change in divergence.changes {
            let old = batch.get(&change.key).cloned();
            let new = batch
                .reconcile(&change.key, change.new, origin.clone())
                .record
                .clone();
            reconciled.push(Reconciled {
                key: change.key,
                old,
                new,
            });
        }
        let (transitions, must_create) = (
            batch.finish(),
            text.is_none() && state.phase == Phase::Starting,
        );
        drop(state);
        self.with_owner(Owner::show_unready);
        self.store
            .editable()
            .ok_or(StoreError::Stale)?
            .accept(text, &transitions)?;
        published.reveal(divergence.revealed);
        if let Some(last) = transitions.last() {
            let (count, nseq) = (transitions.len(), last.event.nseq);
            let records = if count == 1 { "record" } else { "records" };
            tracing::info!(
                "{}: took in a hand edit of {count} {records}, up to nseq {nseq}",
                rules.qualified
            );
            published.apply(transitions);
            published.serve(reconciled);
        }
        if must_create {
            self.create_file()?;
        }
        Ok(())
    }

    /// A first start makes the file. A singleton's has its defaults, unless it has been deleted.
    fn create_file(&mut self) -> Result<()> {
        let (rules, state) = (&self.published.rules, self.published.read());
        let (_, defaults) = self
            .store
            .editable()
            .ok_or(StoreError::Stale)?
            .file()
            .template()?;
        let (schema, mut batch) = (
            &rules.declaration.schema,
            rules.batch(&state).map_err(|_| StoreError::Stale)?,
        );
        if let Layout::Singleton { key } = Layout::of(schema)
            && state.ledger.nseq == 0
            && !defaults.is_empty()
        {
            batch.set(key, schema.stored_form(defaults), rules.own_origin());
        }
        let transitions = batch.finish();
        drop(state);
        self.store.commit(&transitions)?;
        self.published.apply(transitions);
        Ok(())
    }

    fn begin_new_history(
        &mut self,
        text: Option<Accepted>,
        divergence: Divergence,
        acknowledged_by: Option<String>,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let records = divergence
            .changes
            .into_iter()
            .filter_map(|it| Some((it.key, it.new?)));
        let (text, origin) = (
            text.as_ref().map(|it| &it.text),
            Origin::hand_edit(acknowledged_by),
        );
        self.store
            .begin_new_history(text, records.collect(), &origin)?;
        let rules = &self.published.rules;
        tracing::warn!(
            "{} has begun a new history; the old one is in its sidecar's copies",
            rules.qualified
        );
        self.attempt(deadline.or(Some(rules.clock.now() + WRITER_WAIT)))?;
        let state = self.published.read();
        let adopted = state.ledger.records().map(|(key, record)| Reconciled {
            key: key.to_owned(),
            old: None,
            new: Some(record.clone()),
        });
        let adopted = adopted.collect();
        drop(state);
        self.published.tell(super::Notice::FollowUp(adopted));
        Ok(())
    }

    /// Whatever `acknowledgement` was for is over.
    fn retire(&mut self, acknowledgement: Option<Acknowledgement>) -> Result<()> {
        let retired =
            acknowledgement.and_then(|given| self.with_owner(|owner| owner.retire(&given)));
        retired.unwrap_or(Ok(()))
    }

    /// The namespace has this `problem`, with a file that has this `hash`.
    fn refuse(&mut self, problem: &Problem, hash: Option<Digest>) {
        let rules = &self.published.rules;
        // Only this process can run its validators, so only it knows that the file fails them.
        let refusal = match (hash, problem) {
            (Some(file), Problem::Invalid(errors)) if !rules.validators.is_empty() => {
                Some(Refusal::Rejected {
                    file,
                    findings: errors.clone(),
                })
            }
            _ => None,
        };
        let file = self
            .store
            .editable()
            .map(|store| store.file().path().to_owned());
        let subject = Subject {
            name: &rules.qualified,
            state_dir: &rules.state_dir,
            file: file.as_deref(),
        };
        let kind = if problem.is_held() {
            OutageKind::Held
        } else {
            OutageKind::Broken
        };
        let cause = problem.cause(subject.file.unwrap_or(subject.state_dir));
        self.go_out(
            kind,
            &format!("{cause}. {}", problem.remedy(subject)),
            refusal,
        );
    }

    fn fail(&mut self, error: &StoreError) {
        let rules = &self.published.rules;
        let subject = Subject {
            name: &rules.qualified,
            state_dir: &rules.state_dir,
            file: None,
        };
        let cause = format!(
            "{error}. It recovers once that is mended; check with `{}`",
            subject.command("status")
        );
        match error {
            // Nothing of a later release's is written to.
            StoreError::NewerFormat { .. } => self.published.refuse(OutageKind::Broken, &cause),
            // A reader may well succeed where the daemon's writes fail.
            _ => self.go_out(
                OutageKind::Broken,
                &cause,
                Some(Refusal::Failed(error.to_string())),
            ),
        }
    }

    fn go_out(&mut self, kind: OutageKind, cause: &str, refusal: Option<Refusal>) {
        self.with_owner(|owner| {
            owner.show_unready();
            owner.show_refusal(refusal.as_ref());
        });
        self.published.refuse(kind, cause);
    }

    fn with_owner<T>(&mut self, work: impl FnOnce(&mut Owner) -> T) -> Option<T> {
        self.store.owner().map(work)
    }
}
