//! Takes requests through one commit, and publishes it.

use std::slice;
use std::sync::Arc;

use mixprops_backends::{
    Batch, Lifecycle, Origin, PropertyStore, Record, StoreError, Tidy, Transition,
};
use mixprops_schema::Patch;

use super::{Basis, Core, Patience, State};
use crate::{Error, ErrorCode, Result};

/// How often a commit starts over because the file was saved under it.
const MAX_ATTEMPTS: usize = 50;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) key: String,
    pub(crate) action: Action,
    /// The caller's condition.
    pub(crate) if_version: Option<u64>,
    /// The key must not have been deleted since this `nseq`.
    pub(crate) read_at: Option<u64>,
    /// What a hook was shown. If the record has moved on, nothing is done.
    pub(crate) basis: Option<Basis>,
    pub(crate) origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Action {
    Set(Patch),
    Delete,
    Complete(Lifecycle),
}

/// What became of a request that was not refused.
pub(crate) enum Applied {
    Done(Step),
    /// The record is no longer at the request's `basis`.
    Overtaken,
}

pub(crate) struct Step {
    pub(crate) nseq: u64,
    pub(crate) version: u64,
    pub(crate) old: Option<Arc<Record>>,
    pub(crate) new: Option<Arc<Record>>,
}

impl Core {
    /// Returns once the request is durable and published, or refused.
    pub(crate) fn submit(&self, request: Request) -> Result<Applied> {
        let answer = self.queue.submit(request, |requests| {
            let mut store = self.store.lock();
            let answers = match store.as_mut() {
                Some(owned) => self.commit(&mut *owned.store, requests),
                None => Err(self.refusal(&self.state.read())),
            };
            answers.unwrap_or_else(|error| requests.iter().map(|_| Err(error.clone())).collect())
        });
        answer.unwrap_or_else(|| {
            Err(Error::new(
                ErrorCode::StorageError,
                "the commit panicked; its outcome is unknown",
            ))
        })
    }

    /// What a request would do now. Nothing is written.
    pub(crate) fn rehearse(&self, request: &Request) -> Result<Applied> {
        let state = self.writable_state()?;
        self.stage(&state, &mut self.batch(&state)?, request)
    }

    pub(crate) fn batch<'a>(&'a self, state: &'a State) -> Result<Batch<'a>> {
        let audit_key = state
            .audit_key
            .as_ref()
            .ok_or_else(|| self.refusal(state))?;
        Ok(Batch::new(&state.ledger, &self.declaration, audit_key))
    }

    fn commit(
        &self,
        store: &mut dyn PropertyStore,
        requests: &[Request],
    ) -> Result<Vec<Result<Applied>>> {
        for _ in 0..MAX_ATTEMPTS {
            self.refresh(store, Patience::Wait)
                .map_err(Error::storage)?;
            let state = self.writable_state()?;
            let mut batch = self.batch(&state)?;
            let answers = requests
                .iter()
                .map(|request| self.stage(&state, &mut batch, request))
                .collect();
            let transitions = batch.finish();
            drop(state);
            if transitions.is_empty() {
                return Ok(answers);
            }
            match store.commit(&transitions) {
                Ok(()) => {
                    self.publish(transitions);
                    self.tidy(store, Tidy::Urgent);
                    return Ok(answers);
                }
                Err(StoreError::Changed) => {}
                // One request that the file cannot take must not sink the others.
                Err(StoreError::Unstorable(_)) if requests.len() > 1 => {
                    let alone = requests.iter().flat_map(|request| {
                        self.commit(store, slice::from_ref(request))
                            .unwrap_or_else(|error| vec![Err(error)])
                    });
                    return Ok(alone.collect());
                }
                Err(error) => {
                    tracing::error!("{}: a write failed: {error}", self.qualified);
                    // At once: until the journal is rewritten, the page cache hides what was lost.
                    let _ = self.refresh(store, Patience::Wait);
                    let has_set = requests
                        .iter()
                        .any(|request| matches!(request.action, Action::Set(_)));
                    if has_set && matches!(error, StoreError::OutcomeUnknown(_)) {
                        // A set that turned out to count has a saga that nobody runs.
                        self.follow_up([]);
                    }
                    return Err(Error::storage(error));
                }
            }
        }
        Err(Error::storage(StoreError::Changed))
    }

    /// Adds a request to the batch, unless it is refused.
    fn stage(&self, state: &State, batch: &mut Batch<'_>, request: &Request) -> Result<Applied> {
        let (key, origin) = (request.key.as_str(), request.origin.clone());
        let (old, current) = (batch.get(key).cloned(), batch.version(key));
        if (request.basis).is_some_and(|basis| basis != Basis::of(old.as_deref())) {
            return Ok(Applied::Overtaken);
        }
        if let Some(expected) = request.if_version.filter(|&expected| expected != current) {
            return Err(Error::version_mismatch(expected, current, old.is_some()));
        }
        if let Some(read_at) = request.read_at
            && (batch.keys().any(|written| written == key)
                || state.may_have_deleted(key, read_at, &self.declaration))
        {
            return Err(Error::deleted_since(read_at, request.if_version, current));
        }
        // Only a fault of ours leads here. Writing the record would erase its secrets.
        if old.as_ref().is_some_and(|old| old.is_masked()) {
            let message = "the record's secrets have not been read; restart the daemon";
            return Err(Error::new(ErrorCode::StorageError, message));
        }
        let transition = match &request.action {
            Action::Set(patch) => {
                Some(batch.set(key, self.plan(state, batch, key, patch)?, origin))
            }
            Action::Delete => old.is_some().then(|| batch.delete(key, origin)),
            Action::Complete(lifecycle) => batch.complete(key, lifecycle.clone(), origin),
        };
        let Transition { event, record } = transition.ok_or_else(|| self.no_record(key))?;
        Ok(Applied::Done(Step {
            nseq: event.nseq,
            version: event.version,
            old,
            new: record.clone(),
        }))
    }

    pub(crate) fn no_record(&self, key: &str) -> Error {
        let key =
            mixdata::Value::from(&key[..key.floor_char_boundary(mixprops_schema::MAX_KEY_BYTES)]);
        Error::new(
            ErrorCode::NotFound,
            format!("{} has no record {key}", self.qualified),
        )
    }

    /// Shows a durable commit to readers and watchers.
    pub(super) fn publish(&self, transitions: Vec<Transition>) {
        let flat = self.declaration.flat.then(|| {
            let changes = transitions
                .iter()
                .map(|step| (step.record.clone(), step.event.cause.clone()));
            changes.collect::<Vec<_>>()
        });
        self.state.write().apply(transitions, &self.declaration);
        for (record, cause) in flat.unwrap_or_default() {
            self.flat
                .mirror(&self.declaration, record.as_deref(), cause.as_deref());
        }
        self.signal.raise();
    }
}
