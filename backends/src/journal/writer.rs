//! Synced appends to a journal.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use mixprops_schema::Declaration;

use super::entry::{Head, Intent};
use super::frame::{FORMAT, Tip};
use super::lines::Lines;
use super::outline::Outline;
use super::snapshot::Snapshot;
use super::source::{Source, WINDOW_BYTES};
use crate::disk::{DiskFile, FileInfo, write_atomically_by};
use crate::error::{IoContext, Result, StoreError};
use crate::model::{AuditKey, Retention, Transition};
use crate::sidecar::{CommitLock, Sidecar};

/// A journal, and where we left it.
pub(crate) struct Journal {
    sidecar: Sidecar,
    declaration: Arc<Declaration>,
    path: PathBuf,
    key: AuditKey,
    tip: Tip,
    /// The length of the snapshot that it starts with.
    snapshot_bytes: u64,
    /// The length of the longest append since.
    longest_append: u64,
    /// Its metadata as we left it; `None` if someone else has touched it since it was checked.
    left: Option<FileInfo>,
    /// The same of the key's file.
    key_left: Option<FileInfo>,
    /// Its file, from an intent until its outcome. A service may have hundreds of
    /// namespaces, so none keeps a descriptor for longer.
    open: Option<Open>,
    has_failed: bool,
}

/// A file, and its identity.
type Open = (Box<dyn DiskFile>, (u64, u64));

/// The bytes of the next append, and where it leaves the journal.
pub(crate) struct Sealed {
    bytes: Vec<u8>,
    tip: Tip,
}

impl Journal {
    /// Atomically replaces whatever journal there is.
    pub(crate) fn create(
        _: &CommitLock,
        sidecar: &Sidecar,
        key: &AuditKey,
        snapshot: Snapshot<'_>,
    ) -> Result<Self> {
        let (path, declaration) = (&sidecar.journal_file(), snapshot.declaration);
        let tip = write_atomically_by(sidecar.disk(), path, |file| {
            let mut write =
                |bytes: &[u8], offset| file.write_at(bytes, offset).at("write a new", path);
            let mut lines = Lines::begin(key, FORMAT).spilling_to(&mut write);
            snapshot.write(&mut lines, key)?;
            let Lines { bytes, tip, .. } = lines;
            write(&bytes, tip.offset - bytes.len() as u64).map(|()| tip)
        })?;
        Self::at(sidecar, declaration, key, tip, tip.offset)
    }

    /// Goes on with the journal that has this `outline`. It drops a torn append, and makes the last
    /// whole one durable, line break included.
    pub(crate) fn resume(
        _: &CommitLock,
        sidecar: &Sidecar,
        declaration: &Arc<Declaration>,
        key: &AuditKey,
        outline: &Outline<'_>,
    ) -> Result<Self> {
        let (source, end) = (outline.source, outline.tip.offset as usize);
        let (path, start) = (&source.path, outline.last_entry);
        let was_ended = *source.get(end - 1..end)? == *b"\n";
        let is_blank = source.get(end..source.len())?.trim_ascii().is_empty();
        source.require_unchanged()?;
        let file = sidecar.disk().open(path).at("open", path)?;
        // If an earlier process failed to sync that append, its pages now pass for clean. Only
        // writing them again gets them to the disk.
        for offset in (start..end).step_by(WINDOW_BYTES) {
            let mut piece = source
                .get(offset..(offset + WINDOW_BYTES).min(end - 1))?
                .to_vec();
            piece.extend((offset + WINDOW_BYTES >= end).then_some(b'\n'));
            match file.write_at(&piece, offset as u64) {
                // A full copy-on-write disk cannot even do that, and reads should still be served.
                Err(error) if error.kind() == ErrorKind::StorageFull && was_ended => {}
                written => written.at("repair", path)?,
            }
        }
        if source.len() > end {
            file.truncate(end as u64).at("repair", path)?;
        }
        if !is_blank {
            tracing::warn!("dropped the torn end of {}", path.display());
        }
        file.sync_data().at("sync", path)?;
        Self::at(
            sidecar,
            declaration,
            key,
            outline.tip,
            outline.snapshot_bytes,
        )
    }

