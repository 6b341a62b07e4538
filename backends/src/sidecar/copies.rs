//! Private copies of the record file.

use std::path::PathBuf;

use mixprops_text::Format;

use super::folder::Sidecar;
use super::locks::CommitLock;
use crate::disk::{discard, ensure_folder, sync_folder_of};
use crate::error::Result;

const KEPT_EDITS: usize = 20;
const CONFLICT: &str = "conflict-";
const SET_ASIDE: &str = "set-aside-";

/// The copies that are numbered in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyKind {
    /// What a hand edit replaced. Only the last few are kept.
    BeforeEdit,
    /// A stale save, as it was before it was merged. Only the last few are kept.
    Merged,
    /// What a restore replaced.
    BeforeRestore,
    /// The file that a migration moved the records out of.
    BeforeMigrate,
    /// A draft that did not go in.
    Draft,
}

impl CopyKind {
    fn prefix(self) -> &'static str {
        match self {
            Self::BeforeEdit => "before-edit-",
            Self::Merged => "merged-",
            Self::BeforeRestore => "before-restore-",
            Self::BeforeMigrate => "before-migrate-",
            Self::Draft => "draft-",
        }
    }
}

impl Sidecar {
    /// The copies of one kind, oldest first.
    pub fn copies(&self, kind: CopyKind) -> Result<Vec<PathBuf>> {
        Ok(self
            .numbered(kind)?
            .into_iter()
            .map(|(_, path)| path)
            .collect())
    }

    /// Keeps `text` as the next copy of its kind.
    pub fn keep_next(
        &self,
        lock: &CommitLock,
        kind: CopyKind,
        format: Format,
        text: &[u8],
    ) -> Result<PathBuf> {
        let earlier = self.numbered(kind)?;
        let is_pruned = matches!(kind, CopyKind::BeforeEdit | CopyKind::Merged);
        if let Some((_, last)) = earlier.last()
            && is_pruned
            && self.holds(last, text)?
        {
            // Whoever wrote it may have been killed before this.
            return sync_folder_of(self.disk(), last).map(|()| last.clone());
        }
        let number = earlier
            .last()
            .map_or(0, |(last, _)| *last)
            .saturating_add(1);
        let name = format!("{}{number:06}.{}", kind.prefix(), format.extension());
        let path = self.keep(lock, &name, text)?;
        for (_, old) in earlier
            .iter()
            .rev()
            .skip(KEPT_EDITS - 1)
            .filter(|_| is_pruned)
        {
            discard(self.disk(), old);
        }
        Ok(path)
    }

    /// The saves that are not in effect, or not all of them.
    pub fn conflict_copies(&self) -> Result<Vec<PathBuf>> {
        self.copies_where(|name| name.starts_with(CONFLICT))
    }

    /// Keeps a save that was displaced to the name `staged`. It never overwrites a copy with less
    /// than that has: the same file may be saved into twice.
    pub fn keep_conflict(
        &self,
        lock: &CommitLock,
        staged: &str,
        format: Format,
        saved: &[u8],
    ) -> Result<PathBuf> {
        let mut name = conflict_name(staged, format);
        for number in 2.. {
            match self
                .disk()
                .read_if_present(&self.copies_folder().join(&name))?
            {
                Some(kept) if !saved.starts_with(&kept) => {
                    name = conflict_name(&format!("{staged}-{number}"), format);
                }
                _ => break,
            }
        }
        self.keep(lock, &name, saved)
    }

    /// Keeps for good what can no longer be used, such as a damaged journal.
    pub(crate) fn set_aside(&self, lock: &CommitLock, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.keep(lock, &[SET_ASIDE, name].concat(), bytes)
    }

    /// The present moment, as the start of the names of what is set aside together.
    pub(crate) fn time_prefix(&self) -> String {
        format!("{}-", self.host().clock.timestamp()).replace(':', "")
    }

    /// Durably writes a file into the folder of copies.
    pub fn keep(&self, _: &CommitLock, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let folder = self.copies_folder();
        ensure_folder(self.disk(), &folder, 0o700)?;
        let path = folder.join(name);
        self.write(&path, bytes).map(|()| path)
    }

    /// Every copy but those of a history, which has only masks.
    pub(crate) fn copies_with_secrets(&self) -> Result<Vec<PathBuf>> {
        let is_history = |name: &str| {
            ["history.journal.mix", "events.txt", "audit.key"]
                .iter()
                .any(|end| name.ends_with(end))
        };
        self.copies_where(|name| !is_history(name))
    }

    /// Every copy that is a version of the record file.
    pub(super) fn copies_of_file(&self) -> Result<Vec<PathBuf>> {
        self.copies_where(|name| !name.starts_with(SET_ASIDE))
    }

    fn copies_where(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
        let folder = self.copies_folder();
        let mut names = self.list(&folder)?;
        names.retain(|name| is_wanted(name));
        names.sort_unstable();
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    fn numbered(&self, kind: CopyKind) -> Result<Vec<(u64, PathBuf)>> {
        let folder = self.copies_folder();
        let numbered = self.list(&folder)?.into_iter().filter_map(|name| {
            let (number, _) = name.strip_prefix(kind.prefix())?.split_once('.')?;
            Some((number.parse().ok()?, folder.join(&name)))
        });
        let mut numbered: Vec<_> = numbered.collect();
        numbered.sort_unstable();
        Ok(numbered)
    }
}

fn conflict_name(staged: &str, format: Format) -> String {
    format!(
        "{CONFLICT}{}.{}",
        staged.trim_start_matches('.'),
        format.extension()
    )
}
