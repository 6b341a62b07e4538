//! The file that a swap pushes aside. An operator's save may have landed in it at the last
//! instant, or may still be landing through a descriptor that was open before.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::FileStore;
use super::sighting::MAX_FILE_BYTES;
use crate::digest::AuditKey;
use crate::error::{IoContext, Result};
use crate::journal::Intent;
use crate::sidecar::Sidecar;
use crate::store::Tidy;

const LINGER: Duration = Duration::from_millis(500);
/// One that has been written to has a writer, who may be slow.
const LINGER_AFTER_CONFLICT: Duration = Duration::from_secs(30);
/// Under a stream of commits the oldest go early, so that disk use stays bounded.
const MOST_FILES: usize = 64;
const MOST_BYTES: usize = 32 << 20;

/// A displaced file that waits to be looked at once more and deleted.
pub(super) struct Displaced {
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

impl FileStore {
    /// Minds the file at `path`. Unless it was found to hold an `expected` text, it holds a save,
    /// which is kept as a conflict copy.
    pub(super) fn mind_displaced(
        &mut self,
        path: &Path,
        intent: &Intent,
        expected: Option<&[u8]>,
    ) -> Result<()> {
        let (seen, linger) = if let Some(expected) = expected {
            (Checksum::of(expected), LINGER)
        } else if let Some(saved) = self.read_displaced(path)? {
            self.keep_conflict(intent, &saved)?;
            (Checksum::of(&saved), LINGER_AFTER_CONFLICT)
        } else {
            // The filesystem has no exchange, so the old file is gone.
            return Ok(());
        };
        self.linger(Displaced {
            path: path.to_owned(),
            intent: intent.clone(),
            seen,
            due: Instant::now() + linger,
        });
        Ok(())
    }

    /// Minds a displaced file that recovery found, as a writer may still have it open.
    pub(super) fn recover_displaced(
        &mut self,
        path: PathBuf,
        intent: &Intent,
        key: &AuditKey,
    ) -> Result<()> {
        let Some(content) = self.read_displaced(&path)? else {
            return Ok(());
        };
        let is_save = ![intent.old, Some(intent.new)].contains(&Some(key.of_file(&content)));
        if is_save {
            self.keep_conflict(intent, &content)?;
        }
        let linger = if is_save {
            LINGER_AFTER_CONFLICT
        } else {
            LINGER
        };
        self.linger(Displaced {
            path,
            intent: intent.clone(),
            seen: Checksum::of(&content),
            due: Instant::now() + linger,
        });
        Ok(())
    }

    /// The commits whose displaced files are still there.
    pub(super) fn lingering(&self) -> impl Iterator<Item = &Intent> {
        self.displaced.iter().map(|file| &file.intent)
    }

    /// Stops minding the files with these staged names. Their commits may have no durable outcome,
    /// so they are the proof of it and must not be deleted.
    pub(super) fn leave_to_recovery(&mut self, is_proof: impl Fn(&str) -> bool) {
        self.displaced.retain(|file| !is_proof(&file.intent.staged));
    }

    fn linger(&mut self, displaced: Displaced) {
        let position = self
            .displaced
            .partition_point(|other| other.due <= displaced.due);
        self.displaced.insert(position, displaced);
    }

    pub(super) fn has_displaced_due(&self, scope: Tidy) -> bool {
        let Some(first) = self.displaced.front() else {
            return false;
        };
        let bytes: usize = self
            .displaced
            .iter()
            .skip(1)
            .map(|file| file.seen.bytes)
            .sum();
        let crowded = self.displaced.len() > MOST_FILES || bytes > MOST_BYTES;
        crowded || scope == Tidy::All || (scope == Tidy::Due && first.due <= Instant::now())
    }

    /// Deletes the displaced files that are due, keeping whatever has been written to them since.
    pub(super) fn release_displaced(&mut self, scope: Tidy) -> Result<()> {
        while self.has_displaced_due(scope) {
            let first = &self.displaced[0];
            let written = self.read_displaced(&first.path)?;
            let written = written.filter(|content| Checksum::of(content) != first.seen);
            if let Some(content) = &written {
                self.keep_conflict(&first.intent, content)?;
            }
            let awaited = written.filter(|_| scope != Tidy::All);
            if awaited.is_none() {
                let removed = self.file.sidecar.disk.remove(&first.path);
                removed.if_present().at("remove", &first.path)?;
            }
            if let Some((first, content)) = self.displaced.pop_front().zip(awaited) {
                self.linger(Displaced {
                    seen: Checksum::of(&content),
                    due: Instant::now() + LINGER_AFTER_CONFLICT,
                    ..first
                });
            }
        }
        Ok(())
    }

    pub(super) fn read_displaced(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let read = self.file.sidecar.disk.read(path, MAX_FILE_BYTES);
        read.if_present().at("read", path)
    }

    /// Never overwrites a copy with less than it has: the same file may be saved into twice.
    fn keep_conflict(&self, intent: &Intent, saved: &[u8]) -> Result<()> {
        let (sidecar, format) = (&self.file.sidecar, self.file.format);
        let mut name = Sidecar::conflict_name(&intent.staged, format);
        for number in 2.. {
            match self.read_displaced(&sidecar.copies_folder().join(&name))? {
                Some(kept) if !saved.starts_with(&kept) => {
                    name = Sidecar::conflict_name(&format!("{}-{number}", intent.staged), format);
                }
                _ => break,
            }
        }
        let copy = sidecar.keep(&name, saved)?;
        tracing::warn!(
            "{} was saved in the same instant as a daemon write. That save is not in effect; it is kept as {}",
            self.file.path.display(),
            copy.display(),
        );
        Ok(())
    }
}
