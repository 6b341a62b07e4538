//! Why a command could not do its job.

use std::fmt::Display;

use mixprops_backends::StoreError;

/// A failure, with what to do about it. It never holds a value from a record.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct AdminError {
    /// Its kind.
    pub kind: ErrorKind,
    /// The cause, and then on lines of their own the commands that help.
    pub message: String,
}

/// The kind of an [`AdminError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The caller may not touch the files.
    Denied,
    /// There is no such folder, namespace, record or event.
    NotFound,
    /// The request makes no sense, or its records are not valid.
    Invalid,
    /// The edit is not the one that was expected.
    Conflict,
    /// The namespace is held or broken, or someone else is at work on it.
    Unavailable,
    /// The disk or the database failed.
    Storage,
}

pub(crate) type Result<T, E = AdminError> = std::result::Result<T, E>;

impl ErrorKind {
    pub(crate) fn because(self, message: impl Display) -> AdminError {
        AdminError {
            kind: self,
            message: message.to_string(),
        }
    }

    /// The kind of a store's error, for a daemon as for a command.
    pub fn of(error: &StoreError) -> Self {
        use StoreError::{Busy, Changed, OpenForWriting, Owned, Stale, Unstorable};
        match error {
            Owned(_) | Busy(_) | Changed | Stale | OpenForWriting(_) => Self::Unavailable,
            Unstorable(_) | StoreError::Misplaced { .. } => Self::Invalid,
            _ => Self::Storage,
        }
    }
}

impl From<StoreError> for AdminError {
    fn from(error: StoreError) -> Self {
        match &error {
            StoreError::Io { cause, .. }
                if cause.kind() == std::io::ErrorKind::PermissionDenied =>
            {
                let advice = "Run this as root or as the daemon's user, who must own the sidecar";
                ErrorKind::Denied.because(format_args!("{error}. {advice}"))
            }
            _ => ErrorKind::of(&error).because(error),
        }
    }
}
