//! The start of a journal: the state in full, and the events worth keeping.

use mixprops_schema::Declaration;

use super::entry::{Buried, Checkpoint, Head, encode};
use super::frame::Tip;
use crate::digest::AuditKey;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::store::Retention;

/// A whole journal that holds `ledger` and `history`, and its tip.
pub(crate) fn snapshot(
    ledger: &Ledger,
    history: &[impl AsRef<str>],
    checkpoint: Checkpoint,
    declaration: &Declaration,
    audit_key: &AuditKey,
) -> Result<(Vec<u8>, Tip)> {
    let schema = &declaration.schema;
    // One at a time, or a large namespace would be in memory once more.
    let mut failure = None;
    let records = ledger.records().map_while(|(key, record)| {
        let encoded = encode(&(key, record.masked(key, schema, audit_key)));
        encoded.map_err(|error| failure = Some(error)).ok()
    });
    let tombstones = ledger.tombstones().map(|(key, tombstone)| {
        let (version, key, at) = (tombstone.version, key.to_owned(), tombstone.at);
        encode(&Buried { version, key, at })
    });
    let tombstones = tombstones.collect::<Result<Vec<_>>>()?;
    let secrets = schema.fields().iter().map(|field| field.name());
    let secrets = secrets.filter(|name| schema.is_secret(name));
    let checkpoint = Head::Checkpoint(Checkpoint {
        nseq: ledger.nseq,
        audit_epoch: ledger.audit_epoch,
        secrets: secrets.map(str::to_owned).collect(),
        ..checkpoint
    });

    let mut bytes = Vec::new();
    let tip = Tip::begin(audit_key, &mut bytes)
        .then(audit_key, &Head::Records.encode()?, records, &mut bytes)
        .then(
            audit_key,
            &Head::Tombstones.encode()?,
            tombstones,
            &mut bytes,
        )
        .then(audit_key, &Head::History.encode()?, history, &mut bytes)
        .then(audit_key, &checkpoint.encode()?, [""; 0], &mut bytes);
    failure.map_or(Ok((bytes, tip)), Err)
}

/// The newest of `events` that `retention` allows, and at least the last `window` of them.
pub(crate) fn retained<'a>(
    events: &'a [&'a str],
    retention: Retention,
    window: usize,
) -> &'a [&'a str] {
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
