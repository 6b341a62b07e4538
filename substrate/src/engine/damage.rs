//! A namespace whose journal or key is damaged, or was replaced under the daemon.

use std::sync::Arc;
use std::time::Instant;

use mixprops_backends::{FileStore, Ledger, Origin, PropertyStore, StoreError};
use mixprops_reconcile::{
    Consent, Gate, Outcome, Reading, Situation, Trouble, assess_without_history, decide,
};

use super::Core;
use crate::hooks::Reconciled;

type Result<T> = std::result::Result<T, StoreError>;

impl Core {
    /// The journal cannot be trusted, so only an operator's word lets the file's records in.
    pub(super) fn face_damage(
        &self,
        store: &mut FileStore,
        cause: &StoreError,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let (key, nothing) = (store.stand_in_key()?, Ledger::new(&self.declaration));
        let acknowledgement = store.file().sidecar().acknowledgement()?;
        let Some(sighting) = self.settled_sighting(store.file(), &key, deadline)? else {
            return Ok(());
        };
        let assessment =
            assess_without_history(sighting.found, &self.declaration, &key, &|key, record| {
                self.run_validators(key, record)
            });
        let Some(Reading { text, divergence }) =
            self.usable(store.file(), sighting.hash, assessment)
        else {
            return Ok(());
        };
        let consent = Consent::of(acknowledgement.as_ref(), || {
            divergence.token(&nothing, &key)
        });
        let outcome = decide(
            Situation::HistoryUntrusted,
            self.declaration.external_edit_policy,
            consent,
        );
        let (Outcome::BeginNewHistory, Some(text), Some(given)) = (outcome, text, &acknowledgement)
        else {
            return self.hold(
                store.file(),
                &Trouble::HistoryUntrusted(cause.to_string()),
                acknowledgement,
            );
        };
        let records = divergence
            .changes
            .into_iter()
            .filter_map(|change| Some((change.key, change.new?)));
        store.begin_new_history(
            &text,
            records.collect(),
            &Origin::hand_edit(Some(given.by.clone())),
        )?;
        tracing::warn!(
            "{} has begun a new history; the old one is in its sidecar's copies",
            self.qualified
        );
        let loaded = store.load()?;
        self.state.write().install(loaded, &self.declaration);
        self.follow_file(store, deadline.or(Some(Gate::deadline())))?;
        self.signal.raise();
        let adopted: Vec<_> = (self.state.read().ledger.records())
            .map(|(key, record)| Reconciled {
                key: key.to_owned(),
                old: None,
                new: Some(Arc::clone(record)),
            })
            .collect();
        self.follow_up(adopted);
        Ok(())
    }
}
