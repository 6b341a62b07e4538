//! Private copies of the record file.

use std::path::PathBuf;

use mixdata::Map;

use super::Sidecar;
use crate::atomic::{discard, ensure_folder, sync_folder_of};
use crate::error::{IoContext, Result};
use mixprops_text::Format;

const KEPT_EDITS: usize = 20;
const EDIT_PREFIX: &str = "before-edit-";
const CONFLICT_PREFIX: &str = "conflict-";

impl Sidecar {
    /// The copy of the record file as last accepted, which may lag.
    pub fn accepted_file(&self, format: Format) -> PathBuf {
        self.folder.join(format!("accepted.{}", format.extension()))
    }

    pub(crate) fn deleted_secrets_file(&self) -> PathBuf {
        self.folder.join("deleted.mix")
    }

    /// The secret fields of deleted records, by key, oldest first. A damaged file has none.
    pub fn deleted_secrets(&self) -> Result<Map> {
        let bytes = self.read_small(&self.deleted_secrets_file())?;
        let read = bytes.and_then(|bytes| mixdata::from_slice(&bytes).ok());
        Ok(read.unwrap_or_default())
    }

    /// The folder of earlier and conflicting files.
    pub fn copies_folder(&self) -> PathBuf {
        self.folder.join("copies")
    }

    /// Keeps the text that a hand edit replaces, and prunes the oldest such copies.
    pub fn keep_before_edit(&self, format: Format, text: &[u8]) -> Result<PathBuf> {
        let earlier = self.numbered_copies()?;
        if let Some((_, last)) = earlier.last()
            && self.disk.holds(last, text).unwrap_or(false)
        {
            // Whoever wrote it may have been killed before this.
            return sync_folder_of(&*self.disk, last).map(|()| last.clone());
        }
        let number = earlier
            .last()
            .map_or(0, |(number, _)| *number)
            .saturating_add(1);
        let name = format!("{EDIT_PREFIX}{number:06}.{}", format.extension());
        let path = self.keep(&name, text)?;
        for (_, old) in earlier.iter().rev().skip(KEPT_EDITS - 1) {
            discard(&*self.disk, old);
        }
        Ok(path)
    }

    /// The files that hand edits replaced, oldest first.
    pub fn copies_before_edits(&self) -> Result<Vec<PathBuf>> {
        let copies = self.numbered_copies()?.into_iter();
        Ok(copies.map(|(_, path)| path).collect())
    }

    /// The saves that a commit displaced.
    pub fn conflict_copies(&self) -> Result<Vec<PathBuf>> {
        let mut names = self.copy_names()?;
        names.retain(|name| name.starts_with(CONFLICT_PREFIX));
        names.sort_unstable();
        let folder = self.copies_folder();
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    /// The name of the copy of whatever was displaced to the name `staged`.
    pub(crate) fn conflict_name(staged: &str, format: Format) -> String {
        let staged = staged.trim_start_matches('.');
        format!("{CONFLICT_PREFIX}{staged}.{}", format.extension())
    }

    /// Durably writes a file into the folder of copies.
    pub fn keep(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let folder = self.copies_folder();
        ensure_folder(&*self.disk, &folder, 0o700)?;
        let path = folder.join(name);
        self.write(&path, bytes).map(|()| path)
    }

    pub(crate) fn copy_names(&self) -> Result<Vec<String>> {
        let folder = self.copies_folder();
        let names = self.disk.list(&folder).if_present().at("list", &folder)?;
        Ok(names.unwrap_or_default())
    }

    fn numbered_copies(&self) -> Result<Vec<(u64, PathBuf)>> {
        let numbered = self.copy_names()?.into_iter().filter_map(|name| {
            let (number, _) = name.strip_prefix(EDIT_PREFIX)?.split_once('.')?;
            Some((number.parse().ok()?, self.copies_folder().join(&name)))
        });
        let mut numbered: Vec<_> = numbered.collect();
        numbered.sort_unstable();
        Ok(numbered)
    }
}
