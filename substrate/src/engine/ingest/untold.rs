//! Sees to it that `after_reconcile` is told of every hand edit, at least once.
//!
//! The audit epoch counts the records that hand edits have changed, and a note in the sidecar says
//! up to which the hook has run. Any later ones are found again in the history.

use std::collections::HashSet;

use mixprops_backends::{Origin, Rewind, Transition, Verb, inspect};
use mixprops_reconcile::counted;

use super::{Ingest, Result};
use crate::engine::published::Reconciled;

impl Ingest<'_> {
    /// Finds out how far the hook has come in a history that has just been loaded. A hook that is
    /// new is not told of what went before.
    pub(super) fn load_told(&mut self) {
        let published = self.published;
        let Some(owner) = self.store.owner() else {
            return;
        };
        if !published.rules.has_after_reconcile {
            owner.note_told(None);
            return;
        }
        let reached = published.read().ledger.audit_epoch;
        let mut queued = published.queued_epoch.lock();
        let told = owner.sidecar().told().or(*queued).unwrap_or(reached);
        owner.note_told(Some(told.min(reached)));
        *queued = Some(queued.unwrap_or(told).min(reached));
    }

    /// Every record of a new history counts as edited, whatever its numbers turn out to be.
    pub(super) fn forget_told(&mut self) {
        if self.published.rules.has_after_reconcile {
            self.with_owner(|owner| owner.note_told(Some(0)));
            *self.published.queued_epoch.lock() = Some(0);
        }
    }

    /// What the hook is to be told of an edit that is being taken in.
    pub(super) fn to_tell(&self, transitions: &[Transition]) -> Vec<Reconciled> {
        let wanted = transitions
            .iter()
            .filter(|_| self.published.rules.has_after_reconcile);
        let tell = |it: &Transition| {
            let old = it.old.as_ref().map(|old| old.content.clone());
            Reconciled::of(&it.event, old, it.record.clone())
        };
        wanted.map(tell).collect()
    }

    /// The `fresh` edits, after any earlier ones that this process has not queued.
    pub(super) fn with_missed(&mut self, fresh: Vec<Reconciled>) -> Result<Vec<Reconciled>> {
        let published = self.published;
        let mut queued = published.queued_epoch.lock();
        let Some(after) = *queued else {
            return Ok(fresh);
        };
        let reached = published.read().ledger.audit_epoch;
        let last_missed = reached - fresh.len() as u64;
        let mut edits = Vec::new();
        if after < last_missed {
            edits = self.recall(after, last_missed)?;
            let (name, records) = (&published.rules.qualified, counted(edits.len(), "record"));
            tracing::info!("{name}: after_reconcile is still due for {records}");
        }
        edits.extend(fresh);
        *queued = Some(reached);
        Ok(edits)
    }

    /// The edits `after` one epoch, up to the `last`. Each leads to the record as it is now, since
    /// the hooks of later writes have run, and the history has no secrets.
    fn recall(&mut self, after: u64, last: u64) -> Result<Vec<Reconciled>> {
        let Some(owner) = self.store.owner() else {
            return Ok(Vec::new());
        };
        let declaration = &self.published.rules.declaration;
        let mut history = inspect(owner.sidecar(), declaration, usize::MAX)?.history;
        let first = history.events.partition_point(|it| it.audit_epoch <= after);
        let events = &mut history.events[first..];
        let mut rewind = Rewind::new(&history.ledger);
        for event in events.iter_mut().rev() {
            rewind.undo_whole(event);
        }

        let ledger = &self.published.read().ledger;
        let missed = events
            .iter()
            .filter(|it| it.verb == Verb::Reconcile && it.audit_epoch <= last);
        let found = Vec::from_iter(missed.map(|it| {
            Reconciled::of(it, it.old.as_deref().cloned(), ledger.get(&it.key).cloned())
        }));
        if found.len() as u64 == last - after {
            return Ok(found);
        }
        // The history has dropped some, and they may have been of any record.
        let keys = HashSet::<_>::from_iter(found.iter().map(|it| &*it.key));
        let others = ledger.records().filter(|(key, _)| !keys.contains(key));
        let mut edits = Vec::from_iter(others.map(|(key, record)| Reconciled {
            key: key.to_owned(),
            audit_epoch: after + 1,
            origin: Origin::hand_edit(None),
            old: None,
            new: Some(record.clone()),
        }));
        edits.extend(found);
        // So that the note moves on once they are done.
        if let Some(newest) = edits.last_mut() {
            newest.audit_epoch = last;
        }
        Ok(edits)
    }
}
