//! What readers and watchers see of a namespace.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use mixdata::{Map, Value};
use mixprops_backends::{
    AuditKey, Change, Content, History, Ledger, Lifecycle, Timestamp, Transition, Verb,
};
use mixprops_schema::{Declaration, DeleteMode, Field, LifecycleMode, Schema, Spellings};
use parking_lot::Mutex;

use super::log::{Log, Logged};
use super::unique::UniqueIndex;
use crate::api::{Error, Outage, Result};

/// A large commit gives its memory back in steps of this many transitions.
const FREED_AT_ONCE: usize = 4096;

/// How far a namespace has come in its life.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    /// The ledger has never matched the store, so it may lack the secrets.
    Starting,
    /// It has a good state to read, though it may have an outage.
    Open,
    Closed,
}

/// An `nseq`, and the spellings of the secrets as of it.
type KnownSecrets = (u64, Arc<Spellings>);

pub(crate) struct State {
    pub(crate) ledger: Ledger,
    /// `None` until the store has been loaded.
    pub(crate) audit_key: Option<AuditKey>,
    /// The replay window and the whole of the last commit, with no gap.
    log: Log,
    /// Built when a write first needs it, so that opening does not pay for it.
    unique: OnceLock<UniqueIndex>,
    /// Learnt when a hook first fails.
    pub(super) known_secrets: Arc<Mutex<Option<KnownSecrets>>>,
    /// The keys whose saga an earlier process began and did not end.
    pub(crate) interrupted: HashSet<String>,
    pub(crate) outage: Option<Outage>,
    pub(crate) phase: Phase,
    /// Whether the ledger may be read although the namespace is still starting.
    pub(super) is_last_good: bool,
}

impl State {
    pub(crate) fn new(declaration: &Declaration) -> Self {
        Self {
            ledger: Ledger::new(declaration),
            audit_key: None,
            log: Log::default(),
            unique: OnceLock::new(),
            known_secrets: Arc::default(),
            interrupted: HashSet::new(),
            outage: None,
            phase: Phase::Starting,
            is_last_good: false,
        }
    }

    pub(super) fn is_readable(&self) -> bool {
        self.phase == Phase::Open || (self.phase == Phase::Starting && self.is_last_good)
    }

    pub(super) fn is_serving(&self) -> bool {
        self.phase == Phase::Open && self.outage.is_none()
    }

    /// Replaces everything with what the store holds.
    pub(super) fn install(
        &mut self,
        mut loaded: History,
        declaration: &Declaration,
        now: Timestamp,
    ) {
        // The replay window may have been widened since the history was thinned.
        loaded.events.drain(..loaded.before_last_gap());
        self.log = Log::of(loaded.events, &loaded.ledger, declaration);
        loaded.ledger.inherit_secrets(&self.ledger);
        loaded.ledger.expire_tombstones(now);
        (self.ledger, self.is_last_good) = (loaded.ledger, false);
        if self.audit_key.is_none() && declaration.lifecycle == LifecycleMode::Saga {
            self.interrupted = self.open_sagas().collect();
        }
        self.audit_key = Some(loaded.audit_key);
        self.unique.take();
        self.known_secrets = Arc::default();
    }

    /// Moves on by one commit.
    pub(super) fn apply(&mut self, mut transitions: Vec<Transition>, declaration: &Declaration) {
        // Trimmed first: a live watcher gets all of a commit, however large.
        let window = declaration.replay_window.events;
        self.log.trim(window.saturating_sub(transitions.len()));
        // Nobody watches before the namespace can be read.
        let logged = if self.is_readable() {
            usize::MAX
        } else {
            window.max(1)
        };
        let created = transitions.iter().filter(|it| it.old.is_none()).count();
        self.ledger.reserve(created);
        // From the back of the list, so that its memory can go as the ledger and the log take theirs.
        transitions.reverse();
        while let Some(transition) = transitions.pop() {
            if transitions.capacity() - transitions.len() > FREED_AT_ONCE {
                transitions.shrink_to_fit();
            }
            let Transition { event, record, .. } = &transition;
            if let Some(unique) = self.unique.get_mut() {
                unique.replace(
                    &declaration.schema,
                    &event.key,
                    self.ledger.get(&event.key).map(|old| &**old),
                    record.as_deref(),
                );
            }
            if (event.verb, event.change) != (Verb::Reconcile, Change::Updated) {
                self.interrupted.remove(&event.key);
            }
            self.ledger.apply(event, record.clone());
            if let Some(audit_key) = self
                .audit_key
                .as_ref()
                .filter(|_| transitions.len() < logged)
            {
                self.log.push(transition, declaration, audit_key);
            }
        }
    }

