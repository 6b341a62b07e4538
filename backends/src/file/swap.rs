//! The one step of a commit that changes what the record file's name leads to.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::disk::{Disk, Rename, folder_of, name_of};
use crate::error::{IoContext, Result, StoreError};

/// A new text on its way to replacing the old.
pub(super) struct Swap<'a> {
    pub(super) disk: &'a dyn Disk,
    pub(super) target: PathBuf,
    pub(super) staged: PathBuf,
    /// `None` when the file is being created.
    pub(super) old: Option<&'a [u8]>,
    pub(super) new: &'a [u8],
}

impl Swap<'_> {
    pub(super) fn staged_holds(&self, text: &[u8]) -> Result<bool> {
        self.disk.holds(&self.staged, text).at("read", &self.staged)
    }

    /// Swaps back, unless the live file has been saved into as well or the old one is gone.
    pub(super) fn undo(&self) -> Result<bool> {
        let (disk, target) = (self.disk, &self.target);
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

    /// Looks at the live file once more, and swaps.
    pub(super) fn exchange(&self) -> Result<()> {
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
