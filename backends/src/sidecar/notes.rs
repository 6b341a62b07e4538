//! The small files in which a daemon, its next start and the operator's commands tell one another
//! things. Each is written atomically and durably, and removed without a sync.

use std::path::PathBuf;

use mixdata::Map;
use mixprops_text::Diagnostic;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::Sidecar;
use super::locks::CommitLock;
use crate::clock::Timestamp;
use crate::error::{Result, StoreError};
use crate::model::{Digest, encode};

/// The content of one such file.
pub(crate) trait Note: Serialize + DeserializeOwned {
    const FILE: &str;
    /// Comment lines for whoever comes across it.
    const HEADING: &str = "";
}

/// An operator's word that a hand edit may go in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Acknowledgement {
    /// Names the divergence that the operator was shown.
    pub token: String,
    /// Such as `operator:uid-0`.
    pub by: String,
    /// When it was given.
    pub at: Timestamp,
    /// Whether the operator also gave up the damaged history.
    pub new_history: bool,
}

impl Note for Acknowledgement {
    const FILE: &str = "acknowledge.mix";
}

/// Why a daemon refuses writes, where the operator's commands could not work it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// It refused a file, perhaps by checks of its own.
    Rejected {
        /// The hash of that file.
        file: Digest,
        /// Why.
        findings: Vec<Diagnostic>,
    },
    /// The file with this hash had only undone writes when the daemon started.
    Idle(Digest),
    /// Its store failed, as the text says.
    Failed(String),
}

impl Note for Refusal {
    const FILE: &str = "verdict.mix";
}

/// Earlier records that an operator wants back in a database. They stand in for a hand edit.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RestoreRequest {
    /// The history's epoch. Taking the request in raises that, and so makes it void.
    pub audit_epoch: u64,
    /// The fields for each key, secrets included, or nil to remove its record.
    pub records: Map,
}

impl Note for RestoreRequest {
    const FILE: &str = "restore.mix";
}

/// What only the daemon's own program can tell of its records, short of refusing them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Remarks(pub(super) Vec<String>);

impl Note for Remarks {
    const FILE: &str = "remarks.mix";
}

/// How far `after_reconcile` has come.
#[derive(Serialize, Deserialize)]
pub(super) struct Told {
    pub(super) audit_epoch: u64,
}

impl Note for Told {
    const FILE: &str = "told.mix";
    const HEADING: &str = "# after_reconcile has run for the hand edits up to this epoch.\n";
}

impl Sidecar {
    /// The audit epoch up to which `after_reconcile` has run. A note that cannot be read vouches
    /// for no edit.
    pub fn told(&self) -> Option<u64> {
        match self.note::<Told>() {
            Ok(note) => note.map(|it| it.audit_epoch),
            Err(error) => {
                tracing::warn!("{error}, so after_reconcile runs again for earlier edits");
                Some(0)
            }
        }
    }

    /// The daemon's last remarks. Damaged ones say nothing.
    pub fn remarks(&self) -> Result<Vec<String>> {
        Ok(void_if_damaged(self.note::<Remarks>())?
            .unwrap_or_default()
            .0)
    }

    /// The waiting request. A damaged one asks for nothing.
    pub fn restore_request(&self) -> Result<Option<RestoreRequest>> {
        void_if_damaged(self.note())
    }

    /// Where such a request waits.
    pub fn restore_request_file(&self) -> PathBuf {
        self.note_file::<RestoreRequest>()
    }

    /// Leaves a request for the daemon, or withdraws the one that waits.
    pub fn request_restore(&self, _: &CommitLock, request: Option<&RestoreRequest>) -> Result<()> {
        match request {
            Some(request) => self.write_note(request),
            None => self.remove_note::<RestoreRequest>(),
        }
    }

    /// The waiting acknowledgement. A damaged one acknowledges nothing.
    pub fn acknowledgement(&self) -> Result<Option<Acknowledgement>> {
        void_if_damaged(self.note())
    }

    /// Leaves an acknowledgement for the daemon.
    pub fn acknowledge(&self, _: &CommitLock, acknowledgement: &Acknowledgement) -> Result<()> {
        self.write_note(acknowledgement)
    }

    /// The daemon's last refusal. A damaged one says nothing.
    pub fn refusal(&self) -> Result<Option<Refusal>> {
        void_if_damaged(self.note())
    }

    pub(crate) fn note_file<N: Note>(&self) -> PathBuf {
        self.folder().join(N::FILE)
    }

    pub(crate) fn has_note<N: Note>(&self) -> Result<bool> {
        Ok(self
            .disk()
            .info_if_present(&self.note_file::<N>())?
            .is_some())
    }

    pub(crate) fn note<N: Note>(&self) -> Result<Option<N>> {
        let path = self.note_file::<N>();
        let bytes = self.disk().read_if_present(&path)?;
        let note = bytes.map(|bytes| mixdata::from_slice(&bytes)).transpose();
        note.map_err(|_| StoreError::damaged(&path, "is damaged"))
    }

    pub(crate) fn write_note<N: Note>(&self, note: &N) -> Result<()> {
        let text = [N::HEADING, &encode(note)?, "\n"].concat();
        self.write_if_different(&self.note_file::<N>(), text.as_bytes())
    }

    /// It looks first, as a read-only disk refuses even to remove what is not there.
    pub(crate) fn remove_note<N: Note>(&self) -> Result<()> {
        if self.has_note::<N>()? {
            self.remove(&self.note_file::<N>())?;
        }
        Ok(())
    }
}

pub(super) fn void_if_damaged<N>(note: Result<Option<N>>) -> Result<Option<N>> {
    match note {
        Err(damage @ StoreError::Damaged { .. }) => {
            tracing::warn!("{damage}, so it is ignored");
            Ok(None)
        }
        note => note,
    }
}
