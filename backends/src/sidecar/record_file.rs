//! The operator's file, as the daemon and the operator's commands both know it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixdata::Map;
use mixprops_schema::Declaration;
use mixprops_text::{Format, Layout, RecordText, new_file};
use parking_lot::Mutex;

use super::folder::Sidecar;
use super::locks::CommitLock;
use crate::disk::{Loss, MAX_FILE_BYTES, Replacement};
use crate::error::{IoContext, Result, StoreError};

/// Packages manage this tree, so a daemon never writes there.
const BOOTSTRAP_TREE: &str = "/etc/cosmix";

/// The paths and rules of one namespace in a file.
#[derive(Clone)]
pub struct RecordFile {
    sidecar: Sidecar,
    declaration: Arc<Declaration>,
    format: Format,
    path: PathBuf,
    /// What writes have cost it, until their writer is told.
    pub(super) untold_losses: Arc<Mutex<Vec<Loss>>>,
}

/// The record file at one moment.
#[derive(Clone)]
pub enum FileContent {
    /// What it holds.
    Bytes(Vec<u8>),
    /// There is no file.
    Missing,
    /// The system refuses to read it, for this reason, which an operator can mend.
    Unreadable(String),
}

impl FileContent {
    /// What the file holds, if there is one that can be read.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

impl RecordFile {
    /// Names the files, and touches none. `None` if the namespace is not kept in a file.
    pub fn of(sidecar: &Sidecar, declaration: &Arc<Declaration>) -> Option<Self> {
        let format = Format::of_storage(declaration.storage)?;
        Some(Self {
            sidecar: sidecar.clone(),
            declaration: declaration.clone(),
            format,
            path: declaration
                .file
                .clone()
                .unwrap_or_else(|| sidecar.record_file(format)),
            untold_losses: Arc::default(),
        })
    }

    /// Its name, which may be that of a symlink.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is a file that the declaration names, which is not the daemon's to make.
    pub fn is_elsewhere(&self) -> bool {
        self.declaration.file.is_some()
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// How it holds its records.
    pub fn layout(&self) -> Layout<'_> {
        Layout::of(&self.declaration.schema)
    }

    /// The folder beside it.
    pub fn sidecar(&self) -> &Sidecar {
        &self.sidecar
    }

    pub(crate) fn declaration(&self) -> &Arc<Declaration> {
        &self.declaration
    }

    /// What it holds now.
    pub fn read(&self) -> Result<FileContent> {
        match self
            .sidecar
            .disk()
            .read(&self.path, MAX_FILE_BYTES)
            .if_present()
        {
            Ok(bytes) => Ok(bytes.map_or(FileContent::Missing, FileContent::Bytes)),
            Err(error) if is_operators_to_fix(&error) => {
                Ok(FileContent::Unreadable(error.to_string()))
            }
            Err(error) => Err(error).at("read", &self.path),
        }
    }

    /// Whether someone has it open for writing; `None` if the system will not say.
    pub fn has_writer(&self) -> Option<bool> {
        self.sidecar.disk().has_writer(&self.path)
    }

    /// The copy of the accepted text, which may lag, or be missing and so empty.
    pub fn accepted_copy(&self) -> Result<Vec<u8>> {
        let path = self.sidecar.accepted_file(self.format);
        Ok(self
            .sidecar
            .disk()
            .read_if_present(&path)?
            .unwrap_or_default())
    }

    pub(crate) fn warn_of_conflict(&self, copy: &Path) {
        tracing::warn!(
            "{} was written to as it was being replaced. That save is not in effect; it is kept as {}",
            self.path.display(),
            copy.display(),
        );
    }

    /// The text that a new file starts as, and the defaults that a singleton's has.
    pub fn template(&self) -> Result<(RecordText, Map)> {
        let text = new_file(self.format, &self.declaration).into_bytes();
        RecordText::parse(self.format, text)
            .map_err(|_| StoreError::Unstorable("the schema's defaults cannot be written".into()))
    }

    /// Puts `new` in place of `old` from outside the daemon, and returns the copies of any saves
    /// that could not be put back.
    pub fn replace(
        &self,
        lock: &CommitLock,
        old: Option<&[u8]>,
        new: &[u8],
    ) -> Result<Vec<PathBuf>> {
        let (target, mode) = (self.writable_target()?, self.initial_mode());
        let replaced = self.replacement(lock, &target, |replacement| {
            replacement.swap(old, new, mode)
        })?;
        self.note_losses(replaced.losses);
        Ok(replaced.displaced)
    }

    /// Clears up after commands that were killed while they replaced the file.
    pub(crate) fn clear_abandoned(&self, lock: &CommitLock) -> Result<Vec<PathBuf>> {
        self.replacement(lock, &self.target()?, |replacement| {
            replacement.clear_abandoned()
        })
    }

    fn replacement<T>(
        &self,
        lock: &CommitLock,
        target: &Path,
        work: impl FnOnce(Replacement<'_>) -> T,
    ) -> T {
        let rescue =
            |name: &str, save: &[u8]| self.sidecar.keep_conflict(lock, name, self.format, save);
        work(Replacement {
            host: self.sidecar.host(),
            target,
            rescue: Some(&rescue),
        })
    }

    /// The file that its name leads to; the name itself if it leads nowhere.
    pub(crate) fn target(&self) -> Result<PathBuf> {
        let target = match self.sidecar.disk().resolve(&self.path).if_present() {
            Err(error) if is_operators_to_fix(&error) => None,
            resolved => resolved.at("resolve", &self.path)?,
        };
        Ok(target.unwrap_or_else(|| self.path.clone()))
    }

    /// The file that its name leads to, unless that is one that we must not write.
    pub(crate) fn writable_target(&self) -> Result<PathBuf> {
        let target = self
            .sidecar
            .disk()
            .resolve(&self.path)
            .at("resolve", &self.path)?;
        refuse_bootstrap(&target)?;
        // To be allowed to rename over someone's file is not to be meant to.
        if self.is_elsewhere() && !self.sidecar.disk().may_write(&target) {
            return Err(StoreError::Unstorable(format!(
                "{} is served read-only, as the daemon's user may not write it; edit it instead",
                self.path.display()
            )));
        }
        Ok(target)
    }

    /// The mode of a record file that we create.
    pub(crate) fn initial_mode(&self) -> u32 {
        if self.declaration.schema.has_secret() {
            0o600
        } else {
            0o640
        }
    }
}

pub(super) fn refuse_bootstrap(path: &Path) -> Result<()> {
    if path.starts_with(BOOTSTRAP_TREE) {
        return Err(StoreError::Bootstrap(path.to_owned()));
    }
    Ok(())
}

/// Tells a file that is wrong from a disk that is failing.
pub(crate) fn is_operators_to_fix(error: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, InvalidInput, NotADirectory, PermissionDenied};
    matches!(
        error.kind(),
        PermissionDenied | FileTooLarge | InvalidInput | NotADirectory
    ) || error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error())
}
