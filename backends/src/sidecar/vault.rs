//! Former secrets. The journal has only their masks, so a restore gets the values from here.

use std::collections::{BTreeMap, HashSet};

use mixdata::{Map, Value};
use mixprops_text::{Format, Layout, RecordText};
use serde::{Deserialize, Serialize};

use super::locks::CommitLock;
use super::notes::Note;
use super::record_file::RecordFile;
use crate::clock::Timestamp;
use crate::error::{Result, StoreError};
use crate::model::{AuditKey, Content, Event, Ledger, encode};

/// Past this, the oldest are dropped.
const MAX_BYTES: usize = 4 << 20;

/// The secret fields of deleted records by key, oldest first.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Deleted(Map);

impl Note for Deleted {
    const FILE: &str = "deleted.mix";
    const HEADING: &str = "# The secrets of deleted records, for `mixprops restore`.\n";
}

/// The secrets of deleted records, kept as long as their tombstones.
#[derive(Default)]
pub struct Vault {
    /// Oldest first.
    entries: Vec<(String, Value)>,
    has_read_file: bool,
    has_unwritten: bool,
}

impl Vault {
    /// Gives each mask among `records` the value that it stands for, from the vault or any copy of
    /// the file. Those that are nowhere stay masked.
    pub fn unmask(
        file: &RecordFile,
        audit_key: &AuditKey,
        records: &mut BTreeMap<String, Content>,
    ) -> Result<()> {
        let (sidecar, layout) = (file.sidecar(), file.layout());
        let mut masked = Vec::from_iter(records.iter_mut().filter(|(_, it)| !it.masks.is_empty()));
        let mut draw_on = |layout: Layout<'_>, entries: &Map| {
            masked.retain_mut(|(key, Content { fields, masks })| {
                masks.retain(|name, mask| {
                    let held = layout.record_in(entries, key).and_then(|it| it.get(name));
                    let held = held.filter(|value| audit_key.of_secret(key, name, value) == *mask);
                    fields.extend(held.map(|value| (name, value.clone())));
                    held.is_none()
                });
                !masks.is_empty()
            });
            masked.is_empty()
        };
        if draw_on(layout, &Map::new()) {
            return Ok(());
        }
        let current = Format::ALL.map(|it| [sidecar.record_file(it), sidecar.accepted_file(it)]);
        for path in current
            .into_iter()
            .flatten()
            .chain(sidecar.copies_of_file()?.into_iter().rev())
        {
            let format = Format::of_path(&path).unwrap_or(file.format());
            let bytes = sidecar.disk().read_if_present(&path)?.unwrap_or_default();
            if RecordText::parse(format, bytes).is_ok_and(|(_, entries)| draw_on(layout, &entries))
            {
                return Ok(());
            }
        }
        let Deleted(deleted) = sidecar.note()?.unwrap_or_default();
        draw_on(Layout::Collection { primary_key: "" }, &deleted);
        Ok(())
    }

    /// Why the vault cannot be read, if it cannot.
    pub fn check(file: &RecordFile) -> Result<()> {
        file.sidecar().note::<Deleted>().map(drop)
    }

    /// Notes what `event` is about to take out of `text`.
    pub(crate) fn capture(&mut self, layout: Layout<'_>, text: &RecordText, event: &Event) {
        let removed = event.old.as_ref().filter(|_| event.new.is_none());
        if let Some(removed) = removed.filter(|removed| !removed.masks.is_empty()) {
            let secrets = layout.read(text, &event.key, removed.masks.keys().map(String::as_str));
            self.entries.push((event.key.clone(), secrets.into()));
            self.has_unwritten = true;
        }
    }

    /// Whether the file is yet to be read, lacks a deletion, or has outlived a tombstone.
    pub(crate) fn is_stale(&self, ledger: &Ledger, now: Timestamp) -> bool {
        let has_expired = |(key, _): &(String, _)| !ledger.is_buried(key, now);
        !self.has_read_file || self.has_unwritten || self.entries.first().is_some_and(has_expired)
    }

    pub(crate) fn write(
        &mut self,
        lock: &CommitLock,
        file: &RecordFile,
        ledger: &Ledger,
        now: Timestamp,
    ) -> Result<()> {
        let sidecar = file.sidecar();
        if !self.has_read_file {
            match sidecar.note::<Deleted>() {
                Err(damage @ StoreError::Damaged { .. }) => {
                    let bytes = sidecar
                        .disk()
                        .read_if_present(&sidecar.note_file::<Deleted>())?;
                    let name = sidecar.time_prefix() + Deleted::FILE;
                    let copy = sidecar.set_aside(lock, &name, &bytes.unwrap_or_default())?;
                    tracing::warn!("{damage}; it is kept as {}", copy.display());
                    self.has_unwritten = true;
                }
                stored => drop(self.entries.splice(..0, stored?.unwrap_or_default().0)),
            }
            self.has_read_file = true;
        }
        let (mut seen, mut bytes, mut kept) = (HashSet::new(), 0, Vec::new());
        for (key, secrets) in self.entries.iter().rev() {
            let size = key.len() + encode(secrets)?.len();
            if ledger.is_buried(key, now) && seen.insert(key) && bytes + size <= MAX_BYTES {
                bytes += size;
                kept.push((key.clone(), secrets.clone()));
            }
        }
        kept.reverse();
        self.has_unwritten |= kept.len() != self.entries.len();
        self.entries = kept;
        match self.entries.as_slice() {
            _ if !self.has_unwritten => {}
            [] => sidecar.remove_note::<Deleted>()?,
            entries => sidecar.write_note(&Deleted(entries.iter().cloned().collect()))?,
        }
        self.has_unwritten = false;
        Ok(())
    }
}
