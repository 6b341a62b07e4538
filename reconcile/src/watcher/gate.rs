//! Holds a reader of the record file back while someone is saving it.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::{Shared, State};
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

    /// Whether the file has settled, as far as is known.
    pub fn is_settled(&self) -> bool {
        let mut state = self.shared.state.lock();
        self.settles_at(&mut state, Instant::now()).is_none()
    }

    /// Whether the file has been settled from `since` up to this call.
    pub fn stayed_settled(&self, since: Instant) -> bool {
        let mut state = self.shared.state.lock();
        self.catch_up(&mut state);
        self.settles_at(&mut state, since).is_none()
    }

    /// Waits until the file has settled, or until `deadline`.
    pub fn wait_until_settled(&self, deadline: Instant) {
        let mut state = self.shared.state.lock();
        while let Some(at) = self.settles_at(&mut state, Instant::now())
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

    fn settles_at(&self, state: &mut State, now: Instant) -> Option<Instant> {
        let file = &mut state.files[self.position];
        if file.check_record_file() {
            self.shared.attention.notify_all();
        }
        file.activity.settles_at(now)
    }

    /// Notifications arrive in order, so once one that we cause has come through, all earlier ones
    /// have.
    fn catch_up(&self, state: &mut MutexGuard<'_, State>) {
        let file = &state.files[self.position];
        let fences = file.fences;
        let open = |path| File::options().write(true).open(path).is_ok();
        if file.fence_file().is_some_and(open) {
            let pending = |state: &mut State| state.files[self.position].fences == fences;
            let waited = (self.shared.progress).wait_while_for(state, pending, FENCE_WAIT);
            state.watches_are_in_doubt |= waited.timed_out();
        }
    }
}
