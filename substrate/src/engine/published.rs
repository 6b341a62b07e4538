//! The state that readers see. Every change to it passes through here, and is told to the listener.

use std::sync::Arc;
use std::time::Instant;

use mixdata::Map;
use mixprops_backends::{Content, Event, History, Origin, Record, Transition};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::rules::Rules;
use super::state::{Phase, State};
use crate::api::{Error, Outage, OutageKind, Result};

/// What an engine tells its listener. Writes wait meanwhile.
pub(crate) enum Notice<'a> {
    /// There are new events, or there will be no more; or there is more to read than there was.
    Advanced,
    /// The record of a flat singleton is now this, for this cause.
    Flat(Option<&'a Record>, Option<&'a str>),
    /// These records were changed by hand, and any saga may be open with nobody to end it.
    FollowUp(Vec<Reconciled>),
    /// The outage began, changed or ended.
    Outage(Option<&'a Outage>),
    /// A write failed for want of a hook.
    WriteFailed(String),
    /// There is work for the background at this time.
    WorkDue(Instant),
}

/// A record that a hand edit changed.
pub(crate) struct Reconciled {
    pub(crate) key: String,
    pub(crate) audit_epoch: u64,
    pub(crate) origin: Origin,
    pub(crate) old: Option<Content>,
    pub(crate) new: Option<Arc<Record>>,
}

/// Some records as they were at one moment, to be worked on with no lock held.
pub(crate) struct Snapshot {
    pub(crate) nseq: u64,
    pub(crate) outage: Option<OutageKind>,
    /// In key order.
    pub(crate) records: Vec<(Arc<str>, Arc<Record>)>,
}

impl Reconciled {
    pub(super) fn of(event: &Event, old: Option<Content>, new: Option<Arc<Record>>) -> Self {
        Self {
            key: event.key.clone(),
            audit_epoch: event.audit_epoch,
            origin: event.origin(),
            old,
            new,
        }
    }
}

