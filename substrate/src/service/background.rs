//! The work that no caller asks for: hand edits, retries after failures, and what commits put off.
//!
//! One thread keeps the time and does none of the work. Each namespace gets a thread of its own for
//! as long as it has some, so nothing that one waits for can hold up another.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::Instant;

use mixprops_backends::Clock;
use mixprops_backends::timing::{MAINTENANCE_GAP, SLOW_CHECK};
use mixprops_reconcile::FileWatcher;
use parking_lot::Mutex;

use crate::api::{Error, Result};
use crate::namespace::Hosted;

/// When each namespace needs attention.
pub(super) struct Schedule {
    clock: Arc<dyn Clock>,
    plans: Mutex<Vec<Plan>>,
    timekeeper: OnceLock<Thread>,
}

#[derive(Clone, Default)]
struct Plan {
    due: Option<Instant>,
    have_files_changed: bool,
    has_worker: bool,
}

/// A namespace's position, and whether its files have changed.
type Job = (usize, bool);

impl Schedule {
    pub(super) fn new(clock: Arc<dyn Clock>, namespaces: usize) -> Self {
        let plans = Mutex::new(vec![Plan::default(); namespaces]);
        Self {
            clock,
            plans,
            timekeeper: OnceLock::new(),
        }
    }

    /// Has a namespace attended at `time`, but not so soon that each commit would get a thread.
    pub(super) fn set_due(&self, position: usize, time: Instant) {
        let time = time.max(self.clock.now() + MAINTENANCE_GAP);
        let due = &mut self.plans.lock()[position].due;
        if due.is_none_or(|due| time < due) {
            *due = Some(time);
            self.wake();
        }
    }

    pub(super) fn wake(&self) {
        if let Some(timekeeper) = self.timekeeper.get() {
            timekeeper.unpark();
        }
    }

    /// The jobs to start now that these namespaces' files have `changed`, and when the next is due.
    fn take_due(&self, changed: &[usize], now: Instant) -> (Vec<Job>, Option<Instant>) {
        let (mut plans, mut jobs) = (self.plans.lock(), Vec::new());
        for &position in changed {
            plans[position].have_files_changed = true;
        }
        for (position, plan) in plans.iter_mut().enumerate() {
            if !plan.has_worker && (plan.have_files_changed || plan.due.is_some_and(|at| at <= now))
            {
                jobs.push((position, plan.have_files_changed));
                *plan = Plan {
                    has_worker: true,
                    ..Plan::default()
                };
            }
        }
        let idle = plans.iter().filter(|plan| !plan.has_worker);
        (jobs, idle.filter_map(|plan| plan.due).min())
    }

    fn finish(&self, position: usize, next: Option<Instant>) {
        self.plans.lock()[position].has_worker = false;
        if let Some(time) = next {
            self.set_due(position, time);
        }
        self.wake();
    }
}

pub(super) struct Background {
    schedule: Arc<Schedule>,
    watcher: FileWatcher,
    namespaces: Vec<Arc<Hosted>>,
    slow_check_at: Mutex<Instant>,
    is_stopped: AtomicBool,
    timekeeper: Mutex<Option<JoinHandle<()>>>,
}

impl Background {
    pub(super) fn new(
        schedule: Arc<Schedule>,
        watcher: FileWatcher,
        namespaces: Vec<Arc<Hosted>>,
    ) -> Self {
        Self {
            slow_check_at: Mutex::new(schedule.clock.now() + SLOW_CHECK),
            schedule,
            watcher,
            namespaces,
            is_stopped: AtomicBool::new(false),
            timekeeper: Mutex::default(),
        }
    }

    pub(super) fn start(self: &Arc<Self>) -> Result<()> {
        let (background, builder) = (self.clone(), thread::Builder::new().name("mixprops".into()));
        let spawned = builder.spawn(move || background.keep_time());
        let handle = spawned
            .map_err(|error| Error::unavailable(format!("cannot start a thread: {error}")))?;
        *self.timekeeper.lock() = Some(handle);
        Ok(())
    }

    /// A worker that is left finds its namespace closed.
    pub(super) fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        let timekeeper = self.timekeeper.lock().take();
        if let Some(timekeeper) = timekeeper.filter(|it| it.thread().id() != thread::current().id())
        {
            timekeeper.thread().unpark();
            // It has reported its own panic.
            let _ = timekeeper.join();
        }
        self.watcher.stop();
    }

    fn keep_time(self: Arc<Self>) {
        self.schedule.timekeeper.get_or_init(thread::current);
        while !self.is_stopped.load(Ordering::SeqCst) {
            let next = self.hand_out(|job| {
                let (background, builder) = (
                    self.clone(),
                    thread::Builder::new().name("mixprops-work".into()),
                );
                // Late is better than never.
                if builder.spawn(move || background.attend(job)).is_err() {
                    self.attend(job);
                }
            });
            thread::park_timeout(next.saturating_duration_since(self.schedule.clock.now()));
        }
    }

    /// Has `run` do each job that is due. Returns when the next will be, unless one of these adds to
    /// the schedule.
    pub(super) fn hand_out(&self, run: impl FnMut(Job)) -> Instant {
        let (now, mut slow_check_at) = (self.schedule.clock.now(), self.slow_check_at.lock());
        if *slow_check_at <= now {
            *slow_check_at = now + SLOW_CHECK;
            self.watcher.poll();
            for hosted in &self.namespaces {
                hosted.tend();
            }
        }
        let (changed, next_change) = self.watcher.take_due(now);
        let (jobs, next_job) = self.schedule.take_due(&changed, now);
        jobs.into_iter().for_each(run);
        [next_change, next_job]
            .into_iter()
            .flatten()
            .fold(*slow_check_at, Instant::min)
    }

    pub(super) fn attend(&self, (position, have_files_changed): Job) {
        let engine = &self.namespaces[position].hooks.engine;
        let next = panic::catch_unwind(AssertUnwindSafe(|| engine.attend(have_files_changed)));
        let after_panic = |_| Some(self.schedule.clock.now() + SLOW_CHECK);
        self.schedule
            .finish(position, next.unwrap_or_else(after_panic));
    }
}
