//! One namespace at run time. It knows nothing of hooks, watches or callers: it tells its listener
//! what has happened.
//!
//! Readers take the [`Published`] state for a moment and never wait for the disk. Whoever holds the
//! [`Writer`] is the only one to change that state, and may keep it read-locked during I/O, which
//! holds up no reader.

mod claims;
mod draft;
mod hook_failure;
mod ingest;
mod log;
mod losses;
mod migration;
mod plan;
mod published;
mod queue;
mod records;
mod refusal;
mod request;
mod rules;
mod saves;
mod state;
mod state_check;
mod unique;
mod validators;
mod writer;

use std::sync::Arc;
use std::time::Instant;

use mixprops_backends::{Inventory, Scope, Store, StoreError};
use mixprops_reconcile::Gate;
use parking_lot::Mutex;

use crate::api::{Error, ErrorCode, Result};
use draft::Draft;
pub(crate) use draft::Scrutiny;
pub(crate) use hook_failure::{HookFailure, NoVerdict};
use ingest::Occasion;
pub(crate) use log::Logged;
pub(crate) use published::{Notice, Published, Reconciled, Snapshot};
use queue::Queue;
pub use records::Records;
pub(crate) use refusal::Refusal;
pub(crate) use request::{Action, Applied, Basis, Committed, Request, Step, Written};
pub(crate) use rules::{Migrate, Migration, Rules};
pub(crate) use state::{Phase, State};
pub(crate) use validators::{Validators, refuse_inside_validator};
use writer::Writer;

pub(crate) struct Engine {
    pub(crate) rules: Arc<Rules>,
    pub(crate) published: Arc<Published>,
    queue: Queue<Request, Result<Applied, Refusal>>,
    /// `None` once closed.
    writer: Mutex<Option<Writer>>,
}

impl Engine {
    /// An engine that is yet to [`start`](Self::start). It has a `gate` if its file is watched.
    pub(crate) fn new(
        rules: Rules,
        store: Box<dyn Store>,
        gate: Option<Gate>,
        listener: impl Fn(Notice<'_>) + Send + Sync + 'static,
    ) -> Self {
        let rules = Arc::new(rules);
        let published = Arc::new(Published::new(rules.clone(), Box::new(listener)));
        let writer = Mutex::new(Some(Writer::new(published.clone(), store, gate)));
        Self {
            rules,
            published,
            queue: Queue::default(),
            writer,
        }
    }

    /// Loads the store. Any failure but a later release's format becomes the namespace's outage.
    pub(crate) fn start(&self, inventory: Option<&Inventory>) -> Result<()> {
        let started = self.with_writer(|writer| match writer.start(inventory) {
            Err(error @ StoreError::NewerFormat { .. }) => Err(Error::storage(error)),
            _ => Ok(()),
        });
        started.unwrap_or(Ok(()))
    }

    /// Returns once the request is durable and published, or refused.
    pub(crate) fn submit(&self, request: Request) -> Result<Applied, Refusal> {
        let answer = self.queue.submit(request, |requests| {
            let answers = self.with_writer(|writer| writer.commit(requests));
            let answers = answers.unwrap_or_else(|| Err(self.published.closed()));
            answers.unwrap_or_else(|error| {
                requests.iter().map(|_| Err(error.clone().into())).collect()
            })
        });
        let panicked = || {
            Error::new(
                ErrorCode::StorageError,
                "the commit panicked; its outcome is unknown",
            )
        };
        answer.unwrap_or_else(|| Err(panicked().into()))
    }

    /// What a request would do now, with any hand edit taken in. Nothing else is written.
    pub(crate) fn rehearse(
        &self,
        request: &Request,
        scrutiny: Scrutiny,
    ) -> Result<Applied, Refusal> {
        let rehearsed = self.with_writer(|writer| {
            writer.refresh(Occasion::Write).map_err(Error::storage)?;
            let state = self.published.writable()?;
            Draft::new(&self.published, &state)?.add(request, scrutiny)
        });
        rehearsed.unwrap_or_else(|| Err(self.published.closed().into()))
    }

    /// Has the background judge a refused edit once more. A check may have failed only because it
    /// needs the daemon to be listening.
    pub(crate) fn check_again(&self) {
        if !self.rules.validators.of_state().is_empty() && self.published.read().outage.is_some() {
            self.with_writer(Writer::retry_soon);
        }
    }

    /// Takes in a hand edit now, so that a hook is not shown a record that is out of date.
    pub(crate) fn catch_up(&self) -> Result<()> {
        let refreshed = self.with_writer(|writer| writer.refresh(Occasion::Write));
        refreshed.unwrap_or(Ok(())).map_err(Error::storage)
    }

    /// Does the background's work, with a look at the files if they `have_changed`. Returns when
    /// there will be more.
    pub(crate) fn attend(&self, have_changed: bool) -> Option<Instant> {
        self.with_writer(|writer| writer.attend(have_changed))
            .flatten()
    }

    /// Notes how far `after_reconcile` has come. `told` is asked under the lock, so that no note
    /// replaces a later one.
    pub(crate) fn note_told(&self, told: impl FnOnce() -> Option<u64>) {
        self.with_writer(|writer| writer.note_told(told()));
    }

    /// Checks everything, and does all the work that was put off.
    pub(crate) fn settle(&self) {
        self.with_writer(Writer::settle);
    }

    /// Waits for the commit in progress, and gives up the store.
    pub(crate) fn close(&self) {
        let mut writer = self.writer.lock();
        if let Some(mut writer) = writer.take() {
            writer.maintain(Scope::All);
            self.published.close();
        }
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> Option<T> {
        self.writer.lock().as_mut().map(work)
    }
}
