//! Overlaps two pieces of work on a large file.

use std::{panic, thread};

use parking_lot::Mutex;

/// Below this size a thread costs more than it saves.
const WORTH_A_THREAD_BYTES: usize = 256 << 10;

/// What a record counts as where its size is not known.
pub(crate) const RECORD_BYTES: usize = 256;

/// Runs both jobs; `aside` on another thread if they concern enough `bytes`.
pub(crate) fn both<A: Send, B>(
    bytes: usize,
    aside: impl FnOnce() -> A + Send,
    here: impl FnOnce() -> B,
) -> (A, B) {
    if bytes < WORTH_A_THREAD_BYTES {
        return (aside(), here());
    }
    // A thread that cannot be started does not give its job back.
    let job = Mutex::new(Some(aside));
    let aside = || job.lock().take().expect("only one thread runs it")();
    thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, aside);
        let second = here();
        let first = match spawned {
            Ok(handle) => handle
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause)),
            Err(_) => aside(),
        };
        (first, second)
    })
}
