//! Describes a service before it is opened.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixprops_backends::{Host, Retention};
use mixprops_schema::ConformanceLevel;

use super::NamespaceSpec;
use crate::api::Outage;
use crate::flat::Leaf;
use crate::hooks::Site;

/// A service that is yet to be opened. See [`Service::builder`](crate::Service::builder).
#[must_use]
pub struct ServiceBuilder {
    pub(super) name: String,
    pub(super) state_dir: PathBuf,
    pub(super) specs: Vec<NamespaceSpec>,
    pub(super) leaves: Vec<Leaf>,
    pub(super) level: ConformanceLevel,
    pub(super) live_edits: bool,
    pub(super) defer_hooks: bool,
    pub(super) on_outage: Option<OutageListener>,
    pub(super) retention: Retention,
    pub(super) host: Host,
    pub(super) driver: Driver,
    pub(super) site: Arc<Site>,
}

type OutageListener = Arc<dyn Fn(&str, Option<&Outage>) + Send + Sync>;

/// Who does the background work.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Driver {
    Threads,
    #[cfg(feature = "simulation")]
    Caller,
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
            host: Host::real(),
            driver: Driver::Threads,
            site: Arc::default(),
        }
    }

    /// Adds a namespace.
    pub fn register(mut self, spec: NamespaceSpec) -> Self {
        self.specs.push(spec);
        self
    }

    /// Tells the hooks where the service is going to listen. Without it, they are told once a
    /// `mixprops_bus::Server` is bound.
    pub fn socket(self, socket: impl AsRef<Path>) -> Self {
        self.site.set_socket(socket.as_ref());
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

    /// Holds back `on_change`, `after_reconcile` and the replay of sagas until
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

    /// How many changes each namespace keeps for `mixprops log`, unless it has
    /// [its own setting](NamespaceSpec::history_events). The default is 10,000, and the replay
    /// window is always kept.
    pub fn history_events(mut self, events: usize) -> Self {
        self.retention.events = events;
        self
    }

    /// For this workspace's tests: runs on `host`, with no notifications and no threads but those of
    /// hooks. [`Service::run_due_work`](crate::Service::run_due_work) stands in for them.
    #[cfg(feature = "simulation")]
    #[doc(hidden)]
    pub fn simulate(mut self, host: Host, retention: Retention) -> Self {
        (self.host, self.retention, self.driver) = (host, retention, Driver::Caller);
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
