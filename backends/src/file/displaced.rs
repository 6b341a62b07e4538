//! The files that swaps push aside. An operator's save may have landed in one at the last instant,
//! or may still be landing through a descriptor that was open before.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::disk::tag_of;
use crate::error::Result;
use crate::journal::{Intent, Outline};
use crate::model::AuditKey;
use crate::paths::{folder_of, name_of};
use crate::sidecar::{CommitLock, RecordFile};
use crate::store::Scope;
use crate::timing::{LINGER, LINGER_AFTER_WRITE};

/// Under a stream of commits the oldest go early, so that disk use stays bounded.
const MOST_FILES: usize = 64;
const MOST_BYTES: usize = 32 << 20;

/// The displaced files that wait to be looked at once more and deleted.
pub(super) struct DisplacedFiles {
    file: RecordFile,
    /// In the order in which they are due.
    waiting: VecDeque<Displaced>,
}

struct Displaced {
    path: PathBuf,
    intent: Intent,
    /// Its content at the last look, which is safe elsewhere.
    seen: Checksum,
    due: Instant,
}

/// Enough to notice an accident, at a tenth of the cost of an HMAC.
#[derive(Clone, Copy, PartialEq)]
struct Checksum {
    bytes: usize,
    crc: u32,
}

impl Checksum {
    fn of(content: &[u8]) -> Self {
        let (bytes, crc) = (content.len(), crc32fast::hash(content));
        Self { bytes, crc }
    }
}

impl DisplacedFiles {
    pub(super) fn new(file: RecordFile) -> Self {
        let waiting = VecDeque::new();
        Self { file, waiting }
    }

    /// Adds the file at `path`. Unless it was found to hold an `expected` text, it holds a save,
    /// which is kept as a conflict copy.
    pub(super) fn add(
        &mut self,
        lock: &CommitLock,
        path: &Path,
        intent: &Intent,
        expected: Option<&[u8]>,
    ) -> Result<()> {
        if let Some(expected) = expected {
            self.linger(path, intent, expected, LINGER);
        } else if let Some(saved) = self.read(path)? {
            self.keep_save(lock, path, intent, &saved)?;
        }
        Ok(())
    }

    /// Adds those that the commits of a journal left, as a writer may still have one open.
    pub(super) fn recover(
        &mut self,
        lock: &CommitLock,
        outline: &Outline<'_>,
        key: &AuditKey,
    ) -> Result<()> {
        for path in self.neighbours()? {
            let name = name_of(&path);
            let pending = outline.pending().filter(|intent| intent.staged == name);
            if let Some(intent) = outline.swaps.get(&name).or(pending)
                && let Some(content) = self.read(&path)?
            {
                if [intent.old, Some(intent.new)].contains(&Some(key.of_file(&content))) {
                    self.linger(&path, intent, &content, LINGER);
                } else {
                    self.keep_save(lock, &path, intent, &content)?;
                }
            }
        }
        Ok(())
    }

    /// The commits whose displaced files are still there.
    pub(super) fn intents(&self) -> Vec<Intent> {
        self.waiting
            .iter()
            .map(|file| file.intent.clone())
            .collect()
    }

    /// Forgets the files with these staged names. Their commits may have no durable outcome, so
    /// they are the proof of it and must not be deleted.
    pub(super) fn leave_to_recovery(&mut self, is_proof: impl Fn(&str) -> bool) {
        self.waiting.retain(|file| !is_proof(&file.intent.staged));
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        Some(self.waiting.front()?.due)
    }

    pub(super) fn has_due(&self, scope: Scope, now: Instant) -> bool {
        let bytes: usize = self
            .waiting
            .iter()
            .skip(1)
            .map(|file| file.seen.bytes)
            .sum();
        let is_crowded = self.waiting.len() > MOST_FILES || bytes > MOST_BYTES;
        self.next_due()
            .is_some_and(|due| is_crowded || scope.includes(due, now))
    }

