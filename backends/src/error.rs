//! Why a store could not do what was asked.

use std::io;
use std::path::{Path, PathBuf};

use mixprops_schema::Storage;

use crate::paths::{folder_of, quoted};

/// A failure of a store. No variant holds a value from a record.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A system call failed.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Files cannot be made or renamed beside the one to replace.
    #[error(
        "cannot replace files in the folder {}: {cause}. Every write renames a new file over the \
         old one, so the folder must be writable and the file must not be a mount point",
        folder.display()
    )]
    FolderNotWritable {
        /// The folder that holds the file.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file has no write bit. Nothing was written.
    #[error("{} is read-only, so it is not replaced; to allow writes, run `chmod u+w {}`", .0.display(), quoted(.0))]
    ReadOnly(PathBuf),
    /// The path lies in the tree that packages manage.
    #[error("{} is under /etc/cosmix, which a daemon never writes; use a folder under /var/lib", .0.display())]
    Bootstrap(PathBuf),
    /// Another process holds the owner lock.
    #[error("{} is in use by another running daemon", .0.display())]
    Owned(PathBuf),
    /// The commit lock stayed taken.
    #[error("gave up waiting for {}, which another process holds", .0.display())]
    Busy(PathBuf),
    /// A later release wrote this state.
    #[error(
        "{} has format version {found}, which is newer than this program knows; upgrade the program",
        path.display()
    )]
    NewerFormat {
        /// The file with the version in it.
        path: PathBuf,
        /// The version in the file.
        found: u64,
    },
    /// A migration has left the records in another store than the declaration names.
    #[error(
        "the records of {name} are in `{storage}` storage, not in `{declared}`. Declare \
         `storage: \"{storage}\"`, or move them with `mixprops migrate`"
    )]
    Misplaced {
        /// The namespace.
        name: String,
        /// Where they are.
        storage: Storage,
        /// Where they were looked for.
        declared: Storage,
    },
    /// The history or its key cannot be trusted.
    #[error("{} {problem}", path.display())]
    Damaged {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong, as the rest of a sentence about the file.
        problem: String,
    },
    /// The record file is not what was last accepted. Nothing was written.
    #[error("the record file kept changing during the write")]
    Changed,
    /// Another process is writing the record file. Nothing was written.
    #[error("another program has {} open for writing; try again once it has finished", .0.display())]
    OpenForWriting(PathBuf),
    /// The store must be checked or loaded first. Nothing was written.
    #[error("the store's files kept changing during the write")]
    Stale,
    /// The store cannot hold this change. Nothing was written.
    #[error("{0}")]
    Unstorable(String),
    /// The failure came too late to tell whether the change is durable.
    #[error("the outcome of the write is unknown, so read the record back: {0}")]
    OutcomeUnknown(Box<StoreError>),
    /// SQLite failed.
    #[error("{}: {message}", path.display())]
    Database {
        /// The database file.
        path: PathBuf,
        /// What SQLite said.
        message: String,
    },
}

impl StoreError {
    /// Whether nothing was written, and a fresh look at the store may let the work through.
    pub fn calls_for_retry(&self) -> bool {
        matches!(self, Self::Changed | Self::Stale)
    }

    pub(crate) fn damaged(path: &Path, problem: impl Into<String>) -> Self {
        Self::Damaged {
            path: path.to_owned(),
            problem: problem.into(),
        }
    }

    pub(crate) fn unknown_outcome(self) -> Self {
        Self::OutcomeUnknown(Box::new(self))
    }
}

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Adds the path and the action to an I/O result.
pub(crate) trait IoContext<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;

    /// As `at`, for making or renaming `path`, where a refusal is the folder's doing.
    fn in_folder(self, action: &'static str, path: &Path) -> Result<T>;

    /// Turns "no such file" into `None`.
    fn if_present(self) -> io::Result<Option<T>>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| match cause.kind() {
            io::ErrorKind::ReadOnlyFilesystem => {
                let folder = folder_of(path).to_owned();
                StoreError::FolderNotWritable { folder, cause }
            }
            _ => StoreError::Io {
                action,
                path: path.to_owned(),
                cause,
            },
        })
    }

    fn in_folder(self, action: &'static str, path: &Path) -> Result<T> {
        use io::ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
        match self {
            Err(cause)
                if matches!(
                    cause.kind(),
                    PermissionDenied | ReadOnlyFilesystem | ResourceBusy | CrossesDevices
                ) =>
            {
                let folder = folder_of(path).to_owned();
                Err(StoreError::FolderNotWritable { folder, cause })
            }
            other => other.at(action, path),
        }
    }

    fn if_present(self) -> io::Result<Option<T>> {
        match self {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }
}
