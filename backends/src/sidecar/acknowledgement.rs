//! An operator's word that a hand edit may go in.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Sidecar;
use crate::atomic::discard;
use crate::error::Result;
use crate::journal::encode;
use crate::time::Timestamp;

/// The content of `acknowledge.mix`.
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

impl Sidecar {
    /// Where an acknowledgement waits for the daemon.
    pub fn acknowledgement_file(&self) -> PathBuf {
        self.folder.join("acknowledge.mix")
    }

    /// The waiting acknowledgement. One that cannot be parsed acknowledges nothing.
    pub fn acknowledgement(&self) -> Result<Option<Acknowledgement>> {
        let bytes = self.read_small(&self.acknowledgement_file())?;
        Ok(bytes.and_then(|bytes| mixdata::from_slice(&bytes).ok()))
    }

    /// Leaves an acknowledgement for the daemon. The caller holds the commit lock.
    pub fn acknowledge(&self, acknowledgement: &Acknowledgement) -> Result<()> {
        let text = encode(acknowledgement)? + "\n";
        self.write(&self.acknowledgement_file(), text.as_bytes())
    }

    /// Removes an acknowledgement that is used or void, unless a later one has taken its place.
    pub fn retire(&self, acknowledgement: &Acknowledgement) -> Result<()> {
        let _lock = self.lock_commits()?;
        if self.acknowledgement()?.as_ref() == Some(acknowledgement) {
            discard(&*self.disk, &self.acknowledgement_file());
        }
        Ok(())
    }
}
