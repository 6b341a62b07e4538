//! Brings a namespace in line with its store and its file: at startup, before each commit, and
//! when the watcher has seen something.

use std::time::Instant;

use mixprops_backends::{
    AuditKey, Batch, FileStore, Origin, PropertyStore, RecordFile, Sighting, StoreError, Transition,
};
use mixprops_reconcile::{Consent, Gate, Outcome, Reading, Trouble, assess, command_line, decide};

use super::Core;
use crate::OutageKind;
use crate::hooks::Reconciled;

/// How often to start over because the file was saved again meanwhile.
const MAX_ATTEMPTS: usize = 50;

type Result<T> = std::result::Result<T, StoreError>;

/// What to do about a file that someone is still saving.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    Wait,
    /// Leave it: the watcher will name it again once it has settled.
    Skip,
}

impl Core {
    /// Afterwards the namespace serves what its file holds, or has an outage.
    pub(crate) fn refresh(&self, store: &mut dyn PropertyStore, patience: Patience) -> Result<()> {
        let deadline = (patience == Patience::Wait).then(Gate::deadline);
        let mut attempts = (0..MAX_ATTEMPTS).map(|_| self.refresh_once(store, deadline));
        let result = attempts.find(|result| !matches!(result, Err(StoreError::Changed)));
        let result = result.unwrap_or(Err(StoreError::Changed));
        if self.state.read().store_failed != result.is_err() {
            self.state.write().store_failed = result.is_err();
        }
        if let (Err(error), Some(service)) = (&result, self.service()) {
            let status = command_line("status", &self.qualified, service.state_dir());
            let cause = format!("{error}. It recovers once that is mended; check with `{status}`");
            self.leave_failure(store, error);
            self.set_outage(Some((OutageKind::Broken, cause)));
        }
        result
    }

    fn refresh_once(&self, store: &mut dyn PropertyStore, deadline: Option<Instant>) -> Result<()> {
        if let Some(file) = store.as_file() {
            file.check_sidecar()?;
            // Only for the watcher, which an acknowledgement wakes, so that no write pays for it.
            if deadline.is_none() {
                file.check_doubted_history()?;
            }
        }
        if !store.is_loaded() {
            match (store.load(), store.as_file()) {
                (Ok(loaded), _) => self.state.write().install(loaded, &self.declaration),
                (Err(cause @ StoreError::Damaged { .. }), Some(file)) => {
                    return self.face_damage(file, &cause, deadline);
                }
                (Err(error), _) => return Err(error),
            }
            // A commit whose outcome was unknown may have turned out to count.
            self.signal.raise();
            self.mirror_to_flat_tree();
        }
        match store.as_file() {
            Some(file) => self.follow_file(file, deadline),
            None => {
                if let Some(sidecar) = store.sidecar().filter(|_| !self.state.read().is_serving()) {
                    sidecar.leave_verdict(None);
                }
                self.set_outage(None);
                Ok(())
            }
        }
    }

