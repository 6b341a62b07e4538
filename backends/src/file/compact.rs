//! Rewrites the journal as a snapshot and the events worth keeping.

use super::FileStore;
use crate::digest::AuditKey;
use crate::error::{Result, StoreError};
use crate::event::Event;
use crate::journal::{Checkpoint, Journal, Outline, decode, encode, retained, snapshot};
use crate::ledger::Ledger;
use crate::store::Tidy;

impl FileStore {
    /// Growth is geometric, so each byte is rewritten a bounded number of times.
    pub(super) fn has_outgrown_snapshot(&self, scope: Tidy) -> bool {
        // A writer takes it on only when it is long overdue. Its reply would wait, and the allocator
        // keeps large buffers for each thread that has used some.
        let leeway = if scope == Tidy::Urgent { 2 } else { 1 };
        self.journal.as_ref().is_some_and(|journal| {
            let appended = journal.tip.offset - journal.snapshot_bytes;
            appended / leeway > self.retention.slack_bytes.max(journal.snapshot_bytes / 2)
        })
    }

    /// Any failure leaves the store to be loaded again, which finds one whole journal or the other.
    pub(super) fn compact(&mut self, ledger: &Ledger) -> Result<()> {
        let Some(journal) = self.journal.take() else {
            return Ok(());
        };
        let bytes = self.file.sidecar.read_journal()?.unwrap_or_default();
        let outline = Outline::read(&journal.path, &bytes, &journal.key)?;
        if outline.tip != journal.tip {
            return Err(StoreError::damaged(
                &journal.path,
                "was replaced under the daemon",
            ));
        }
        match self.rewrite_journal(ledger, &outline, &journal.key) {
            Ok(rewritten) => self.journal = Some(rewritten),
            // A disk with no room for a second journal may still have room for appends.
            Err(error) if journal.is_as_left().unwrap_or(false) => {
                let snapshot_bytes = journal.tip.offset;
                self.journal = Some(Journal {
                    snapshot_bytes,
                    ..journal
                });
                return Err(error);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub(super) fn rewrite_journal(
        &self,
        ledger: &Ledger,
        old: &Outline<'_>,
        key: &AuditKey,
    ) -> Result<Journal> {
        let declaration = &self.file.declaration;
        let history = retained(
            &old.events,
            self.retention,
            declaration.replay_window.events,
        );
        let checkpoint = Checkpoint {
            file: old.file,
            follows: old.checkpoint.follows,
            ..Checkpoint::default()
        };
        if !self.has_new_secret(old) {
            return self.write_journal(ledger, history, checkpoint, key);
        }
        let path = self.file.sidecar.journal_file();
        let masked = history.iter().map(|item| {
            let mut event: Event = decode(&path, item)?;
            event.mask(&declaration.schema, key);
            encode(&event)
        });
        self.write_journal(
            ledger,
            &masked.collect::<Result<Vec<_>>>()?,
            checkpoint,
            key,
        )
    }

    /// Whether the journal holds, in the clear, a field that is now secret.
    pub(super) fn has_new_secret(&self, outline: &Outline<'_>) -> bool {
        let (schema, masked) = (&self.file.declaration.schema, &outline.checkpoint.secrets);
        let mut names = schema.fields().iter().map(|field| field.name());
        names.any(|name| schema.is_secret(name) && !masked.iter().any(|known| known == name))
    }

    /// A field that is no longer secret must leave the list, for it may become so again.
    pub(super) fn has_other_secrets(&self, outline: &Outline<'_>) -> bool {
        let (schema, masked) = (&self.file.declaration.schema, &outline.checkpoint.secrets);
        self.has_new_secret(outline) || !masked.iter().all(|name| schema.is_secret(name))
    }

    pub(super) fn write_journal(
        &self,
        ledger: &Ledger,
        history: &[impl AsRef<str>],
        checkpoint: Checkpoint,
        key: &AuditKey,
    ) -> Result<Journal> {
        let (sidecar, declaration) = (&self.file.sidecar, &self.file.declaration);
        let checkpoint = Checkpoint {
            lingering: self.lingering().cloned().collect(),
            ..checkpoint
        };
        let (bytes, tip) = snapshot(ledger, history, checkpoint, declaration, key)?;
        let path = sidecar.journal_file();
        sidecar.write(&path, &bytes)?;
        Ok(Journal {
            disk: sidecar.disk.clone(),
            path,
            key: key.clone(),
            tip,
            snapshot_bytes: tip.offset,
        })
    }
}
