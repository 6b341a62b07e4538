//! Runs `on_change`: one run at a time, always for the latest state, until one has succeeded.
//!
//! Nothing is queued or stored. A run is given the whole state and every start has one, so a crash
//! cannot lose a change.

use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Instant;

use mixprops_backends::timing::{LONGEST_BACK_OFF, SHORTEST_BACK_OFF};
use mixprops_backends::{FailedRun, Origin, Progress, Record, Reporter};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::api::{Error, ErrorCode, HookResult, Result};
use crate::engine::{Published, Records};
use crate::watch::{Feed, Next, Signal};

/// Is given the records, their `nseq` and, unless they are those of the start, who changed them last.
pub(crate) type OnChange =
    Arc<dyn Fn(&Records<'_>, u64, Option<&Origin>) -> HookResult + Send + Sync>;

/// One namespace's `on_change` at run time.
pub(crate) struct Applier {
    hook: OnChange,
    /// `None` for a namespace in memory.
    reporter: Option<Arc<Reporter>>,
    work: Mutex<Work>,
    work_changed: Condvar,
    /// Wakes those who wait for an [`outcome`](Self::outcome).
    signal: Arc<Signal>,
}

#[derive(Default)]
struct Work {
    phase: Phase,
    worker: Option<ThreadId>,
    /// How often the state may have changed.
    notices: u64,
    /// How many of those times a run has ended for.
    handled: u64,
    progress: Progress,
    /// The records of the last run that succeeded.
    applied: Arc<[Arc<Record>]>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Deferred,
    /// With the `nseq` that the namespace had then.
    Started(Arc<Published>, u64),
    Closed,
}

/// What came of one look at the state.
enum Run {
    /// There is no good state. A notice comes when there is.
    NotYet,
    Applied(u64, Arc<[Arc<Record>]>),
    Failed(FailedRun),
}

impl Applier {
    pub(crate) fn new(hook: OnChange, reporter: Option<Arc<Reporter>>) -> Self {
        let applier = Self {
            hook,
            reporter,
            work: Mutex::default(),
            work_changed: Condvar::new(),
            signal: Arc::default(),
        };
        applier.report(Progress::default());
        applier
    }

    /// Lets it run, now and from now on.
    pub(crate) fn start(self: &Arc<Self>, published: &Arc<Published>) {
        let (nseq, mut work) = (published.read().ledger.nseq, self.work.lock());
        if let Phase::Deferred = work.phase {
            work.phase = Phase::Started(published.clone(), nseq);
            drop(work);
            self.notice();
        }
    }

    /// The state may have changed. This also ends a back-off.
    pub(crate) fn notice(self: &Arc<Self>) {
        self.work.lock().notices += 1;
        self.work_changed.notify_all();
        self.ensure_worker();
    }

    /// Starts a thread if there is work and none to do it.
    pub(crate) fn ensure_worker(self: &Arc<Self>) {
        let mut work = self.work.lock();
        if let (Phase::Started(published, nseq), None) = (&work.phase, work.worker)
            && work.handled < work.notices
        {
            let (applier, published, started_at) = (self.clone(), published.clone(), *nseq);
            let builder = thread::Builder::new().name("mixprops-apply".into());
            match builder.spawn(move || applier.work_off(&published, started_at)) {
                Ok(worker) => work.worker = Some(worker.thread().id()),
                Err(error) => tracing::error!("cannot run on_change yet: {error}"),
            }
        }
    }

    /// Waits until a run has ended for the state as it is now, but for no back-off.
    pub(crate) fn settle(&self) {
        let mut work = self.work.lock();
        let notices = work.notices;
        self.work_changed.wait_while(&mut work, |work| {
            work.worker.is_some() && work.handled < notices
        });
    }

    /// Starts no more runs. It waits for one under way, which must not overlap a successor's first.
    pub(crate) fn close(&self) {
        let mut work = self.work.lock();
        work.phase = Phase::Closed;
        self.work_changed.notify_all();
        let is_another = |worker| worker != thread::current().id();
        self.work_changed
            .wait_while(&mut work, |work| work.worker.is_some_and(is_another));
        drop(work);
        self.signal.raise();
    }

    /// Gives one item, once a run has ended for the state at `nseq` or a later one.
    pub(crate) fn outcome(self: &Arc<Self>, nseq: u64) -> Box<dyn Feed<Result<()>>> {
        let applier = self.clone();
        Box::new(Outcome { applier, nseq })
    }

    fn work_off(&self, published: &Published, started_at: u64) {
        let (name, clock) = (&published.rules.qualified, &published.rules.clock);
        let (mut work, mut back_off) = (self.work.lock(), SHORTEST_BACK_OFF);
        let mut retry_at: Option<Instant> = None;
        while let Phase::Started(..) = work.phase {
            match retry_at.map(|at| at.saturating_duration_since(clock.now())) {
                _ if work.handled < work.notices => back_off = SHORTEST_BACK_OFF,
                None => break,
                Some(left) if left.is_zero() => back_off = LONGEST_BACK_OFF.min(back_off * 2),
                Some(left) => {
                    self.work_changed.wait_for(&mut work, left);
                    continue;
                }
            }
            let (notices, applied) = (work.notices, work.applied.clone());
            let mut progress = work.progress.clone();
            let run = MutexGuard::unlocked(&mut work, || {
                self.run(published, started_at, &progress, &applied)
            });
            retry_at = None;
            match run {
                Run::NotYet => {}
                Run::Applied(nseq, records) => {
                    if progress.failed.take().is_some() {
                        tracing::info!("{name}: on_change has applied nseq {nseq}");
                    }
                    (progress.applied, work.applied) = (Some(nseq), records);
                }
                Run::Failed(run) => {
                    let (nseq, reason) = (run.nseq, &run.reason);
                    tracing::warn!(
                        "{name}: on_change failed at nseq {nseq}, and runs again in {back_off:?}: {reason}"
                    );
                    (progress.failed, retry_at) = (Some(run), Some(clock.now() + back_off));
                }
            }
            // First, so that `status` agrees with whatever a waiter is told.
            MutexGuard::unlocked(&mut work, || self.report(progress.clone()));
            (work.progress, work.handled) = (progress, notices);
            self.work_changed.notify_all();
            MutexGuard::unlocked(&mut work, || self.signal.raise());
        }
        work.worker = None;
        self.work_changed.notify_all();
        drop(work);
        self.signal.raise();
    }

    /// Runs the hook for the present state, unless that has the records that are `applied`.
    fn run(
        &self,
        published: &Published,
        started_at: u64,
        progress: &Progress,
        applied: &[Arc<Record>],
    ) -> Run {
        let Ok(snapshot) = published.snapshot(None, usize::MAX, false) else {
            return Run::NotYet;
        };
        let (nseq, held) = (snapshot.nseq, snapshot.records);
        let given = Arc::from_iter(held.iter().map(|(_, record)| record.clone()));
        // After a failure, anything may be in effect.
        let is_in_effect = progress.applied.is_some() && progress.failed.is_none();
        let hash = |record: &Arc<Record>| record.hash;
        if is_in_effect && applied.iter().map(hash).eq(given.iter().map(hash)) {
            return Run::Applied(nseq, given);
        }
        if let Some((key, _)) = held.iter().find(|(_, record)| record.is_masked()) {
            let reason = format!("it cannot run while a secret of {key:?} is in no readable file");
            return Run::Failed(FailedRun { nseq, reason });
        }
        let stored = held
            .iter()
            .map(|(key, record)| (&**key, &record.content.fields));
        let records = Records::new(&published.rules.declaration, stored.collect());
        let origin = origin_of(published, nseq).filter(|_| nseq != started_at);
        let call = || (self.hook)(&records, nseq, origin.as_ref());
        // It may quote what is still in effect, with secrets that have been replaced since.
        let shown = given.iter().chain(applied).map(|it| &it.content.fields);
        match published.call_hook("on_change", shown, call) {
            Ok(()) => Run::Applied(nseq, given),
            Err(failure) => Run::Failed(FailedRun {
                nseq,
                reason: failure.reason,
            }),
        }
    }

    fn report(&self, progress: Progress) {
        if let Some(reporter) = &self.reporter {
            reporter.update(|report| report.on_change = Some(progress));
        }
    }
}

fn origin_of(published: &Published, nseq: u64) -> Option<Origin> {
    let state = published.read();
    let event = &state.event_after(nseq.checked_sub(1)?)?.ok()?.event;
    Some(event.origin())
}

struct Outcome {
    applier: Arc<Applier>,
    nseq: u64,
}

impl Feed<Result<()>> for Outcome {
    fn next(&mut self) -> Next<Result<()>> {
        let work = self.applier.work.lock();
        let failed =
            |reason| Error::new(ErrorCode::HookError, format!("on_change failed: {reason}"));
        match (work.progress.outcome(self.nseq), &work.phase) {
            (Some(outcome), _) => Next::Event(outcome.map_err(failed)),
            (None, Phase::Closed) if work.worker.is_none() => Next::Closed,
            (None, _) => Next::Nothing,
        }
    }

    fn signal(&self) -> Arc<Signal> {
        self.applier.signal.clone()
    }
}
