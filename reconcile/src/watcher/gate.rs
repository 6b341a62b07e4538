//! Holds a reader of the record file back while someone is saving it.

use std::sync::Arc;
use std::time::Instant;

use mixprops_backends::timing::FENCE_WAIT;
use parking_lot::MutexGuard;

use super::activity::Sign;
use super::shared::{Shared, Watched};

/// One record file's view of the watcher.
pub struct Gate {
    shared: Arc<Shared>,
    position: usize,
}

impl Gate {
    pub(super) fn new(shared: Arc<Shared>, position: usize) -> Self {
        Self { shared, position }
    }

    /// Whether someone was seen to write to the file and has not closed it.
    pub fn has_writer(&self) -> bool {
        self.last_sign() == Some(Sign::Writing)
    }

    /// Whether the last save that was seen was a rename, which puts a whole file in place at once.
    pub fn was_replaced(&self) -> bool {
        self.last_sign() == Some(Sign::Replaced)
    }

    fn last_sign(&self) -> Option<Sign> {
        let file = &self.shared.watched.lock().files[self.position];
        file.activity.last_of_writer.filter(|_| file.is_notified)
    }

    /// A reading of the file that no save overlapped, or else the first one after `deadline`. With
    /// no deadline it does not wait, and the watcher names the file again once it has settled.
    pub fn read_settled<T>(
        &self,
        deadline: Option<Instant>,
        mut read: impl FnMut() -> T,
    ) -> Option<T> {
        loop {
            let mut watched = self.shared.watched.lock();
            while let Some(at) = self.settles_at(&mut watched, self.now())
                && self.now() < deadline?
            {
                self.wait_until(&mut watched, at.min(deadline?));
            }
            drop(watched);
            let (started, reading) = (self.now(), read());
            let mut watched = self.shared.watched.lock();
            self.catch_up(&mut watched);
            if self.settles_at(&mut watched, started).is_none()
                || deadline.is_some_and(|it| it <= started)
            {
                return Some(reading);
            }
        }
    }

    fn now(&self) -> Instant {
        self.shared.host.clock.now()
    }

    fn settles_at(&self, watched: &mut Watched, now: Instant) -> Option<Instant> {
        let file = &mut watched.files[self.position];
        if file.check_record_file() {
            (self.shared.wake)();
        }
        file.activity.settles_at(now)
    }

    /// Only a notification could end the wait sooner.
    fn wait_until(&self, watched: &mut MutexGuard<'_, Watched>, time: Instant) {
        let duration = time.saturating_duration_since(self.now());
        if watched.files[self.position].is_notified {
            self.shared.progress.wait_for(watched, duration);
        } else {
            MutexGuard::unlocked(watched, || self.shared.host.clock.sleep(duration));
        }
    }

    /// Notifications arrive in order, so once one that we cause has come through, all earlier ones
    /// have.
    fn catch_up(&self, watched: &mut MutexGuard<'_, Watched>) {
        let file = &watched.files[self.position];
        let fences = file.fences;
        if file
            .fence()
            .is_some_and(|fence| self.shared.host.disk.open(fence).is_ok())
        {
            let is_pending = |watched: &mut Watched| watched.files[self.position].fences == fences;
            let waited = self
                .shared
                .progress
                .wait_while_for(watched, is_pending, FENCE_WAIT);
            watched.is_in_doubt |= waited.timed_out();
        }
    }
}
