//! Takes a write through its hooks and the engine, and works off the backlog.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::thread;

use mixdata::Value;
use mixprops_backends::{Origin, Record};
use mixprops_schema::LifecycleMode;

use super::backlog::{Backlog, Job};
use super::key_locks::{KeyGuard, KeyLocks};
use super::saga::Saga;
use super::table::{Change, HookTable, Stage};
use crate::api::Result;
use crate::auth::Peer;
use crate::engine::{
    Applied, Committed, Engine, HookFailure, Reconciled, Refusal, Request, Scrutiny, Written,
};

type HeldKeys<'a> = HashMap<String, KeyGuard<'a>>;

/// One namespace's hooks at run time.
pub(crate) struct Hooks {
    pub(crate) engine: Engine,
    table: HookTable,
    /// Those of the whole service, and this namespace's place in it.
    key_locks: Arc<KeyLocks>,
    position: usize,
    backlog: Backlog,
}

impl Hooks {
    pub(crate) fn new(
        engine: Engine,
        table: HookTable,
        key_locks: Arc<KeyLocks>,
        position: usize,
    ) -> Self {
        Self {
            engine,
            table,
            key_locks,
            position,
            backlog: Backlog::default(),
        }
    }

    /// Commits a transaction between its hooks.
    pub(crate) fn write(
        &self,
        mut request: Request,
        peer: Option<&Peer>,
    ) -> Result<Committed, Refusal> {
        // Without hooks there is nothing to keep apart, and writes to one key can share a commit.
        let needs_locks = !self.table.is_empty() || self.is_saga();
        let has_before = (request.may_set() && self.table.has(Stage::BeforeSet))
            || (request.may_delete() && self.table.has(Stage::BeforeDelete));
        let wanted = request.written_keys().filter(|_| needs_locks);
        let mut keys = self.lock_all(wanted.map(str::to_owned).collect(), peer)?;
        // Exactly the change that the `before` hooks have been shown is committed.
        let mut committed = loop {
            request.shown = None;
            if (has_before || (needs_locks && request.prunes))
                && let Applied::Done(rehearsed) =
                    self.engine.rehearse(&request, Scrutiny::Records)?
            {
                let written = &rehearsed.written;
                if written.iter().any(|it| !keys.contains_key(&it.key)) {
                    let pruned = written.iter().map(|it| it.key.clone());
                    keys = self.lock_all(keys.into_keys().chain(pruned).collect(), peer)?;
                    continue;
                }
                written
                    .iter()
                    .try_for_each(|it| self.run_before(&keys[&it.key], it, &request.origin))?;
                request.shown = Some(rehearsed.bases());
            }
            if let Applied::Done(committed) = self.engine.submit(request.clone())? {
                break committed;
            }
        };
        if needs_locks {
            self.follow(&mut committed.written, keys, &request.origin)?;
        }
        Ok(committed)
    }

