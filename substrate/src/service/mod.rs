//! A service: its namespaces, and the background work that keeps them in step with their files.

mod background;
mod builder;
mod flat;
mod hook_call;
mod open;
mod operator;
mod service_file;
mod spec;
mod typed;
mod undeclared;
mod watch;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixprops_backends::{BrokerState, Stores};
use mixprops_schema::ConformanceLevel;

use crate::api::{Error, ErrorCode, Result};
use crate::applier::Applier;
use crate::auth::{Peer, require_level};
use crate::flat::FlatTree;
use crate::hooks::Site;
use crate::namespace::{Hosted, Namespace};
use background::Background;
pub use builder::ServiceBuilder;
pub use hook_call::HookCall;
pub use spec::NamespaceSpec;
pub use typed::Property;

/// A daemon's namespaces. Cloning it is cheap, and every clone can be used from any thread.
///
/// It closes when the last clone, and the last handle to one of its namespaces, is dropped.
#[derive(Clone)]
pub struct Service {
    shared: Arc<Shared>,
    /// `None` for the daemon itself, which may do anything.
    peer: Option<Peer>,
    /// `None` in the handles that hooks use.
    closer: Option<Arc<Closer>>,
}

struct Shared {
    name: String,
    state_dir: PathBuf,
    level: ConformanceLevel,
    namespaces: Vec<Arc<Hosted>>,
    flat: Arc<FlatTree>,
    background: Arc<Background>,
    stores: Stores,
    site: Arc<Site>,
}

struct Closer(Arc<Shared>);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Service {
    /// Starts to describe the service `name`, whose files are in `state_dir`.
    pub fn builder(name: impl Into<String>, state_dir: impl Into<PathBuf>) -> ServiceBuilder {
        ServiceBuilder::new(name.into(), state_dir.into())
    }

    fn owning(shared: Arc<Shared>) -> Self {
        let closer = Some(Arc::new(Closer(shared.clone())));
        Self {
            shared,
            peer: None,
            closer,
        }
    }

