//! The service's one background thread: it takes in hand edits, retries after failures, and does
//! the work that commits put off.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use mixprops_backends::Tidy;

use super::Shared;
use crate::engine::{Core, Patience};
use crate::{Error, Result};

/// How often to look for what no notification told of.
const SLOW_CHECK: Duration = Duration::from_secs(2);
/// How often to look while put-off work is waiting.
const CHORE_CHECK: Duration = Duration::from_millis(250);
/// A writer that has a store for longer is waiting for something, and we have others to see to.
const STORE_WAIT: Duration = Duration::from_millis(100);

pub(super) fn spawn(shared: Arc<Shared>) -> Result<JoinHandle<()>> {
    let thread = thread::Builder::new().name("mixprops".into());
    (thread.spawn(move || keep(&shared)))
        .map_err(|error| Error::unavailable(format!("cannot start a thread: {error}")))
}

fn keep(shared: &Shared) {
    let (mut pause, mut slow_check_at) = (CHORE_CHECK, Instant::now() + SLOW_CHECK);
    while let Some(due) = shared.watcher.wait(pause) {
        let is_slow_check = Instant::now() >= slow_check_at;
        if is_slow_check {
            slow_check_at = Instant::now() + SLOW_CHECK;
            shared.watcher.poll();
        }
        // Edits first, so that none waits for another namespace's chores.
        let (edited, others): (Vec<_>, Vec<_>) =
            (shared.namespaces.iter()).partition(|core| due.contains(&core.position));
        let mut has_chores = false;
        for core in edited.into_iter().chain(others) {
            has_chores |= attend(core, due.contains(&core.position), is_slow_check);
        }
        pause = slow_check_at.saturating_duration_since(Instant::now());
        if has_chores {
            pause = pause.min(CHORE_CHECK);
        }
    }
}

/// Returns whether the namespace needs attention again soon.
fn attend(core: &Core, file_changed: bool, is_slow_check: bool) -> bool {
    let Some(mut store) = core.store.try_lock_for(STORE_WAIT) else {
        core.gate
            .iter()
            .filter(|_| file_changed)
            .for_each(|gate| gate.look_again());
        return true;
    };
    let Some(store) = store.as_mut().map(|owned| &mut *owned.store) else {
        return false;
    };
    // A file store also stays unloaded while its history is held, and the watcher tells of that.
    let lost_database = store.as_file().is_none() && !store.is_loaded();
    if file_changed || (is_slow_check && (lost_database || core.state.read().store_failed)) {
        // A failure becomes the namespace's outage.
        let _ = core.refresh(store, Patience::Skip);
    }
    if is_slow_check {
        core.retry_completions();
    }
    core.tidy(store, Tidy::Due)
}
