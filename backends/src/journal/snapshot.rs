//! The start of a journal: the state in full, and the events worth keeping.

use std::borrow::Cow;

use mixprops_schema::Declaration;

use super::entry::{Buried, Checkpoint, Head};
use super::frame::Tip;
use super::outline::Outline;
use crate::error::Result;
use crate::model::{AuditKey, Event, Ledger, Retention, decode, encode};

/// What a new journal begins with.
pub(crate) struct Snapshot<'a> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) ledger: &'a Ledger,
    /// Encoded events, oldest first.
    pub(crate) history: Vec<Cow<'a, str>>,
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
    ) -> Result<Self> {
        let kept = retained(&old.events, retention, declaration.replay_window.events);
        let must_mask = old.has_new_secret(&declaration.schema);
        let history = kept.iter().map(|&item| {
            if !must_mask {
                return Ok(item.into());
            }
            let mut event: Event = decode(old.path, item)?;
            event.mask(&declaration.schema, key);
            encode(&event).map(Cow::from)
        });
        Ok(Self {
            declaration,
            ledger,
            history: history.collect::<Result<_>>()?,
            checkpoint: Checkpoint {
                file: old.file,
                follows: old.checkpoint.follows,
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
        let checkpoint = Head::Checkpoint(Checkpoint {
            nseq: ledger.nseq,
            audit_epoch: ledger.audit_epoch,
            secrets: schema.secret_names().map(str::to_owned).collect(),
            ..self.checkpoint
        });

        let mut bytes = Vec::new();
        let out = &mut bytes;
        let tip = Tip::begin(key, out)
            .then(key, &Head::Records.encode()?, records, out)
            .then(key, &Head::Tombstones.encode()?, tombstones, out)
            .then(key, &Head::History.encode()?, self.history, out)
            .then(key, &checkpoint.encode()?, [""; 0], out);
        failure.map_or(Ok((bytes, tip)), Err)
    }
}

/// The newest of `events` that `retention` allows, and at least the last `window` of them.
fn retained<'e, 'a>(events: &'e [&'a str], retention: Retention, window: usize) -> &'e [&'a str] {
    let mut bytes = 0;
    let affordable = events
        .iter()
        .rev()
        .take(retention.events)
        .take_while(|event| {
            bytes += event.len();
            bytes <= retention.bytes
        });
    &events[events.len().saturating_sub(affordable.count().max(window))..]
}
