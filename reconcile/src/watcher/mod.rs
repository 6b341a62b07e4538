//! One watcher for all of a service's files.
//!
//! Notifications make it prompt, and tell of a writer that has a file open. They can be late or
//! lost, so a file's metadata is checked as well: around each reading, and by a slow poll.

mod activity;
mod folders;
mod gate;
mod index;
mod shared;
mod tracked;

use std::collections::BTreeSet;
use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use mixprops_backends::{Host, WatchedPaths};
use parking_lot::Mutex;

use folders::Folders;
pub use gate::Gate;
use index::Index;
use shared::Shared;
use tracked::Tracked;

/// Says which namespaces' files may have changed, once each has settled.
pub struct FileWatcher {
    shared: Arc<Shared>,
    /// `None` unless it gets notifications.
    folders: Mutex<Option<Folders>>,
}

impl FileWatcher {
    /// A watcher with no file yet, which only polls. It calls `wake` when something falls due
    /// sooner than [`take_due`](Self::take_due) last said.
    pub fn new(host: Host, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            shared: Arc::new(Shared::new(host, Box::new(wake))),
            folders: Mutex::default(),
        }
    }

    /// Starts to follow the files of the namespace `id`.
    pub fn track(&self, id: usize, paths: WatchedPaths) -> Gate {
        let files = &mut self.shared.watched.lock().files;
        files.push(Tracked::new(id, self.shared.host.clone(), paths));
        Gate::new(self.shared.clone(), files.len() - 1)
    }

    /// Asks the system to tell of changes to the files that are tracked.
    pub fn start_notifications(&self) {
        *self.folders.lock() = Some(Folders::default());
        let all = 0..self.shared.watched.lock().files.len();
        self.update_watches(all);
    }

    /// The ids that need a look now, and when the next one will if nothing more happens.
    pub fn take_due(&self, now: Instant) -> (Vec<usize>, Option<Instant>) {
        let mut watched = self.shared.watched.lock();
        let files = watched.files.iter_mut().enumerate();
        let (positions, ids): (Vec<_>, Vec<_>) = files
            .filter_map(|(at, file)| file.take_if_due(now).then_some((at, file.id)))
            .collect();
        let next = watched
            .files
            .iter()
            .filter_map(|file| file.due_at(now))
            .min();
        drop(watched);
        if !positions.is_empty() {
            // A symlink may lead elsewhere now, or a folder may have been replaced.
            self.update_watches(positions);
        }
        (ids, next)
    }

    /// Covers lost notifications: a file whose metadata has changed needs a look. Reads no file.
    pub fn poll(&self) {
        let mut watched = self.shared.watched.lock();
        for file in &mut watched.files {
            file.check_record_file();
            file.check_others();
        }
        let lacks_a_watch = watched.files.iter().any(|file| !file.is_notified);
        if lacks_a_watch || watched.is_in_doubt {
            let all = 0..watched.files.len();
            drop(watched);
            self.update_watches(all);
        }
    }

    /// Gives the watches back to the system. A gate is no longer told when a writer closes its file.
    pub fn stop(&self) {
        self.folders.lock().take();
        for file in &mut self.shared.watched.lock().files {
            file.is_notified = false;
        }
    }

    /// Finds the files at `positions` afresh, and watches their folders. It looks at those of the
    /// other files only if something has changed.
    fn update_watches(&self, positions: impl IntoIterator<Item = usize>) {
        let mut folders = self.folders.lock();
        let Some(folders) = folders.as_mut() else {
            return;
        };
        let mut watched = self.shared.watched.lock();
        let (mut has_moved, mut are_watched) = (false, true);
        for position in positions {
            let file = &mut watched.files[position];
            has_moved |= file.locate();
            let is_current = |folder| folders.is_current(folder, &self.shared);
            are_watched &= file.is_notified && file.folders().all(is_current);
        }
        if has_moved {
            watched.index = Index::of(&watched.files);
        }
        if mem::take(&mut watched.is_in_doubt) {
            folders.doubt();
        } else if are_watched && !has_moved {
            return;
        }
        let wanted = watched.files.iter().flat_map(Tracked::folders);
        let wanted: BTreeSet<_> = wanted.map(Path::to_owned).collect();
        drop(watched);
        folders.update(&wanted, &self.shared);
        for file in &mut self.shared.watched.lock().files {
            let is_notified = file.folders().all(|folder| folders.watches(folder));
            file.is_notified = is_notified;
        }
    }
}
