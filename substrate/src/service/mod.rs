//! A service: its namespaces, and the thread that keeps them in step with their files.

mod builder;
mod keeper;
mod open;
mod service_file;
mod typed;
mod watch;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use mixprops_backends::{Lock, Tidy};
use mixprops_reconcile::FileWatcher;
use mixprops_schema::ConformanceLevel;
use parking_lot::Mutex;

use crate::engine::{Core, Patience};
use crate::flat::FlatTree;
use crate::hooks::KeyLocks;
use crate::{Error, ErrorCode, Namespace, Outage, Peer, Result};
pub use builder::ServiceBuilder;
pub use typed::Property;

pub(crate) type OutageListener = Arc<dyn Fn(&str, Option<&Outage>) + Send + Sync>;

/// A daemon's namespaces. Cloning it is cheap, and every clone can be used from any thread.
///
/// It closes when the last clone, and the last handle to one of its namespaces, is dropped.
#[derive(Clone)]
pub struct Service {
    pub(crate) shared: Arc<Shared>,
    /// `None` for the daemon itself, which may do anything.
    pub(crate) peer: Option<Peer>,
    /// `None` in the handles that hooks and our own threads use.
    _closer: Option<Arc<Closer>>,
}

pub(crate) struct Shared {
    name: String,
    state_dir: PathBuf,
    level: ConformanceLevel,
    pub(crate) namespaces: Vec<Arc<Core>>,
    pub(crate) flat: Arc<FlatTree>,
    pub(crate) key_locks: KeyLocks,
    watcher: FileWatcher,
    keeper: Mutex<Option<JoinHandle<()>>>,
    folder_lock: Mutex<Option<Lock>>,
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

    pub(crate) fn unowned(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            peer: None,
            _closer: None,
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

    /// Whether the folder at [`state_dir`](Self::state_dir) is one that this service holds.
    #[doc(hidden)]
    pub fn owns_state_dir(&self) -> bool {
        true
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
        let is_it = |core: &&Arc<Core>| {
            core.declaration.name == name
                || core.declaration.aliases.iter().any(|alias| alias == name)
        };
        let is_shown = |core: &&Arc<Core>| !self.peer.iter().any(|peer| core.is_hidden_from(peer));
        if let Some(core) = self.shared.namespaces.iter().find(is_it).filter(is_shown) {
            return Ok(Namespace {
                service: self.clone(),
                core: core.clone(),
            });
        }
        let (service, shown) = (
            self.name(),
            name[..name.floor_char_boundary(128)].escape_debug(),
        );
        // A stranger is not told which namespaces there are.
        if let Some(peer) = self.peer.as_ref().filter(|peer| !peer.is_owner()) {
            let message = format!("uid {} has no capability for {service}.{shown}", peer.uid());
            return Err(Error::new(ErrorCode::AuthDenied, message));
        }
        let known: Vec<_> = self
            .shared
            .namespaces
            .iter()
            .map(|core| core.declaration.name.as_str())
            .collect();
        let message = format!(
            "{service} has no namespace `{shown}`; it has: {}",
            known.join(", ")
        );
        Err(Error::new(ErrorCode::NotFound, message))
    }

    /// Every namespace, in the order of registration.
    pub fn namespaces(&self) -> impl Iterator<Item = Namespace> {
        (self.shared.namespaces.iter()).map(|core| Namespace {
            service: self.clone(),
            core: core.clone(),
        })
    }

    /// Lets the hooks run that [`ServiceBuilder::defer_hooks`] held back.
    pub fn start_hooks(&self) {
        self.shared
            .namespaces
            .iter()
            .for_each(|core| core.start_follow_ups());
    }

    /// Takes in hand edits now, and waits for the hooks and saga replays that are due. A running
    /// service does this by itself; the call is for a clean stop, for tests, and for a service
    /// without [`live_edits`](ServiceBuilder::live_edits). A hook must not call it.
    pub fn settle(&self) {
        for core in &self.shared.namespaces {
            if let Some(owned) = core.store.lock().as_mut() {
                // A failure becomes the namespace's outage.
                let _ = core.refresh(&mut *owned.store, Patience::Wait);
                core.tidy(&mut *owned.store, Tidy::All);
            }
            core.retry_completions();
        }
        self.shared
            .namespaces
            .iter()
            .for_each(|core| core.follow_ups.wait());
    }

    /// Finishes the commits in progress, ends every watch and gives up the state folder. The record
    /// files are left alone. Later calls on any handle fail as `unavailable`.
    ///
    /// It waits for no hook, and an `after_reconcile` that has not begun never runs. To let those
    /// run, call [`settle`](Self::settle) first.
    pub fn close(&self) {
        self.shared.close();
    }

    pub(crate) fn admit(&self, needs: ConformanceLevel) -> Result<()> {
        self.peer
            .iter()
            .try_for_each(|_| require_level(self.name(), self.conformance_level(), needs))
    }
}

impl Shared {
    fn close(&self) {
        self.namespaces.iter().for_each(|core| core.close());
        // Only now: a write that waits for an editor to close the file needs notifications.
        self.watcher.stop();
        self.flat.close();
        let keeper = self.keeper.lock().take();
        if let Some(keeper) =
            keeper.filter(|keeper| keeper.thread().id() != std::thread::current().id())
        {
            // It has reported its own panic.
            let _ = keeper.join();
        }
        self.folder_lock.lock().take();
    }
}

pub(crate) fn require_level(
    subject: &str,
    level: ConformanceLevel,
    needs: ConformanceLevel,
) -> Result<()> {
    if level < needs {
        let message =
            format!("{subject} is served at conformance level {level}, and this needs {needs}");
        return Err(Error::new(ErrorCode::AuthDenied, message));
    }
    Ok(())
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("name", &self.name())
            .field("state_dir", &self.state_dir())
            .finish_non_exhaustive()
    }
}
