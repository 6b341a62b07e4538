//! What is written to get from the evidence on disk to a journal that takes appends.

use std::mem;

use mixdata::{Map, Value};
use mixprops_text::{Layout, RecordText};

use super::displaced::DisplacedFiles;
use super::evidence::{Chain, Evidence};
use super::trust::Trusted;
use crate::error::Result;
use crate::journal::{Checkpoint, Intent, Item, Journal, Past, Snapshot};
use crate::model::{AuditKey, Content, Ledger, NewHistory, Origin, Retention};
use crate::parallel::both;
use crate::sidecar::{CommitLock, FileContent, RecordFile, Vault};
use crate::store::{History, Standing};

/// A store's files, between two commits.
pub(super) struct Repair<'a> {
    pub(super) lock: &'a CommitLock,
    pub(super) file: &'a RecordFile,
    pub(super) displaced: &'a mut DisplacedFiles,
    pub(super) retention: Retention,
}

impl Repair<'_> {
    /// The first start.
    pub(super) fn begin(&self, evidence: &Evidence<'_>) -> Result<(Journal, History)> {
        let key = evidence.key.clone().map_or_else(AuditKey::generate, Ok)?;
        let history = History::empty(Standing::Sound { file: None }, self.file.declaration(), key);
        let journal = self.start_journal(
            &history.audit_key,
            &history.ledger,
            (Vec::new(), Past::default()),
            Checkpoint::default(),
        )?;
        Ok((journal, history))
    }

    /// Sets the journal and key aside, and begins a history in which `records` are adopted from
    /// `text`, past every number that is still readable.
    pub(super) fn begin_anew(
        &self,
        evidence: &Evidence<'_>,
        text: &RecordText,
        records: Vec<(String, Map)>,
        origin: &Origin,
    ) -> Result<()> {
        let sidecar = self.file.sidecar();
        let mut reached = evidence.trusted.map(|it| it.reached).unwrap_or_default();
        let journal = evidence.journal_bytes()?;
        reached.salvage(journal.as_deref().unwrap_or_default());
        let (time, old_key) = (
            sidecar.time_prefix(),
            sidecar.disk().read_if_present(&sidecar.key_file())?,
        );
        for (name, bytes) in [("history.journal.mix", &journal), ("audit.key", &old_key)] {
            if let Some(bytes) = bytes {
                sidecar.set_aside(self.lock, &format!("{time}{name}"), bytes)?;
            }
        }
        let now = sidecar.host().clock.timestamp();
        let NewHistory {
            key,
            mut ledger,
            transitions,
        } = NewHistory::after(reached, self.file.declaration(), records, origin, now)?;
        let (mut events, horizon) = (Vec::new(), ledger.nseq);
        for transition in transitions {
            events.push(Item::of(
                &transition.told(&self.file.declaration().schema, &key),
            )?);
            ledger.apply(&transition.event, transition.record);
        }
        let checkpoint = Checkpoint {
            file: Some(key.of_file(text.as_str().as_bytes())),
            follows: evidence.trusted.map(|trusted| trusted.key),
            ..Checkpoint::default()
        };
        let past = Past::of_adoption(horizon, ledger.nseq);
        self.start_journal(&key, &ledger, (events, past), checkpoint)?;
        if evidence.damaged_note.is_some() {
            sidecar.remove_note::<Trusted>()?;
        }
        Ok(())
    }

    fn start_journal(
        &self,
        key: &AuditKey,
        ledger: &Ledger,
        (history, past): (Vec<Item>, Past<'_>),
        mut checkpoint: Checkpoint,
    ) -> Result<Journal> {
        let (sidecar, declaration) = (self.file.sidecar(), self.file.declaration());
        self.displaced.set_strays_aside(self.lock)?;
        // A crash between these two leaves the same token, so the same acknowledgement applies.
        sidecar.write(&sidecar.key_file(), key.as_bytes())?;
        // What they were displaced from is no part of this history.
        checkpoint.lingering = self
            .displaced
            .intents()
            .map(|it| Intent {
                left: None,
                ..it.clone()
            })
            .collect();
        Journal::create(
            self.lock,
            sidecar,
            key,
            Snapshot {
                declaration,
                ledger,
                old: None,
                history,
                past,
                checkpoint,
            },
        )
    }

    /// Replaces the journal by a snapshot of `ledger`, which is its state.
    pub(super) fn rewrite(&self, chain: &Chain<'_>, ledger: &Ledger) -> Result<Journal> {
        let (declaration, key) = (self.file.declaration(), chain.key);
        let (sidecar, outline) = (self.file.sidecar(), &chain.outline);
        let now = sidecar.host().clock.timestamp();
        let lingering = self.displaced.intents();
        let lingering = lingering.map(|it| outline.swaps.get(&it.staged).unwrap_or(it));
        let (retention, lingering) = (self.retention, lingering.cloned().collect());
        let snapshot =
            Snapshot::following(outline, declaration, ledger, retention, key, now, lingering)?;
        Journal::create(self.lock, sidecar, key, snapshot)
    }

    /// Goes on with the journal, and gives its open intent an outcome.
    pub(super) fn resume(&self, chain: &Chain<'_>) -> Result<Journal> {
        let mut journal = Journal::resume(
            self.lock,
            self.file.sidecar(),
            self.file.declaration(),
            chain.key,
            &chain.outline,
        )?;
        if let Some(outcome) = chain.open_intent {
            journal.append(self.lock, &outcome.into(), &[])?;
        }
        Ok(journal)
    }
}

/// Gives the records the values of fields that have stopped being secret. The next events may edit
/// those, so the journal must have them.
pub(super) fn reveal_former_secrets(
    file: &RecordFile,
    chain: &Chain<'_>,
    ledger: &mut Ledger,
) -> Result<()> {
    let (declaration, schema) = (file.declaration(), &file.declaration().schema);
    let masked = ledger.records().filter(|(_, record)| record.is_masked());
    let mut masked = masked
        .map(|(key, it)| (key.to_owned(), it.content.clone()))
        .collect();
    Vault::unmask(file.sidecar(), declaration, chain.key, &mut masked)?;
    for (key, content) in masked.into_iter().filter(|(_, it)| !it.is_masked()) {
        let content = Content::of(schema, content.fields).masked(&key, schema, chain.key);
        ledger.reveal(&key, content);
    }
    Ok(())
}

/// The usual start: the records with their secrets, and the text that they are from, if the file
/// has the hash that the journal has. The journal's masked copies are then not worth building.
pub(super) fn known_records(
    file: &RecordFile,
    chain: &Chain<'_>,
) -> Result<Option<(Ledger, RecordText)>> {
    let (declaration, outline) = (file.declaration(), &chain.outline);
    // A singleton is too small to gain.
    let Layout::Collection { .. } = file.layout() else {
        return Ok(None);
    };
    let bytes = match file.read()? {
        FileContent::Bytes(bytes) if outline.file == Some(chain.key.of_file(&bytes)) => bytes,
        _ => return Ok(None),
    };
    let (ledger, parsed) = both(
        bytes.len(),
        || outline.ledger_without_fields(declaration),
        || RecordText::parse(file.format(), bytes),
    );
    let (mut ledger, Ok((text, mut entries))) = (ledger?, parsed) else {
        return Ok(None);
    };
    let is_whole = entries.len() == ledger.len()
        && entries
            .iter_mut()
            .all(|(key, entry)| match mem::take(entry) {
                Value::Map(fields) => ledger.reveal(
                    key,
                    Content::of(&declaration.schema, declaration.schema.stored_form(fields)),
                ),
                _ => false,
            });
    Ok(is_whole.then_some((ledger, text)))
}
