//! The holder of the store: it takes requests through a commit, and does the work that commits put
//! off.

use std::slice;
use std::sync::Arc;
use std::time::Instant;

use mixprops_backends::timing::{SHORT_LOCK_WAIT, SLOW_CHECK, TOMBSTONE_SCAN, WRITER_WAIT};
use mixprops_backends::{Digest, Inventory, Scope, Store, StoreError};
use mixprops_reconcile::{Gate, lookalike_warnings};

use super::draft::{Draft, Scrutiny};
use super::ingest::{Ingest, MAX_ATTEMPTS, Occasion};
use super::losses::with_losses;
use super::published::{Notice, Published};
use super::refusal::Refusal;
use super::request::{Applied, Request};
use crate::api::{Error, Result};

pub(super) struct Writer {
    published: Arc<Published>,
    store: Box<dyn Store>,
    gate: Option<Gate>,
    /// When to try again after a failure, whose end no change to a file will tell of.
    retry_at: Option<Instant>,
    tombstone_scan_at: Instant,
    /// Whether the last wait for someone to close the file was in vain.
    has_given_up: bool,
    /// What was last remarked on, and the remarks.
    remarked: Option<(Option<Digest>, Vec<String>)>,
}

impl Writer {
    pub(super) fn new(
        published: Arc<Published>,
        store: Box<dyn Store>,
        gate: Option<Gate>,
    ) -> Self {
        let tombstone_scan_at = published.rules.clock.now() + TOMBSTONE_SCAN;
        Self {
            published,
            store,
            gate,
            retry_at: None,
            tombstone_scan_at,
            has_given_up: false,
            remarked: None,
        }
    }

    pub(super) fn start(&mut self, inventory: Option<&Inventory>) -> Result<(), StoreError> {
        if let Some((store, inventory)) = self.store.editable().zip(inventory) {
            store.heed(Some(inventory));
            for warning in lookalike_warnings(inventory, store.file()) {
                tracing::warn!("{}: {warning}", self.published.rules.qualified);
            }
        }
        let refreshed = self.refresh(Occasion::Write);
        if let Some(store) = self.store.editable() {
            store.heed(None);
        }
        refreshed.map(|()| self.maintain_later())
    }

    /// Afterwards the namespace serves what its store holds, or has an outage.
    pub(super) fn refresh(&mut self, occasion: Occasion) -> Result<(), StoreError> {
        let (published, store, gate) = (&*self.published, &mut *self.store, self.gate.as_ref());
        // Writes that queued up behind one that waited in vain must not wait as long again.
        let patience = if self.has_given_up {
            SHORT_LOCK_WAIT
        } else {
            WRITER_WAIT
        };
        let deadline =
            (occasion != Occasion::Background).then(|| published.rules.clock.now() + patience);
        let refreshed = Ingest {
            deadline,
            published,
            store,
            gate,
            occasion,
        }
        .run();
        self.has_given_up = matches!(refreshed, Err(StoreError::OpenForWriting(_)))
            && (self.has_given_up || deadline.is_some());
        self.remark();
        let published = &*self.published;
        self.retry_at = refreshed
            .is_err()
            .then(|| published.rules.clock.now() + SLOW_CHECK);
        if let Some(time) = self.retry_at {
            published.tell(Notice::WorkDue(time));
        }
        refreshed
    }

    /// Tells the log and `status` what only this program knows: keys that its struct ignores, and
    /// secret paths that match nothing.
    fn remark(&mut self) {
        let (rules, state) = (&self.published.rules, self.published.read());
        let schema = &rules.declaration.schema;
        // A collection is looked through only once.
        let record = schema.canonical_key().and_then(|key| state.ledger.get(key));
        let subject = record.map(|it| it.hash);
        if !state.is_serving()
            || self
                .remarked
                .as_ref()
                .is_some_and(|(last, _)| *last == subject)
        {
            return;
        }
        let remarks = schema.remarks(state.ledger.records().map(|(_, it)| &it.content.fields));
        let (_, earlier) = self.remarked.take().unwrap_or_default();
        for remark in remarks.iter().filter(|it| !earlier.contains(it)) {
            tracing::warn!("{}: {remark}", rules.qualified);
        }
        self.store
            .owner()
            .into_iter()
            .for_each(|owner| owner.show_remarks(&remarks));
        self.remarked = Some((subject, remarks));
    }

