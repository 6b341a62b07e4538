//! The bytes of a journal. A large one is read through a window, so that it is never all in memory.

use std::ops::Range;
use std::path::{Path, PathBuf};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::de::DeserializeOwned;

use crate::disk::{DiskFile, FileInfo};
use crate::error::{IoContext, Result, StoreError};
use crate::model::decode;
use crate::sidecar::Sidecar;

/// How much of a journal is read or written at a time. It fits a processor's cache.
pub(super) const WINDOW_BYTES: usize = 256 << 10;

/// Where something lies in a journal.
pub(crate) type Span = Range<usize>;

pub(crate) struct Source {
    pub(super) path: PathBuf,
    length: usize,
    window: Mutex<Window>,
}

struct Window {
    /// With its metadata when it was opened; `None` if the window has all of it.
    file: Option<(Box<dyn DiskFile>, FileInfo)>,
    start: usize,
    bytes: Vec<u8>,
}

impl Source {
    /// The journal as it is now, whatever its daemon does next.
    pub(crate) fn read(sidecar: &Sidecar) -> Result<Option<Self>> {
        let bytes = sidecar.read_journal()?;
        Ok(bytes.map(|bytes| Self::whole(&sidecar.journal_file(), bytes)))
    }

    /// The journal, for its only writer.
    pub(crate) fn open(sidecar: &Sidecar) -> Result<Option<Self>> {
        let (disk, path) = (sidecar.disk(), sidecar.journal_file());
        let is_large = disk
            .info(&path)
            .is_ok_and(|it| it.bytes > WINDOW_BYTES as u64);
        let Some(Ok(file)) = is_large.then(|| disk.open(&path)) else {
            return Self::read(sidecar);
        };
        let info = file.info().at("read", &path)?;
        let mut source = Self::whole(&path, Vec::new());
        (source.length, source.window.get_mut().file) = (info.bytes as usize, Some((file, info)));
        Ok(Some(source))
    }

    pub(crate) fn whole(path: &Path, bytes: Vec<u8>) -> Self {
        Self {
            path: path.to_owned(),
            length: bytes.len(),
            window: Mutex::new(Window {
                file: None,
                start: 0,
                bytes,
            }),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.length
    }

    /// The bytes of `span`, as far as there are any. Nothing else can be read until they are dropped.
    pub(crate) fn get(&self, span: Span) -> Result<MappedMutexGuard<'_, [u8]>> {
        let wanted = span.start.min(self.length)..span.end.min(self.length);
        let mut window = self.window.lock();
        let Window { file, start, bytes } = &mut *window;
        if let Some((file, _)) = file
            && (wanted.start < *start || wanted.end > *start + bytes.len())
        {
            // It reads on in the direction that it is going.
            *start = match wanted.start < *start {
                true => wanted.start.min(wanted.end.saturating_sub(WINDOW_BYTES)),
                false => wanted.start,
            };
            let end = wanted.end.max(*start + WINDOW_BYTES).min(self.length);
            bytes.resize(end - *start, 0);
            file.read_at(bytes, *start as u64)
                .inspect_err(|_| bytes.clear())
                .at("read", &self.path)?;
        }
        Ok(MutexGuard::map(window, |it| {
            &mut it.bytes[wanted.start - it.start..wanted.end - it.start]
        }))
    }

    /// The bytes from `start` on: at least `least` of them unless it ends first, and any more that
    /// take no reading.
    pub(super) fn rest(&self, start: usize, least: usize) -> Result<MappedMutexGuard<'_, [u8]>> {
        drop(self.get(start..start + least)?);
        let end = {
            let window = self.window.lock();
            window.start + window.bytes.len()
        };
        self.get(start..end.max(start))
    }

    /// What `read` makes of the text of `span`.
    pub(crate) fn with_text<T>(&self, span: &Span, read: impl FnOnce(&str) -> T) -> Result<T> {
        let bytes = self.get(span.clone())?;
        let text =
            str::from_utf8(&bytes).map_err(|_| StoreError::damaged(&self.path, "is not text"))?;
        Ok(read(text))
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, item: &Span) -> Result<T> {
        self.with_text(item, |text| decode(&self.path, text))?
    }

    /// Items are read again after their seals were checked, so this must be asked before anything
    /// rests on them.
    pub(crate) fn require_unchanged(&self) -> Result<()> {
        match &self.window.lock().file {
            Some((file, opened)) if file.info().at("read", &self.path)? != *opened => {
                Err(StoreError::Changed)
            }
            _ => Ok(()),
        }
    }
}
