//! The records of earlier texts of the record file. Each is kept as a mark, and is worked out by
//! undoing the events since. Those outlive the history, as a trail that has only their old values.

use std::borrow::Cow;
use std::collections::HashMap;
use std::mem::take;

use mixprops_schema::Schema;
use mixprops_text::Revision;

use super::outline::Outline;
use crate::clock::Timestamp;
use crate::error::Result;
use crate::model::{AuditKey, Base, Event, Ledger, Mark, Rewind, Undo, Verb, decode, encode};
use crate::timing::BASE_LIFETIME;

/// About what the mark of a daemon's write takes.
pub(super) const MARK_BYTES: usize = 50;

/// The trail and the marks of a new snapshot.
#[derive(Default)]
pub(crate) struct Past<'a> {
    pub(super) trail: Vec<Cow<'a, str>>,
    pub(super) marks: Vec<Mark>,
    pub(super) horizon: u64,
}

impl Past<'_> {
    /// That of a history which begins after `horizon`, and by `nseq` has adopted a text.
    pub(crate) fn of_adoption(horizon: u64, nseq: u64) -> Self {
        Self {
            trail: Vec::new(),
            marks: vec![Mark::exact(None, nseq)],
            horizon,
        }
    }

    /// That of a history whose first text, with this `line`, is written at `nseq`.
    pub(crate) fn of_first_text(line: Option<Revision>, nseq: u64) -> Self {
        Self {
            trail: Vec::new(),
            marks: vec![Mark::exact(line, nseq)],
            horizon: nseq,
        }
    }
}

impl<'a> Outline<'a> {
    /// The mark of the base of a save with this line, if one is kept.
    pub(crate) fn mark(&self, line: Option<Revision>) -> Result<Option<Mark>> {
        if let Some(mark) = self.new_marks.iter().rfind(|mark| mark.line == line) {
            return Ok(Some(mark.clone()));
        }
        let start = line.map_or("{ line: nil,".into(), |it| format!("{{ line: \"{it}\","));
        let stored = self.stored_marks.iter().find(|it| it.starts_with(&start));
        stored.map(|item| decode(self.path, item)).transpose()
    }

    /// The text that has this `mark`, where `ledger` is the present. Its `present` is left empty.
    pub(crate) fn base(&self, mark: Mark, ledger: &Ledger) -> Result<Base> {
        let (mut rewind, mut writes) = (Rewind::new(ledger), Vec::new());
        for item in self.trail.iter().chain(&self.events).rev() {
            let mut event: Undo = decode(self.path, item)?;
            if event.nseq <= mark.nseq {
                break;
            }
            if !event.is_idle() {
                rewind.undo(&mut event);
                writes.push(event);
            }
        }
        mark.ahead.iter().for_each(|event| rewind.redo(event));
        let variants = Vec::from_iter(mark.variants.into_iter().map(|(key, variant)| {
            let former = variant.of(rewind.at(&key).content.take().unwrap_or_default());
            (key, former)
        }));
        let mut records = rewind.records;
        for (key, mut former) in mark.departures.records.into_iter().chain(variants) {
            let was_deleted_since = records.get(&key).is_some_and(|it| it.is_deleted);
            former.is_deleted |= was_deleted_since && former.content.is_some();
            records.insert(key, former);
        }
        Ok(Base {
            records,
            writes,
            earlier_writes: mark.departures.writes,
            ..Base::default()
        })
    }

    /// Masks in `mark` what has become secret. That takes its records whole.
    pub(super) fn mask(
        &self,
        mark: &mut Mark,
        ledger: &Ledger,
        schema: &Schema,
        audit_key: &AuditKey,
    ) -> Result<()> {
        if !mark.variants.is_empty() || !mark.ahead.is_empty() {
            let mut text = self.base(mark.clone(), ledger)?.records;
            let ahead = take(&mut mark.ahead).into_iter().map(|event| event.key);
            let keys = take(&mut mark.variants).into_keys().chain(ahead);
            let records = keys.filter_map(|key| text.remove_entry(&key));
            mark.departures.records.extend(records);
        }
        for (key, former) in &mut mark.departures.records {
            former.mask(key, schema, audit_key);
        }
        Ok(())
    }

    /// The mark of a text that had these `events`, which never counted. Those of a hand edit are
    /// left out: in a save of that text they are still the person's to make.
    pub(super) fn mark_of_aborted(&self, line: Option<Revision>, events: &[&str]) -> Result<Mark> {
        let events = events.iter().map(|item| decode(self.path, item));
        let mut ahead: Vec<Event> = events.collect::<Result<_>>()?;
        ahead.retain(|event| event.verb != Verb::Reconcile);
        Ok(Mark {
            ahead,
            ..Mark::exact(line, self.nseq())
        })
    }

    /// What is still worth keeping `now`, within `budget` bytes, once the first `dropped` events
    /// leave the history.
    pub(super) fn past(
        &self,
        dropped: usize,
        budget: usize,
        now: Timestamp,
        ledger: &Ledger,
    ) -> Result<Past<'a>> {
        let mut trail = Vec::from_iter(self.trail.iter().copied().map(Cow::from));
        for item in &self.events[..dropped] {
            let event: Undo = decode(self.path, item)?;
            if !event.is_idle() {
                trail.push(encode(&event)?.into());
            }
        }
        let mut bytes: usize = trail.iter().map(|item| item.len() + MARK_BYTES).sum();
        let (mut horizon, mut expired) = (self.checkpoint.horizon, 0);
        for item in &trail {
            let Undo { nseq, at, .. } = decode(self.path, item)?;
            if bytes <= budget && now.since(at) <= BASE_LIFETIME {
                break;
            }
            // After a migration, the events reach back further than the texts.
            horizon = horizon.max(nseq);
            (expired, bytes) = (expired + 1, bytes - item.len() - MARK_BYTES);
        }
        trail.drain(..expired);

        let stored = self.stored_marks.iter().map(|item| decode(self.path, item));
        let mut by_line = HashMap::new();
        for mark in stored.chain(self.new_marks.iter().cloned().map(Ok)) {
            let mark: Mark = mark?;
            by_line.insert(mark.line, mark);
        }
        if let Some(unlined) = by_line.get_mut(&None).filter(|mark| mark.nseq < horizon) {
            *unlined = self.moved_to(horizon, unlined.clone(), ledger)?;
        }
        let mut marks = Vec::from_iter(by_line.into_values().filter(|mark| mark.nseq >= horizon));
        marks.sort_unstable_by_key(|mark| mark.nseq);
        Ok(Past {
            trail,
            marks,
            horizon,
        })
    }

    /// The same text, told by its departures from a later place. So the last text with no line is
    /// kept for good: a template may be deployed again after any time.
    fn moved_to(&self, nseq: u64, mark: Mark, ledger: &Ledger) -> Result<Mark> {
        let mut moved = Mark::exact(mark.line, nseq);
        let (there, text) = (self.base(moved.clone(), ledger)?, self.base(mark, ledger)?);
        let is_there = |key: &str| match there.records.get(key) {
            Some(former) => former.content.is_some(),
            None => ledger.get(key).is_some(),
        };
        moved.departures.writes = text.earlier_writes + text.writes.len() - there.writes.len();
        moved.departures.records = text.records;
        // Or every key that came and went would stay.
        (moved.departures.records).retain(|key, former| former.content.is_some() || is_there(key));
        Ok(moved)
    }
}