    fn at(
        sidecar: &Sidecar,
        declaration: &Arc<Declaration>,
        key: &AuditKey,
        tip: Tip,
        snapshot_bytes: u64,
    ) -> Result<Self> {
        let path = sidecar.journal_file();
        Ok(Self {
            left: sidecar.disk().info_if_present(&path)?,
            key_left: sidecar.disk().info_if_present(&sidecar.key_file())?,
            sidecar: sidecar.clone(),
            path,
            key: key.clone(),
            tip,
            snapshot_bytes,
            longest_append: 0,
            open: None,
            declaration: declaration.clone(),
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
        let source = self.source()?;
        let is_intact = sidecar.holds(&sidecar.key_file(), self.key.as_bytes())?
            && source.len() as u64 == self.tip.offset
            && match self.outline(&source, |_| false) {
                Err(StoreError::Damaged { .. }) => false,
                read => read.map(|_| true)?,
            };
        if is_intact {
            [self.left, self.key_left] = metadata;
        }
        Ok(is_intact)
    }

    /// Its bytes, of which there are none if it is missing.
    pub(crate) fn source(&self) -> Result<Source> {
        let source = Source::open(&self.sidecar)?;
        Ok(source.unwrap_or_else(|| Source::whole(&self.path, Vec::new())))
    }

    /// Reads them, with the swaps that are `wanted`, unless they end elsewhere than we left it.
    pub(crate) fn outline<'a>(
        &'a self,
        source: &'a Source,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Outline<'a>> {
        let outline = Outline::read(source, &self.key, wanted)?;
        (outline.tip == self.tip)
            .then_some(outline)
            .ok_or_else(|| self.replaced())
    }

    fn metadata(&self) -> Result<[Option<FileInfo>; 2]> {
        let info = |path| self.sidecar.disk().info_if_present(path);
        Ok([info(&self.path)?, info(&self.sidecar.key_file())?])
    }

    /// Whether the appends are more than a snapshot is worth. Growth is geometric, so each byte is
    /// rewritten a bounded number of times.
    pub(crate) fn has_outgrown_snapshot(&self, retention: Retention) -> bool {
        self.tip.offset - self.snapshot_bytes > self.room(retention)
    }

    /// Whether they are twice that. One huge commit is no sign that compaction lags.
    pub(crate) fn is_overdue(&self, retention: Retention) -> bool {
        let appended = self.tip.offset - self.snapshot_bytes;
        appended.saturating_sub(self.longest_append) / 2 > self.room(retention)
    }

    fn room(&self, retention: Retention) -> u64 {
        retention.slack_bytes.max(self.snapshot_bytes / 2)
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
        // A hand edit may change every record, so its entry is written as it is made.
        let (key, declaration) = (self.key.clone(), self.declaration.clone());
        let tip = self.tip;
        let mut spill = |bytes: &[u8], offset| self.put(bytes, offset).map(drop);
        let mut lines = Lines::after(&key, tip).spilling_to(&mut spill);
        lines.add_encoded(
            head,
            transitions
                .iter()
                .map(|it| it.told(&declaration.schema, &key)),
        )?;
        let Lines { bytes, tip, .. } = lines;
        self.write(&bytes, tip.offset - bytes.len() as u64, tip)
            .map(drop)
    }

    /// An intent, and blanks for its outcome to overwrite: a full disk must stop a commit before
    /// the swap, not after.
    pub(crate) fn seal_intent(&self, intent: Intent, events: Vec<String>) -> Result<Sealed> {
        let mut lines = Lines::after(&self.key, self.tip);
        lines
            .bytes
            .reserve(events.iter().map(|it| it.len() + 2).sum::<usize>() + 1024);
        lines.add(&Head::Intent(intent), events, |event, bytes| {
            bytes.extend_from_slice(event.as_bytes());
            Ok(())
        })?;
        let (tip, end) = (lines.tip, lines.bytes.len());
        lines.add_head(&Head::Done)?;
        let mut bytes = lines.bytes;
        bytes[end..].fill(b' ');
        Ok(Sealed { bytes, tip })
    }

    /// Appends an `intent` that was sealed since the last append.
    pub(crate) fn intend(&mut self, _: &CommitLock, intent: &Sealed) -> Result<()> {
        self.open = Some(self.write(&intent.bytes, self.tip.offset, intent.tip)?);
        Ok(())
    }

    /// Takes back an append that failed. Until this succeeds it may yet count.
    pub(crate) fn retract(&mut self, _: &CommitLock) -> Result<()> {
        let (file, _) = self.open_uncut()?;
        let cut = file.truncate(self.tip.offset);
        cut.and_then(|()| file.sync_data()).at("repair", &self.path)
    }

    /// Ends an append with these `bytes`, and makes it durable.
    fn write(&mut self, bytes: &[u8], offset: u64, tip: Tip) -> Result<Open> {
        let (file, identity) = self.put(bytes, offset)?;
        file.sync_data().at("sync", &self.path)?;
        self.longest_append = self.longest_append.max(tip.offset - self.tip.offset);
        (self.tip, self.has_failed) = (tip, false);
        Ok((file, identity))
    }

    fn put(&mut self, bytes: &[u8], offset: u64) -> Result<Open> {
        self.has_failed = true;
        let ((file, identity), path) = (self.open_uncut()?, &self.path);
        file.write_at(bytes, offset).at("append to", path)?;
        // Before the sync, which is long enough for someone else's change to hide in.
        if self.left.is_some() {
            self.left = Some(file.info().at("read", path)?);
        }
        Ok((file, identity))
    }

    /// An append past the end of a shorter journal would later be dropped as a torn one.
    fn open_uncut(&mut self) -> Result<Open> {
        let (disk, path) = (self.sidecar.disk(), &self.path);
        let still_in_place = self.open.take().and_then(|(file, identity)| {
            let found = disk.info(path).ok()?;
            (found.identity == identity).then_some((file, found))
        });
        let (file, found) = match still_in_place {
            Some(open) => open,
            None => {
                let file = disk.open(path).at("open", path)?;
                file.info().map(|found| (file, found)).at("read", path)?
            }
        };
        self.left.take_if(|left| *left != found);
        if found.bytes < self.tip.offset {
            return Err(self.replaced());
        }
        Ok((file, found.identity))
    }

    fn replaced(&self) -> StoreError {
        StoreError::damaged(&self.path, "was replaced or cut short under the daemon")
    }
}
