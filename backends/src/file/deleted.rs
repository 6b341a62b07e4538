//! The secrets of deleted records, kept as long as their tombstones so that a delete can be undone.
//! The journal has the rest of such a record.

use std::collections::HashSet;

use mixdata::{Map, Value};
use mixprops_schema::Schema;

use crate::error::{IoContext, Result};
use crate::event::Event;
use crate::journal::encode;
use crate::ledger::Ledger;
use crate::sidecar::Sidecar;
use crate::time::Timestamp;
use mixprops_text::RecordText;

const HEADING: &str = "# The secrets of deleted records, for `mixprops restore`.\n";
/// Past this, the oldest are dropped.
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct DeletedSecrets {
    /// Oldest first.
    entries: Vec<(String, Value)>,
    has_read_file: bool,
    has_unwritten: bool,
}

impl DeletedSecrets {
    /// Notes what `event` is about to take out of `text`.
    pub(super) fn capture(&mut self, text: &RecordText, schema: &Schema, event: &Event) {
        let removed = event.old.as_ref().filter(|_| event.new.is_none());
        let Some(removed) = removed.filter(|removed| !removed.masks.is_empty()) else {
            return;
        };
        let record = schema.primary_key().and_then(|_| text.get(&event.key));
        let field = |name: &str| match &record {
            Some(record) => record.as_map()?.get(name).cloned(),
            None => text.get(name),
        };
        let secrets = (removed.masks.keys()).filter_map(|name| Some((name, field(name)?)));
        let secrets = Map::from_iter(secrets).into();
        self.entries.push((event.key.clone(), secrets));
        self.has_unwritten = true;
    }

    /// Whether the file lacks a deletion, or has outlived a tombstone.
    pub(super) fn is_stale(&mut self, sidecar: &Sidecar, ledger: &Ledger) -> Result<bool> {
        if !self.has_read_file {
            self.entries.splice(..0, sidecar.deleted_secrets()?);
            self.has_read_file = true;
        }
        let has_expired = |(key, _): &(String, _)| !is_buried(ledger, key);
        Ok(self.has_unwritten || self.entries.first().is_some_and(has_expired))
    }

    /// The caller holds the commit lock, and has found the file [stale](Self::is_stale).
    pub(super) fn write(&mut self, sidecar: &Sidecar, ledger: &Ledger) -> Result<()> {
        let (mut seen, mut bytes, mut kept) = (HashSet::new(), 0, Vec::new());
        for (key, secrets) in self.entries.iter().rev() {
            let size = key.len() + encode(secrets)?.len();
            if is_buried(ledger, key) && seen.insert(key) && bytes + size <= MAX_BYTES {
                bytes += size;
                kept.push((key.clone(), secrets.clone()));
            }
        }
        kept.reverse();
        (self.entries, self.has_unwritten) = (kept, true);
        let path = sidecar.deleted_secrets_file();
        if self.entries.is_empty() {
            (sidecar.disk.remove(&path).if_present()).at("remove", &path)?;
        } else {
            let entries = encode(&Map::from_iter(self.entries.iter().cloned()))?;
            sidecar.write(&path, format!("{HEADING}{entries}\n").as_bytes())?;
        }
        self.has_unwritten = false;
        Ok(())
    }
}

fn is_buried(ledger: &Ledger, key: &str) -> bool {
    ledger.get(key).is_none() && ledger.version(key, Timestamp::now()) > 0
}
