//! Synced appends to a journal.

use std::io::ErrorKind;
use std::path::PathBuf;

use memchr::memrchr;

use super::entry::{Head, Intent};
use super::frame::Tip;
use super::outline::Outline;
use super::snapshot::Snapshot;
use crate::disk::{DiskFile, FileInfo};
use crate::error::{IoContext, Result, StoreError};
use crate::model::{AuditKey, Retention, Transition, encode};
use crate::sidecar::{CommitLock, Sidecar};

/// A journal, and where we left it.
pub(crate) struct Journal {
    sidecar: Sidecar,
    path: PathBuf,
    key: AuditKey,
    tip: Tip,
    /// The length of the snapshot that it starts with.
    snapshot_bytes: u64,
    /// Its metadata as we left it; `None` if someone else has touched it since it was checked.
    left: Option<FileInfo>,
    /// The same of the key's file.
    key_left: Option<FileInfo>,
    has_failed: bool,
}

impl Journal {
    /// Atomically replaces whatever journal there is.
    pub(crate) fn create(
        _: &CommitLock,
        sidecar: &Sidecar,
        key: &AuditKey,
        snapshot: Snapshot<'_>,
    ) -> Result<Self> {
        let (bytes, tip) = snapshot.encode(key)?;
        sidecar.write(&sidecar.journal_file(), &bytes)?;
        Self::at(sidecar, key, tip, tip.offset)
    }

