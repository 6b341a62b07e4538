//! The present state of a namespace, in memory.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use mixprops_schema::Declaration;
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::event::{Change, Event};
use super::record::Record;
use crate::clock::Timestamp;
use crate::parallel::{RECORD_BYTES, both};

/// What is left of a deleted record, so that its versions go on where they stopped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    /// The version of the deletion.
    pub version: u64,
    /// When it was deleted.
    pub at: Timestamp,
}

/// Records, tombstones and counters.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// The last event's place in the history.
    pub nseq: u64,
    /// The last event's epoch.
    pub audit_epoch: u64,
    records: HashMap<Arc<str>, Arc<Record>>,
    /// The keys of `records`, for listings.
    order: BTreeSet<Arc<str>>,
    tombstones: HashMap<String, Tombstone>,
    tombstone_ttl: Duration,
}

impl Ledger {
    /// The state of a namespace with no history.
    pub fn new(declaration: &Declaration) -> Self {
        Self {
            tombstone_ttl: declaration.tombstone_lifetime(),
            ..Self::default()
        }
    }

    /// Adds many records at once, quickest when they come in key order.
    pub(crate) fn fill(&mut self, records: Vec<(Arc<str>, Arc<Record>)>) {
        let mut keys = records.iter().map(|(key, _)| key.clone()).collect();
        self.order.append(&mut keys);
        self.records.extend(records);
    }

    /// Makes room for this many more records.
    pub fn reserve(&mut self, records: usize) {
        self.records.reserve(records);
    }

    /// How many records there are.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether there is no record.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The record at `key`.
    pub fn get(&self, key: &str) -> Option<&Arc<Record>> {
        self.records.get(key)
    }

    /// Every record, in key order.
    pub fn records(&self) -> impl Iterator<Item = (&str, &Arc<Record>)> {
        self.records_after(None)
            .map(|(key, record)| (&**key, record))
    }

    /// Every record, when their order does not matter.
    pub fn records_in_any_order(&self) -> impl Iterator<Item = (&str, &Arc<Record>)> {
        self.records.iter().map(|(key, record)| (&**key, record))
    }

    /// Whether every record passes `test`. Many are shared between two threads.
    pub fn all(&self, test: impl Fn(&str, &Arc<Record>) -> bool + Sync) -> bool {
        let half = |skipped| {
            let mut records = self.records_in_any_order().skip(skipped).step_by(2);
            records.all(|(key, record)| test(key, record))
        };
        both(self.len() * RECORD_BYTES, || half(0), || half(1)) == (true, true)
    }

    /// The records whose keys sort after `key`, in order.
    pub fn records_after(
        &self,
        key: Option<&str>,
    ) -> impl Iterator<Item = (&Arc<str>, &Arc<Record>)> + use<'_> {
        let start = key.map_or(Bound::Unbounded, Bound::Excluded);
        let keys = self.order.range::<str, _>((start, Bound::Unbounded));
        keys.map(|key| (key, &self.records[&**key]))
    }

    /// The version of the record or its tombstone; 0 if there is neither.
    pub fn version(&self, key: &str, now: Timestamp) -> u64 {
        match (self.records.get(key), self.tombstones.get(key)) {
            (Some(record), _) => record.version,
            (None, Some(tombstone)) if now.since(tombstone.at) < self.tombstone_ttl => {
                tombstone.version
            }
            _ => 0,
        }
    }

    /// Whether there is a tombstone at `key` that still counts.
    pub(crate) fn is_buried(&self, key: &str, now: Timestamp) -> bool {
        self.get(key).is_none() && self.version(key, now) > 0
    }

    /// Whether a deleted record leaves a tombstone.
    pub(crate) fn keeps_tombstones(&self) -> bool {
        !self.tombstone_ttl.is_zero()
    }

    /// Every tombstone, in no order.
    pub fn tombstones(&self) -> impl Iterator<Item = (&str, Tombstone)> {
        self.tombstones.iter().map(|(key, stone)| (&**key, *stone))
    }

    /// Forgets the tombstones that have outlived their time.
    pub fn expire_tombstones(&mut self, now: Timestamp) {
        let ttl = self.tombstone_ttl;
        self.tombstones.retain(|_, stone| now.since(stone.at) < ttl);
    }

    /// Moves on by one event, which leaves `record` at its key.
    pub fn apply(&mut self, event: &Event, record: Option<Arc<Record>>) {
        (self.nseq, self.audit_epoch) = (event.nseq, event.audit_epoch);
        let (version, at) = (event.version, event.at);
        match record {
            Some(record) => self.put(&event.key, record),
            None => self.bury(&event.key, Tombstone { version, at }),
        }
    }

    /// The same for a stored event, which has only the fields that it changed.
    pub(crate) fn replay(&mut self, mut event: Event) {
        let mut record = event.new.take();
        if let (Change::Updated, Some(new), Some(old)) =
            (event.change, &mut record, self.records.get_mut(&*event.key))
        {
            let mut content = std::mem::take(&mut Arc::make_mut(old).content);
            content.take_over(&event.changed, &new.content);
            new.content = content;
        }
        self.apply(&event, record.map(Arc::from));
    }

    /// Gives a record the fields that the file holds for it, secrets included. False if there is
    /// no such record.
    pub fn reveal(&mut self, key: &str, content: Content) -> bool {
        let record = self.records.get_mut(key);
        (record.map(|record| Arc::make_mut(record).content = content)).is_some()
    }

    /// For when a field has become secret.
    pub(crate) fn withhold_reasons(&mut self) {
        (self.records.values_mut()).for_each(|record| Arc::make_mut(record).withhold_reason());
    }

    /// Takes over the secrets that `earlier` knows for records that are still the same.
    pub fn inherit_secrets(&mut self, earlier: &Self) {
        for (key, known) in &earlier.records {
            if let Some(record) = self.records.get_mut(key)
                && record.is_masked()
                && record.hash == known.hash
            {
                Arc::make_mut(record).content = known.content.clone();
            }
        }
    }

    fn put(&mut self, key: &str, record: Arc<Record>) {
        if let Some(slot) = self.records.get_mut(key) {
            *slot = record;
        } else {
            self.tombstones.remove(key);
            let key = Arc::<str>::from(key);
            self.order.insert(key.clone());
            self.records.insert(key, record);
        }
    }

    pub(crate) fn bury(&mut self, key: &str, tombstone: Tombstone) {
        self.records.remove(key);
        self.order.remove(key);
        if self.keeps_tombstones() {
            self.tombstones.insert(key.to_owned(), tombstone);
        }
    }
}
