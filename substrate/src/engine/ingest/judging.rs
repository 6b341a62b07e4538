//! Gathers the evidence on a namespace, and has it judged.

use std::cell::Cell;

use mixprops_backends::{Ancestry, FileContent, History, Ledger, Origin, Standing, StoreError};
use mixprops_reconcile::{Divergence, Evidence, Judgement, Outcome, Problem, Vetting, judge};

use super::{Ingest, Notes, Result};
use crate::api::Error;
use crate::engine::state::Phase;

impl Ingest<'_> {
    pub(super) fn judge(
        &mut self,
        damaged: Option<&History>,
        notes: &Notes,
        ancestry: &Ancestry,
        file: Option<FileContent>,
    ) -> Result<Judgement> {
        let (rules, state, store) = (
            &self.published.rules,
            self.published.read(),
            self.store.editable(),
        );
        let sound = Standing::Sound {
            file: store.as_ref().and_then(|it| it.accepted_hash()),
        };
        let (standing, ledger, audit_key) = match damaged {
            Some(history) => (&history.standing, &history.ledger, &history.audit_key),
            None => (
                &sound,
                &state.ledger,
                state.audit_key.as_ref().ok_or(StoreError::Stale)?,
            ),
        };
        let accepted_text = store
            .filter(|_| file.is_some())
            .map(|it| it.accepted_text())
            .transpose()?;
        let declaration = &*rules.declaration;
        let is_starting = state.phase == Phase::Starting;
        let migration = rules.migration.as_ref().filter(|_| is_starting);
        let read =
            |key: &str, record: &_| rules.validators.unread(&declaration.schema, key, record);
        let has_failed_check = Cell::new(false);
        let check_state = |ledger: &Ledger, divergence: &Divergence| {
            let author = divergence.changes.iter().find_map(|it| {
                notes
                    .authorship
                    .as_ref()?
                    .author(audit_key, &it.key, it.new.as_ref())
            });
            let by_hand = Origin::hand_edit(None);
            let origin = author.map_or(by_hand.clone(), |author| author.sign(by_hand));
            let checked = self.published.check_state(ledger, &origin, || {
                let revealed = divergence
                    .revealed
                    .iter()
                    .map(|(key, it)| (&**key, Some(it)));
                let changes = divergence
                    .changes
                    .iter()
                    .map(|it| (&*it.key, it.new.as_ref()));
                revealed.chain(changes).collect()
            });
            has_failed_check.set(checked.is_err());
            checked
                .err()
                .map_or_else(Vec::new, |failure| Error::from(failure).as_faults())
        };
        let evidence = Evidence {
            declaration,
            standing,
            ledger,
            audit_key,
            accepted_text: accepted_text.as_deref().unwrap_or_default(),
            ancestry,
            is_starting,
            // A migration vets the records itself.
            vetting: match migration {
                None if is_starting => Vetting::All(&read),
                _ => Vetting::Edits,
            },
            acknowledgement: notes.acknowledgement.as_ref(),
            request: notes.request.as_ref(),
            check: &|key, record| rules.validators.run(&declaration.schema, key, record),
            check_state: &check_state,
            refusal: None,
        };
        let request = evidence
            .request
            .filter(|it| it.audit_epoch == ledger.audit_epoch);
        if let Some(Err(problem)) = request.map(|it| evidence.read_request(it)) {
            let faults = Vec::from_iter(problem.findings().iter().take(1).map(|it| it.summary()));
            tracing::warn!(
                "{}: a restore was refused: {}",
                rules.qualified,
                faults.concat()
            );
        }
        let Some(migration) = migration else {
            return Ok(judge(&evidence, file));
        };
        let judgement = judge(&evidence, file.clone());
        if has_failed_check.get()
            || !matches!(judgement.outcome, Outcome::Refuse(Problem::Invalid(_)))
        {
            return Ok(judgement);
        }
        // An edit from before the upgrade is for the earlier schema, and is migrated with the rest.
        let mut earlier = declaration.clone();
        earlier.schema = migration.earlier.schema.clone();
        let as_earlier = judge(
            &Evidence {
                declaration: &earlier,
                check: &|_, _| Vec::new(),
                check_state: &|_, _| Vec::new(),
                ..evidence
            },
            file,
        );
        let is_usable = matches!(as_earlier.outcome, Outcome::TakeIn { .. })
            && earlier.schema != declaration.schema;
        Ok(if is_usable { as_earlier } else { judgement })
    }
}
