//! The system's watches, kept in step with the folders that hold our files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use mixprops_backends::timing::{NOTIFICATION_BURST, NOTIFICATION_PAUSE};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::shared::Shared;

#[derive(Default)]
pub(super) struct Folders {
    notifier: Option<RecommendedWatcher>,
    /// Which folder each path led to when its watch was set; `None` if it has to be set again.
    watched: BTreeMap<PathBuf, Option<(u64, u64)>>,
    /// Whether the last update left a folder unwatched.
    fell_short: bool,
}

impl Folders {
    /// Watches `wanted` and nothing else. `notify` waits here for the thread that delivers events,
    /// so the caller must not hold the lock on what is watched.
    pub(super) fn update(&mut self, wanted: &BTreeSet<PathBuf>, shared: &Arc<Shared>) {
        let result = self.try_update(wanted, shared);
        if let (Err(error), false) = (&result, self.fell_short) {
            tracing::warn!(
                "cannot watch for hand edits: {error}. They will take a few seconds to be seen"
            );
        }
        self.fell_short = result.is_err();
    }

    /// Trusts no watch: one may have ended, and a new folder can get the inode of the old.
    pub(super) fn doubt(&mut self) {
        self.watched.values_mut().for_each(|folder| *folder = None);
    }

    pub(super) fn watches(&self, folder: &Path) -> bool {
        self.watched.get(folder).is_some_and(Option::is_some)
    }

    /// Whether the watch of `folder` is on the folder that the path leads to now.
    pub(super) fn is_current(&self, folder: &Path, shared: &Shared) -> bool {
        self.watched.get(folder) == Some(&identity_of(folder, shared))
    }

    fn try_update(
        &mut self,
        wanted: &BTreeSet<PathBuf>,
        shared: &Arc<Shared>,
    ) -> notify::Result<()> {
        let notifier = match &mut self.notifier {
            None if wanted.is_empty() => return Ok(()),
            Some(notifier) => notifier,
            None => self.notifier.insert(notifier_for(shared.clone())?),
        };
        for (folder, _) in (self.watched).extract_if(.., |folder, _| !wanted.contains(folder)) {
            // It fails if the watch has ended with its folder.
            let _ = notifier.unwatch(&folder);
        }
        let mut result = Ok(());
        for folder in wanted {
            let identity = identity_of(folder, shared);
            let watched = self.watched.entry(folder.clone()).or_default();
            if *watched != identity {
                *watched = None;
                match identity.map(|_| notifier.watch(folder, RecursiveMode::NonRecursive)) {
                    Some(Err(error)) => result = Err(error),
                    _ => *watched = identity,
                }
            }
        }
        result
    }
}

fn identity_of(folder: &Path, shared: &Shared) -> Option<(u64, u64)> {
    shared.host.disk.info(folder).ok().map(|it| it.identity)
}

fn notifier_for(shared: Arc<Shared>) -> notify::Result<RecommendedWatcher> {
    // Without reads, which would include our own.
    let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
    let config = Config::default().with_event_kinds(kinds);
    let mut last_taken = Instant::now();
    let take = move |event| {
        let is_first_of_burst = last_taken.elapsed() > NOTIFICATION_BURST;
        if !shared.take(&event) && is_first_of_burst {
            thread::sleep(NOTIFICATION_PAUSE);
        }
        last_taken = Instant::now();
    };
    RecommendedWatcher::new(take, config)
}