    /// In the order of the keys, so that two transactions never wait for each other.
    fn lock_all(&self, keys: BTreeSet<String>, peer: Option<&Peer>) -> Result<HeldKeys<'_>> {
        let lock = |key: String| {
            self.key_locks
                .lock(self.position, &key, peer)
                .map(|guard| (key, guard))
        };
        keys.into_iter().map(lock).collect()
    }

    fn run_before(
        &self,
        key: &KeyGuard<'_>,
        written: &Written,
        origin: &Origin,
    ) -> Result<(), Refusal> {
        let stage = match written.new {
            Some(_) => Stage::BeforeSet,
            None => Stage::BeforeDelete,
        };
        self.run(stage, key, Change::of(written.records(), origin))
            .map_err(|failure| self.engine.published.stopped_by(failure))
            .map_err(|error| match written.step {
                Some(step) => Refusal::of_step(Some(step), error),
                None => error
                    .during(format_args!("pruning {}", Value::from(&written.key)))
                    .into(),
            })
    }

    /// Runs the `after` hooks and sagas of durable events, and lets each key go when it is done.
    fn follow(
        &self,
        events: &mut [Written],
        mut keys: HeldKeys<'_>,
        origin: &Origin,
    ) -> Result<()> {
        let last_nseq =
            HashMap::<_, _>::from_iter(events.iter().map(|it| (it.key.clone(), it.nseq)));
        keys.retain(|key, _| last_nseq.contains_key(key));
        let mut outcome = Ok(());
        for written in events {
            let (key, is_last) = (&keys[&written.key], last_nseq[&written.key] == written.nseq);
            let stage = match written.new {
                Some(_) => Stage::AfterSet,
                None => Stage::AfterDelete,
            };
            if self.is_saga() && stage == Stage::AfterSet {
                // A version that the transaction itself replaced has nothing to provision.
                match is_last
                    .then(|| self.saga(key, origin, |saga| saga.run(written)))
                    .transpose()
                {
                    Ok(completion) => written.completion = completion,
                    Err(error) => outcome = outcome.and(Err(error)),
                }
            } else if self.table.has(stage) {
                let change = Change::of(written.records(), origin);
                let failure = self.run_after(stage, key, written.nseq, change);
                written.warning = failure.map(|failure| failure.to_string());
            }
            if is_last {
                keys.remove(&written.key);
            }
        }
        outcome
    }

    /// Lets the backlog run, now and from now on.
    pub(crate) fn start(self: &Arc<Self>) {
        self.backlog.start();
        self.engine.check_again();
        self.follow_up(Vec::new());
    }

    /// Queues `after_reconcile` for these records, and then the replay of every open saga.
    pub(crate) fn follow_up(self: &Arc<Self>, reconciled: Vec<Reconciled>) {
        let nseq = self.engine.published.read().ledger.nseq;
        let edits = reconciled.into_iter().map(|edit| (nseq, edit));
        self.backlog.add(edits, self.is_saga(), || {
            let (hooks, worker) = (
                self.clone(),
                thread::Builder::new().name("mixprops-hooks".into()),
            );
            let spawned = worker.spawn(move || hooks.work_off_backlog());
            spawned
                .inspect_err(|error| tracing::error!("cannot run hooks yet: {error}"))
                .is_ok()
        });
    }

    /// Tries again what a failure left undone.
    pub(crate) fn retry(self: &Arc<Self>) {
        if self.backlog.is_stalled() && self.engine.published.writable().is_ok() {
            self.follow_up(Vec::new());
        }
    }

    /// Waits for the hooks that are due.
    pub(crate) fn wait(&self) {
        self.backlog.wait();
    }

    /// Closes the engine, and starts no more hooks.
    pub(crate) fn close(&self) {
        self.engine.note_told(|| self.backlog.told());
        self.engine.close();
        if let untold @ 1.. = self.backlog.abandon() {
            let name = &self.engine.rules.qualified;
            tracing::warn!(
                "{name} closed before after_reconcile had run for {untold} of its records; the next start runs it"
            );
        }
    }

    fn work_off_backlog(&self) {
        while let Some(job) = self.backlog.next_job() {
            let done = match job {
                Job::Edit { key, nseq } => self.with_key(&key, |key| self.tell_of_edits(key, nseq)),
                Job::Replay => self.replay_sagas(),
            };
            if let Err(error) = done {
                tracing::warn!(
                    "{}: {error}; its later hooks go on waiting",
                    self.engine.rules.qualified
                );
                self.backlog
                    .add(std::iter::empty(), self.is_saga(), || true);
            }
        }
    }

    fn replay_sagas(&self) -> Result<()> {
        let mut keys: BTreeSet<_> = self.engine.published.read().open_sagas().collect();
        // Also so that the result for a record that has moved on is dropped.
        keys.extend(self.backlog.keys_with_results());
        // A hand edit that has not been noticed yet comes first. The end of an outage replays.
        if keys.is_empty() || self.engine.catch_up().is_err() {
            return Ok(());
        }
        let origin = &self.engine.rules.own_origin();
        // A saga whose hook is running has this lock, and is over by the time we get it.
        keys.iter().try_for_each(|key| {
            self.with_key(key, |key| self.saga(key, origin, |saga| saga.replay()))
        })
    }

    fn with_key(&self, key: &str, work: impl FnOnce(&KeyGuard<'_>)) -> Result<()> {
        self.key_locks
            .lock(self.position, key, None)
            .map(|key| work(&key))
    }

    fn saga<T>(&self, key: &KeyGuard<'_>, origin: &Origin, work: impl FnOnce(Saga<'_>) -> T) -> T {
        let after_set = &|nseq, old: Option<&Record>, new: &Record| {
            self.run_after(
                Stage::AfterSet,
                key,
                nseq,
                Change::of([old, Some(new)], origin),
            )
            .map(|failure| failure.reason)
        };
        work(Saga {
            engine: &self.engine,
            backlog: &self.backlog,
            key: key.key(),
            after_set,
            cause: origin.cause.clone(),
        })
    }

    /// Runs the hook that follows the commit of `nseq`, without overtaking the `after_reconcile`
    /// of an earlier edit.
    fn run_after(
        &self,
        stage: Stage,
        key: &KeyGuard<'_>,
        nseq: u64,
        change: Change<'_>,
    ) -> Option<HookFailure> {
        self.tell_of_edits(key, nseq);
        self.run_logged(stage, key, change)
    }

    fn tell_of_edits(&self, key: &KeyGuard<'_>, nseq: u64) {
        while let Some(edit) = self.backlog.take_edit(key.key(), nseq) {
            let contents = [edit.old.as_ref(), edit.new.as_ref().map(|it| &it.content)];
            let (stored, origin) = (contents.map(|it| Some(&it?.fields)), &edit.origin);
            // An edit that is told of late may have added a record that has gone again.
            if stored.iter().any(Option::is_some) {
                self.run_logged(Stage::AfterReconcile, key, Change { stored, origin });
            }
            if self
                .backlog
                .finish_edit(&edit, self.engine.rules.clock.now())
            {
                self.engine.note_told(|| self.backlog.told());
            }
        }
    }

    /// A failure after a commit undoes nothing.
    fn run_logged(
        &self,
        stage: Stage,
        key: &KeyGuard<'_>,
        change: Change<'_>,
    ) -> Option<HookFailure> {
        let failure = self.run(stage, key, change).err()?;
        tracing::warn!("{} {:?}: {failure}", self.engine.rules.qualified, key.key());
        Some(failure)
    }

    fn run(&self, stage: Stage, key: &KeyGuard<'_>, change: Change<'_>) -> Result<(), HookFailure> {
        self.table.run(stage, &self.engine, key, change)
    }

    fn is_saga(&self) -> bool {
        self.engine.rules.declaration.lifecycle == LifecycleMode::Saga
    }
}
