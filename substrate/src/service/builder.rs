//! Describes a service before it is opened.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use mixprops_backends::{Disk, OsDisk, Retention};
use mixprops_schema::ConformanceLevel;

use super::OutageListener;
use crate::{Leaf, NamespaceSpec, Outage};

/// A service that is yet to be opened. See [`Service::builder`](crate::Service::builder).
#[must_use]
pub struct ServiceBuilder {
    pub(crate) name: String,
    pub(crate) state_dir: PathBuf,
    pub(crate) specs: Vec<NamespaceSpec>,
    pub(super) leaves: Vec<Leaf>,
    pub(super) level: ConformanceLevel,
    pub(super) live_edits: bool,
    pub(super) defer_hooks: bool,
    pub(super) on_outage: Option<OutageListener>,
    pub(super) retention: Retention,
    pub(super) disk: Arc<dyn Disk>,
    /// Whether a thread does the work that commits put off.
    pub(super) has_keeper: bool,
}

impl ServiceBuilder {
    pub(super) fn new(name: String, state_dir: PathBuf) -> Self {
        Self {
            name,
            state_dir,
            specs: Vec::new(),
            leaves: Vec::new(),
            level: ConformanceLevel::default(),
            live_edits: true,
            defer_hooks: false,
            on_outage: None,
            retention: Retention::default(),
            disk: Arc::new(OsDisk),
            has_keeper: true,
        }
    }

    /// Adds a namespace.
    pub fn register(mut self, spec: NamespaceSpec) -> Self {
        self.specs.push(spec);
        self
    }

    /// Adds a leaf to the flat tree.
    pub fn leaf(mut self, leaf: Leaf) -> Self {
        self.leaves.push(leaf);
        self
    }

    /// The highest level to serve to peers, whatever a namespace says. The default is L5.
    pub fn conformance_level(mut self, level: ConformanceLevel) -> Self {
        self.level = level;
        self
    }

    /// Whether to watch the files, which is the default. If not, a hand edit is still taken in at
    /// startup, before the next write, and by [`Service::settle`](crate::Service::settle).
    pub fn live_edits(mut self, live_edits: bool) -> Self {
        self.live_edits = live_edits;
        self
    }

    /// Holds back `after_reconcile` and the replay of sagas until
    /// [`Service::start_hooks`](crate::Service::start_hooks), for hooks that need the daemon to be
    /// listening.
    pub fn defer_hooks(mut self) -> Self {
        self.defer_hooks = true;
        self
    }

    /// Calls `listener` with a namespace's name when it becomes held or broken, when the cause
    /// changes, and with `None` when it recovers. Writes wait for it, so it must not write.
    pub fn on_outage(
        mut self,
        listener: impl Fn(&str, Option<&Outage>) + Send + Sync + 'static,
    ) -> Self {
        self.on_outage = Some(Arc::new(listener));
        self
    }

    /// How many events each namespace keeps for `mixprops log`. The default is 10,000, and the
    /// replay window is always kept.
    pub fn history_events(mut self, events: usize) -> Self {
        self.retention.events = events;
        self
    }

    /// For this workspace's tests, and not a stable API: runs the file stores on `disk`, with no
    /// watcher and no thread of their own.
    #[doc(hidden)]
    pub fn __simulate(mut self, disk: Arc<dyn Disk>, retention: Retention) -> Self {
        (self.disk, self.retention) = (disk, retention);
        (self.live_edits, self.has_keeper) = (false, false);
        self
    }
}

impl fmt::Debug for ServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceBuilder")
            .field("name", &self.name)
            .field("specs", &self.specs)
            .finish_non_exhaustive()
    }
}
