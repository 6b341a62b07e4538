//! Going back in a history, from the records as they are now.

use std::collections::BTreeMap;
use std::sync::Arc;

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
    /// The key that its record had until the event before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// The fields that it changed.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub changed: Arc<[String]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    old: Option<Box<Content>>,
}

impl From<&Event> for Undo {
    fn from(event: &Event) -> Self {
        Self {
            nseq: event.nseq,
            at: event.at,
            key: event.key.clone(),
            verb: event.verb,
            change: event.change,
            renamed_from: event.renamed_from.clone(),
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
        let old = event.old.take().map(|it| *it);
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

    /// Makes the change of an event that is undone, or is not in the history.
    pub fn redo(&mut self, event: &Event) {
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

    /// Takes back the last event that is not undone yet, and gives it its whole record, before and after.
    pub fn undo_whole(&mut self, event: &mut Event) {
        self.undo(&mut Undo::from(&*event));
        event.old = self.at(&event.key).content.clone().map(Box::new);
        event.paths = None;
        if let (Change::Updated, Some(new)) = (event.change, &mut event.new) {
            let mut whole = event.old.as_deref().cloned().unwrap_or_default();
            whole.take_over(&event.changed, &new.content);
            new.content = whole;
        }
    }

    /// Takes back the last event that is not undone yet, and masks in it what has become secret. An
    /// edit may lie inside a new secret, so that takes the whole record.
    pub(crate) fn mask(&mut self, event: &mut Event, schema: &Schema, audit_key: &AuditKey) {
        event.new.iter_mut().for_each(|new| new.withhold_reason());
        if !event.old.as_deref().is_some_and(Content::has_edits) {
            self.undo(&mut Undo::from(&*event));
            return event.mask_values(schema, audit_key);
        }
        self.undo_whole(event);
        if let (Some(old), Some(new)) = (event.old.as_deref_mut(), &mut event.new) {
            let (new, changed) = (&mut new.content, &event.changed);
            event.paths = Some(old.changed_paths(new, changed, schema).into());
            [*old, *new] = Content::parts([old, new], changed, &event.key, schema, audit_key);
        }
    }

    /// The same for what is left of an event.
    pub(crate) fn mask_undo(&mut self, event: &mut Undo, schema: &Schema, audit_key: &AuditKey) {
        let has_edits = event.old.as_deref().is_some_and(Content::has_edits);
        let new = has_edits.then(|| self.at(&event.key).content.clone());
        self.undo(&mut event.clone());
        let (key, changed) = (&event.key, &event.changed);
        event.old = match new.flatten().as_ref().zip(self.at(key).content.as_ref()) {
            Some((new, old)) => {
                let [old, _] = Content::parts([old, new], changed, key, schema, audit_key);
                Some(Box::new(old))
            }
            None => {
                let old = event.old.as_ref().filter(|_| !has_edits);
                old.map(|old| Box::new(old.masked(key, schema, audit_key)))
            }
        };
    }

    /// What `key` holds at this place.
    pub fn at(&mut self, key: &str) -> &mut Former {
        self.records
            .entry(key.to_owned())
            .or_insert_with(|| Former {
                content: self.ledger.get(key).map(|record| record.content.clone()),
                is_deleted: false,
            })
    }
}
