//! The texts that a restore can draw on: for comments and layout, and for secrets.

use std::fs;
use std::path::{Path, PathBuf};

use mixdata::Map;
use mixprops_backends::{Disk, MAX_FILE_BYTES, OsDisk, RecordFile, RecordText};

/// A version of the record file that parses.
pub(super) struct Copy {
    pub(super) text: RecordText,
    pub(super) entries: Map,
}

impl Copy {
    pub(super) fn read(file: &RecordFile, path: &Path) -> Option<Self> {
        Self::parse(file, OsDisk.read(path, MAX_FILE_BYTES).ok()?)
    }

    pub(super) fn parse(file: &RecordFile, bytes: Vec<u8>) -> Option<Self> {
        let (text, entries) = RecordText::parse(file.format(), bytes).ok()?;
        let content = text.as_str().trim_start_matches('\u{feff}');
        (!content.trim().is_empty()).then_some(Self { text, entries })
    }
}

/// The files that the daemon accepted, newest first, read one at a time.
pub(super) fn accepted(file: &RecordFile) -> impl Iterator<Item = Copy> {
    let sidecar = file.sidecar();
    let earlier = sidecar.copies_before_edits().unwrap_or_default();
    let last = sidecar.accepted_file(file.format());
    ([last].into_iter().chain(earlier.into_iter().rev())).filter_map(|path| Copy::read(file, &path))
}

/// Every text that might hold a secret: the file, the accepted copy, then the rest, newest first.
pub(super) fn all(file: &RecordFile) -> impl Iterator<Item = Copy> {
    let (sidecar, folder) = (file.sidecar(), file.sidecar().copies_folder());
    let names = OsDisk.list(&folder).unwrap_or_default().into_iter();
    let mut kept: Vec<PathBuf> = (names.filter(|name| !name.starts_with("set-aside-")))
        .map(|name| folder.join(name))
        .collect();
    kept.sort_by_cached_key(|path| fs::metadata(path).and_then(|it| it.modified()).ok());
    let first = [file.path().to_owned(), sidecar.accepted_file(file.format())];
    (first.into_iter().chain(kept.into_iter().rev())).filter_map(|path| Copy::read(file, &path))
}