    /// The keys of the records that are provisioning, in order.
    pub(crate) fn open_sagas(&self) -> impl Iterator<Item = String> {
        (self.ledger.records())
            .filter(|(_, record)| record.lifecycle == Some(Lifecycle::Provisioning))
            .map(|(key, _)| key.to_owned())
    }

    /// The event that follows `nseq`; `None` if there is none yet.
    pub(crate) fn event_after(&self, nseq: u64) -> Option<Result<&Arc<Logged>>> {
        if nseq == self.ledger.nseq {
            return None;
        }
        // A watcher is ahead only if the history was replaced, and then it has lost its place too.
        let behind = self.ledger.nseq.checked_sub(nseq);
        let position = behind.and_then(|behind| (self.log.events.len() as u64).checked_sub(behind));
        let oldest = self.ledger.nseq + 1 - self.log.events.len() as u64;
        Some(
            position
                .map(|at| &self.log.events[at as usize])
                .ok_or_else(|| Error::outside_window(nseq, oldest)),
        )
    }

    /// The keys that were deleted after the event `since`. Where the log does not reach back that
    /// far, a tombstone keeps versions apart, but a hard delete leaves no trace: then this is `None`.
    pub(super) fn deleted_since(
        &self,
        since: u64,
        declaration: &Declaration,
    ) -> Option<impl Iterator<Item = &str>> {
        let later = self.ledger.nseq.checked_sub(since);
        let is_logged = later.is_some_and(|later| later <= self.log.events.len() as u64);
        let later = self
            .log
            .events
            .iter()
            .rev()
            .map(|it| &it.event)
            .take_while(move |event| event.nseq > since);
        let deletions = later.filter(|event| event.change == Change::Deleted);
        (is_logged || declaration.delete_mode != DeleteMode::Hard)
            .then(|| deletions.map(|event| &*event.key))
    }

    /// The events after `since`, if all of them lie in the replay window.
    pub(crate) fn replay(
        &self,
        since: u64,
        declaration: &Declaration,
        now: Timestamp,
    ) -> Result<impl Iterator<Item = &Arc<Logged>>> {
        let window = declaration.replay_window;
        let newest = self.log.events.iter().rev().take(window.events);
        let kept = newest
            .take_while(|it| now.since(it.event.at) <= window.age)
            .count() as u64;
        let wanted = self.ledger.nseq.saturating_sub(since);
        if wanted > kept {
            return Err(Error::outside_window(since, self.ledger.nseq + 1 - kept));
        }
        Ok(self
            .log
            .events
            .range(self.log.events.len() - wanted as usize..))
    }

    pub(super) fn reveal(&mut self, schema: &Schema, records: Vec<(String, Map)>) {
        for (key, fields) in records {
            self.ledger.reveal(&key, Content::of(schema, fields));
        }
        self.unique.take();
        self.known_secrets = Arc::default();
    }

    /// The key of the record that `key` names in another spelling, if there is one.
    pub(crate) fn respelt_key(&self, schema: &Schema, key: &str) -> Option<&str> {
        let is_key = |field: &&Field| Some(field.name()) == schema.primary_key();
        let field = schema.unique_fields().find(is_key)?;
        if self.ledger.get(key).is_some() {
            return None;
        }
        let identity = schema.identity(field, key, &mixdata::Map::new())?;
        self.unique_index(schema)
            .holders(field.name(), &identity)
            .next()
    }

    /// The keys of the records that have `value` in a unique `field`.
    pub(crate) fn holders_of(
        &self,
        schema: &Schema,
        field: &Field,
        value: Value,
    ) -> impl Iterator<Item = &str> {
        let identity = schema.identity(field, "", &Map::from([(field.name(), value)]));
        let index = self.unique_index(schema);
        identity
            .map(|it| index.holders(field.name(), &it))
            .into_iter()
            .flatten()
    }

    pub(super) fn unique_index(&self, schema: &Schema) -> &UniqueIndex {
        self.unique
            .get_or_init(|| UniqueIndex::of(schema, &self.ledger))
    }
}
