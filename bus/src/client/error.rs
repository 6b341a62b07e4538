//! How a request can fail.

use std::io;
use std::path::PathBuf;

use mixprops::{Error, ErrorCode};
use mixprops_schema::CodecError;

/// Why a request got no successful reply.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// No daemon could be reached.
    #[error("cannot connect to {}: {cause}", socket.display())]
    #[non_exhaustive]
    Connect {
        /// The socket that was tried.
        socket: PathBuf,
        /// What the system, or the other end, said.
        cause: io::Error,
    },
    /// The connection ended. A write that was on its way may or may not have been committed.
    #[error("the daemon closed the connection")]
    Closed,
    /// The daemon answered with an error.
    #[error(transparent)]
    Refused(#[from] Error),
    /// The request cannot be made as it is, so nothing was written.
    #[error("{0}")]
    Invalid(String),
    /// The answer cannot be understood. A write may or may not have been committed.
    #[error("{0}")]
    Protocol(String),
}

impl ClientError {
    /// The daemon's error code, if it refused the request.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused(refusal) => Some(refusal.code()),
            _ => None,
        }
    }
}

impl From<CodecError> for ClientError {
    fn from(error: CodecError) -> Self {
        match error {
            CodecError::Unfit(..) => Self::Invalid(Error::from(error).to_string()),
            CodecError::Unreadable(..) => Self::Protocol(Error::from(error).to_string()),
            CodecError::NoRecord(_) => Self::Refused(error.into()),
        }
    }
}