type Listener = Box<dyn Fn(Notice<'_>) + Send + Sync>;

pub(crate) struct Published {
    pub(crate) rules: Arc<Rules>,
    state: RwLock<State>,
    listener: Listener,
    /// The audit epoch up to which hand edits have been queued for `after_reconcile`, if there is
    /// such a hook.
    pub(super) queued_epoch: Mutex<Option<u64>>,
}

impl Published {
    pub(super) fn new(rules: Arc<Rules>, listener: Listener) -> Self {
        let state = RwLock::new(State::new(&rules.declaration));
        Self {
            rules,
            state,
            listener,
            queued_epoch: Mutex::default(),
        }
    }

    /// The state, whatever its phase.
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read()
    }

    /// The state, if there is a good one to read.
    pub(crate) fn readable(&self) -> Result<RwLockReadGuard<'_, State>> {
        let state = self.state.read();
        match (state.phase, &state.outage) {
            _ if state.is_readable() => Ok(state),
            (Phase::Starting, Some(outage)) => Err(Error::unavailable(&outage.message)),
            _ => Err(self.closed()),
        }
    }

    /// The state, if the namespace takes writes.
    pub(crate) fn writable(&self) -> Result<RwLockReadGuard<'_, State>> {
        let state = self.readable()?;
        match &state.outage {
            Some(outage) => Err(Error::unavailable(&outage.message)),
            None => Ok(state),
        }
    }

    /// The first `count` records whose keys sort `after` this one. It copies only pointers.
    pub(crate) fn snapshot(
        &self,
        after: Option<&str>,
        count: usize,
        needs_secrets: bool,
    ) -> Result<Snapshot> {
        let state = self.readable()?;
        let mut records = Vec::new();
        for (key, record) in state.ledger.records_after(after).take(count) {
            if needs_secrets {
                self.require_secrets(record, &state)?;
            }
            records.push((key.clone(), record.clone()));
        }
        Ok(Snapshot {
            nseq: state.ledger.nseq,
            outage: state.outage.as_ref().map(|outage| outage.kind),
            records,
        })
    }

    /// A record recovered after a failed write has its secrets only once the file has been read.
    pub(crate) fn require_secrets(&self, record: &Record, state: &State) -> Result<()> {
        match &state.outage {
            _ if !record.is_masked() => Ok(()),
            Some(outage) => Err(Error::unavailable(&outage.message)),
            None => Err(Error::unavailable(format!(
                "{} is recovering; try again",
                self.rules.qualified
            ))),
        }
    }

    pub(crate) fn closed(&self) -> Error {
        Error::unavailable(format!("{} is closed", self.rules.qualified))
    }

    pub(super) fn tell(&self, notice: Notice<'_>) {
        (self.listener)(notice);
    }

    /// Replaces everything with what the store holds. A commit whose outcome was unknown may have
    /// turned out to count.
    pub(super) fn install(&self, history: History) {
        let now = self.rules.clock.timestamp();
        self.state
            .write()
            .install(history, &self.rules.declaration, now);
        self.tell(Notice::Advanced);
        self.tell_flat();
    }

    /// Shows a durable commit.
    pub(super) fn apply(&self, transitions: Vec<Transition>) {
        let ends_transaction = |it: &&Transition| it.event.transaction() == it.event.nseq;
        let flat = transitions
            .iter()
            .filter(|it| self.rules.declaration.flat && ends_transaction(it));
        let flat = Vec::from_iter(flat.map(|it| (it.record.clone(), it.event.cause.clone())));
        self.state
            .write()
            .apply(transitions, &self.rules.declaration);
        for (record, cause) in &flat {
            self.tell(Notice::Flat(record.as_deref(), cause.as_deref()));
        }
        self.tell(Notice::Advanced);
    }

    /// Gives these records the secrets that the journal has only the masks of.
    pub(super) fn reveal(&self, records: Vec<(String, Map)>) {
        if !records.is_empty() {
            self.state
                .write()
                .reveal(&self.rules.declaration.schema, records);
        }
    }

    pub(super) fn expire_tombstones(&self) {
        let now = self.rules.clock.timestamp();
        self.state.write().ledger.expire_tombstones(now);
    }

    /// Takes writes from now on. The hooks of a hand edit, if there is one, must find it doing so.
    pub(super) fn serve(&self, edit: Option<Vec<Reconciled>>) {
        let was_serving = self.read().is_serving();
        if !was_serving {
            let mut state = self.state.write();
            state.phase = Phase::Open;
            let had_outage = state.outage.take().is_some();
            drop(state);
            if had_outage {
                tracing::info!("{} is serving", self.rules.qualified);
                self.tell(Notice::Outage(None));
            }
            self.tell_flat();
            self.tell(Notice::Advanced);
        }
        if !was_serving || edit.is_some() {
            self.tell(Notice::FollowUp(edit.unwrap_or_default()));
        }
    }

    /// Refuses writes from now on.
    pub(super) fn refuse(&self, kind: OutageKind, cause: &str) {
        let message = format!("{} is {kind}: {cause}", self.rules.qualified);
        let outage = Outage { kind, message };
        if self.read().outage.as_ref() != Some(&outage) {
            self.state.write().outage = Some(outage.clone());
            tracing::warn!("{outage}");
            self.tell(Notice::Outage(Some(&outage)));
        }
    }

    /// Lets the ledger of a namespace that could not start be read.
    pub(super) fn serve_last_good(&self) {
        self.state.write().is_last_good = true;
        self.tell_flat();
        self.tell(Notice::Advanced);
    }

    pub(super) fn close(&self) {
        self.state.write().phase = Phase::Closed;
        self.tell(Notice::Advanced);
    }

    fn tell_flat(&self) {
        let (state, declaration) = (self.read(), &self.rules.declaration);
        if declaration.flat && state.is_readable() {
            let record = state.ledger.records().next();
            self.tell(Notice::Flat(record.map(|(_, record)| &**record), None));
        }
    }
}
