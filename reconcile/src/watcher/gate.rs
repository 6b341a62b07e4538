//! Holds a reader of the record file back while someone is saving it.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Shared;
use crate::activity::LONGEST_WAIT;

/// How long to wait for a fence before concluding that its watch is lost.
const FENCE_WAIT: Duration = Duration::from_secs(1);

/// One record file's view of the watcher.
pub struct Gate {
    shared: Arc<Shared>,
    position: usize,
}

impl Gate {
    pub(super) fn new(shared: Arc<Shared>, position: usize) -> Self {
        Self { shared, position }
    }

    /// When a wait that starts now gives up.
    pub fn deadline() -> Instant {
        Instant::now() + LONGEST_WAIT
    }

    /// Whether someone was seen to write to the file and has not closed it.
    pub fn has_writer(&self) -> bool {
        let state = self.shared.state.lock();
        state.files[self.position]
            .activity
            .has_writer(Instant::now())
    }

    /// Whether the file has settled, by the notifications that have arrived.
    pub fn is_settled(&self) -> bool {
        let state = self.shared.state.lock();
        state.stopped
            || state.files[self.position]
                .activity
                .settles_at(Instant::now())
                .is_none()
    }

    /// Whether the file has been settled from `since` up to this call. Notifications arrive in
    /// order, so once one that we cause has come through, all earlier ones have.
    pub fn stayed_settled(&self, since: Instant) -> bool {
        let mut state = self.shared.state.lock();
        let file = &mut state.files[self.position];
        let (fences, fence_file) = (file.fences, file.fence_file());
        if file.notified && File::options().write(true).open(fence_file).is_ok() {
            let deadline = Instant::now() + FENCE_WAIT;
            let pending = |state: &mut super::State| {
                !state.stopped && state.files[self.position].fences == fences
            };
            self.shared
                .progress
                .wait_while_until(&mut state, pending, deadline);
        } else {
            file.compare_stamps();
        }
        state.files[self.position]
            .activity
            .settles_at(since)
            .is_none()
    }

    /// Waits until the file has settled, or until `deadline`.
    pub fn wait_until_settled(&self, deadline: Instant) {
        let mut state = self.shared.state.lock();
        while !state.stopped
            && let Some(at) = state.files[self.position]
                .activity
                .settles_at(Instant::now())
            && Instant::now() < deadline
        {
            self.shared
                .progress
                .wait_until(&mut state, at.min(deadline));
        }
    }

    /// Has the watcher name the file again, for a look that could not be taken.
    pub fn look_again(&self) {
        self.shared.state.lock().files[self.position].needs_a_look = true;
        self.shared.attention.notify_all();
    }
}