    /// Answers each request, or fails them all.
    pub(super) fn commit(&mut self, requests: &[Request]) -> Result<Vec<Result<Applied, Refusal>>> {
        let (published, mut last_error) = (self.published.clone(), StoreError::Changed);
        let rules = &published.rules;
        for _ in 0..MAX_ATTEMPTS {
            self.refresh(Occasion::Write).map_err(Error::storage)?;
            let state = published.writable()?;
            let mut draft = Draft::new(&published, &state)?;
            let answers = Vec::from_iter(requests.iter().map(|it| draft.add(it, Scrutiny::Whole)));
            let transitions = draft.finish();
            drop(state);
            if transitions.is_empty() {
                return Ok(answers);
            }
            match self.store.commit(&transitions) {
                Ok(()) => {
                    published.apply(transitions);
                    // An equal set writes no record, so it says nothing of a file that refuses them.
                    if answers.iter().flatten().any(Applied::is_change) {
                        self.report_write(None);
                    }
                    self.remark();
                    self.maintain_later();
                    return Ok(with_losses(answers, &mut *self.store, &rules.qualified));
                }
                Err(error) if error.calls_for_retry() => last_error = error,
                // One request that the file cannot take must not sink the others.
                Err(StoreError::Unstorable(_)) if requests.len() > 1 => {
                    let mut alone = |request| {
                        self.commit(slice::from_ref(request))
                            .unwrap_or_else(|error| vec![Err(error.into())])
                    };
                    return Ok(requests.iter().flat_map(&mut alone).collect());
                }
                Err(error) => return Err(self.recover_from(error, requests)),
            }
        }
        Err(Error::storage(last_error))
    }

    fn recover_from(&mut self, error: StoreError, requests: &[Request]) -> Error {
        tracing::error!(
            "{}: a write failed: {error}",
            self.published.rules.qualified
        );
        // At once: until the journal is rewritten, the page cache hides what was lost. A failure
        // becomes the namespace's outage.
        let _ = self.refresh(Occasion::Write);
        // A record that the file cannot take is the caller's fault.
        if !matches!(error, StoreError::Unstorable(_)) {
            self.report_write(Some(&error));
        }
        self.published
            .tell(Notice::WorkDue(self.published.rules.clock.now()));
        let has_set = requests.iter().any(Request::may_set);
        if has_set && matches!(error, StoreError::OutcomeUnknown(_)) {
            // A set that turned out to count has a saga that nobody runs.
            self.published.tell(Notice::FollowUp(Vec::new()));
        }
        Error::storage(error)
    }

    /// Tells `status` how the last write went.
    fn report_write(&mut self, error: Option<&StoreError>) {
        if let Some(owner) = self.store.owner() {
            let error = error.map(ToString::to_string);
            owner.reporter().update(|it| it.write_error = error);
        }
    }

    pub(super) fn retry_soon(&mut self) {
        let now = *self.retry_at.insert(self.published.rules.clock.now());
        self.published.tell(Notice::WorkDue(now));
    }

    pub(super) fn attend(&mut self, have_files_changed: bool) -> Option<Instant> {
        let now = self.published.rules.clock.now();
        if have_files_changed || self.retry_at.is_some_and(|at| at <= now) {
            // A failure becomes the namespace's outage.
            let _ = self.refresh(Occasion::Background);
        }
        self.maintain_and_merge(Scope::Due, Occasion::Background)
    }

    pub(super) fn note_told(&mut self, audit_epoch: Option<u64>) {
        if let Some(owner) = self.store.owner().filter(|_| audit_epoch.is_some()) {
            owner.note_told(audit_epoch);
        }
    }

    /// Checks everything, and does all the work that was put off.
    pub(super) fn settle(&mut self) {
        // A failure becomes the namespace's outage.
        let _ = self.refresh(Occasion::Settle);
        if let Some(time) = self.maintain_and_merge(Scope::All, Occasion::Settle) {
            self.published.tell(Notice::WorkDue(time));
        }
    }

    /// Maintenance is what finds that a displaced file has been written to.
    fn maintain_and_merge(&mut self, scope: Scope, occasion: Occasion) -> Option<Instant> {
        let next = self.maintain(scope);
        if !self.store.editable().is_some_and(|it| it.has_late_save()) {
            return next;
        }
        let _ = self.refresh(occasion);
        self.maintain(scope)
    }

    /// Does what cannot wait, and has the background do the rest.
    fn maintain_later(&mut self) {
        if let Some(time) = self.maintain(Scope::Urgent) {
            self.published.tell(Notice::WorkDue(time));
        }
    }

    /// Does work that commits put off, and says when there will be more.
    pub(super) fn maintain(&mut self, scope: Scope) -> Option<Instant> {
        let (published, now) = (&self.published, self.published.rules.clock.now());
        if scope != Scope::Urgent && self.tombstone_scan_at <= now {
            published.expire_tombstones();
            self.tombstone_scan_at = now + TOMBSTONE_SCAN;
        }
        let ledger = &published.read().ledger;
        let next = self
            .store
            .maintain(ledger, scope, now)
            .unwrap_or_else(|error| {
                if !error.calls_for_retry() {
                    tracing::warn!(
                        "{}: housekeeping failed, and will be tried again: {error}",
                        published.rules.qualified
                    );
                }
                Some(*self.retry_at.insert(now + SLOW_CHECK))
            });
        let scan = ledger.tombstones().next().map(|_| self.tombstone_scan_at);
        [next, scan, self.retry_at].into_iter().flatten().min()
    }
}