    fn unowned(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            peer: None,
            closer: None,
        }
    }

    /// Its name, such as `maild`.
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// The folder of its files, as an absolute path.
    pub fn state_dir(&self) -> &Path {
        &self.shared.state_dir
    }

    /// Tells the hooks where the service listens.
    #[doc(hidden)]
    pub fn set_socket(&self, socket: &Path) {
        self.shared.site.set_socket(socket);
    }

    /// Tells `status` how the service stands with its broker.
    #[doc(hidden)]
    pub fn report_broker(&self, state: &BrokerState) {
        let reporters = self.shared.namespaces.iter().flat_map(|it| &it.reporter);
        reporters.for_each(|it| it.update(|report| report.broker = Some(state.clone())));
    }

    /// Whether the folder at [`state_dir`](Self::state_dir) is one that this service holds.
    #[doc(hidden)]
    pub fn owns_state_dir(&self) -> bool {
        self.shared.stores.owns_folder()
    }

    /// The highest level that it serves to peers.
    pub fn conformance_level(&self) -> ConformanceLevel {
        self.shared.level
    }

    /// A handle that acts for `peer`: each read, write and watch is checked against its
    /// capabilities and the conformance levels, and its writes are audited under its uid.
    ///
    /// The calls that run the service are not checked, so do not let a peer make them:
    /// [`namespaces`](Self::namespaces), [`set_leaf`](Self::set_leaf),
    /// [`start_hooks`](Self::start_hooks), [`settle`](Self::settle) and [`close`](Self::close).
    #[must_use]
    pub fn as_peer(&self, peer: Peer) -> Self {
        Self {
            peer: Some(peer),
            ..self.clone()
        }
    }

    /// The namespace with this name or alias.
    pub fn namespace(&self, name: &str) -> Result<Namespace> {
        let is_it = |hosted: &&Arc<Hosted>| {
            let declaration = &hosted.rules().declaration;
            declaration.name == name || declaration.aliases.iter().any(|alias| alias == name)
        };
        let is_shown = |it: &&Arc<Hosted>| !self.peer.iter().any(|peer| it.is_hidden_from(peer));
        if let Some(hosted) = self.shared.namespaces.iter().find(is_it).filter(is_shown) {
            return Ok(self.handle(hosted));
        }
        let (service, shown) = (
            self.name(),
            name[..name.floor_char_boundary(128)].escape_debug(),
        );
        // A stranger is not told which namespaces there are.
        if let Some(peer) = self.peer.as_ref().filter(|peer| !peer.is_owner()) {
            let message = format!(
                "{} has no capability for {service}.{shown}",
                peer.describe()
            );
            return Err(Error::new(ErrorCode::AuthDenied, message));
        }
        let known = Vec::from_iter(
            self.shared
                .namespaces
                .iter()
                .map(|it| &*it.rules().declaration.name),
        );
        let message = format!(
            "{service} has no namespace `{shown}`; it has: {}",
            known.join(", ")
        );
        Err(Error::new(ErrorCode::NotFound, message))
    }

    /// Every namespace, in the order of registration.
    pub fn namespaces(&self) -> impl Iterator<Item = Namespace> {
        self.shared
            .namespaces
            .iter()
            .map(|hosted| self.handle(hosted))
    }

    fn handle(&self, hosted: &Arc<Hosted>) -> Namespace {
        let _service = self.closer.clone().map(|closer| closer as _);
        Namespace {
            hosted: hosted.clone(),
            peer: self.peer.clone(),
            _service,
        }
    }

    /// Lets the hooks run that [`ServiceBuilder::defer_hooks`] held back.
    pub fn start_hooks(&self) {
        for hosted in &self.shared.namespaces {
            hosted.hooks.start();
            if let Some(applier) = &hosted.applier {
                applier.start(&hosted.hooks.engine.published);
            }
        }
    }

    /// Takes in hand edits now, and waits for the hooks and saga replays that are due. A running
    /// service does this by itself; the call is for a clean stop, for tests, and for a service
    /// without [`live_edits`](ServiceBuilder::live_edits). A hook must not call it.
    pub fn settle(&self) {
        for hosted in &self.shared.namespaces {
            hosted.hooks.engine.settle();
            hosted.hooks.retry();
        }
        for hosted in &self.shared.namespaces {
            hosted.hooks.wait();
        }
        self.shared.appliers().for_each(|it| it.settle());
    }

    /// Does on this thread the background work that is due by a simulated clock, and says when to
    /// call it again.
    #[cfg(feature = "simulation")]
    #[doc(hidden)]
    pub fn run_due_work(&self) -> std::time::Instant {
        let background = &self.shared.background;
        loop {
            let mut has_worked = false;
            let next = background.hand_out(|job| {
                background.attend(job);
                has_worked = true;
            });
            if !has_worked {
                return next;
            }
        }
    }

    /// Finishes the commits in progress, ends every watch and gives up the state folder. The record
    /// files are left alone. Later calls on any handle fail as `unavailable`.
    ///
    /// It waits for no hook but an `on_change` that is running. The hooks that are due, such as an
    /// `after_reconcile` that has not ended, are left to the next start. To let those run now, call
    /// [`settle`](Self::settle) first.
    pub fn close(&self) {
        self.shared.close();
    }

    fn admit(&self, needs: ConformanceLevel) -> Result<()> {
        self.peer
            .iter()
            .try_for_each(|_| require_level(self.name(), self.conformance_level(), needs))
    }
}

impl Shared {
    fn appliers(&self) -> impl Iterator<Item = &Arc<Applier>> {
        self.namespaces.iter().filter_map(|it| it.applier.as_ref())
    }

    fn close(&self) {
        for hosted in &self.namespaces {
            hosted.hooks.close();
        }
        // Only now: a write that waits for an editor to close the file needs notifications.
        self.background.stop();
        self.flat.close();
        self.appliers().for_each(|it| it.close());
        self.stores.release();
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("name", &self.name())
            .field("state_dir", &self.state_dir())
            .finish_non_exhaustive()
    }
}
