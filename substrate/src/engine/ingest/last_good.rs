//! Serves the records that the history has, when a namespace cannot start from its store.

use std::collections::BTreeMap;

use mixdata::Map;
use mixprops_backends::{Record, Sidecar, Vault};
use mixprops_reconcile::{counted, unreadable};

use super::Ingest;
use crate::engine::migration::is_migration_due;
use crate::engine::rules::Rules;
use crate::engine::state::State;

impl Ingest<'_> {
    /// The namespace goes on starting, so whatever mends it is judged and migrated as at a start.
    pub(super) fn fall_back_on_last_good(&mut self) {
        let (published, rules) = (self.published, &*self.published.rules);
        let state = published.read();
        let is_wanted = rules.declaration.start_from_last_good && !state.is_readable();
        let has_file = self
            .store
            .editable()
            .and_then(|it| it.accepted_hash())
            .is_some();
        let has_accepted = has_file || state.ledger.nseq > 0;
        let Some(owner) = self.store.owner().filter(|_| is_wanted && has_accepted) else {
            return;
        };
        if is_migration_due(rules, &state, owner.sidecar()) {
            return;
        }
        let revealed = with_secrets(rules, &state, owner.sidecar());
        drop(state);
        published.reveal(revealed);

        let state = published.read();
        let records = || state.ledger.records_in_any_order();
        if !records().all(|(key, record)| fits(rules, key, record)) {
            return;
        }
        let (name, nseq) = (&rules.qualified, state.ledger.nseq);
        tracing::warn!("{name} serves its last accepted records, as of nseq {nseq}");
        if let masked @ 1.. = records().filter(|(_, it)| it.is_masked()).count() {
            let masked = counted(masked, "record");
            tracing::warn!("{name}: no copy holds the secrets of {masked}, so they cannot be read");
        }
        drop(state);
        published.serve_last_good();
    }
}

/// The masked records whose secrets are all in the vault or in some copy of the file.
fn with_secrets(rules: &Rules, state: &State, sidecar: &Sidecar) -> Vec<(String, Map)> {
    let masked = state.ledger.records().filter(|(_, it)| it.is_masked());
    let mut records =
        BTreeMap::from_iter(masked.map(|(key, it)| (key.to_owned(), it.content.clone())));
    if let Some(key) = &state.audit_key
        && let Err(error) = Vault::unmask(sidecar, &rules.declaration, key, &mut records)
    {
        tracing::warn!("{}: {error}", rules.qualified);
    }
    let whole = records.into_iter().filter(|(_, it)| !it.is_masked());
    whole.map(|(key, it)| (key, it.fields)).collect()
}

/// Whether the schema in force can read a record that an earlier one may have accepted.
fn fits(rules: &Rules, key: &str, record: &Record) -> bool {
    let (schema, content) = (&rules.declaration.schema, &record.content);
    if !record.is_masked() {
        let read = |key: &str, fields: &_| rules.validators.unread(schema, key, fields);
        return unreadable(schema, key, &content.fields, &read).is_empty();
    }
    let faults = schema.unreadable(key, &content.fields);
    faults.iter().all(|fault| {
        let place = fault.field_path.segments();
        content
            .masks()
            .any(|(it, _)| place.starts_with(it.segments()))
    })
}
