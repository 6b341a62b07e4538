//! The hooks that no caller waits for: `after_reconcile`, and the replay of sagas.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::thread;

use mixprops_backends::{Lifecycle, Record};
use mixprops_schema::LifecycleMode;
use parking_lot::{Condvar, Mutex};

use super::Stage;
use crate::engine::Core;

/// The reason of a saga that was cut off by a crash, and then failed in its replay.
const REPLAY_EXHAUSTED: &str = "provisioning_crash_replay_exhausted";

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
    reconciled: VecDeque<Reconciled>,
    replay_wanted: bool,
    /// Provisioning records whose hook has never run, so that their failure is no crash's.
    added_by_hand: HashSet<String>,
    /// What a hook returned for a version whose completion could not be committed yet.
    results: HashMap<String, (u64, Lifecycle)>,
}

impl FollowUps {
    /// Waits until the backlog is done, unless it has not been started.
    pub(crate) fn wait(&self) {
        self.idle
            .wait_while(&mut self.backlog.lock(), |backlog| backlog.running);
    }

    pub(crate) fn keep_result(&self, key: &str, version: u64, lifecycle: Lifecycle) {
        self.backlog
            .lock()
            .results
            .insert(key.to_owned(), (version, lifecycle));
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
        let mut backlog = self.follow_ups.backlog.lock();
        for record in reconciled {
            if is_saga && record.old.is_none() {
                backlog.added_by_hand.insert(record.key.clone());
            }
            if self.hooks.has(Stage::AfterReconcile) {
                backlog.reconciled.push_back(record);
            }
        }
        backlog.replay_wanted |= is_saga;
        let has_work = backlog.replay_wanted || !backlog.reconciled.is_empty();
        if let Some(service) = self
            .service()
            .filter(|_| has_work && backlog.started && !backlog.running)
        {
            let position = self.position;
            let worker = thread::Builder::new().name("mixprops-hooks".into());
            let spawned =
                worker.spawn(move || service.shared.namespaces[position].work_off_backlog());
            backlog.running = spawned
                .inspect_err(|error| tracing::error!("cannot run hooks: {error}"))
                .is_ok();
        }
    }

    fn work_off_backlog(&self) {
        loop {
            let mut backlog = self.follow_ups.backlog.lock();
            if let Some(record) = backlog.reconciled.pop_front() {
                drop(backlog);
                self.tell_of(&record);
            } else if std::mem::take(&mut backlog.replay_wanted) {
                drop(backlog);
                self.replay_sagas();
            } else {
                backlog.running = false;
                self.follow_ups.idle.notify_all();
                return;
            }
        }
    }

    fn tell_of(&self, Reconciled { key, old, new }: &Reconciled) {
        let Some(service) = self.service() else {
            return;
        };
        let _key_lock = service.shared.key_locks.lock(self.position, key, None);
        let [old, new] =
            [old, new].map(|record| record.as_ref().map(|record| &record.content.fields));
        if let Err(failure) = self.run_hook(Stage::AfterReconcile, key, old, new) {
            tracing::warn!("{} {key:?}: {failure}", self.qualified);
        }
    }

    fn replay_sagas(&self) {
        let Some(service) = self.service() else {
            return;
        };
        let open: Vec<String> = (self.state.read().ledger.records())
            .filter(|(_, record)| record.lifecycle == Some(Lifecycle::Provisioning))
            .map(|(key, _)| key.to_owned())
            .collect();
        self.follow_ups
            .backlog
            .lock()
            .results
            .retain(|key, _| open.binary_search(key).is_ok());
        for key in open {
            // A saga whose hook is running has this lock, and is over by the time we get it.
            let Ok(_key_lock) = service.shared.key_locks.lock(self.position, &key, None) else {
                continue;
            };
            let Ok(record) = self
                .writable_state()
                .map(|state| state.ledger.get(&key).cloned())
            else {
                return;
            };
            let mut backlog = self.follow_ups.backlog.lock();
            let (is_first_run, result) = (
                backlog.added_by_hand.remove(&key),
                backlog.results.remove(&key),
            );
            drop(backlog);
            let Some(record) =
                record.filter(|record| record.lifecycle == Some(Lifecycle::Provisioning))
            else {
                continue;
            };
            let lifecycle = match result {
                Some((version, lifecycle)) if version == record.version => lifecycle,
                _ => match self.provision(&key, None, &record) {
                    Lifecycle::Failed { .. } if !is_first_run => Lifecycle::Failed {
                        reason: REPLAY_EXHAUSTED.into(),
                    },
                    lifecycle => lifecycle,
                },
            };
            // A hand edit or an outage in the way asks for another replay when it is over.
            let _ = self.complete(&key, record.version, lifecycle);
        }
    }
}
