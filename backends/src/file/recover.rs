//! Opening a file store: the first start, and recovery from a crash or a failure.

use super::FileStore;
use super::commit::STAGED_SUFFIX;
use super::survey::{Evidence, Settled};
use crate::atomic::{discard, staging_prefix};
use crate::digest::AuditKey;
use crate::disk::folder_of;
use crate::error::{IoContext, Result, StoreError};
use crate::journal::{Checkpoint, Head, Journal, Outline};
use crate::ledger::Ledger;
use crate::store::Loaded;

impl FileStore {
    /// The caller holds the commit lock.
    pub(super) fn recover(&mut self) -> Result<Loaded> {
        let sidecar = self.file.sidecar.clone();
        // A killed process leaves writes that can be read but are not yet durable.
        self.sync_record_file()?;
        (sidecar.disk.sync(sidecar.folder())).at("sync", sidecar.folder())?;
        sidecar.sweep()?;

        let mut evidence = self.file.evidence()?;
        evidence.trusted = self.last_seen.or(evidence.trusted);
        let loaded = match self.file.outline(&evidence) {
            Ok(None) => self.begin_history(&evidence),
            Ok(Some((outline, key, settled))) => self.resume(&evidence, &outline, key, settled),
            Err(error) => Err(error),
        };
        match &loaded {
            Ok(loaded) => self.trust(loaded),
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
        let ledger = outline.ledger(&declaration)?;
        let mut recent = outline.last_events(declaration.replay_window.events)?;
        let litter = self.rescue_displaced(outline, key)?;

        let has_new_secret = self.has_new_secret(outline);
        if has_new_secret {
            (recent.iter_mut()).for_each(|event| event.mask(&declaration.schema, key));
        }
        let journal = if self.journal_suspect || has_new_secret {
            self.rewrite_journal(&ledger, outline, key)?
        } else {
            self.reopen_journal(evidence, outline, key, settled)
                .inspect_err(|_| self.journal_suspect = true)?
        };
        // Only now: until the outcome is durable, these files are the proof of it.
        litter
            .iter()
            .for_each(|path| discard(&*self.file.sidecar.disk, path));
        self.journal = Some(journal);
        self.journal_suspect = false;
        self.accepted_hash = outline.file;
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
        match settled {
            Some(Settled::Landed) => journal.append(&Head::Done, &[])?,
            Some(Settled::Aborted) => journal.append(&Head::Abort, &[])?,
            None => {}
        }
        Ok(journal)
    }

    /// Keeps a copy of every save found in a displaced file, and returns the files, displaced or
    /// merely staged, that may then go.
    fn rescue_displaced(
        &self,
        outline: &Outline<'_>,
        key: &AuditKey,
    ) -> Result<Vec<std::path::PathBuf>> {
        let target = self.file.target()?;
        let (folder, prefix) = (folder_of(&target), staging_prefix(&target));
        let names = self.file.sidecar.disk.list(folder).at("list", folder)?;
        let mut litter = Vec::new();
        for name in names {
            let path = folder.join(&name);
            if self.displaced.iter().any(|file| file.intent.staged == name) {
                continue;
            }
            if let Some(intent) = outline.landed.get(&name) {
                let content = self.read_displaced(&path)?;
                let known = [intent.old, Some(intent.new)];
                if let Some(saved) =
                    content.filter(|bytes| !known.contains(&Some(key.of_file(bytes))))
                {
                    self.keep_conflict(intent, &saved)?;
                }
                litter.push(path);
            } else if is_staged_name(&name, &prefix) {
                litter.push(path);
            }
        }
        Ok(litter)
    }
}

/// Only names of exactly our making: an editor's or a script's dotfile is not ours to delete.
fn is_staged_name(name: &str, prefix: &str) -> bool {
    let random = name
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_suffix(STAGED_SUFFIX));
    random.is_some_and(|random| random.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}
