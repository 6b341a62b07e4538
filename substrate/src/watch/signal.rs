//! Wakes the watchers of a log, whether threads or tasks.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Signal {
    waiting: Mutex<HashMap<u64, Waker>>,
    next_id: AtomicU64,
}

impl Signal {
    pub(crate) fn raise(&self) {
        let waiting: Vec<_> = self.waiting.lock().drain().collect();
        waiting.into_iter().for_each(|(_, waker)| waker.wake());
    }
}

/// One watcher's place at a signal.
pub(super) struct Subscription {
    signal: Arc<Signal>,
    id: u64,
}

impl Subscription {
    pub(super) fn to(signal: Arc<Signal>) -> Self {
        let id = signal.next_id.fetch_add(1, Ordering::Relaxed);
        Self { signal, id }
    }

    pub(super) fn wake_on_change(&self, waker: &Waker) {
        self.signal.waiting.lock().insert(self.id, waker.clone());
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.signal.waiting.lock().remove(&self.id);
    }
}
