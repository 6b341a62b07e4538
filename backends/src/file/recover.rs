//! Opening a file store: the first start, and recovery from a crash or a failure.

use super::FileStore;
use super::survey::{Evidence, Settled};
use crate::digest::AuditKey;
use crate::disk::name_of;
use crate::error::{IoContext, Result, StoreError};
use crate::journal::{Checkpoint, Journal, Outline};
use crate::ledger::Ledger;
use crate::store::Loaded;

impl FileStore {
    /// The caller holds the commit lock.
    pub(super) fn recover(&mut self) -> Result<Loaded> {
        let sidecar = self.file.sidecar.clone();
        // A killed process leaves writes that can be read but are not yet durable.
        self.sync_record_file()?;
        (sidecar.disk.sync(sidecar.folder())).at("sync", sidecar.folder())?;

        let mut evidence = self.file.evidence()?;
        evidence.trusted = self.last_seen.or(evidence.trusted);
        let loaded = match self.file.outline(&evidence) {
            Ok(None) => self.begin_history(&evidence),
            Ok(Some((outline, key, settled))) => {
                let minded = Vec::from_iter(self.lingering().map(|intent| intent.staged.clone()));
                self.resume(&evidence, &outline, key, settled)
                    .inspect_err(|_| {
                        self.leave_to_recovery(|name| !minded.iter().any(|m| m == name))
                    })
            }
            Err(error) => Err(error),
        };
        match &loaded {
            Ok(loaded) => {
                self.trust(loaded);
                self.may_have_litter = self.sweep().is_err();
            }
            Err(StoreError::Damaged { .. }) => self.record_distrust()?,
            Err(_) => {}
        }
        loaded
    }

    fn begin_history(&mut self, evidence: &Evidence) -> Result<Loaded> {
        let audit_key = match &evidence.key {
            Some(key) => key.clone(),
            None => AuditKey::generate()?,
        };
        self.set_strays_aside()?;
        let sidecar = &self.file.sidecar;
        sidecar.write(&sidecar.key_file(), audit_key.as_bytes())?;
        let ledger = Ledger::new(&self.file.declaration);
        self.journal =
            Some(self.write_journal(&ledger, &[""; 0], Checkpoint::default(), &audit_key)?);
        self.accepted_hash = None;
        let recent = Vec::new();
        Ok(Loaded {
            ledger,
            recent,
            audit_key,
        })
    }

    fn resume(
        &mut self,
        evidence: &Evidence,
        outline: &Outline<'_>,
        key: &AuditKey,
        settled: Option<Settled>,
    ) -> Result<Loaded> {
        let declaration = self.file.declaration.clone();
        let must_rewrite = self.journal_suspect || self.has_other_secrets(outline);
        let known = if must_rewrite || self.file_suspect {
            None
        } else {
            self.file.known_records(outline, key)?
        };
        let (mut ledger, text) = match known {
            Some((ledger, text)) => (ledger, Some(text)),
            None => (outline.ledger(&declaration)?, None),
        };
        let mut recent = outline.last_events(declaration.replay_window.events)?;
        self.rescue_displaced(outline, key)?;

        if self.has_new_secret(outline) {
            ledger.withhold_reasons();
            (recent.iter_mut()).for_each(|event| event.mask(&declaration.schema, key));
        }
        let journal = if must_rewrite {
            self.rewrite_journal(&ledger, outline, key)?
        } else {
            self.reopen_journal(evidence, outline, key, settled)
                .inspect_err(|_| self.journal_suspect = true)?
        };
        self.journal = Some(journal);
        self.journal_suspect = false;
        self.accepted_hash = outline.file;
        self.hold_text(text);
        let audit_key = key.clone();
        Ok(Loaded {
            ledger,
            recent,
            audit_key,
        })
    }

    fn reopen_journal(
        &self,
        evidence: &Evidence,
        outline: &Outline<'_>,
        key: &AuditKey,
        settled: Option<Settled>,
    ) -> Result<Journal> {
        let mut journal = Journal {
            disk: self.file.sidecar.disk.clone(),
            path: evidence.path.clone(),
            key: key.clone(),
            tip: outline.tip,
            snapshot_bytes: outline.snapshot_bytes,
        };
        journal.mend(evidence.journal.as_deref().unwrap_or_default())?;
        if let Some(settled) = settled {
            journal.append(&settled.head(), &[])?;
        }
        Ok(journal)
    }

    /// Keeps a copy of every save that is found under the staged name of a commit.
    fn rescue_displaced(&mut self, outline: &Outline<'_>, key: &AuditKey) -> Result<()> {
        for path in self.neighbours()? {
            let name = name_of(&path);
            let aborted = outline.pending().filter(|intent| intent.staged == name);
            if let Some(intent) = outline.swaps.get(&name).or(aborted) {
                self.recover_displaced(path, intent, key)?;
            }
        }
        Ok(())
    }
}
