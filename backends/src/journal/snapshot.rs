//! The start of a journal: the state in full, and the events worth keeping.

use std::sync::Arc;

use mixprops_schema::Declaration;

use super::entry::{Buried, Checkpoint, Head, Intent};
use super::item::Item;
use super::lines::Lines;
use super::outline::Outline;
use super::source::Source;
use super::trail::Past;
use crate::clock::Timestamp;
use crate::error::Result;
use crate::model::{AuditKey, Event, Ledger, Retention, Rewind, Undo};

/// What a new journal begins with.
pub(crate) struct Snapshot<'a> {
    pub(crate) declaration: &'a Arc<Declaration>,
    pub(crate) ledger: &'a Ledger,
    /// The journal that it takes over from.
    pub(crate) old: Option<&'a Source>,
    /// Events, oldest first.
    pub(crate) history: Vec<Item>,
    pub(crate) past: Past<'a>,
    /// Its counters and its list of secrets are filled in when it is written.
    pub(crate) checkpoint: Checkpoint,
}

impl<'a> Snapshot<'a> {
    /// What takes over from the journal `old`, whose state is `ledger`.
    pub(crate) fn following(
        old: &'a Outline<'a>,
        declaration: &'a Arc<Declaration>,
        ledger: &'a Ledger,
        retention: Retention,
        key: &AuditKey,
        now: Timestamp,
        mut lingering: Vec<Intent>,
    ) -> Result<Self> {
        let mut failure = Ok(());
        let newest = old.events.iter().rev().map_while(|item| {
            let text = old.source.with_text(item, str::to_owned);
            text.map_err(|error| failure = Err(error)).ok()
        });
        let kept = retention.select(newest, declaration.replay_window.events);
        failure?;
        let dropped = old.events.len() - kept.len();
        let fates = old.events[dropped..].iter().zip(kept.into_iter().rev());
        let history = fates
            .filter(|&(_, is_kept)| is_kept)
            .map(|(event, _)| Item::Stored(event.clone()));
        let mut history = Vec::from_iter(history);
        let mut past = old.past(dropped, retention.trail_bytes, now, ledger)?;
        let schema = &declaration.schema;
        // The mark of the last text with no line may have been moved, by way of the ledger's secrets.
        let unlined = past.marks.iter_mut().filter(|mark| mark.line.is_none());
        for (name, former) in unlined.flat_map(|mark| &mut mark.departures.records) {
            former.mask(name, schema, key);
        }
        if old.has_new_secret(schema) {
            let mut rewind = Rewind::new(ledger);
            for item in history.iter_mut().rev() {
                let mut event: Event = item.decode(old.source)?;
                rewind.mask(&mut event, schema, key);
                *item = Item::of(&event)?;
            }
            let stored = std::mem::take(&mut past.stored_trail).iter().cloned();
            past.trail.splice(..0, stored.map(Item::Stored));
            for item in past.trail.iter_mut().rev() {
                let mut event: Undo = item.decode(old.source)?;
                rewind.mask_undo(&mut event, schema, key);
                *item = Item::of(&event)?;
            }
            for item in past.stored_marks.drain(..) {
                past.marks.push(item.decode(old.source)?);
            }
            let left = lingering.iter_mut().filter_map(|it| it.left.as_deref_mut());
            for mark in past.marks.iter_mut().chain(left) {
                old.mask(mark, ledger, schema, key)?;
            }
        }
        Ok(Self {
            declaration,
            ledger,
            old: Some(old.source),
            history,
            past,
            checkpoint: Checkpoint {
                file: old.file,
                lingering,
                follows: old.checkpoint.follows,
                lineage: old.lineage.clone(),
                ..Checkpoint::default()
            },
        })
    }

    /// Adds its entries to a journal that has none.
    pub(super) fn write(self, lines: &mut Lines<'_>, key: &AuditKey) -> Result<()> {
        let Self {
            ledger,
            old,
            history,
            past,
            ..
        } = self;
        let schema = &self.declaration.schema;
        let records = ledger
            .records()
            .map(|(name, it)| (name, it.masked(name, schema, key)));
        let tombstones = ledger.tombstones().map(|(key, tombstone)| {
            let (version, key, at) = (tombstone.version, key.to_owned(), tombstone.at);
            Buried { version, key, at }
        });
        let marks = past
            .stored_marks
            .into_iter()
            .map(Ok)
            .chain(past.marks.iter().map(Item::of));
        let push = |item: Item, bytes: &mut _| item.push_to(bytes, old);
        lines.add_encoded(&Head::Records, records)?;
        lines.add_encoded(&Head::Tombstones, tombstones)?;
        let trail = past.stored_trail.iter().cloned().map(Item::Stored);
        lines.add(&Head::Trail, trail.chain(past.trail), push)?;
        lines.add(&Head::Marks, marks, |item, bytes| push(item?, bytes))?;
        lines.add(&Head::History, history, push)?;
        old.map_or(Ok(()), Source::require_unchanged)?;
        lines.add_head(&Head::Checkpoint(Box::new(Checkpoint {
            horizon: past.horizon,
            nseq: ledger.nseq,
            audit_epoch: ledger.audit_epoch,
            secrets: schema.secret_labels(),
            ..self.checkpoint
        })))
    }
}
