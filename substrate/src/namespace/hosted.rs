//! All that a service has of one namespace, whoever is calling.

use std::sync::Arc;

use mixprops_backends::Reporter;
use mixprops_schema::{ConformanceLevel, SchemaPublic};
use serde::{Serialize, Serializer};

use crate::api::{AuditEvent, RecordEvent};
use crate::applier::Applier;
use crate::auth::{AuthPolicy, Peer};
use crate::engine::{Logged, Phase, Published, Rules};
use crate::hooks::Hooks;
use crate::watch::{Feed, Next, Signal};

pub(crate) struct Hosted {
    pub(crate) hooks: Arc<Hooks>,
    /// Runs `on_change`, if it has one.
    pub(crate) applier: Option<Arc<Applier>>,
    /// Speaks to `status`, unless it is in memory.
    pub(crate) reporter: Option<Arc<Reporter>>,
    pub(crate) auth: AuthPolicy,
    /// The lower of its own and its service's.
    pub(crate) level: ConformanceLevel,
    /// Wakes its watchers.
    pub(crate) signal: Arc<Signal>,
}

/// Gives an event of a namespace the shape that a watcher gets.
pub(crate) type Present<T> = fn(Arc<Logged>, &Arc<Hosted>) -> T;

pub(crate) fn to_watcher(logged: Arc<Logged>, hosted: &Arc<Hosted>) -> RecordEvent {
    let Rules {
        service,
        declaration,
        ..
    } = hosted.rules();
    RecordEvent::with_payload(
        &logged.event,
        logged.record().as_deref(),
        service,
        declaration,
    )
}

pub(crate) fn to_auditor(logged: Arc<Logged>, hosted: &Arc<Hosted>) -> AuditEvent {
    let Rules {
        service,
        declaration,
        ..
    } = hosted.rules();
    AuditEvent::of(&logged.event, service, declaration)
}

/// A [`RecordEvent`] that is made only if it is serialized.
pub struct UnmadeEvent {
    logged: Arc<Logged>,
    hosted: Arc<Hosted>,
}

impl UnmadeEvent {
    pub(super) fn new(logged: Arc<Logged>, hosted: &Arc<Hosted>) -> Self {
        Self {
            logged,
            hosted: hosted.clone(),
        }
    }

    /// Its namespace and its `nseq`.
    pub fn identity(&self) -> (&str, u64) {
        (
            &self.hosted.rules().declaration.name,
            self.logged.event.nseq,
        )
    }
}

impl Serialize for UnmadeEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        to_watcher(self.logged.clone(), &self.hosted).serialize(serializer)
    }
}

impl Hosted {
    pub(crate) fn rules(&self) -> &Rules {
        &self.hooks.engine.rules
    }

    pub(crate) fn published(&self) -> &Published {
        &self.hooks.engine.published
    }

    /// Tries again what a failure left undone, and shows `status` that the daemon runs.
    pub(crate) fn tend(&self) {
        self.hooks.retry();
        self.applier.iter().for_each(Applier::ensure_worker);
        self.reporter.iter().for_each(|it| it.tend());
    }

    /// Whether `peer` must not learn that the namespace exists.
    pub(crate) fn is_hidden_from(&self, peer: &Peer) -> bool {
        self.rules().declaration.schema_public == SchemaPublic::Deny
            && !peer.is_owner()
            && !self.auth.allows_anything(peer)
    }

    /// The events after `nseq`.
    pub(crate) fn feed<T: 'static>(
        self: &Arc<Self>,
        nseq: u64,
        present: Present<T>,
    ) -> Box<dyn Feed<T>> {
        Box::new(LogFeed {
            hosted: self.clone(),
            nseq,
            present,
        })
    }
}

struct LogFeed<T> {
    hosted: Arc<Hosted>,
    /// The last event delivered.
    nseq: u64,
    present: Present<T>,
}

impl<T> Feed<T> for LogFeed<T> {
    fn next(&mut self) -> Next<T> {
        let state = self.hosted.published().read();
        match state.event_after(self.nseq) {
            Some(Ok(logged)) => {
                let logged = logged.clone();
                drop(state);
                self.nseq = logged.event.nseq;
                Next::Event((self.present)(logged, &self.hosted))
            }
            Some(Err(error)) => Next::Lost(error),
            None if state.phase == Phase::Closed => Next::Closed,
            None => Next::Nothing,
        }
    }

    fn signal(&self) -> Arc<Signal> {
        self.hosted.signal.clone()
    }
}
