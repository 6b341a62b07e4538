//! The start of a journal: the state in full, and the events worth keeping.

use std::borrow::Cow;

use mixprops_schema::Declaration;

use super::entry::{Buried, Checkpoint, Head, Intent};
use super::frame::{FORMAT, Tip};
use super::outline::Outline;
use super::trail::{MARK_BYTES, Past};
use crate::clock::Timestamp;
use crate::error::Result;
use crate::model::{AuditKey, Event, Ledger, Retention, Rewind, Undo, decode, encode};

/// What a new journal begins with.
pub(crate) struct Snapshot<'a> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) ledger: &'a Ledger,
    /// Encoded events, oldest first.
    pub(crate) history: Vec<Cow<'a, str>>,
    pub(crate) past: Past<'a>,
    /// Its counters and its list of secrets are filled in when it is written.
    pub(crate) checkpoint: Checkpoint,
}

impl<'a> Snapshot<'a> {
    /// What takes over from the journal `old`, whose state is `ledger`.
    pub(crate) fn following(
        old: &Outline<'a>,
        declaration: &'a Declaration,
        ledger: &'a Ledger,
        retention: Retention,
        key: &AuditKey,
        now: Timestamp,
        mut lingering: Vec<Intent>,
    ) -> Result<Self> {
        let kept = retention.select(old.events.iter().rev(), declaration.replay_window.events);
        let dropped = old.events.len() - kept.len();
        let fates = old.events[dropped..].iter().zip(kept.into_iter().rev());
        let history = fates.filter_map(|(&event, is_kept)| is_kept.then_some(Cow::from(event)));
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
                let mut event: Event = decode(old.path, item)?;
                rewind.mask(&mut event, schema, key);
                *item = encode(&event)?.into();
            }
            for item in past.trail.iter_mut().rev() {
                let mut event: Undo = decode(old.path, item)?;
                rewind.mask_undo(&mut event, schema, key);
                *item = encode(&event)?.into();
            }
            let left = lingering.iter_mut().filter_map(|it| it.left.as_deref_mut());
            for mark in past.marks.iter_mut().chain(left) {
                old.mask(mark, ledger, schema, key)?;
            }
        }
        Ok(Self {
            declaration,
            ledger,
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

    /// The bytes of the whole journal, and its tip.
    pub(super) fn encode(self, key: &AuditKey) -> Result<(Vec<u8>, Tip)> {
        let (schema, ledger) = (&self.declaration.schema, self.ledger);
        // One at a time, or a large namespace would be in memory once more.
        let mut failure = None;
        let records = ledger.records().map_while(|(name, record)| {
            let encoded = encode(&(name, record.masked(name, schema, key)));
            encoded.map_err(|error| failure = Some(error)).ok()
        });
        let tombstones = ledger.tombstones().map(|(key, tombstone)| {
            let (version, key, at) = (tombstone.version, key.to_owned(), tombstone.at);
            encode(&Buried { version, key, at })
        });
        let tombstones = tombstones.collect::<Result<Vec<_>>>()?;
        let marks = self
            .past
            .marks
            .iter()
            .map(encode)
            .collect::<Result<Vec<_>>>()?;
        let checkpoint = Head::Checkpoint(Box::new(Checkpoint {
            horizon: self.past.horizon,
            nseq: ledger.nseq,
            audit_epoch: ledger.audit_epoch,
            secrets: schema.secret_labels(),
            ..self.checkpoint
        }));

        // A buffer that grows leaves each of its smaller sizes with the allocator.
        let items = self.past.trail.iter().chain(&self.history);
        let mut bytes = Vec::with_capacity(items.map(|it| it.len() + MARK_BYTES).sum());
        let out = &mut bytes;
        let tip = Tip::begin(key, FORMAT, out)
            .then(key, &Head::Records.encode()?, records, out)
            .then(key, &Head::Tombstones.encode()?, tombstones, out)
            .then(key, &Head::Trail.encode()?, self.past.trail, out)
            .then(key, &Head::Marks.encode()?, marks, out)
            .then(key, &Head::History.encode()?, self.history, out)
            .then(key, &checkpoint.encode()?, [""; 0], out);
        failure.map_or(Ok((bytes, tip)), Err)
    }
}
