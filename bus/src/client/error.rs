//! How a request can fail.

use std::path::PathBuf;
use std::{fmt, io};

use mixdata::Value;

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
    Refused(#[from] Refusal),
    /// The request cannot be sent, or the answer cannot be understood.
    #[error("{0}")]
    Protocol(String),
}

/// An error reply. `Display` gives its message.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub(super) body: Value,
}

impl Refusal {
    /// The `error_code`, such as `not_found`.
    pub fn code(&self) -> &str {
        self.text("error_code")
    }

    /// The whole body, with extras such as `validation_errors`.
    pub fn body(&self) -> &Value {
        &self.body
    }

    fn text(&self, member: &str) -> &str {
        self.body
            .get(member)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text("message"))
    }
}

impl std::error::Error for Refusal {}
