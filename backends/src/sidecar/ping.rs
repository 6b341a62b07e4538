//! Whether a daemon that holds its locks still runs. Whoever asks makes an empty file, and the
//! daemon removes it, so the daemon needs no socket.

use std::path::PathBuf;
use std::time::Duration;

use super::folder::Sidecar;
use super::locks::ensure_file;
use crate::disk::discard;
use crate::error::Result;
use crate::timing::SHORTEST_STATUS_POLL;

impl Sidecar {
    /// Whether the daemon answers in time.
    pub fn ping(&self, patience: Duration) -> Result<bool> {
        let (host, path) = (self.host(), self.ping_file());
        let deadline = host.clock.now() + patience;
        ensure_file(host, &path)?;
        let asked = self.disk().info_if_present(&path)?;
        // Another asker may make the file again before we have seen it go.
        while asked.is_some() && self.disk().info_if_present(&path)? == asked {
            if host.clock.now() >= deadline {
                return Ok(false);
            }
            host.clock.sleep(SHORTEST_STATUS_POLL);
        }
        Ok(true)
    }

    pub(super) fn is_pinged(&self) -> bool {
        self.disk().info(&self.ping_file()).is_ok()
    }

    pub(super) fn answer_ping(&self) {
        discard(self.disk(), &self.ping_file());
    }

    fn ping_file(&self) -> PathBuf {
        self.folder().join("ping")
    }
}
