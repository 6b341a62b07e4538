//! The records of earlier texts of the record file. Each is kept as a mark, and is worked out by
//! undoing the events since. Those outlive the history, as a trail that has only their old values.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::mem::take;

use mixprops_schema::Schema;
use mixprops_text::Revision;

use super::item::Item;
use super::outline::Outline;
use super::source::Span;
use crate::clock::Timestamp;
use crate::error::Result;
use crate::model::{AuditKey, Base, Change, Event, Former, Ledger, Mark, Rewind, Undo, Verb};
use crate::timing::BASE_LIFETIME;

/// About what the mark of a daemon's write takes.
const MARK_BYTES: usize = 50;

/// The trail and the marks of a new snapshot.
#[derive(Default)]
pub(crate) struct Past<'a> {
    /// The start of the trail, which goes from the old journal to the new as it is.
    pub(super) stored_trail: &'a [Span],
    pub(super) trail: Vec<Item>,
    pub(super) marks: Vec<Mark>,
    /// The marks that go from the old journal to the new as they are.
    pub(super) stored_marks: Vec<Item>,
    pub(super) horizon: u64,
}

impl Past<'_> {
    /// That of a history which begins after `horizon`, and by `nseq` has adopted a text.
    pub(crate) fn of_adoption(horizon: u64, nseq: u64) -> Self {
        Self {
            marks: vec![Mark::exact(None, nseq)],
            horizon,
            ..Self::default()
        }
    }

    /// That of a history whose first text, with this `line`, is written at `nseq`.
    pub(crate) fn of_first_text(line: Option<Revision>, nseq: u64) -> Self {
        Self {
            marks: vec![Mark::exact(line, nseq)],
            horizon: nseq,
            ..Self::default()
        }
    }
}

impl Outline<'_> {
    /// The mark of the base of a save with this line, if one is kept.
    pub(crate) fn mark(&self, line: Option<Revision>) -> Result<Option<Mark>> {
        if let Some(mark) = self.new_marks.iter().rfind(|mark| mark.line == line) {
            return Ok(Some(mark.clone()));
        }
        let start = line.map_or("{ line: nil,".into(), |it| format!("{{ line: \"{it}\","));
        for item in &self.stored_marks {
            if self
                .source
                .with_text(item, |text| text.starts_with(&start))?
            {
                return self.source.decode(item).map(Some);
            }
        }
        Ok(None)
    }

    /// The text that has this `mark`, where `ledger` is the present. Its `present` is left empty.
    pub(crate) fn base(&self, mark: Mark, ledger: &Ledger) -> Result<Base> {
        let (mut writes, earlier_writes) = (Vec::new(), mark.departures.writes);
        Ok(Base {
            earlier_renames: mark.departures.renames.clone(),
            records: self.records_at(mark, ledger, |write| writes.push(write))?,
            writes,
            earlier_writes,
            ..Base::default()
        })
    }

    /// The records of that text, as far as they are not the present ones. `note` is given the writes
    /// since, newest first.
    fn records_at(
        &self,
        mark: Mark,
        ledger: &Ledger,
        mut note: impl FnMut(Undo),
    ) -> Result<BTreeMap<String, Former>> {
        let mut rewind = Rewind::new(ledger);
        for item in self.trail.iter().chain(&self.events).rev() {
            let mut event: Undo = self.source.decode(item)?;
            if event.nseq <= mark.nseq {
                break;
            }
            if !event.is_idle() {
                rewind.undo(&mut event);
                note(event);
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
        Ok(records)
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
            let mut text = self.records_at(mark.clone(), ledger, drop)?;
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
    pub(super) fn mark_of_aborted(&self, line: Option<Revision>, events: &[Span]) -> Result<Mark> {
        let events = events.iter().map(|item| self.source.decode(item));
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
    ) -> Result<Past<'_>> {
        let mut trail = Vec::with_capacity(dropped);
        for item in &self.events[..dropped] {
            let event: Undo = self.source.decode(item)?;
            if !event.is_idle() {
                trail.push(Item::of(&event)?);
            }
        }
        let stored = || self.trail.iter().cloned().map(Item::Stored);
        let oldest_first = || {
            stored()
                .map(Cow::Owned)
                .chain(trail.iter().map(Cow::Borrowed))
        };
        let mut bytes: usize = oldest_first().map(|item| item.len() + MARK_BYTES).sum();
        let (mut horizon, mut expired) = (self.checkpoint.horizon, 0);
        for item in oldest_first() {
            let Undo { nseq, at, .. } = item.decode(self.source)?;
            if bytes <= budget && now.since(at) <= BASE_LIFETIME {
                break;
            }
            // After a migration, the events reach back further than the texts.
            horizon = horizon.max(nseq);
            (expired, bytes) = (expired + 1, bytes - item.len() - MARK_BYTES);
        }
        let stored_trail = self.trail.get(expired..).unwrap_or_default();
        trail.drain(..expired.saturating_sub(self.trail.len()));

        // Of a line's marks, the last counts.
        let mut by_line =
            HashMap::<_, _>::from_iter(self.new_marks.iter().map(|mark| (mark.line, mark)));
        let (mut stored_marks, mut unlined) = (Vec::new(), by_line.remove(&None).cloned());
        for item in &self.stored_marks {
            let mark: Mark = self.source.decode(item)?;
            if mark.line.is_none() {
                unlined.get_or_insert(mark);
            } else if mark.nseq >= horizon && !by_line.contains_key(&mark.line) {
                stored_marks.push(Item::Stored(item.clone()));
            }
        }
        let mut marks = Vec::from_iter(
            by_line
                .into_values()
                .filter(|mark| mark.nseq >= horizon)
                .cloned(),
        );
        marks.sort_unstable_by_key(|mark| mark.nseq);
        marks.extend(match unlined {
            Some(mark) if mark.nseq < horizon => Some(self.moved_to(horizon, mark, ledger)?),
            mark => mark,
        });
        Ok(Past {
            stored_trail,
            trail,
            marks,
            stored_marks,
            horizon,
        })
    }

    /// The same text, told by its departures from a later place. So the last text with no line is
    /// kept for good: a template may be deployed again after any time. Its records are not masked.
    fn moved_to(&self, nseq: u64, mark: Mark, ledger: &Ledger) -> Result<Mark> {
        let (mut moved, mut is_there) = (Mark::exact(mark.line, nseq), HashMap::new());
        let mut writes = mark.departures.writes;
        let mut records = self.records_at(mark, ledger, |write| {
            if write.nseq > nseq {
                is_there.insert(write.key, write.change != Change::Created);
            } else {
                writes += 1;
            }
        })?;
        // Or every key that came and went would stay.
        records.retain(|key, former| {
            let there = is_there.get(key).copied();
            former.content.is_some() || there.unwrap_or_else(|| ledger.get(key).is_some())
        });
        (moved.departures.records, moved.departures.writes) = (records, writes);
        Ok(moved)
    }
}
