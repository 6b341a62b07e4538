//! The commit protocol. `docs/storage.md` argues why a crash at each step is safe.

use std::io::ErrorKind;
use std::time::Instant;

use mixdata::Map;

use super::sighting::MAX_FILE_BYTES;
use super::splice::splice;
use super::survey::Settled;
use super::swap::Swap;
use super::{FileStore, RecordFile};
use crate::atomic::{discard, stage, sync_folder_of};
use crate::digest::Digest;
use crate::disk::{Access, name_of};
use crate::error::{Result, StoreError};
use crate::event::Transition;
use crate::journal::{Head, Intent, Journal};
use crate::parallel::both;
use mixprops_text::RecordText;

/// Ends the name of a staged record file, and so of the file that it displaces.
pub const STAGED_SUFFIX: &str = ".staged";

impl FileStore {
    /// The caller holds the commit lock, and has seen that the file is as last accepted.
    pub(super) fn commit_locked(&mut self, transitions: &[Transition]) -> Result<()> {
        let (mut text, existed) = match self.text.take() {
            Some(text) => (text, true),
            None => (self.file.first_text(transitions.first())?, false),
        };
        self.previous_text.clear();
        self.previous_text.push_str(text.as_str());
        let committed = self.splice_all(&mut text, transitions).and_then(|()| {
            if existed && text.as_str() == self.previous_text {
                self.append_commit(self.accepted_hash, transitions)
            } else {
                let old = self.accepted_hash.filter(|_| existed);
                self.replace_text(text.as_str().as_bytes(), old, transitions)
            }
        });
        self.text = match committed {
            Ok(()) => Some(text),
            Err(_) if existed => {
                let previous = self.previous_text.clone().into_bytes();
                RecordText::parse(self.file.format, previous)
                    .ok()
                    .map(|(text, _)| text)
            }
            Err(_) => None,
        };
        committed
    }

