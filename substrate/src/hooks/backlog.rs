//! The work for the hooks that no caller waits for: `after_reconcile`, and the replay of sagas.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use mixprops_backends::Lifecycle;
use mixprops_backends::timing::TOLD_GAP;
use parking_lot::{Condvar, Mutex};

use crate::engine::{Basis, Reconciled};

#[derive(Default)]
pub(super) struct Backlog {
    waiting: Mutex<Waiting>,
    idle: Condvar,
}

#[derive(Default)]
struct Waiting {
    is_started: bool,
    has_worker: bool,
    /// Each with the last `nseq` of the commit that took it in.
    reconciled: VecDeque<(u64, Reconciled)>,
    /// How many of them each key has, so that a key with none need not search.
    counts: HashMap<String, usize>,
    /// The audit epochs of the edits whose hook is running.
    running: Vec<u64>,
    /// That of the last edit that was added.
    last_epoch: Option<u64>,
    /// When the progress was last noted.
    noted_at: Option<Instant>,
    wants_replay: bool,
    /// What a hook returned for a version whose completion could not be committed yet.
    results: HashMap<String, (Basis, Lifecycle)>,
}

/// The next thing for the worker to do.
pub(super) enum Job {
    /// It stays queued until the worker has the key, for a writer that gets there first.
    Edit {
        key: String,
        nseq: u64,
    },
    Replay,
}

impl Backlog {
    /// Lets it be worked off, now and from now on.
    pub(super) fn start(&self) {
        self.waiting.lock().is_started = true;
    }

    /// Adds work. If there is no worker for it, `spawn` is to start one and say whether it did.
    pub(super) fn add(
        &self,
        edits: impl Iterator<Item = (u64, Reconciled)>,
        wants_replay: bool,
        spawn: impl FnOnce() -> bool,
    ) {
        let mut waiting = self.waiting.lock();
        for (nseq, edit) in edits {
            waiting.last_epoch = Some(edit.audit_epoch);
            *waiting.counts.entry(edit.key.clone()).or_default() += 1;
            waiting.reconciled.push_back((nseq, edit));
        }
        waiting.wants_replay |= wants_replay;
        let has_work = waiting.wants_replay || !waiting.reconciled.is_empty();
        if has_work && waiting.is_started && !waiting.has_worker {
            waiting.has_worker = spawn();
        }
    }

    /// `None` ends the worker.
    pub(super) fn next_job(&self) -> Option<Job> {
        let mut waiting = self.waiting.lock();
        if let Some((nseq, edit)) = waiting.reconciled.front() {
            return Some(Job::Edit {
                key: edit.key.clone(),
                nseq: *nseq,
            });
        }
        if std::mem::take(&mut waiting.wants_replay) && waiting.is_started {
            return Some(Job::Replay);
        }
        waiting.has_worker = false;
        self.idle.notify_all();
        None
    }

    /// Whether some of it waits with no worker, since a write or the start of a thread failed.
    pub(super) fn is_stalled(&self) -> bool {
        let waiting = self.waiting.lock();
        let has_work =
            waiting.wants_replay || !waiting.reconciled.is_empty() || !waiting.results.is_empty();
        has_work && waiting.is_started && !waiting.has_worker
    }

    /// Waits until it is done, unless it has not been started.
    pub(super) fn wait(&self) {
        self.idle
            .wait_while(&mut self.waiting.lock(), |waiting| waiting.has_worker);
    }

    /// Starts no more hooks, and returns how many edits `after_reconcile` was not told of.
    pub(super) fn abandon(&self) -> usize {
        let mut waiting = self.waiting.lock();
        waiting.is_started = false;
        std::mem::take(&mut waiting.reconciled).len()
    }

    /// The oldest hand edit of `key`, up to `nseq`, that `after_reconcile` has not been told of.
    pub(super) fn take_edit(&self, key: &str, nseq: u64) -> Option<Reconciled> {
        let Waiting {
            reconciled,
            counts,
            running,
            ..
        } = &mut *self.waiting.lock();
        let count = counts.get_mut(key)?;
        let mut due = reconciled
            .iter()
            .take_while(|(taken_in, _)| *taken_in <= nseq);
        let position = due.position(|(_, edit)| edit.key == key)?;
        let (_, edit) = reconciled.remove(position)?;
        *count -= 1;
        if *count == 0 {
            counts.remove(key);
        }
        running.push(edit.audit_epoch);
        Some(edit)
    }

    /// The hook has run for `edit`. Returns whether it is time to note the progress.
    pub(super) fn finish_edit(&self, edit: &Reconciled, now: Instant) -> bool {
        let mut waiting = self.waiting.lock();
        if let Some(at) = waiting
            .running
            .iter()
            .position(|&it| it == edit.audit_epoch)
        {
            waiting.running.swap_remove(at);
        }
        let is_done = waiting.reconciled.is_empty();
        let is_due = is_done || waiting.noted_at.is_none_or(|at| at + TOLD_GAP <= now);
        if is_due {
            waiting.noted_at = Some(now);
        }
        is_due
    }

    /// The audit epoch up to which `after_reconcile` has run, if it has had any work.
    pub(super) fn told(&self) -> Option<u64> {
        let waiting = self.waiting.lock();
        let next = waiting
            .reconciled
            .front()
            .map(|(_, edit)| &edit.audit_epoch);
        let unfinished = waiting.running.iter().chain(next).min();
        unfinished.map(|epoch| epoch - 1).or(waiting.last_epoch)
    }

    pub(super) fn keep_result(&self, key: &str, basis: Basis, lifecycle: Lifecycle) {
        self.waiting
            .lock()
            .results
            .insert(key.to_owned(), (basis, lifecycle));
    }

    /// What `after_set` has already returned, and for which record.
    pub(super) fn take_result(&self, key: &str) -> Option<(Basis, Lifecycle)> {
        self.waiting.lock().results.remove(key)
    }

    pub(super) fn keys_with_results(&self) -> Vec<String> {
        self.waiting.lock().results.keys().cloned().collect()
    }
}
