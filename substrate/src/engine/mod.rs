//! One namespace at run time.
//!
//! Readers take `state` for a moment and never wait for the disk. Whoever holds `store` is the only
//! one to change `state`, and may keep it read-locked during I/O, which holds up no reader.

mod commit;
mod damage;
mod outage;
mod plan;
mod queue;
mod refresh;
mod state;
mod unique;

use std::sync::{Arc, Weak};

use mixprops_backends::{Lock, PropertyStore, Tidy, Timestamp};
use mixprops_reconcile::Gate;
use mixprops_schema::Declaration;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::flat::FlatTree;
use crate::hooks::{FollowUps, Hooks};
use crate::service::{OutageListener, Shared};
use crate::validators::Validators;
use crate::watch::Signal;
use crate::{AuthPolicy, Error, Result, Service};
pub(crate) use commit::{Action, Applied, Request, Step};
use queue::Queue;
pub(crate) use refresh::Patience;
pub(crate) use state::{Basis, State};

pub(crate) struct Core {
    /// Its place among the service's namespaces.
    pub(crate) position: usize,
    pub(crate) service_name: String,
    /// `<service>.<namespace>`
    pub(crate) qualified: String,
    pub(crate) declaration: Arc<Declaration>,
    pub(crate) auth: AuthPolicy,
    pub(crate) hooks: Hooks,
    pub(crate) validators: Validators,
    pub(crate) state: RwLock<State>,
    /// `None` once closed.
    pub(crate) store: Mutex<Option<OwnedStore>>,
    pub(crate) queue: Queue<Request, Result<Applied>>,
    /// Present if the file is watched.
    pub(crate) gate: Option<Gate>,
    /// Wakes watchers.
    pub(crate) signal: Arc<Signal>,
    pub(crate) follow_ups: FollowUps,
    pub(crate) flat: Arc<FlatTree>,
    pub(crate) on_outage: Option<OutageListener>,
    pub(crate) shared: Weak<Shared>,
}

/// A store, and the lock that makes it ours unless it holds that itself.
pub(crate) struct OwnedStore {
    pub(crate) store: Box<dyn PropertyStore>,
    pub(crate) _owner_lock: Option<Lock>,
}

impl Core {
    /// A handle for hooks. It does not keep the service open.
    pub(crate) fn service(&self) -> Option<Service> {
        self.shared.upgrade().map(Service::unowned)
    }

    /// The state, if there is a good one to read.
    pub(crate) fn readable_state(&self) -> Result<RwLockReadGuard<'_, State>> {
        let state = self.state.read();
        if state.has_served && !state.closed {
            Ok(state)
        } else {
            Err(self.refusal(&state))
        }
    }

    /// The state, if the namespace takes writes.
    pub(crate) fn writable_state(&self) -> Result<RwLockReadGuard<'_, State>> {
        let state = self.readable_state()?;
        if state.outage.is_none() {
            Ok(state)
        } else {
            Err(self.refusal(&state))
        }
    }

    pub(crate) fn refusal(&self, state: &State) -> Error {
        match &state.outage {
            Some(outage) if !state.closed => Error::unavailable(&outage.message),
            _ => Error::unavailable(format!("{} is closed", self.qualified)),
        }
    }

    /// Does the work that commits put off, and says whether some is left for later.
    pub(crate) fn tidy(&self, store: &mut dyn PropertyStore, scope: Tidy) -> bool {
        if scope != Tidy::Urgent && self.state.read().tombstones_are_due() {
            self.state.write().expire_tombstones(Timestamp::now());
        }
        match store.tidy(&self.state.read().ledger, scope) {
            Ok(()) => store.has_chores(),
            Err(error) => {
                tracing::warn!(
                    "{}: housekeeping failed, and will be tried again: {error}",
                    self.qualified
                );
                false
            }
        }
    }

    /// Waits for the commit in progress, and gives up the store.
    pub(crate) fn close(&self) {
        if let Some(mut owned) = self.store.lock().take() {
            self.tidy(&mut *owned.store, Tidy::All);
            self.state.write().closed = true;
        }
        if let untold @ 1.. = self.follow_ups.abandon() {
            let name = &self.qualified;
            tracing::warn!(
                "{name} closed before after_reconcile had run for {untold} of its records"
            );
        }
        self.signal.raise();
    }
}
