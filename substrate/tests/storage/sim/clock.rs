//! A clock that moves only when someone sleeps.

use std::time::{Duration, Instant};

use mixprops_backends::{Clock, Timestamp};
use parking_lot::Mutex;

pub(crate) struct SimClock {
    started: (Instant, Timestamp),
    elapsed: Mutex<Duration>,
}

impl Default for SimClock {
    fn default() -> Self {
        Self {
            started: (Instant::now(), Timestamp::now()),
            elapsed: Mutex::default(),
        }
    }
}

impl Clock for SimClock {
    fn now(&self) -> Instant {
        self.started.0 + *self.elapsed.lock()
    }

    fn timestamp(&self) -> Timestamp {
        let millis = self.elapsed.lock().as_millis();
        self.started.1.after(Duration::from_millis(millis as u64))
    }

    fn sleep(&self, duration: Duration) {
        *self.elapsed.lock() += duration;
    }
}
