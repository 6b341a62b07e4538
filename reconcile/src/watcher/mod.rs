//! One watcher for all of a service's record files.
//!
//! Notifications make it prompt, and tell of a writer that has a file open. They can be late or
//! lost, so a file's metadata is checked as well: around each reading, and by a slow poll.

mod folders;
mod gate;
mod stamp;
mod tracked;

use std::collections::BTreeSet;
use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mixprops_backends::RecordFile;
use notify::Event;
use parking_lot::{Condvar, Mutex};

use crate::activity::Sign;
use folders::Folders;
pub use gate::Gate;
use tracked::Tracked;

/// Says which record files may have changed, once each has settled.
pub struct FileWatcher {
    shared: Arc<Shared>,
    /// `None` once stopped.
    folders: Mutex<Option<Folders>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// For [`FileWatcher::wait`].
    attention: Condvar,
    /// For gates.
    progress: Condvar,
}

#[derive(Default)]
struct State {
    files: Vec<Tracked>,
    watches_are_in_doubt: bool,
    stopped: bool,
}

impl FileWatcher {
    /// A watcher with no file yet, which uses no resources of the system until it gets one.
    #[expect(clippy::new_without_default)]
    pub fn new() -> Self {
        Self {
            shared: Arc::default(),
            folders: Mutex::new(Some(Folders::default())),
        }
    }

    /// Starts to follow a file. [`wait`](Self::wait) names it by `id`.
    pub fn track(&self, id: usize, file: RecordFile) -> Gate {
        let position = {
            let mut state = self.shared.state.lock();
            state.files.push(Tracked::new(id, file));
            state.files.len() - 1
        };
        self.update_watches([position]);
        Gate::new(self.shared.clone(), position)
    }

    /// Waits until some files need a look, and returns their ids; none if `timeout` passes first.
    /// `None` once the watcher is stopped.
    pub fn wait(&self, timeout: Duration) -> Option<Vec<usize>> {
        let deadline = Instant::now() + timeout;
        let mut state = self.shared.state.lock();
        let (positions, ids) = loop {
            let now = Instant::now();
            let files = state.files.iter_mut().enumerate();
            let due: (Vec<_>, Vec<_>) = files
                .filter_map(|(at, file)| file.take_if_due(now).then_some((at, file.id)))
                .collect();
            if state.stopped {
                return None;
            } else if !due.0.is_empty() || now >= deadline {
                break due;
            }
            let times = state.files.iter().filter_map(|file| file.due_at(now));
            let next = times.fold(deadline, Instant::min);
            self.shared.attention.wait_until(&mut state, next);
        };
        drop(state);
        if !positions.is_empty() {
            // A symlink may lead elsewhere now, or a folder may have been replaced.
            self.update_watches(positions);
        }
        Some(ids)
    }

    /// Covers lost notifications: a file whose metadata has changed needs a look. Reads no file.
    pub fn poll(&self) {
        let mut state = self.shared.state.lock();
        for file in &mut state.files {
            file.check_record_file();
            file.check_sidecar();
        }
        let lacks_a_watch = state.files.iter().any(|file| !file.notified);
        if lacks_a_watch || state.watches_are_in_doubt {
            let all = 0..state.files.len();
            drop(state);
            self.update_watches(all);
        }
    }

    /// Ends [`wait`](Self::wait), and gives the watches back to the system. A gate is no longer
    /// told when a writer closes its file.
    pub fn stop(&self) {
        self.folders.lock().take();
        let mut state = self.shared.state.lock();
        state.stopped = true;
        (state.files.iter_mut()).for_each(|file| file.notified = false);
        self.shared.attention.notify_all();
    }

    /// Finds the files at `positions` afresh, and watches the folders of all files.
    fn update_watches(&self, positions: impl IntoIterator<Item = usize>) {
        let mut folders = self.folders.lock();
        let Some(folders) = folders.as_mut() else {
            return;
        };
        let mut state = self.shared.state.lock();
        (positions.into_iter()).for_each(|position| state.files[position].locate());
        if mem::take(&mut state.watches_are_in_doubt) {
            folders.doubt();
        }
        let wanted = state.files.iter().flat_map(Tracked::folders);
        let wanted: BTreeSet<_> = wanted.map(Path::to_owned).collect();
        drop(state);
        folders.update(&wanted, &self.shared);
        for file in &mut self.shared.state.lock().files {
            let notified = file.folders().all(|folder| folders.watches(folder));
            file.notified = notified;
        }
    }
}

/// What a notification has to do with the record files.
#[derive(Clone, Copy, PartialEq)]
enum Bearing {
    None,
    Some,
}

impl Shared {
    fn take(&self, event: &notify::Result<Event>) -> Bearing {
        let event = event.as_ref().ok().filter(|event| !event.need_rescan());
        let about = match event.map(|event| (event, event.paths.as_slice())) {
            Some((event, [path])) => Some((event, path)),
            // An event with two paths repeats the two halves of a rename.
            Some(_) => return Bearing::None,
            // The queue overflowed, or could not be read.
            None => None,
        };
        let now = Instant::now();
        let (state, mut bearing) = (&mut *self.state.lock(), Bearing::None);
        for file in &mut state.files {
            let (was_due_at, fences) = (file.due_at(now), file.fences);
            match about {
                Some((event, path)) if file.folders().all(|folder| folder != path) => {
                    file.take(event, path);
                }
                // `notify` ends the watch of a folder that is moved, removed or unmounted.
                _ => {
                    state.watches_are_in_doubt = true;
                    file.note(Sign::Touched);
                }
            }
            let due_at = file.due_at(now);
            let sooner = due_at.is_some_and(|at| was_due_at.is_none_or(|was| at < was));
            if sooner {
                self.attention.notify_all();
            }
            if sooner || file.fences != fences {
                self.progress.notify_all();
            }
            if (due_at, file.fences) != (was_due_at, fences) {
                bearing = Bearing::Some;
            }
        }
        bearing
    }
}
