//! What a daemon knows of its namespace that the offline commands cannot work out.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Sidecar;
use crate::atomic::discard;
use crate::digest::Digest;
use crate::error::Result;
use crate::journal::encode;
use mixprops_text::Diagnostic;

/// The content of `verdict.mix`, which is there only while the namespace is broken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The daemon refused a file, perhaps by checks of its own.
    Rejected {
        /// The hash of that file.
        file: Digest,
        /// Why.
        findings: Vec<Diagnostic>,
    },
    /// The daemon's store failed, as the text says.
    Failed(String),
}

impl Sidecar {
    fn verdict_file(&self) -> PathBuf {
        self.folder.join("verdict.mix")
    }

    /// The daemon's last verdict. One that cannot be read says nothing.
    pub fn verdict(&self) -> Option<Verdict> {
        mixdata::from_slice(&self.read_small(&self.verdict_file()).ok()??).ok()
    }

    /// Leaves a verdict, or withdraws the last. It only informs, so a failure is only logged.
    pub fn leave_verdict(&self, verdict: Option<&Verdict>) {
        let path = self.verdict_file();
        let write = |verdict| -> Result<()> {
            self.write_if_different(&path, (encode(verdict)? + "\n").as_bytes())
        };
        match verdict.map(write) {
            Some(Err(error)) => tracing::debug!("no verdict for `mixprops status`: {error}"),
            None if self.verdict().is_some() => discard(&*self.disk, &path),
            _ => {}
        }
    }
}
