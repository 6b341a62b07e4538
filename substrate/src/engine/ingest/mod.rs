//! Brings a namespace in line with its store: at startup, before each commit, and when the watcher
//! has seen something. It loads, has the evidence judged, and carries the judgement out.

mod judging;
mod last_good;
mod refusing;
mod untold;

use std::time::Instant;

use mixprops_backends::timing::WRITER_WAIT;
use mixprops_backends::{
    Accepted, Acknowledgement, Ancestry, Authorship, Depth, Descent, FileContent, History, Origin,
    Owner, RestoreRequest, Standing, Store, StoreError,
};
use mixprops_reconcile::{
    Divergence, Gate, Judgement, Outcome, counted, orphan_warning, unserved_warnings,
};
use mixprops_schema::ExternalEditPolicy;
use mixprops_text::Layout;

use super::migration::migrate;
use super::published::Published;
use super::saves::{Found, SaveReader};
use super::state::Phase;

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
    /// Until when to wait for someone who is saving the file; `None` not to.
    pub(super) deadline: Option<Instant>,
}

/// What an operator has left in the sidecar.
#[derive(Default)]
struct Notes {
    acknowledgement: Option<Acknowledgement>,
    request: Option<RestoreRequest>,
    authorship: Option<Authorship>,
}

impl Ingest<'_> {
    pub(super) fn run(mut self) -> Result<()> {
        let mut result = self.attempt();
        for _ in 1..MAX_ATTEMPTS {
            match result {
                Err(error) if error.calls_for_retry() => result = self.attempt(),
                _ => break,
            }
        }
        // Someone who is still saving is no fault, as long as there is a state to serve.
        let is_open = self.published.read().phase == Phase::Open;
        let is_fault = |error: &StoreError| {
            !(is_open && matches!(error, StoreError::OpenForWriting(_) | StoreError::Changed))
        };
        if let Some(error) = result.as_ref().err().filter(|error| is_fault(error)) {
            self.fail(error);
        }
        self.show_judging(false);
        result
    }

    /// Lets a command that has saved the file wait for the verdict.
    fn show_judging(&mut self, is_judging: bool) {
        self.with_owner(|owner| owner.reporter().update(|it| it.is_judging = is_judging));
    }

    fn attempt(&mut self) -> Result<()> {
        let is_routine = self.occasion == Occasion::Write && self.published.read().is_serving();
        if is_routine
            && self.store.is_loaded(Depth::Quick)?
            && self.reader().map_or(Ok(true), |it| it.is_as_accepted())?
        {
            self.with_owner(Owner::show_serving);
            return Ok(());
        }
        // Before the file: an acknowledgement of a later edit must not be taken for a void one.
        let notes = self.notes()?;
        let damaged = self.load(notes.acknowledgement.as_ref())?;
        let file = match self.reader().map_or(Ok(Found::Nothing), |it| it.read())? {
            Found::Nothing => None,
            Found::Save(content) => Some(content),
            Found::Unsettled => return Ok(()),
        };
        let was_read = file.is_some();
        self.show_judging(was_read || notes.request.is_some());
        let ancestry = match (
            self.store.editable(),
            file.as_ref().and_then(FileContent::bytes),
        ) {
            (Some(store), Some(save)) if damaged.is_none() => {
                store.trace(save, &self.published.read().ledger)?
            }
            _ => Ancestry::default(),
        };
        let Judgement {
            outcome,
            divergence,
            save,
            hash,
        } = self.judge(damaged.as_ref(), &notes, &ancestry, file)?;
        if !matches!(outcome, Outcome::Refuse(_)) {
            self.warn_of_unserved(&divergence);
        }
        match outcome {
            Outcome::Refuse(problem) => {
                self.refuse(&problem, hash);
                self.shelve_late_saves()?;
                // It may be for a file that is about to be mended.
                if !problem.is_held() {
                    return Ok(());
                }
                return self.retire(Notes {
                    request: None,
                    authorship: None,
                    ..notes
                });
            }
            Outcome::BeginNewHistory { acknowledged_by } => {
                self.begin_new_history(save, divergence, acknowledged_by)?;
            }
            Outcome::TakeIn { acknowledged_by } => {
                self.take_in(save, divergence, acknowledged_by)?
            }
            Outcome::Serve if was_read => self.take_in(save, divergence, None)?,
            Outcome::Serve => {}
        }
        migrate(self.published, self.store)?;
        self.with_owner(|owner| owner.show_refusal(None));
        self.retire(notes)?;
        let missed = self.with_missed(Vec::new())?;
        self.published
            .serve(Some(missed).filter(|it| !it.is_empty()));
        self.merge_late_saves()?;
        self.with_owner(Owner::show_serving);
        Ok(())
    }

    /// At the start for every record, and after that for those that are edited.
    fn warn_of_unserved(&self, divergence: &Divergence) {
        let (rules, state) = (&self.published.rules, self.published.read());
        let ledger = (state.phase == Phase::Starting).then_some(&state.ledger);
        for warning in unserved_warnings(&rules.declaration.schema, ledger, divergence) {
            tracing::warn!("{}: {warning}", rules.qualified);
        }
    }

    fn notes(&mut self) -> Result<Notes> {
        let is_database = self.store.editable().is_none();
        let read = |owner: &mut Owner| {
            let (sidecar, acknowledgement) = (owner.sidecar(), owner.sidecar().acknowledgement()?);
            let request = if is_database {
                sidecar.restore_request()?
            } else {
                None
            };
            Ok(Notes {
                acknowledgement,
                request,
                authorship: sidecar.authorship()?,
            })
        };
        self.with_owner(read).unwrap_or(Ok(Notes::default()))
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
        self.load_told();
        Ok(None)
    }

    fn reader(&mut self) -> Option<SaveReader<'_>> {
        let policy = self.published.rules.declaration.external_edit_policy;
        Some(SaveReader {
            may_displace: policy == ExternalEditPolicy::ReconcileAndContinue
                && self.published.read().is_serving(),
            store: self.store.editable()?,
            gate: self.gate,
            deadline: self.deadline,
        })
    }

    /// Merges what was written to displaced files. What cannot simply go in becomes a conflict copy:
    /// it is not the live file, so nobody could mend or acknowledge it.
    fn merge_late_saves(&mut self) -> Result<()> {
        let published = self.published;
        while let Some(store) = self.store.editable()
            && let Some((save, ancestry)) = { store.late_save(&published.read().ledger)? }
        {
            let file = Some(FileContent::Bytes(save));
            let judgement = ancestry
                .map(|it| self.judge(None, &Notes::default(), &it, file))
                .transpose()?;
            match judgement {
                Some(Judgement {
                    outcome: Outcome::Serve | Outcome::TakeIn { .. },
                    save,
                    divergence,
                    ..
                }) => {
                    self.take_in(save, divergence, None)?;
                }
                _ => self
                    .store
                    .editable()
                    .map_or(Ok(()), |store| store.shelve_late_save())?,
            }
        }
        Ok(())
    }

    fn shelve_late_saves(&mut self) -> Result<()> {
        while let Some(store) = self.store.editable().filter(|it| it.has_late_save()) {
            store.shelve_late_save()?;
        }
        Ok(())
    }

    /// Makes the save the accepted one, with an event for each record that differs.
    fn take_in(
        &mut self,
        save: Option<Accepted>,
        divergence: Divergence,
        acknowledged_by: Option<String>,
    ) -> Result<()> {
        let (published, rules) = (self.published, &self.published.rules);
        let authorship = self.authorship_of(&divergence)?;
        let (state, origin) = (published.read(), Origin::hand_edit(acknowledged_by));
        let mut batch = rules.batch(&state).map_err(|_| StoreError::Stale)?;
        batch.reserve(divergence.changes.len());
        for change in divergence.changes {
            let audit_key = state.audit_key.as_ref().ok_or(StoreError::Stale)?;
            let author = authorship.author(audit_key, &change.key, change.new.as_ref());
            let signed = author.map(|author| author.sign(origin.clone()));
            batch.reconcile(&change.key, change.new, signed.as_ref().unwrap_or(&origin));
        }
        let (transitions, is_starting) = (batch.finish(), state.phase == Phase::Starting);
        drop(state);
        self.with_owner(Owner::show_unready);
        let mut must_create = false;
        match self.store.editable() {
            Some(store) => {
                let is_orphan = save
                    .as_ref()
                    .is_some_and(|it| it.descent == Descent::Orphan);
                must_create = save.is_none()
                    && is_starting
                    && !store.file().is_elsewhere()
                    && !rules.declaration.schema.is_undeclared();
                let report = store.accept(save, &transitions, &published.read().ledger)?;
                let file = store.file();
                let told = report.map(|it| {
                    rules
                        .subject(Some(file.path()))
                        .explain(file, &it)
                        .join(". ")
                });
                for warning in told
                    .into_iter()
                    .chain(is_orphan.then(|| orphan_warning(file)))
                {
                    tracing::warn!("{}: {warning}", rules.qualified);
                }
            }
            None => self.store.commit(&transitions)?,
        }
        published.reveal(divergence.revealed);
        if let Some(last) = transitions.last() {
            let (records, nseq) = (counted(transitions.len(), "record"), last.event.nseq);
            tracing::info!(
                "{}: took in a hand edit of {records}, up to nseq {nseq}",
                rules.qualified
            );
            let reconciled = self.to_tell(&transitions);
            published.apply(transitions);
            migrate(published, self.store)?;
            published.serve(Some(self.with_missed(reconciled)?));
        }
        if must_create {
            self.create_file()?;
        }
        Ok(())
    }

    /// The command that made the edit may not have left its note when the others were read.
    fn authorship_of(&mut self, divergence: &Divergence) -> Result<Authorship> {
        let audit_epoch = self.published.read().ledger.audit_epoch;
        match self.store.owner() {
            Some(owner) if !divergence.changes.is_empty() => owner.authorship_in(audit_epoch),
            _ => Ok(Authorship::default()),
        }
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
            batch.set(key, schema.stored_form(defaults), &rules.own_origin());
        }
        let transitions = batch.finish();
        drop(state);
        self.store.commit(&transitions)?;
        self.published.apply(transitions);
        Ok(())
    }

    fn begin_new_history(
        &mut self,
        save: Option<Accepted>,
        divergence: Divergence,
        acknowledged_by: Option<String>,
    ) -> Result<()> {
        let records = divergence
            .changes
            .into_iter()
            .filter_map(|it| Some((it.key, it.new?)));
        let (text, origin) = (
            save.as_ref().map(|it| &it.text),
            Origin::hand_edit(acknowledged_by),
        );
        self.forget_told();
        self.store
            .begin_new_history(text, records.collect(), &origin)?;
        let rules = &self.published.rules;
        tracing::warn!(
            "{} has begun a new history; the old one is in its sidecar's copies",
            rules.qualified
        );
        self.deadline.get_or_insert(rules.clock.now() + WRITER_WAIT);
        self.attempt()
    }

    /// Whatever they were for is over.
    fn retire(
        &mut self,
        Notes {
            acknowledgement,
            request,
            authorship,
        }: Notes,
    ) -> Result<()> {
        self.with_owner(|owner| owner.retire(acknowledgement, request, authorship))
            .unwrap_or(Ok(()))
    }

    fn with_owner<T>(&mut self, work: impl FnOnce(&mut Owner) -> T) -> Option<T> {
        self.store.owner().map(work)
    }
}
