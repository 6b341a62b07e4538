//! The commit protocol. `docs/storage.md` argues why a crash at each step is safe.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use mixdata::Map;

use super::sighting::MAX_FILE_BYTES;
use super::splice::splice;
use super::{FileStore, RecordFile};
use crate::atomic::{discard, stage, sync_folder_of};
use crate::digest::Digest;
use crate::disk::{Access, Disk, Rename, name_of};
use crate::error::{IoContext, Result, StoreError};
use crate::event::Transition;
use crate::format::RecordText;
use crate::journal::{Head, Intent, Journal};
use crate::parallel::both;

/// Ends the name of a staged record file, and so of the file that it displaces.
pub(super) const STAGED_SUFFIX: &str = ".staged";

/// A new text on its way to replacing the old.
struct Swap<'a> {
    disk: &'a dyn Disk,
    target: PathBuf,
    staged: PathBuf,
    /// `None` when the file is being created.
    old: Option<&'a [u8]>,
    new: &'a [u8],
}

impl FileStore {
    /// The caller holds the commit lock, and has seen that the file is as last accepted.
    pub(super) fn commit_locked(&mut self, transitions: &[Transition]) -> Result<()> {
        let (mut text, existed) = match self.text.take() {
            Some(text) => (text, true),
            None => (self.file.first_text(transitions.first())?, false),
        };
        self.previous_text.clear();
        self.previous_text.push_str(text.as_str());
        let committed = self.file.splice_all(&mut text, transitions).and_then(|()| {
            if existed && text.as_str() == self.previous_text {
                self.append_commit(self.accepted_hash, transitions)
            } else {
                self.replace_text(text.as_str().as_bytes(), existed, transitions)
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

    fn replace_text(
        &mut self,
        new: &[u8],
        existed: bool,
        transitions: &[Transition],
    ) -> Result<()> {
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
            old: self.accepted_hash.filter(|_| existed),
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
            if !swap.disk.holds(&swap.staged, swap.new).unwrap_or(false) {
                self.drop_suspect_journal();
                return Err(error.unknown_outcome());
            }
            if journal.append(&Head::Abort, &[]).is_err() {
                self.drop_suspect_journal();
            }
            discard(swap.disk, &swap.staged);
            return Err(error);
        }
        let hash = intent.new;
        let finished = sync_folder_of(swap.disk, &swap.target)
            .and_then(|()| self.examine_displaced(&swap.staged, intent, swap.old))
            .and_then(|()| self.journal_mut()?.append(&Head::Done, &[]));
        if let Err(error) = finished {
            self.drop_suspect_journal();
            return Err(error.unknown_outcome());
        }
        self.accepted_hash = Some(hash);
        self.copy_lags_since.get_or_insert_with(Instant::now);
        Ok(())
    }

    pub(super) fn journal_mut(&mut self) -> Result<&mut Journal> {
        self.journal.as_mut().ok_or(StoreError::Changed)
    }

    pub(super) fn drop_suspect_journal(&mut self) {
        self.journal = None;
        self.journal_suspect = true;
    }
}

impl Swap<'_> {
    /// Looks at the live file once more, and swaps.
    fn exchange(&self) -> Result<()> {
        let (disk, staged, target) = (self.disk, &self.staged, &self.target);
        let renamed = match self.old {
            Some(old) if !disk.holds(target, old).at("read", target)? => {
                return Err(StoreError::Changed);
            }
            Some(_) => match disk.rename(staged, target, Rename::Exchange) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    disk.rename(staged, target, Rename::Replace)
                }
                exchanged => exchanged,
            },
            None => rename_without_replacing(disk, staged, target),
        };
        match renamed {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) =>
            {
                Err(StoreError::Changed)
            }
            renamed => renamed.in_folder("replace", target),
        }
    }
}

/// Renames unless `to` exists. Where the filesystem cannot do that in one step, looks first.
pub(crate) fn rename_without_replacing(disk: &dyn Disk, from: &Path, to: &Path) -> io::Result<()> {
    match disk.rename(from, to, Rename::NoReplace) {
        Err(error) if error.kind() == ErrorKind::Unsupported => match disk.read(to, 0) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                disk.rename(from, to, Rename::Replace)
            }
            _ => Err(ErrorKind::AlreadyExists.into()),
        },
        renamed => renamed,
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
        let text = self.format.new_file(&self.declaration).into_bytes();
        RecordText::parse(self.format, text)
            .map_err(|_| StoreError::Unstorable("the schema's defaults cannot be written".into()))
    }

    fn splice_all(&self, text: &mut RecordText, transitions: &[Transition]) -> Result<()> {
        let unstorable = |why: &dyn std::fmt::Display| {
            StoreError::Unstorable(format!("cannot write to {}: {why}", self.path.display()))
        };
        for transition in transitions {
            splice(text, &self.declaration, transition).map_err(|error| unstorable(&error))?;
        }
        if text.as_str().len() as u64 > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(unstorable(&format!(
                "it would grow past the limit of {limit} MiB"
            )));
        }
        Ok(())
    }
}
