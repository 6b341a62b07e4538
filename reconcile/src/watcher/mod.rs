//! One watcher for all of a service's record files.

mod gate;
mod tracked;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mixprops_backends::RecordFile;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::{Condvar, Mutex};

use crate::activity::Sign;
pub use gate::Gate;
use tracked::Tracked;

/// Says which record files may have changed, once each has settled.
pub struct FileWatcher {
    shared: Arc<Shared>,
    /// `None` if the system has no watch to spare. [`FileWatcher::poll`] still finds edits.
    notifier: Mutex<Option<RecommendedWatcher>>,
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
    stopped: bool,
}

impl FileWatcher {
    /// A watcher with no file yet, which uses no resources of the system until it gets one.
    #[expect(clippy::new_without_default)]
    pub fn new() -> Self {
        Self {
            shared: Arc::default(),
            notifier: Mutex::new(None),
        }
    }

    /// Starts to follow a file. [`wait`](Self::wait) names it by `id`.
    pub fn track(&self, id: usize, file: RecordFile) -> Gate {
        let mut notifier = self.notifier.lock();
        let position = {
            let mut state = self.shared.state.lock();
            state.files.push(Tracked::new(id, file));
            state.files.len() - 1
        };
        if position == 0 {
            let shared = self.shared.clone();
            // Without reads, which would include our own.
            let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
            let config = notify::Config::default().with_event_kinds(kinds);
            let made = RecommendedWatcher::new(move |event| shared.take(&event), config);
            *notifier = made.inspect_err(|error| warn_of_polling(error, None)).ok();
        }
        drop(notifier);
        self.watch_folders(position);
        Gate::new(self.shared.clone(), position)
    }

    /// Waits until some files need a look, and returns their ids; none if `timeout` passes first.
    /// `None` once the watcher is stopped.
    pub fn wait(&self, timeout: Duration) -> Option<Vec<usize>> {
        let deadline = Instant::now() + timeout;
        let mut state = self.shared.state.lock();
        let due = loop {
            let now = Instant::now();
            let files = state.files.iter_mut().enumerate();
            let due: Vec<_> = files
                .filter_map(|(at, file)| file.take_if_due(now).then_some((at, file.id)))
                .collect();
            if state.stopped {
                return None;
            } else if !due.is_empty() || now >= deadline {
                break due;
            }
            let next = state.files.iter().filter_map(|file| file.due_at(now)).min();
            (self.shared.attention)
                .wait_until(&mut state, next.map_or(deadline, |next| next.min(deadline)));
        };
        drop(state);
        for &(position, _) in &due {
            // A symlink may lead elsewhere now, or a folder may have been replaced.
            self.watch_folders(position);
        }
        Some(due.into_iter().map(|(_, id)| id).collect())
    }

    /// Covers lost notifications: a file whose metadata has changed needs a look. Reads no file.
    pub fn poll(&self) {
        for file in &mut self.shared.state.lock().files {
            file.compare_stamps();
        }
    }

    /// Ends [`wait`](Self::wait), and gives the watches back to the system.
    pub fn stop(&self) {
        self.shared.state.lock().stopped = true;
        self.shared.attention.notify_all();
        self.shared.progress.notify_all();
        self.notifier.lock().take();
    }

    fn watch_folders(&self, position: usize) {
        let folders = self.shared.state.lock().files[position].locate();
        let Some(folders) = folders else { return };
        // Not under the state's lock: `watch` waits for the thread that delivers events.
        let notified = self.notifier.lock().as_mut().is_some_and(|notifier| {
            let mut watch = |folder: &Path| {
                let watched = notifier.watch(folder, RecursiveMode::NonRecursive);
                watched
                    .inspect_err(|error| warn_of_polling(error, Some(folder)))
                    .is_ok()
            };
            folders.iter().filter(|folder| watch(folder)).count() == folders.len()
        });
        self.shared.state.lock().files[position].notified = notified;
    }
}

impl Shared {
    fn take(&self, event: &notify::Result<notify::Event>) {
        let now = Instant::now();
        let mut state = self.state.lock();
        for file in &mut state.files {
            let before = (file.due_at(now), file.fences);
            match event {
                Ok(event) if !event.need_rescan() => file.take(event, now),
                _ => file.note(Sign::Touched, now),
            }
            let sooner = file
                .due_at(now)
                .is_some_and(|at| before.0.is_none_or(|was| at < was));
            if sooner {
                self.attention.notify_all();
            }
            if sooner || file.fences != before.1 {
                self.progress.notify_all();
            }
        }
    }
}

fn warn_of_polling(error: &notify::Error, folder: Option<&Path>) {
    let place = folder.map_or("for file changes".into(), Path::to_string_lossy);
    tracing::warn!("cannot watch {place}: {error}. Hand edits will take a few seconds to be seen");
}
