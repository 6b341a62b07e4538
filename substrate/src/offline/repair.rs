//! What came of a command that changes something.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use mixdata::Path;
use serde::Serialize;

use super::changes::RecordDiff;
use super::status::poll;
use super::{State, Status, StoredNamespace};
use crate::Result;

/// How long a running daemon is given to take a change in, before it is reported as pending.
const DAEMON_PATIENCE: Duration = Duration::from_secs(3);

/// What an acknowledgement, an edit or a restore did, and how the namespace stands afterwards.
#[derive(Clone, Debug, Serialize)]
pub struct Repair {
    #[serde(flatten)]
    status: Status,
    #[serde(flatten)]
    deed: Deed,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Deed {
    /// Whether anything was written.
    pub(super) written: bool,
    /// From the accepted records to those in the file.
    pub(super) changes: Vec<RecordDiff>,
    /// Where the file that was replaced is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) kept: Option<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) lost_secrets: Vec<LostSecret>,
    /// What was done, for people.
    #[serde(skip)]
    pub(super) notes: Vec<String>,
}

/// A secret that could not be brought back.
#[derive(Clone, Debug, Serialize)]
pub(super) struct LostSecret {
    pub(super) key: String,
    pub(super) field: String,
}

impl fmt::Display for LostSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Path::from(&self.key).key(&self.field);
        write!(
            f,
            "No copy holds the secret {path}, so it was not put back; set it again"
        )
    }
}

impl Deed {
    pub(super) fn nothing(note: &str) -> Self {
        Self {
            notes: vec![note.to_owned()],
            ..Self::default()
        }
    }
}

impl Repair {
    /// False if the namespace is broken afterwards, or a secret could not be brought back.
    pub fn is_complete(&self) -> bool {
        self.status.state != State::Broken && self.deed.lost_secrets.is_empty()
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, deed } = self;
        (deed.changes.iter()).try_for_each(|change| writeln!(f, "{change}"))?;
        f.write_str(if deed.changes.is_empty() { "" } else { "\n" })?;
        (deed.notes.iter()).try_for_each(|note| writeln!(f, "{note}"))?;
        let Status {
            service, namespace, ..
        } = status;
        write!(f, "{service}.{namespace} is {}", status.state)?;
        match &status.message {
            Some(message) => write!(f, ": {message}"),
            None if deed.written && !deed.changes.is_empty() => {
                write!(f, ": the daemon took that in, up to nseq {}", status.nseq)
            }
            None => Ok(()),
        }
    }
}

impl StoredNamespace {
    /// Waits for a running daemon's answer to `deed`, since only it can run its own checks.
    pub(super) fn conclude(&self, deed: Deed) -> Result<Repair> {
        let is_awaited = |status: &Status| status.state == State::Edited && status.daemon_running;
        let status = poll(
            DAEMON_PATIENCE,
            || self.status(),
            |status| !(deed.written && status.as_ref().is_ok_and(is_awaited)),
        )?;
        Ok(Repair { status, deed })
    }
}
