//! The threads that run writes and listings.
//!
//! Tokio's blocking pool panics if the system refuses it a thread while it has none. This pool keeps
//! one for as long as it lives, so at the limit of threads a request only waits its turn.

use std::collections::VecDeque;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

const MAX_THREADS: usize = 512;

/// How long a thread waits for work before it ends, unless it is the last.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(super) struct Workers(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    has_news: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    /// How many of them are running a job.
    busy: usize,
    is_closed: bool,
}

impl Workers {
    pub(super) fn start() -> io::Result<Self> {
        let workers = Self(Arc::default());
        workers.add_thread(&mut workers.0.state.lock())?;
        Ok(workers)
    }

    /// What `job` returns, or `None` if it panics. It can use the caller's runtime.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let ((sender, outcome), runtime) = (oneshot::channel(), Handle::current());
        self.submit(Box::new(move || {
            let _context = runtime.enter();
            // Nobody listens once the server has been dropped.
            let _ = sender.send(panic::catch_unwind(AssertUnwindSafe(job)).ok());
        }));
        outcome.await.ok().flatten()
    }

    fn submit(&self, job: Box<dyn FnOnce() + Send>) {
        let mut state = self.0.state.lock();
        state.queue.push_back(job);
        let wanted = (state.busy + state.queue.len()).min(MAX_THREADS);
        if state.threads < wanted
            && let Err(error) = self.add_thread(&mut state)
        {
            tracing::debug!("a request waits, as no thread can be started: {error}");
        }
        drop(state);
        self.0.has_news.notify_one();
    }

    fn add_thread(&self, state: &mut State) -> io::Result<()> {
        let (shared, builder) = (self.0.clone(), thread::Builder::new());
        builder
            .name("mixprops-bus".into())
            .spawn(move || shared.work())?;
        state.threads += 1;
        Ok(())
    }
}

impl Shared {
    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            if let Some(job) = state.queue.pop_front() {
                state.busy += 1;
                MutexGuard::unlocked(&mut state, job);
                state.busy -= 1;
            } else if state.is_closed || self.is_spare(&mut state) {
                state.threads -= 1;
                return;
            }
        }
    }

    /// Waits for news, and says whether this thread can go for lack of any.
    fn is_spare(&self, state: &mut MutexGuard<'_, State>) -> bool {
        let waited = self.has_news.wait_for(state, KEEP_ALIVE);
        waited.timed_out() && state.queue.is_empty() && state.threads > 1
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.0.state.lock().is_closed = true;
        self.0.has_news.notify_all();
    }
}

impl std::fmt::Debug for Workers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Workers").finish_non_exhaustive()
    }
}
