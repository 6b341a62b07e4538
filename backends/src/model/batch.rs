//! Turns changes into numbered, digested events that will share one commit.

use std::collections::HashMap;
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_schema::{Declaration, LifecycleMode};

use super::content::Content;
use super::digest::AuditKey;
use super::event::{Change, Event, Transition, Verb};
use super::ledger::Ledger;
use super::record::{Lifecycle, Record};
use crate::clock::Timestamp;

/// Who makes a change, and why.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// Such as `operator:uid-1000`.
    pub actor: String,
    /// The caller's reason.
    pub cause: Option<String>,
    /// Who let a hand edit through.
    pub acknowledged_by: Option<String>,
    /// Who ran the command that made a hand edit.
    pub edited_by: Option<String>,
    /// The user who had logged in, if the caller or the command ran as another.
    pub login: Option<String>,
}

impl Origin {
    /// The most that a cause may hold.
    pub const MAX_CAUSE_BYTES: usize = 1024;

    /// The cause of a hand edit whose author gave none.
    pub const HAND_EDIT: &str = "external_edit_detected";

    /// The origin of a hand edit.
    pub fn hand_edit(acknowledged_by: Option<String>) -> Self {
        Self {
            actor: "daemon:reconciliation".to_owned(),
            cause: Some(Self::HAND_EDIT.to_owned()),
            acknowledged_by,
            ..Self::default()
        }
    }
}

/// Changes on top of a ledger, in one or more transactions. Each sees those before it.
pub struct Batch<'a> {
    ledger: &'a Ledger,
    declaration: &'a Declaration,
    audit_key: &'a AuditKey,
    now: Timestamp,
    transitions: Vec<Transition>,
    /// The position in `transitions` of the last one for each key.
    latest: HashMap<String, usize>,
    /// For each transition of the open transaction, what `latest` had for its key before.
    overtaken: Vec<Option<usize>>,
    /// Every new version lies above this.
    version_floor: u64,
}

impl<'a> Batch<'a> {
    /// A batch with no change yet, whose events will have the time `now`.
    pub fn new(
        ledger: &'a Ledger,
        declaration: &'a Declaration,
        audit_key: &'a AuditKey,
        now: Timestamp,
    ) -> Self {
        Self {
            ledger,
            declaration,
            audit_key,
            now,
            transitions: Vec::new(),
            latest: HashMap::new(),
            overtaken: Vec::new(),
            version_floor: 0,
        }
    }

    pub(crate) fn above_version(self, version_floor: u64) -> Self {
        Self {
            version_floor,
            ..self
        }
    }

    /// The record at `key` as the batch leaves it.
    pub fn get(&self, key: &str) -> Option<&Arc<Record>> {
        match self.latest.get(key) {
            Some(&position) => self.transitions[position].record.as_ref(),
            None => self.ledger.get(key),
        }
    }

    /// The version of the record or its tombstone as the batch leaves it; 0 if there is neither.
    pub fn version(&self, key: &str) -> u64 {
        match self.latest.get(key).map(|&at| &self.transitions[at]) {
            Some(last) if last.record.is_none() && !self.ledger.keeps_tombstones() => 0,
            Some(last) => last.event.version,
            None => self.ledger.version(key, self.now),
        }
    }

    /// The last event's number.
    pub fn nseq(&self) -> u64 {
        let last = self.transitions.last();
        last.map_or(self.ledger.nseq, |last| last.event.nseq)
    }

    /// The transitions so far, in order.
    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    /// Those of the open transaction.
    pub fn pending(&self) -> &[Transition] {
        &self.transitions[self.transitions.len() - self.overtaken.len()..]
    }

    /// Keeps the open transaction. Later changes are another.
    pub fn end_transaction(&mut self) {
        let (last, count) = (self.nseq(), self.overtaken.len());
        for earlier in self.transitions.iter_mut().rev().take(count).skip(1) {
            earlier.event.transaction = Some(last);
        }
        self.overtaken.clear();
    }

    /// Forgets the open transaction.
    pub fn roll_back(&mut self) {
        while let Some(earlier) = self.overtaken.pop()
            && let Some(Transition { event, .. }) = self.transitions.pop()
        {
            match earlier {
                Some(position) => self.latest.insert(event.key, position),
                None => self.latest.remove(&event.key),
            };
        }
    }

    /// Creates or replaces a record.
    pub fn set(&mut self, key: &str, fields: Map, origin: Origin) -> &Transition {
        let subject = self.whole(key, &fields);
        let lifecycle = self.first_lifecycle();
        self.push(key, Verb::Set, Some(fields), lifecycle, &subject, origin)
    }

