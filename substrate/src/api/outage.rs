//! Whether a namespace takes writes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a namespace refuses writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutageKind {
    /// It waits for an operator to acknowledge a change, or to undo it.
    Held,
    /// It waits for its file, or its disk, to be fixed.
    Broken,
    /// One that only a later release knows, as a client may be sent.
    #[serde(other)]
    Unknown,
}

impl fmt::Display for OutageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Held => "held",
            Self::Broken => "broken",
            Self::Unknown => "unavailable",
        })
    }
}

/// A namespace that refuses writes until someone acts. It then recovers by itself.
///
/// If it was serving before, or is set to
/// [`start_from_last_good`](crate::NamespaceSpec::start_from_last_good), reads go on from the last
/// good state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outage {
    /// Held or broken.
    pub kind: OutageKind,
    /// The namespace, the cause with its position, and the command that helps.
    pub message: String,
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
