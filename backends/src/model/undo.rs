//! Going back in a history, from the records as they are now.

use std::collections::BTreeMap;

use mixprops_schema::Schema;
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::digest::AuditKey;
use super::event::{Change, Event, Verb};
use super::ledger::Ledger;
use super::lineage::Former;
use crate::clock::Timestamp;

/// As much of an event as it takes to undo it. A stored event reads as one too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undo {
    pub(crate) nseq: u64,
    pub(crate) at: Timestamp,
    /// The record's key.
    pub key: String,
    /// What brought the event about.
    pub verb: Verb,
    /// What it did.
    pub change: Change,
    /// The fields that it changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    old: Option<Content>,
}

impl From<&Event> for Undo {
    fn from(event: &Event) -> Self {
        Self {
            nseq: event.nseq,
            at: event.at,
            key: event.key.clone(),
            verb: event.verb,
            change: event.change,
            changed: event.changed.clone(),
            old: event.old.clone(),
        }
    }
}

impl Undo {
    /// Whether the event left the fields as they were, as an equal set and a saga's end do.
    pub(crate) fn is_idle(&self) -> bool {
        self.change == Change::Updated && self.changed.is_empty()
    }

    pub(crate) fn mask(&mut self, schema: &Schema, audit_key: &AuditKey) {
        self.old = (self.old.take()).map(|old| old.masked(&self.key, schema, audit_key));
    }
}

/// The records at an earlier place in a history, as far as they are not the present ones.
pub struct Rewind<'l> {
    ledger: &'l Ledger,
    /// What each key held that an undone event touched.
    pub records: BTreeMap<String, Former>,
}

impl<'l> Rewind<'l> {
    /// Starts at the present.
    pub fn new(ledger: &'l Ledger) -> Self {
        let records = BTreeMap::new();
        Self { ledger, records }
    }

    /// Takes back the last event that is not undone yet. Its old values are moved out of it.
    pub fn undo(&mut self, event: &mut Undo) {
        let old = event.old.take();
        let former = self.at(&event.key);
        match event.change {
            Change::Created => *former = Former::default(),
            Change::Deleted => (former.content, former.is_deleted) = (old, true),
            Change::Updated => {
                let content = former.content.get_or_insert_default();
                content.take_over(&event.changed, &old.unwrap_or_default());
            }
        }
    }

    /// Makes the change of an event that is not in the history.
    pub(crate) fn redo(&mut self, event: &Event) {
        let former = self.at(&event.key);
        match (event.change, &event.new) {
            (Change::Updated, Some(new)) => former
                .content
                .get_or_insert_default()
                .take_over(&event.changed, &new.content),
            (_, new) => {
                *former = Former {
                    content: new.as_ref().map(|it| it.content.clone()),
                    is_deleted: false,
                }
            }
        }
    }

    /// Gives each of the last `events` of a history its whole record, before and after.
    pub fn make_whole(mut self, events: &mut [Event]) {
        for event in events.iter_mut().rev() {
            let mut undo = Undo::from(&*event);
            if let (Change::Updated, Some(new)) = (event.change, &mut event.new) {
                let mut whole = self.at(&event.key).content.clone().unwrap_or_default();
                whole.take_over(&event.changed, &new.content);
                new.content = whole;
            }
            self.undo(&mut undo);
            event.old.clone_from(&self.at(&event.key).content);
        }
    }

    fn at(&mut self, key: &str) -> &mut Former {
        self.records
            .entry(key.to_owned())
            .or_insert_with(|| Former {
                content: self.ledger.get(key).map(|record| record.content.clone()),
                is_deleted: false,
            })
    }
}
