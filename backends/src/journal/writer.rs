//! Synced appends to a journal.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use memchr::memrchr;

use super::entry::{Head, Intent, encode};
use super::frame::Tip;
use crate::digest::AuditKey;
use crate::disk::{Disk, DiskFile};
use crate::error::{IoContext, Result, StoreError};
use crate::event::Transition;

/// A journal, and where we left it. After any failure here it must be loaded afresh.
pub(crate) struct Journal {
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) path: PathBuf,
    pub(crate) key: AuditKey,
    pub(crate) tip: Tip,
    /// The length of the snapshot that it starts with.
    pub(crate) snapshot_bytes: u64,
}

impl Journal {
    /// Whether the file still ends where, and as, we left it.
    pub(crate) fn is_as_left(&self) -> Result<bool> {
        let opened = self.disk.open(&self.path).if_present();
        let Some(file) = opened.at("open", &self.path)? else {
            return Ok(false);
        };
        if file.size().at("read", &self.path)? != self.tip.offset {
            return Ok(false);
        }
        let expected = self.tip.ending().into_bytes();
        let mut found = vec![0; expected.len()];
        file.read_at(&mut found, self.tip.offset - expected.len() as u64)
            .at("read", &self.path)?;
        Ok(found == expected)
    }

    /// Drops a torn append, and makes the last whole one durable, line break included.
    pub(crate) fn mend(&self, bytes: &[u8]) -> Result<()> {
        let (file, end) = (self.open()?, self.tip.offset as usize);
        if let Some(torn) = bytes.get(end..).filter(|torn| !torn.is_empty()) {
            file.truncate(end as u64).at("repair", &self.path)?;
            if !torn.trim_ascii().is_empty() {
                tracing::warn!("dropped the torn end of {}", self.path.display());
            }
        }
        // If an earlier process failed to sync that append, its pages now pass for clean. Only
        // writing them again gets them to the disk.
        let start = memrchr(b'\n', &bytes[..end - 1]).map_or(0, |at| at + 1);
        let line = [&bytes[start..end - 1], b"\n"].concat();
        match file.write_at(&line, start as u64) {
            // A full copy-on-write disk cannot even do that, and reads should still be served.
            Err(error)
                if error.kind() == ErrorKind::StorageFull && bytes[start..].starts_with(&line) => {}
            written => written.at("repair", &self.path)?,
        }
        file.sync_data().at("sync", &self.path)
    }

    /// Appends an entry.
    pub(crate) fn append(&mut self, head: &Head, transitions: &[Transition]) -> Result<()> {
        let (line, tip) = self.line(head, transitions)?;
        self.write(&line, tip)
    }

    /// Appends an intent, and blanks for its outcome to overwrite: a full disk must stop a commit
    /// before the swap, not after.
    pub(crate) fn intend(&mut self, intent: Intent, transitions: &[Transition]) -> Result<()> {
        let (mut line, tip) = self.line(&Head::Intent(intent), transitions)?;
        let end = line.len();
        tip.then(&self.key, &Head::Done.encode()?, [""; 0], &mut line);
        line[end..].fill(b' ');
        self.write(&line, tip)
    }

    /// Takes back an append that failed. Until this succeeds it may yet count.
    pub(crate) fn retract(&self) -> Result<()> {
        let file = self.open_uncut()?;
        let cut = file.truncate(self.tip.offset);
        cut.and_then(|()| file.sync_data()).at("repair", &self.path)
    }

    fn line(&self, head: &Head, transitions: &[Transition]) -> Result<(Vec<u8>, Tip)> {
        let events = transitions.iter().map(|step| encode(&step.event));
        let events = events.collect::<Result<Vec<_>, StoreError>>()?;
        let mut line = Vec::with_capacity(events.iter().map(|e| e.len() + 2).sum::<usize>() + 512);
        let tip = self.tip.then(&self.key, &head.encode()?, events, &mut line);
        Ok((line, tip))
    }

    fn write(&mut self, bytes: &[u8], tip: Tip) -> Result<()> {
        let file = self.open_uncut()?;
        file.write_at(bytes, self.tip.offset)
            .at("append to", &self.path)?;
        file.sync_data().at("sync", &self.path)?;
        self.tip = tip;
        Ok(())
    }

    /// An append past the end of a shorter journal would later be dropped as a torn one.
    fn open_uncut(&self) -> Result<Box<dyn DiskFile>> {
        let file = self.open()?;
        if file.size().at("read", &self.path)? < self.tip.offset {
            let problem = "was replaced or cut short under the daemon";
            return Err(StoreError::damaged(&self.path, problem));
        }
        Ok(file)
    }

    fn open(&self) -> Result<Box<dyn DiskFile>> {
        self.disk.open(&self.path).at("open", &self.path)
    }
}
