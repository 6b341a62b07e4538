//! The daemon's runtime, for a process that may be near its limit of threads, where tokio panics.

use std::sync::{Arc, RwLock};
use std::{io, thread};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

/// The threads and processes that are to be left for the service, its writes and its hooks.
const RESERVED_THREADS: usize = 6;

/// One with a thread for each core if the system has them to spare, and otherwise with none.
pub(crate) fn for_daemon() -> io::Result<Runtime> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut builder = match can_start(cores + RESERVED_THREADS) {
        true => Builder::new_multi_thread(),
        false => Builder::new_current_thread(),
    };
    builder.worker_threads(cores).enable_all().build()
}

/// Only trying tells: the limit may be the user's, a cgroup's or that of memory.
fn can_start(threads: usize) -> bool {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let _closed = gate.write();
        let wait = || drop(gate.read());
        (0..threads).all(|_| thread::Builder::new().spawn_scoped(scope, wait).is_ok())
    })
}

/// Runs `job` on a thread of its own, or else on this one.
pub(crate) async fn blocking(job: impl Fn() + Send + Sync + 'static) {
    let (job, (done, ended)) = (Arc::new(job), oneshot::channel::<()>());
    let shared = job.clone();
    let spawned = thread::Builder::new().spawn(move || {
        let _done = done;
        shared();
    });
    match spawned {
        Ok(_) => drop(ended.await),
        Err(_) => job(),
    }
}
