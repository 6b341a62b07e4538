//! What the watcher, its gates and the thread that delivers notifications all see.

use mixprops_backends::Host;
use notify::Event;
use parking_lot::{Condvar, Mutex};

use super::activity::Sign;
use super::index::Index;
use super::tracked::Tracked;

pub(super) struct Shared {
    pub(super) host: Host,
    pub(super) watched: Mutex<Watched>,
    /// Tells the watcher's owner that a look is due sooner.
    pub(super) wake: Box<dyn Fn() + Send + Sync>,
    /// Wakes the gates.
    pub(super) progress: Condvar,
}

#[derive(Default)]
pub(super) struct Watched {
    pub(super) files: Vec<Tracked>,
    /// Made anew whenever a file has moved.
    pub(super) index: Index,
    /// Whether one of the system's watches may have ended.
    pub(super) is_in_doubt: bool,
}

impl Shared {
    pub(super) fn new(host: Host, wake: Box<dyn Fn() + Send + Sync>) -> Self {
        Self {
            host,
            watched: Mutex::default(),
            wake,
            progress: Condvar::new(),
        }
    }

    /// Takes a notification in, and says whether it mattered to any file.
    pub(super) fn take(&self, event: &notify::Result<Event>) -> bool {
        let event = event.as_ref().ok().filter(|event| !event.need_rescan());
        let about = match event.map(|event| (event, event.paths.as_slice())) {
            Some((event, [path])) => Some((event, path)),
            // An event with two paths repeats the two halves of a rename.
            Some(_) => return false,
            // The queue overflowed, or could not be read.
            None => None,
        };
        let now = self.host.clock.now();
        let (watched, mut mattered) = (&mut *self.watched.lock(), false);
        let positions = match about {
            Some((_, path)) => watched.index.concerned_by(path),
            None => (0..watched.files.len()).collect(),
        };
        for position in positions {
            let file = &mut watched.files[position];
            let (was_due_at, fences) = (file.due_at(now), file.fences);
            match about {
                Some((event, path)) if file.folders().all(|folder| folder != path) => {
                    file.take(event, path);
                }
                // `notify` ends the watch of a folder that is moved, removed or unmounted.
                _ => {
                    watched.is_in_doubt = true;
                    // A writer's close may be among what was lost.
                    file.note(Sign::Released);
                }
            }
            let due_at = file.due_at(now);
            let is_sooner = due_at.is_some_and(|at| was_due_at.is_none_or(|was| at < was));
            if is_sooner {
                (self.wake)();
            }
            if is_sooner || file.fences != fences {
                self.progress.notify_all();
            }
            mattered |= (due_at, file.fences) != (was_due_at, fences);
        }
        mattered
    }
}