    /// Removes a record.
    pub fn delete(&mut self, key: &str, origin: Origin) -> &Transition {
        self.push(key, Verb::Delete, None, None, &Value::Nil, origin)
    }

    /// Removes the record at `from`, and creates it at `to`.
    pub fn rename(&mut self, from: &str, to: &str, fields: Map, origin: Origin) {
        self.delete(from, origin.clone());
        self.set(to, fields, origin);
        if let Some(created) = self.transitions.last_mut() {
            created.event.renamed_from = Some(from.to_owned());
        }
    }

    /// Ends the saga of a record; `None` if there is no such record.
    pub fn complete(&mut self, key: &str, to: Lifecycle, origin: Origin) -> Option<&Transition> {
        let fields = Some(self.get(key)?.content.fields.clone());
        let subject = Map::from([("from", "provisioning"), ("to", to.name())]).into();
        Some(self.push(key, Verb::Complete, fields, Some(to), &subject, origin))
    }

    /// Takes in a record that was added, changed or removed by hand.
    pub fn reconcile(&mut self, key: &str, fields: Option<Map>, origin: Origin) -> &Transition {
        let old = self.get(key);
        let lifecycle = old.map_or_else(|| self.first_lifecycle(), |old| old.lifecycle.clone());
        let old_hash = Value::from(old.map(|old| old.hash.to_string()));
        let new = Value::from(fields.as_ref().map(|fields| self.whole(key, fields)));
        let subject = Map::from([("new", new), ("old", old_hash)]).into();
        self.push(key, Verb::Reconcile, fields, lifecycle, &subject, origin)
    }

    /// Keeps the open transaction, and gives all the transitions, in order.
    pub fn finish(mut self) -> Vec<Transition> {
        self.end_transaction();
        self.transitions
    }

    fn first_lifecycle(&self) -> Option<Lifecycle> {
        (self.declaration.lifecycle == LifecycleMode::Saga).then_some(Lifecycle::Provisioning)
    }

    /// The record with its primary key, as digests cover it.
    fn whole(&self, key: &str, fields: &Map) -> Value {
        self.declaration.schema.with_key(key, fields).into()
    }

    fn push(
        &mut self,
        key: &str,
        verb: Verb,
        fields: Option<Map>,
        lifecycle: Option<Lifecycle>,
        digest_subject: &Value,
        origin: Origin,
    ) -> &Transition {
        let (schema, audit_key) = (&self.declaration.schema, self.audit_key);
        let (last_nseq, last_epoch) = match self.transitions.last() {
            Some(last) => (last.event.nseq, last.event.audit_epoch),
            None => (self.ledger.nseq, self.ledger.audit_epoch),
        };
        let version = self.version(key).max(self.version_floor) + 1;
        let old = self.get(key).cloned();
        let (change, changed) = match (&old, &fields) {
            (_, None) => (Change::Deleted, Vec::new()),
            (Some(old), Some(new)) => (
                Change::Updated,
                old.content.changed_fields(key, new, audit_key),
            ),
            (None, Some(new)) => {
                let mut names: Vec<_> = new.keys().map(str::to_owned).collect();
                names.sort_unstable();
                (Change::Created, names)
            }
        };
        let record = fields.map(|fields| Record {
            version,
            hash: audit_key.of_record(key, &fields),
            lifecycle,
            content: Content::of(schema, fields),
        });
        // An event costs what changed, however large the rest of its record is.
        let (old_content, new_content, paths) = match [old.as_deref(), record.as_ref()] {
            [Some(old), Some(new)] => {
                let versions = [&old.content, &new.content];
                let ([old, new], paths) =
                    Content::parts(versions, &changed, key, schema, audit_key);
                (Some(old), Some(new), paths)
            }
            versions => {
                let [old, new] =
                    versions.map(|it| Some(it?.content.masked(key, schema, audit_key)));
                (old, new, None)
            }
        };
        let new = record.as_ref().zip(new_content);
        let new = new.map(|(record, content)| record.with_content(content));
        let event = Event {
            nseq: last_nseq + 1,
            audit_epoch: last_epoch + u64::from(verb == Verb::Reconcile),
            version,
            key: key.to_owned(),
            verb,
            change,
            at: self.now,
            actor: origin.actor,
            cause: origin.cause,
            acknowledged_by: origin.acknowledged_by,
            edited_by: origin.edited_by,
            login: origin.login,
            transaction: None,
            renamed_from: None,
            changed,
            audit_digest: audit_key.audit_digest(digest_subject, last_nseq + 1),
            old: old_content,
            new,
            paths,
        };
        let (record, position) = (record.map(Arc::new), self.transitions.len());
        self.overtaken
            .push(self.latest.insert(key.to_owned(), position));
        self.transitions.push(Transition { event, old, record });
        &self.transitions[position]
    }
}