    pub(super) fn follow_file(
        &self,
        store: &mut FileStore,
        deadline: Option<Instant>,
    ) -> Result<()> {
        // What a writer has written so far may happen to equal the accepted text.
        if !self.gate.as_ref().is_some_and(Gate::has_writer) && store.is_unchanged()? {
            if !self.state.read().is_serving() {
                self.serve(store.file(), store.file().sidecar().acknowledgement()?)?;
            }
            return Ok(());
        }
        let Some(audit_key) = self.state.read().audit_key.clone() else {
            return Ok(());
        };
        // Before the file: an acknowledgement of a later edit must not be taken for a void one.
        let acknowledgement = store.file().sidecar().acknowledgement()?;
        let Some(sighting) = self.settled_sighting(store.file(), &audit_key, deadline)? else {
            return Ok(());
        };
        let (hash, schema) = (sighting.hash, &self.declaration.schema);
        let check = |key: &str, record: &_| self.run_validators(key, record);
        let assessment = assess(
            sighting.found,
            schema,
            &self.state.read().ledger,
            &audit_key,
            &check,
        );
        let situation = assessment.situation();
        let Some(Reading { text, divergence }) = self.usable(store.file(), hash, assessment) else {
            return Ok(());
        };
        let state = self.state.read();
        let consent = Consent::of(acknowledgement.as_ref(), || {
            divergence.token(&state.ledger, &audit_key)
        });
        if decide(situation, self.declaration.external_edit_policy, consent) == Outcome::Hold {
            let trouble = if store.has_accepted_file() || state.ledger.nseq > 0 {
                Trouble::Unacknowledged(divergence.changes.len())
            } else {
                Trouble::Unadopted
            };
            drop(state);
            return self.hold(store.file(), &trouble, acknowledgement);
        }

        let by = acknowledgement
            .as_ref()
            .filter(|_| consent != Consent::None);
        let origin = Origin::hand_edit(by.map(|given| given.by.clone()));
        let mut batch = Batch::new(&state.ledger, &self.declaration, &audit_key);
        let mut reconciled = Vec::new();
        for change in divergence.changes {
            let old = batch.get(&change.key).cloned();
            let new = batch
                .reconcile(&change.key, change.new, origin.clone())
                .record
                .clone();
            reconciled.push(Reconciled {
                key: change.key,
                old,
                new,
            });
        }
        let (transitions, must_create) = (batch.finish(), text.is_none() && !state.has_served);
        drop(state);
        store.accept(text, hash, &transitions)?;
        self.reveal(divergence.revealed);
        self.announce(transitions, reconciled);
        if must_create {
            self.create_file(store, &audit_key)?;
        }
        self.serve(store.file(), acknowledgement)
    }

    /// A reading of the file that no save overlapped. With no `deadline` to wait for one, `None`.
    pub(super) fn settled_sighting(
        &self,
        file: &RecordFile,
        key: &AuditKey,
        deadline: Option<Instant>,
    ) -> Result<Option<Sighting>> {
        let Some(gate) = &self.gate else {
            return file.sight(key).map(Some);
        };
        loop {
            match deadline {
                Some(deadline) => gate.wait_until_settled(deadline),
                None if gate.is_settled() => {}
                None => return Ok(None),
            }
            let started = Instant::now();
            let sighting = file.sight(key)?;
            if gate.stayed_settled(started) || deadline.is_some_and(|deadline| deadline <= started)
            {
                return Ok(Some(sighting));
            }
        }
    }

    /// A first start makes the file. A singleton's has its defaults, unless it has been deleted.
    fn create_file(&self, store: &mut FileStore, audit_key: &AuditKey) -> Result<()> {
        let (state, defaults) = (self.state.read(), store.file().first_fields()?);
        let mut batch = Batch::new(&state.ledger, &self.declaration, audit_key);
        if let Some(key) = self.declaration.schema.canonical_key()
            && state.ledger.nseq == 0
            && !defaults.is_empty()
        {
            batch.set(
                key,
                self.declaration.schema.stored_form(defaults),
                self.own_origin(),
            );
        }
        let transitions = batch.finish();
        drop(state);
        store.commit(&transitions)?;
        self.publish(transitions);
        Ok(())
    }

    pub(crate) fn own_origin(&self) -> Origin {
        let actor = format!("daemon:{}", self.service_name);
        Origin {
            actor,
            ..Origin::default()
        }
    }

    fn reveal(&self, records: Vec<(String, mixdata::Map)>) {
        if !records.is_empty() {
            let mut state = self.state.write();
            for (key, fields) in records {
                state.ledger.reveal(&key, fields);
            }
            state.unique.take();
        }
    }

    fn announce(&self, transitions: Vec<Transition>, reconciled: Vec<Reconciled>) {
        if let Some(last) = transitions.last() {
            let (count, nseq) = (transitions.len(), last.event.nseq);
            let records = if count == 1 { "record" } else { "records" };
            tracing::info!(
                "{}: took in a hand edit of {count} {records}, up to nseq {nseq}",
                self.qualified
            );
            self.publish(transitions);
            // The hooks must find the namespace serving.
            self.set_outage_then(None, reconciled);
        }
    }
}
