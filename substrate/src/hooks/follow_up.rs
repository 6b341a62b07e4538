//! The hooks that no caller waits for: `after_reconcile`, and the replay of sagas.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::thread;

use mixprops_backends::{Lifecycle, Record};
use mixprops_schema::LifecycleMode;
use parking_lot::{Condvar, Mutex};

use super::{KeyLocks, Stage};
use crate::engine::{Basis, Core};

/// A record that a hand edit changed.
pub(crate) struct Reconciled {
    pub(crate) key: String,
    pub(crate) old: Option<Arc<Record>>,
    pub(crate) new: Option<Arc<Record>>,
}

/// One namespace's backlog, and the thread that exists while there is one.
#[derive(Default)]
pub(crate) struct FollowUps {
    backlog: Mutex<Backlog>,
    idle: Condvar,
}

#[derive(Default)]
struct Backlog {
    started: bool,
    running: bool,
    /// Each with the last `nseq` of the commit that took it in.
    reconciled: VecDeque<(u64, Reconciled)>,
    replay_wanted: bool,
    /// What a hook returned for a version whose completion could not be committed yet.
    results: HashMap<String, (Basis, Lifecycle)>,
}

impl FollowUps {
    /// Waits until the backlog is done, unless it has not been started.
    pub(crate) fn wait(&self) {
        self.idle
            .wait_while(&mut self.backlog.lock(), |backlog| backlog.running);
    }

    /// Starts no more hooks, and returns how many edits `after_reconcile` was not told of.
    pub(crate) fn abandon(&self) -> usize {
        let mut backlog = self.backlog.lock();
        (backlog.started, backlog.replay_wanted) = (false, false);
        std::mem::take(&mut backlog.reconciled).len()
    }

    pub(crate) fn keep_result(&self, key: &str, basis: Basis, lifecycle: Lifecycle) {
        let result = (basis, lifecycle);
        self.backlog.lock().results.insert(key.to_owned(), result);
    }

    /// What `after_set` has already returned, and for which record.
    pub(crate) fn take_result(&self, key: &str) -> Option<(Basis, Lifecycle)> {
        self.backlog.lock().results.remove(key)
    }

    /// The oldest hand edit of `key`, up to `nseq`, that `after_reconcile` has not been told of.
    fn take_edit(&self, key: &str, nseq: u64) -> Option<Reconciled> {
        let waiting = &mut self.backlog.lock().reconciled;
        let mut due = waiting.iter().take_while(|(taken_in, _)| *taken_in <= nseq);
        let position = due.position(|(_, edit)| edit.key == key)?;
        waiting.remove(position).map(|(_, edit)| edit)
    }
}

impl Core {
    /// Lets the backlog run, now and from now on.
    pub(crate) fn start_follow_ups(&self) {
        self.follow_ups.backlog.lock().started = true;
        self.follow_up([]);
    }

    /// Tries again the completions that a failed write left undone.
    pub(crate) fn retry_completions(&self) {
        let waiting = !self.follow_ups.backlog.lock().results.is_empty();
        if waiting && self.writable_state().is_ok() {
            self.follow_up([]);
        }
    }

    /// Queues `after_reconcile` for these records, and then the replay of every open saga.
    pub(crate) fn follow_up(&self, reconciled: impl IntoIterator<Item = Reconciled>) {
        let is_saga = self.declaration.lifecycle == LifecycleMode::Saga;
        let nseq = self.state.read().ledger.nseq;
        let mut backlog = self.follow_ups.backlog.lock();
        if self.hooks.has(Stage::AfterReconcile) {
            let edits = reconciled.into_iter().map(|edit| (nseq, edit));
            backlog.reconciled.extend(edits);
        }
        backlog.replay_wanted |= is_saga;
        let has_work = backlog.replay_wanted || !backlog.reconciled.is_empty();
        if let Some(service) = self
            .service()
            .filter(|_| has_work && backlog.started && !backlog.running)
        {
            let position = self.position;
            let worker = thread::Builder::new().name("mixprops-hooks".into());
            let spawned = worker.spawn(move || {
                let shared = &service.shared;
                shared.namespaces[position].work_off_backlog(&shared.key_locks);
            });
            backlog.running = spawned
                .inspect_err(|error| tracing::error!("cannot run hooks: {error}"))
                .is_ok();
        }
    }

    /// Runs `after_reconcile` now for the edits of `key` up to `nseq`, so that the hook of a later
    /// write does not overtake it. The caller holds the key's lock.
    pub(crate) fn tell_of_edits(&self, key: &str, nseq: u64) {
        while let Some(edit) = self.follow_ups.take_edit(key, nseq) {
            self.tell_of(&edit);
        }
    }

    fn work_off_backlog(&self, key_locks: &KeyLocks) {
        loop {
            let mut backlog = self.follow_ups.backlog.lock();
            if let Some((nseq, edit)) = backlog.reconciled.front() {
                // It stays queued until we have the key, for a writer that gets there first.
                let (nseq, key) = (*nseq, edit.key.clone());
                drop(backlog);
                let _key_lock = key_locks.lock(self.position, &key, None);
                let edit = self.follow_ups.take_edit(&key, nseq);
                edit.iter().for_each(|edit| self.tell_of(edit));
            } else if std::mem::take(&mut backlog.replay_wanted) {
                drop(backlog);
                self.replay_sagas(key_locks);
            } else {
                backlog.running = false;
                self.follow_ups.idle.notify_all();
                return;
            }
        }
    }

    fn tell_of(&self, Reconciled { key, old, new }: &Reconciled) {
        self.run_after(Stage::AfterReconcile, key, old.as_deref(), new.as_deref());
    }

    fn replay_sagas(&self, key_locks: &KeyLocks) {
        let mut keys: BTreeSet<_> = self.state.read().open_sagas().collect();
        // Also so that the result for a record that has moved on is dropped.
        keys.extend(self.follow_ups.backlog.lock().results.keys().cloned());
        // A hand edit that has not been noticed yet comes first.
        if keys.is_empty() || self.catch_up().is_err() {
            return;
        }
        for key in keys {
            // A saga whose hook is running has this lock, and is over by the time we get it.
            if let Ok(_key_lock) = key_locks.lock(self.position, &key, None) {
                self.replay_saga(&key);
            }
        }
    }
}
