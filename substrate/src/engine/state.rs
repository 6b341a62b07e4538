//! What readers and watchers see of a namespace.

use std::collections::{HashSet, VecDeque};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use mixprops_backends::{
    AuditKey, Change, Content, Digest, Event, Ledger, Lifecycle, Loaded, Record, Timestamp,
    Transition, Verb,
};
use mixprops_schema::{Declaration, DeleteMode, LifecycleMode, SubscribePayload};

use super::unique::UniqueIndex;
use crate::{Error, Outage, Result};

/// An expired tombstone has no effect, so the scan that frees its memory can be rare.
const TOMBSTONE_SCAN_INTERVAL: Duration = Duration::from_secs(60);

/// What a hook was shown at a key. The version alone would not tell: after a hard delete it starts
/// again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Basis {
    Absent,
    Record { version: u64, hash: Digest },
}

impl Basis {
    pub(crate) fn of(record: Option<&Record>) -> Self {
        record.map_or(Self::Absent, |&Record { version, hash, .. }| Self::Record {
            version,
            hash,
        })
    }
}

pub(crate) struct State {
    pub(crate) ledger: Ledger,
    /// `None` until the store has been loaded.
    pub(crate) audit_key: Option<AuditKey>,
    /// The replay window and the whole of the last commit, with no gap.
    log: VecDeque<Event>,
    /// Built when a write first needs it, so that opening does not pay for it.
    pub(super) unique: OnceLock<UniqueIndex>,
    /// The keys whose saga an earlier process began and did not end.
    pub(crate) interrupted: HashSet<String>,
    pub(crate) outage: Option<Outage>,
    /// Whether the ledger has ever matched the file, so that it has the secrets.
    pub(crate) has_served: bool,
    /// Whether the outage is the store's, whose end no change to a file will tell of.
    pub(crate) store_failed: bool,
    pub(crate) closed: bool,
    tombstones_scanned: Instant,
}

impl State {
    pub(crate) fn new(declaration: &Declaration) -> Self {
        Self {
            ledger: Ledger::new(declaration),
            audit_key: None,
            log: VecDeque::new(),
            unique: OnceLock::new(),
            interrupted: HashSet::new(),
            outage: None,
            has_served: false,
            store_failed: false,
            closed: false,
            tombstones_scanned: Instant::now(),
        }
    }

    pub(super) fn is_serving(&self) -> bool {
        self.has_served && self.outage.is_none()
    }

    /// Replaces everything with what the store holds.
    pub(super) fn install(&mut self, mut loaded: Loaded, declaration: &Declaration) {
        loaded.ledger.inherit_secrets(&self.ledger);
        loaded.ledger.expire_tombstones(Timestamp::now());
        self.ledger = loaded.ledger;
        if self.audit_key.is_none() && declaration.lifecycle == LifecycleMode::Saga {
            self.interrupted = self.open_sagas().collect();
        }
        self.audit_key = Some(loaded.audit_key);
        self.log = loaded
            .recent
            .into_iter()
            .map(|event| slimmed(event, declaration))
            .collect();
        self.unique.take();
    }

    /// Moves on by one commit.
    pub(super) fn apply(&mut self, transitions: Vec<Transition>, declaration: &Declaration) {
        // Trimmed first: a live watcher gets all of a commit, however large.
        let excess =
            (self.log.len() + transitions.len()).saturating_sub(declaration.replay_window.events);
        self.log.drain(..excess.min(self.log.len()));
        self.log.shrink_to(self.log.len().saturating_mul(4).max(64));
        for Transition { event, record } in transitions {
            if let Some(unique) = self.unique.get_mut() {
                unique.replace(
                    &event.key,
                    self.ledger.get(&event.key).map(|old| &**old),
                    record.as_deref(),
                );
            }
            if (event.verb, event.change) != (Verb::Reconcile, Change::Updated) {
                self.interrupted.remove(&event.key);
            }
            self.ledger.apply(&event, record);
            self.log.push_back(slimmed(event, declaration));
        }
    }

    /// The keys of the records that are provisioning, in order.
    pub(crate) fn open_sagas(&self) -> impl Iterator<Item = String> {
        (self.ledger.records())
            .filter(|(_, record)| record.lifecycle == Some(Lifecycle::Provisioning))
            .map(|(key, _)| key.to_owned())
    }

    /// The event that follows `nseq`; `None` if there is none yet.
    pub(crate) fn event_after(&self, nseq: u64) -> Option<Result<&Event>> {
        if nseq == self.ledger.nseq {
            return None;
        }
        // A watcher is ahead only if the history was replaced, and then it has lost its place too.
        let behind = self.ledger.nseq.checked_sub(nseq);
        let position = behind.and_then(|behind| (self.log.len() as u64).checked_sub(behind));
        let oldest = self.ledger.nseq + 1 - self.log.len() as u64;
        Some(
            position
                .map(|at| &self.log[at as usize])
                .ok_or_else(|| Error::outside_window(nseq, oldest)),
        )
    }

    /// Whether `key` was deleted after the event `since`. Where the log does not reach back that far,
    /// a tombstone keeps versions apart, but a hard delete leaves no trace and must be assumed.
    pub(super) fn may_have_deleted(
        &self,
        key: &str,
        since: u64,
        declaration: &Declaration,
    ) -> bool {
        let is_logged = self
            .ledger
            .nseq
            .checked_sub(since)
            .is_some_and(|later| later <= self.log.len() as u64);
        let mut later = self.log.iter().rev().take_while(|event| event.nseq > since);
        later.any(|event| event.key == key && event.change == Change::Deleted)
            || (!is_logged && declaration.delete_mode == DeleteMode::Hard)
    }

    /// The events after `since`, if all of them lie in the replay window.
    pub(crate) fn replay(
        &self,
        since: u64,
        declaration: &Declaration,
    ) -> Result<impl Iterator<Item = &Event>> {
        let (window, now) = (declaration.replay_window, Timestamp::now());
        let newest = self.log.iter().rev().take(window.events);
        let kept = newest
            .take_while(|event| now.since(event.at) <= window.age)
            .count() as u64;
        let wanted = self.ledger.nseq.saturating_sub(since);
        if wanted > kept {
            return Err(Error::outside_window(since, self.ledger.nseq + 1 - kept));
        }
        Ok(self.log.range(self.log.len() - wanted as usize..))
    }

    pub(super) fn tombstones_are_due(&self) -> bool {
        self.tombstones_scanned.elapsed() >= TOMBSTONE_SCAN_INTERVAL
    }

    pub(super) fn expire_tombstones(&mut self, now: Timestamp) {
        self.ledger.expire_tombstones(now);
        self.tombstones_scanned = Instant::now();
    }
}

/// The event without the values that no watcher is sent.
fn slimmed(mut event: Event, declaration: &Declaration) -> Event {
    event.old = None;
    if let Some(new) = event
        .new
        .as_mut()
        .filter(|_| declaration.subscribe_payload != SubscribePayload::Full)
    {
        new.content = Content::default();
    }
    event
}
