//! Turns changes into numbered, digested events that will share one commit.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};
use mixdata::{Map, Path, Value};
use mixprops_schema::{Declaration, LifecycleMode, digest_json};

use super::content::Content;
use super::digest::AuditKey;
use super::event::{Change, Event, Verb};
use super::ledger::Ledger;
use super::origin::Origin;
use super::record::{Lifecycle, Record};
use super::transition::Transition;
use crate::clock::Timestamp;

/// Changes on top of a ledger, in one or more transactions. Each sees those before it.
pub struct Batch<'a> {
    ledger: &'a Ledger,
    declaration: &'a Declaration,
    audit_key: &'a AuditKey,
    now: Timestamp,
    transitions: Vec<Transition>,
    /// The position in `transitions` of the last one for each key.
    latest: HashTable<usize>,
    hasher: DefaultHashBuilder,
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
            latest: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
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
        match self.last_of(key) {
            Some(last) => last.record.as_ref(),
            None => self.ledger.get(key),
        }
    }

    /// The version of the record or its tombstone as the batch leaves it; 0 if there is neither.
    pub fn version(&self, key: &str) -> u64 {
        match self.last_of(key) {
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

    /// For each key of the open transaction, the positions among the [`pending`](Self::pending) of
    /// its first transition and its last, in the order of the last.
    pub fn pending_spans(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let start = self.transitions.len() - self.overtaken.len();
        let mut firsts: Vec<Option<usize>> = Vec::with_capacity(self.overtaken.len());
        for (position, earlier) in self.overtaken.iter().enumerate() {
            let first = earlier.and_then(|earlier| firsts[earlier.checked_sub(start)?].take());
            firsts.push(first.or(Some(position)));
        }
        firsts
            .into_iter()
            .enumerate()
            .filter_map(|(last, first)| Some([first?, last]))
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
            let (hash, position) = (self.hasher.hash_one(&*event.key), self.transitions.len());
            if let Ok(mut entry) = self.latest.find_entry(hash, |&at| at == position) {
                match earlier {
                    Some(earlier) => *entry.get_mut() = earlier,
                    None => drop(entry.remove()),
                }
            }
        }
    }

    /// Makes room for this many more transitions.
    pub fn reserve(&mut self, count: usize) {
        let (hasher, transitions) = (&self.hasher, &mut self.transitions);
        transitions.reserve(count);
        self.latest
            .reserve(count, |&at| hasher.hash_one(&*transitions[at].event.key));
    }

    /// Creates or replaces a record.
    pub fn set(&mut self, key: &str, fields: Map, origin: &Origin) -> &Transition {
        let subject = self.json_of(key, &fields);
        let lifecycle = self.first_lifecycle();
        self.push(key, Verb::Set, Some(fields), lifecycle, &subject, origin)
    }

    /// Removes a record.
    pub fn delete(&mut self, key: &str, origin: &Origin) -> &Transition {
        self.push(key, Verb::Delete, None, None, b"null", origin)
    }

    /// Removes the record at `from`, and creates it at `to`.
    pub fn rename(&mut self, from: &str, to: &str, fields: Map, origin: &Origin) {
        self.delete(from, origin);
        self.set(to, fields, origin);
        if let Some(created) = self.transitions.last_mut() {
            created.event.renamed_from = Some(from.to_owned());
        }
    }

    /// Ends the saga of a record; `None` if there is no such record.
    pub fn complete(&mut self, key: &str, to: Lifecycle, origin: &Origin) -> Option<&Transition> {
        let fields = Some(self.get(key)?.content.fields.clone());
        let subject = digest_json(Map::from([("from", "provisioning"), ("to", to.name())]).iter());
        Some(self.push(key, Verb::Complete, fields, Some(to), &subject, origin))
    }

    /// Takes in a record that was added, changed or removed by hand.
    pub fn reconcile(&mut self, key: &str, fields: Option<Map>, origin: &Origin) -> &Transition {
        let old = self.get(key);
        let lifecycle = old.map_or_else(|| self.first_lifecycle(), |old| old.lifecycle.clone());
        let old = old.map_or("null".to_owned(), |old| format!("\"{}\"", old.hash));
        let new = fields
            .as_ref()
            .map_or_else(|| b"null".into(), |it| self.json_of(key, it));
        let subject = [br#"{"new":"#, &*new, br#","old":"#, old.as_bytes(), b"}"].concat();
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

    fn last_of(&self, key: &str) -> Option<&Transition> {
        let is_it = |&at: &usize| self.transitions[at].event.key == key;
        let position = self.latest.find(self.hasher.hash_one(key), is_it)?;
        Some(&self.transitions[*position])
    }

    /// The record with its primary key, as digests cover it.
    fn json_of(&self, key: &str, fields: &Map) -> Vec<u8> {
        let schema = &self.declaration.schema;
        let key: Option<(_, Value)> = schema
            .primary_key()
            .map(|name| (name, schema.key_value(key)));
        digest_json(
            fields
                .iter()
                .chain(key.as_ref().map(|(name, it)| (*name, it))),
        )
    }

    /// The fields and the public places in which `new` differs from `old`.
    fn contrast(
        &self,
        key: &str,
        old: Option<&Content>,
        new: &Content,
    ) -> (Arc<[String]>, Arc<[Path]>) {
        let (schema, last) = (&self.declaration.schema, self.transitions.last());
        let changed = match old {
            Some(old) => old.changed_fields(key, &new.fields, self.audit_key),
            None => {
                let is_alike = |last: &&Transition| {
                    let made = last.record.as_ref().filter(|_| last.old.is_none());
                    made.is_some_and(|it| {
                        it.content.fields.keys().eq(new.fields.keys())
                            && it.content.hidden == new.hidden
                    })
                };
                if let Some(Transition { event, .. }) = last.filter(is_alike) {
                    return (event.changed.clone(), event.public_paths());
                }
                let mut names = Vec::from_iter(new.fields.keys().map(str::to_owned));
                names.sort_unstable();
                names
            }
        };
        let paths = old
            .unwrap_or(&Content::default())
            .changed_paths(new, &changed, schema);
        let last = last.map(|it| &it.event);
        (
            shared(changed, last.map(|it| &it.changed)),
            shared(paths, last.and_then(|it| it.paths.as_ref())),
        )
    }

    fn push(
        &mut self,
        key: &str,
        verb: Verb,
        fields: Option<Map>,
        lifecycle: Option<Lifecycle>,
        digest_subject: &[u8],
        origin: &Origin,
    ) -> &Transition {
        let (schema, audit_key) = (&self.declaration.schema, self.audit_key);
        let (last_nseq, last_epoch) = match self.transitions.last() {
            Some(last) => (last.event.nseq, last.event.audit_epoch),
            None => (self.ledger.nseq, self.ledger.audit_epoch),
        };
        let version = self.version(key).max(self.version_floor) + 1;
        let old = self.get(key).cloned();
        let record = fields.map(|fields| Record {
            version,
            hash: audit_key.of_record(key, &fields),
            lifecycle,
            content: Content::of(schema, fields),
        });
        let (change, (changed, paths)) = match (&old, &record) {
            (_, None) => (Change::Deleted, Default::default()),
            (Some(old), Some(new)) => (
                Change::Updated,
                self.contrast(key, Some(&old.content), &new.content),
            ),
            (None, Some(new)) => (Change::Created, self.contrast(key, None, &new.content)),
        };
        let last = self.transitions.last().map(|it| &it.event);
        let text = |text: &Option<String>, of: fn(&Event) -> &Option<Arc<str>>| {
            Some(shared(
                text.as_deref()?,
                last.and_then(|it| of(it).as_ref()),
            ))
        };
        let event = Event {
            nseq: last_nseq + 1,
            audit_epoch: last_epoch + u64::from(verb == Verb::Reconcile),
            version,
            key: key.to_owned(),
            verb,
            change,
            at: self.now,
            actor: shared(origin.actor.as_str(), last.map(|it| &it.actor)),
            cause: text(&origin.cause, |it| &it.cause),
            acknowledged_by: text(&origin.acknowledged_by, |it| &it.acknowledged_by),
            edited_by: text(&origin.edited_by, |it| &it.edited_by),
            login: text(&origin.login, |it| &it.login),
            transaction: None,
            renamed_from: None,
            changed,
            audit_digest: audit_key.audit_digest(digest_subject, last_nseq + 1),
            old: None,
            new: None,
            paths: Some(paths),
        };
        let (record, position) = (record.map(Arc::new), self.transitions.len());
        self.transitions.push(Transition { event, old, record });
        let key_at = |&at: &usize| &*self.transitions[at].event.key;
        let (hash, rehash) = (self.hasher.hash_one(key), |at: &_| {
            self.hasher.hash_one(key_at(at))
        });
        let latest = self
            .latest
            .entry(hash, |at| key_at(at) == key, rehash)
            .or_insert(position);
        let earlier = std::mem::replace(latest.into_mut(), position);
        self.overtaken
            .push((earlier != position).then_some(earlier));
        &self.transitions[position]
    }
}

/// `value`, in the allocation of the `last` one if that is equal.
fn shared<T: PartialEq + ?Sized>(
    value: impl AsRef<T> + Into<Arc<T>>,
    last: Option<&Arc<T>>,
) -> Arc<T> {
    match last {
        Some(last) if **last == *value.as_ref() => last.clone(),
        _ => value.into(),
    }
}