    /// Goes on with the journal that has these `bytes`. It drops a torn append, and makes the last
    /// whole one durable, line break included.
    pub(crate) fn resume(
        _: &CommitLock,
        sidecar: &Sidecar,
        key: &AuditKey,
        outline: &Outline<'_>,
    ) -> Result<Self> {
        let (path, bytes, end) = (outline.path, outline.bytes, outline.tip.offset as usize);
        let file = sidecar.disk().open(path).at("open", path)?;
        if let Some(torn) = bytes.get(end..).filter(|torn| !torn.is_empty()) {
            file.truncate(end as u64).at("repair", path)?;
            if !torn.trim_ascii().is_empty() {
                tracing::warn!("dropped the torn end of {}", path.display());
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
            written => written.at("repair", path)?,
        }
        file.sync_data().at("sync", path)?;
        Self::at(sidecar, key, outline.tip, outline.snapshot_bytes)
    }

    fn at(sidecar: &Sidecar, key: &AuditKey, tip: Tip, snapshot_bytes: u64) -> Result<Self> {
        let path = sidecar.journal_file();
        Ok(Self {
            left: sidecar.disk().info_if_present(&path)?,
            key_left: sidecar.disk().info_if_present(&sidecar.key_file())?,
            sidecar: sidecar.clone(),
            path,
            key: key.clone(),
            tip,
            snapshot_bytes,
            has_failed: false,
        })
    }

    pub(crate) fn key(&self) -> &AuditKey {
        &self.key
    }

    /// After a failure the page cache may hold what the disk does not, so it must be written anew.
    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Leaves the outcome of its last intent to recovery.
    pub(crate) fn fail(&mut self) {
        self.has_failed = true;
    }

    /// Whether nobody has touched it or its key, going by their metadata.
    pub(crate) fn is_untouched(&self) -> Result<bool> {
        Ok(self.left.is_some() && self.metadata()? == [self.left, self.key_left])
    }

    /// Whether it and its key are as we left them, going by every byte.
    pub(crate) fn is_intact(&mut self) -> Result<bool> {
        let (metadata, sidecar) = (self.metadata()?, &self.sidecar);
        let bytes = sidecar.read_journal()?.unwrap_or_default();
        let is_intact = sidecar.holds(&sidecar.key_file(), self.key.as_bytes())?
            && bytes.len() as u64 == self.tip.offset
            && self.outline(&bytes).is_ok();
        if is_intact {
            [self.left, self.key_left] = metadata;
        }
        Ok(is_intact)
    }

    /// Reads its `bytes`, unless they end elsewhere than we left it.
    pub(crate) fn outline<'a>(&'a self, bytes: &'a [u8]) -> Result<Outline<'a>> {
        let outline = Outline::read(&self.path, bytes, &self.key)?;
        (outline.tip == self.tip)
            .then_some(outline)
            .ok_or_else(|| self.replaced())
    }

    fn metadata(&self) -> Result<[Option<FileInfo>; 2]> {
        let info = |path| self.sidecar.disk().info_if_present(path);
        Ok([info(&self.path)?, info(&self.sidecar.key_file())?])
    }

    /// Whether the appends are more than `times` what a snapshot is worth. Growth is geometric, so
    /// each byte is rewritten a bounded number of times.
    pub(crate) fn has_outgrown_snapshot(&self, retention: Retention, times: u64) -> bool {
        let appended = self.tip.offset - self.snapshot_bytes;
        appended / times > retention.slack_bytes.max(self.snapshot_bytes / 2)
    }

    /// Counts all of it as its snapshot, so that no compaction is tried until it has grown again.
    pub(crate) fn put_off_compaction(&mut self) {
        self.snapshot_bytes = self.tip.offset;
    }

    /// Appends an entry.
    pub(crate) fn append(
        &mut self,
        _: &CommitLock,
        head: &Head,
        transitions: &[Transition],
    ) -> Result<()> {
        let (line, tip) = self.line(head, transitions)?;
        self.write(&line, tip)
    }

    /// Appends an intent, and blanks for its outcome to overwrite: a full disk must stop a commit
    /// before the swap, not after.
    pub(crate) fn intend(
        &mut self,
        _: &CommitLock,
        intent: Intent,
        transitions: &[Transition],
    ) -> Result<()> {
        let (mut line, tip) = self.line(&Head::Intent(intent), transitions)?;
        let end = line.len();
        tip.then(&self.key, &Head::Done.encode()?, [""; 0], &mut line);
        line[end..].fill(b' ');
        self.write(&line, tip)
    }

    /// Takes back an append that failed. Until this succeeds it may yet count.
    pub(crate) fn retract(&mut self, _: &CommitLock) -> Result<()> {
        let file = self.open_uncut()?;
        let cut = file.truncate(self.tip.offset);
        cut.and_then(|()| file.sync_data()).at("repair", &self.path)
    }

    fn line(&self, head: &Head, transitions: &[Transition]) -> Result<(Vec<u8>, Tip)> {
        let events = transitions.iter().map(|step| encode(&step.event));
        let events = events.collect::<Result<Vec<_>>>()?;
        let mut line = Vec::with_capacity(events.iter().map(|e| e.len() + 2).sum::<usize>() + 512);
        let tip = self.tip.then(&self.key, &head.encode()?, events, &mut line);
        Ok((line, tip))
    }

    fn write(&mut self, bytes: &[u8], tip: Tip) -> Result<()> {
        self.has_failed = true;
        let (file, path) = (self.open_uncut()?, &self.path);
        file.write_at(bytes, self.tip.offset)
            .at("append to", path)?;
        // Before the sync, which is long enough for someone else's change to hide in.
        if self.left.is_some() {
            self.left = Some(file.info().at("read", path)?);
        }
        file.sync_data().at("sync", path)?;
        (self.tip, self.has_failed) = (tip, false);
        Ok(())
    }

    /// An append past the end of a shorter journal would later be dropped as a torn one.
    fn open_uncut(&mut self) -> Result<Box<dyn DiskFile>> {
        let file = self
            .sidecar
            .disk()
            .open(&self.path)
            .at("open", &self.path)?;
        let found = file.info().at("read", &self.path)?;
        self.left.take_if(|left| *left != found);
        if found.bytes < self.tip.offset {
            return Err(self.replaced());
        }
        Ok(file)
    }

    fn replaced(&self) -> StoreError {
        StoreError::damaged(&self.path, "was replaced or cut short under the daemon")
    }
}
