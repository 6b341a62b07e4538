//! The texts that a restore can draw on: for comments and layout, and for secrets.

use std::fs;
use std::path::{Path, PathBuf};

use mixdata::{Map, Value};
use mixprops_backends::{Disk, MAX_FILE_BYTES, OsDisk, RecordFile};
use mixprops_schema::Schema;
use mixprops_text::{Format, RecordText};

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

/// The files that the daemon accepted in the present format, newest first, read one at a time.
pub(super) fn accepted(file: &RecordFile) -> impl Iterator<Item = Copy> {
    let sidecar = file.sidecar();
    let mut earlier = sidecar.copies_before_edits().unwrap_or_default();
    earlier.retain(|path| Format::of_path(path) == Some(file.format()));
    let last = sidecar.accepted_file(file.format());
    ([last].into_iter().chain(earlier.into_iter().rev())).filter_map(|path| Copy::read(file, &path))
}

/// The entries of every file that might hold a secret, in either format, the likeliest first.
pub(super) fn all(file: &RecordFile, schema: &Schema) -> impl Iterator<Item = Map> {
    let (sidecar, folder) = (file.sidecar(), file.sidecar().copies_folder());
    let names = OsDisk.list(&folder).unwrap_or_default().into_iter();
    let mut kept: Vec<PathBuf> = (names.filter(|name| !name.starts_with("set-aside-")))
        .map(|name| folder.join(name))
        .collect();
    kept.sort_by_cached_key(|path| fs::metadata(path).and_then(|it| it.modified()).ok());
    let current = |format| [sidecar.record_file(format), sidecar.accepted_file(format)];
    let others = (Format::ALL.into_iter()).filter(|&format| format != file.format());
    let paths = (current(file.format()).into_iter())
        .chain(others.flat_map(current))
        .chain(kept.into_iter().rev());
    let read = |path: PathBuf| {
        let format = Format::of_path(&path).unwrap_or(file.format());
        let parsed = RecordText::parse(format, OsDisk.read(&path, MAX_FILE_BYTES).ok()?);
        parsed.ok().map(|(_, entries)| entries)
    };
    let deleted = sidecar.deleted_secrets().unwrap_or_default();
    let deleted = match schema.canonical_key() {
        Some(key) => deleted.get(key).and_then(Value::as_map).cloned(),
        None => Some(deleted),
    };
    deleted.into_iter().chain(paths.filter_map(read))
}