    fn splice_all(&mut self, text: &mut RecordText, transitions: &[Transition]) -> Result<()> {
        let (path, declaration) = (self.file.path.display(), &self.file.declaration);
        let unstorable = |why: &dyn std::fmt::Display| {
            StoreError::Unstorable(format!("cannot write to {path}: {why}"))
        };
        for transition in transitions {
            (self.deleted).capture(text, &declaration.schema, &transition.event);
            splice(text, declaration, transition).map_err(|error| unstorable(&error.summary()))?;
        }
        if text.as_str().len() as u64 > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(unstorable(&format!(
                "it would grow past the limit of {limit} MiB"
            )));
        }
        Ok(())
    }

    /// A commit that changes no text is one synced append.
    pub(super) fn append_commit(
        &mut self,
        file: Option<Digest>,
        transitions: &[Transition],
    ) -> Result<()> {
        let head = Head::Commit { file };
        let journal = self.journal_mut()?;
        if let Err(error) = journal.append(&head, transitions) {
            let retracted = journal.retract().is_ok();
            self.drop_suspect_journal();
            return Err(if retracted {
                error
            } else {
                error.unknown_outcome()
            });
        }
        self.accepted_hash = file;
        Ok(())
    }

    /// Puts `new` in place of `previous_text`, whose hash is `old`; with none, creates the file.
    pub(super) fn replace_text(
        &mut self,
        new: &[u8],
        old: Option<Digest>,
        transitions: &[Transition],
    ) -> Result<()> {
        let existed = old.is_some();
        let key = self.journal_mut()?.key.clone();
        let disk = self.file.sidecar.disk.clone();
        let target = self.file.sidecar.writable_target(&self.file.path)?;
        let access = if existed {
            Access::Like(&target)
        } else {
            Access::Mode(self.file.initial_mode())
        };
        let (hash, staged) = both(
            new.len(),
            || key.of_file(new),
            || stage(&*disk, &target, STAGED_SUFFIX, new, access),
        );
        let staged = match staged {
            Err(StoreError::Io { cause, .. }) if existed && cause.kind() == ErrorKind::NotFound => {
                return Err(StoreError::Changed);
            }
            staged => staged?,
        };
        let intent = Intent {
            old,
            new: hash,
            staged: name_of(&staged),
        };
        let previous = std::mem::take(&mut self.previous_text);
        let swap = Swap {
            disk: &*disk,
            target,
            staged,
            old: existed.then_some(previous.as_bytes()),
            new,
        };
        let swapped = self.swap_in(&swap, intent, transitions);
        self.previous_text = previous;
        swapped
    }

    fn swap_in(
        &mut self,
        swap: &Swap<'_>,
        intent: Intent,
        transitions: &[Transition],
    ) -> Result<()> {
        let journal = self.journal_mut()?;
        if let Err(error) = journal.intend(intent.clone(), transitions) {
            // Should the intent survive even so, recovery finds that it did not land.
            let _ = journal.retract();
            self.drop_suspect_journal();
            discard(swap.disk, &swap.staged);
            return Err(error);
        }
        if let Err(error) = swap.exchange() {
            if !swap.staged_holds(swap.new).unwrap_or(false) {
                self.drop_suspect_journal();
                return Err(error.unknown_outcome());
            }
            if journal.append(&Head::Abort, &[]).is_err() {
                self.drop_suspect_journal();
            }
            discard(swap.disk, &swap.staged);
            return Err(error);
        }
        match self.conclude(swap, &intent) {
            Ok(Settled::Landed) => {
                self.accepted_hash = Some(intent.new);
                self.file_suspect = false;
                self.copy_lags_since.get_or_insert_with(Instant::now);
                Ok(())
            }
            Ok(Settled::Aborted) => Err(StoreError::Changed),
            Err(error) => {
                self.leave_to_recovery(|name| name == intent.staged);
                self.drop_suspect_journal();
                Err(error.unknown_outcome())
            }
        }
    }

    /// Makes the swap and its outcome durable. A save that slipped in after the last look gets
    /// its place back, if that is still free.
    fn conclude(&mut self, swap: &Swap<'_>, intent: &Intent) -> Result<Settled> {
        sync_folder_of(swap.disk, &swap.target)?;
        let mut settled = Settled::Landed;
        if let Some(old) = swap.old {
            let mut expected = swap.staged_holds(old)?.then_some(old);
            if expected.is_none() && swap.undo()? {
                sync_folder_of(swap.disk, &swap.target)?;
                settled = Settled::Aborted;
                expected = swap.staged_holds(swap.new)?.then_some(swap.new);
            }
            self.mind_displaced(&swap.staged, intent, expected)?;
        }
        self.journal_mut()?.append(&settled.head(), &[])?;
        Ok(settled)
    }

    pub(super) fn journal_mut(&mut self) -> Result<&mut Journal> {
        self.journal.as_mut().ok_or(StoreError::Changed)
    }

    pub(super) fn drop_suspect_journal(&mut self) {
        self.journal = None;
        self.journal_suspect = true;
    }
}

impl RecordFile {
    /// The defaults that a singleton's new file is created with; empty for other namespaces.
    pub fn first_fields(&self) -> Result<Map> {
        Ok(self.template()?.1)
    }

    /// A new file, keeping only those of its defaults that the `first` transition sets.
    fn first_text(&self, first: Option<&Transition>) -> Result<RecordText> {
        let (mut text, defaults) = self.template()?;
        let record = first.and_then(|first| first.record.as_ref());
        for name in defaults.keys() {
            if !record.is_some_and(|record| record.content.fields.contains_key(name)) {
                text.remove(name)
                    .map_err(|error| StoreError::Unstorable(error.to_string()))?;
            }
        }
        Ok(text)
    }

    fn template(&self) -> Result<(RecordText, Map)> {
        let text = mixprops_text::new_file(self.format, &self.declaration).into_bytes();
        RecordText::parse(self.format, text)
            .map_err(|_| StoreError::Unstorable("the schema's defaults cannot be written".into()))
    }
}