    /// Deletes the files that are due, keeping whatever has been written to them since.
    pub(super) fn release(&mut self, lock: &CommitLock, scope: Scope, now: Instant) -> Result<()> {
        while self.has_due(scope, now) {
            let first = &self.waiting[0];
            let (path, intent) = (first.path.clone(), first.intent.clone());
            let written = self
                .read(&path)?
                .filter(|it| Checksum::of(it) != first.seen);
            if let Some(saved) = &written {
                self.keep_conflict(lock, &intent, saved)?;
            }
            let awaited = written.filter(|_| scope != Scope::All);
            if awaited.is_none() {
                self.file.sidecar().remove(&path)?;
            }
            self.waiting.pop_front();
            if let Some(saved) = awaited {
                self.linger(&path, &intent, &saved, LINGER_AFTER_WRITE);
            }
        }
        Ok(())
    }

    /// Removes what crashes and failures left. Every intent must have a durable outcome, since
    /// until then these files are the proof of it.
    pub(super) fn sweep(&self, lock: &CommitLock) -> Result<()> {
        let sidecar = self.file.sidecar();
        self.strays()?
            .iter()
            .try_for_each(|path| sidecar.remove(path))?;
        for copy in self.file.clear_abandoned(lock)? {
            self.warn_of(&copy);
        }
        sidecar.sweep(lock)
    }

    /// With no history to say what they are, any of the strays may hold an operator's save.
    pub(super) fn set_strays_aside(&self, lock: &CommitLock) -> Result<()> {
        for path in self.strays()? {
            if let Some(content) = self.read(&path)? {
                let name = name_of(&path);
                self.file
                    .sidecar()
                    .set_aside(lock, name.trim_start_matches('.'), &content)?;
            }
        }
        Ok(())
    }

    /// Whether a command, which may have been killed, has staged files beside the record file.
    pub(super) fn has_commands_files(&self) -> Result<bool> {
        Ok(!self.staged_where(|tag| tag.contains('.'))?.is_empty())
    }

    /// Only names of exactly a daemon's making: an editor's dotfile is not ours to delete.
    fn strays(&self) -> Result<Vec<PathBuf>> {
        self.staged_where(|tag| tag.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    }

    fn staged_where(&self, has_tag: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
        let (target, mut paths) = (self.file.target()?, self.neighbours()?);
        paths.retain(|path| tag_of(&target, &name_of(path)).is_some_and(&has_tag));
        Ok(paths)
    }

    /// The files beside the record file, but for those that are waiting.
    fn neighbours(&self) -> Result<Vec<PathBuf>> {
        let target = self.file.target()?;
        let folder = folder_of(&target);
        let mut names = self.file.sidecar().list(folder)?;
        names.retain(|name| !self.waiting.iter().any(|file| file.intent.staged == *name));
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    fn keep_save(
        &mut self,
        lock: &CommitLock,
        path: &Path,
        intent: &Intent,
        saved: &[u8],
    ) -> Result<()> {
        self.keep_conflict(lock, intent, saved)?;
        self.linger(path, intent, saved, LINGER_AFTER_WRITE);
        Ok(())
    }

    fn keep_conflict(&self, lock: &CommitLock, intent: &Intent, saved: &[u8]) -> Result<()> {
        let (sidecar, format) = (self.file.sidecar(), self.file.format());
        sidecar
            .keep_conflict(lock, &intent.staged, format, saved)
            .map(|copy| self.warn_of(&copy))
    }

    fn warn_of(&self, copy: &Path) {
        tracing::warn!(
            "{} was saved in the same instant as it was replaced. That save is not in effect; it is kept as {}",
            self.file.path().display(),
            copy.display(),
        );
    }

    fn linger(&mut self, path: &Path, intent: &Intent, content: &[u8], time: Duration) {
        let due = self.file.sidecar().host().clock.now() + time;
        let position = self.waiting.partition_point(|other| other.due <= due);
        let (path, intent, seen) = (path.to_owned(), intent.clone(), Checksum::of(content));
        self.waiting.insert(
            position,
            Displaced {
                path,
                intent,
                seen,
                due,
            },
        );
    }

    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        self.file.sidecar().disk().read_if_present(path)
    }
}
