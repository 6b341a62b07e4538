//! The only way in which an operator's file is replaced. The old file is not unlinked but
//! exchanged for the new, so a save that lands in the last instant is still there to be found.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::access::Loss;
use super::atomic::{beside, random_tag, sync_folder_of, write_new_syncing_by};
use super::interface::{Access, Disk, DiskFile, FileInfo, Rename};
use crate::error::{IoContext, Result, StoreError};
use crate::parallel::both;
use crate::paths::{folder_of, name_of};

/// Ends the name of a staged file, and so of the file that it displaces.
pub(super) const STAGED_SUFFIX: &str = ".staged";

/// A new text on its way to replacing the old.
pub(crate) struct Swap<'a> {
    pub(crate) disk: &'a dyn Disk,
    pub(crate) target: &'a Path,
    pub(crate) staged: PathBuf,
    /// `None` when the file is being created.
    pub(crate) old: Option<&'a [u8]>,
    /// The target's metadata when it was last found to hold `old`, if that is known.
    pub(crate) seen: Option<FileInfo>,
    pub(crate) new: &'a [u8],
    pub(crate) appends: Appends,
}

/// What a swap does if someone has added to the end of the old text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Appends {
    /// It gives way, as to any save.
    Yield,
    /// It goes ahead. Whoever swaps must then look after the displaced file.
    Displace,
}

/// Which text a swap left in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The new one, or a save made over it.
    Landed,
    /// The old one, or a save made over it.
    Aborted,
}

/// A fresh name to stage a text for `target` under.
pub(crate) fn staged_path(target: &Path) -> PathBuf {
    beside(target, &random_tag(), STAGED_SUFFIX)
}

/// What stands between the target's name and the suffix, in the `name` of a file staged for it.
pub(crate) fn tag_of<'n>(target: &Path, name: &'n str) -> Option<&'n str> {
    let rest = name.strip_prefix('.')?.strip_prefix(&name_of(target))?;
    rest.strip_prefix('.')?.strip_suffix(STAGED_SUFFIX)
}

/// Whether `path` is that of a file that some swap staged for `target`.
pub fn is_staged_for(target: &Path, path: &Path) -> bool {
    path.parent() == target.parent() && tag_of(target, &name_of(path)).is_some()
}

/// Some paths, among which is every `target` that `path` [is staged for](is_staged_for).
pub fn possible_targets(path: &Path) -> Vec<PathBuf> {
    let name = name_of(path);
    let rest = name.strip_prefix('.').unwrap_or_default();
    let ends = rest.match_indices('.').map(|(dot, _)| dot);
    ends.map(|end| path.with_file_name(&rest[..end])).collect()
}

impl Swap<'_> {
    /// The access that the new file gets: the old one's, or else `mode`.
    pub(super) fn access(&self, mode: u32) -> Access<'_> {
        match self.old {
            Some(_) => Access::Like(self.target),
            None => Access::Mode(mode),
        }
    }

    /// Writes and syncs the new text under the staged name, and does other work `meanwhile`.
    /// Returns what the exchange will cost the file.
    pub(crate) fn stage<T: Send>(
        &self,
        mode: u32,
        meanwhile: impl FnOnce() -> T + Send,
    ) -> Result<(Vec<Loss>, T)> {
        let (disk, target) = (self.disk, self.target);
        let stage = || {
            let mut split = None;
            if let Some(old) = self.old {
                let info = disk.info(target).at("read", target)?;
                // To make the same text durable again goes against nobody's wish.
                if old != self.new {
                    info.require_writable(target)?;
                }
                split = (info.other_links > 0).then_some(Loss::HardLinks);
            }
            let (staged, access) = (&self.staged, self.access(mode));
            let sync = |file: &dyn DiskFile| {
                let (done, synced) = both(self.new.len(), meanwhile, || file.sync());
                synced.map(|()| done)
            };
            let (mut losses, done) =
                write_new_syncing_by(disk, target, staged, self.new, access, sync)?;
            losses.extend(split);
            Ok((losses, done))
        };
        stage().map_err(|error| self.unless_vanished(error))
    }

    /// A target that went away is a change of it, and no failure of the disk.
    pub(super) fn unless_vanished(&self, error: StoreError) -> StoreError {
        match error {
            StoreError::Io { cause, .. }
                if self.old.is_some() && cause.kind() == ErrorKind::NotFound =>
            {
                StoreError::Changed
            }
            error => error,
        }
    }

    /// Looks at the live file once more, and swaps. Its metadata is enough to go by before an
    /// exchange, since [`confirm`](Self::confirm) reads what that displaces.
    pub(crate) fn exchange(&self) -> Result<()> {
        let (disk, staged, target) = (self.disk, &self.staged, self.target);
        let looks_the_same = self.seen.is_some() && disk.info(target).ok() == self.seen;
        let renamed = match self.old {
            Some(old) if !looks_the_same && !self.may_displace(target, old)? => {
                return Err(StoreError::Changed);
            }
            Some(old) => match disk.rename(staged, target, Rename::Exchange) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    if looks_the_same && !self.may_displace(target, old)? {
                        return Err(StoreError::Changed);
                    }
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

    /// Makes the exchange durable. A save that slipped in after the last look gets its place back,
    /// if that is still free, and so does a displaced file that `is_in_use`. Also returns the text
    /// under the staged name, unless that is a save.
    pub(crate) fn confirm(&self, is_in_use: impl Fn() -> bool) -> Result<(Outcome, Option<&[u8]>)> {
        sync_folder_of(self.disk, self.target)?;
        let Some(old) = self.old else {
            return Ok((Outcome::Landed, None));
        };
        // In this order, or a writer could finish between the two looks.
        let (is_in_use, is_old) = (is_in_use(), self.may_displace(&self.staged, old)?);
        if (is_old && !is_in_use) || !self.undo()? {
            return Ok((Outcome::Landed, is_old.then_some(old)));
        }
        sync_folder_of(self.disk, self.target)?;
        Ok((
            Outcome::Aborted,
            self.staged_holds(self.new)?.then_some(self.new),
        ))
    }

    fn may_displace(&self, path: &Path, old: &[u8]) -> Result<bool> {
        match self.appends {
            Appends::Yield => self.disk.holds(path, old).at("read", path),
            Appends::Displace => self.disk.starts_with(path, old),
        }
    }

    pub(crate) fn staged_holds(&self, text: &[u8]) -> Result<bool> {
        self.disk.holds(&self.staged, text).at("read", &self.staged)
    }

    /// Swaps back, unless the live file has been saved into as well or the old one is gone.
    fn undo(&self) -> Result<bool> {
        let (disk, target) = (self.disk, self.target);
        if !disk.holds(target, self.new).at("read", target)? {
            return Ok(false);
        }
        match disk.rename(&self.staged, target, Rename::Exchange) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported) => {
                Ok(false)
            }
            undone => undone.map(|()| true).in_folder("replace", target),
        }
    }
}

/// Renames within a folder unless `to` exists. Where that cannot be one step, looks first.
pub(crate) fn rename_without_replacing(disk: &dyn Disk, from: &Path, to: &Path) -> io::Result<()> {
    match disk.rename(from, to, Rename::NoReplace) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            let names = disk.list(folder_of(to))?;
            match [from, to].map(|path| names.contains(&name_of(path))) {
                [true, true] => Err(ErrorKind::AlreadyExists.into()),
                _ => disk.rename(from, to, Rename::Replace),
            }
        }
        renamed => renamed,
    }
}
