//! The declaration that a daemon last registered, kept for the operator's commands and for
//! upgrades.

use mixprops_schema::{Declaration, SchemaVersion, StoredError};
use mixprops_text::Format;
use serde::{Deserialize, Serialize};

use super::folder::Sidecar;
use super::locks::CommitLock;
use super::notes::Note;
use crate::disk::{Rename, rename_without_replacing, sync_folder_of};
use crate::error::{IoContext, Result, StoreError};

/// The highest version of the schema that the records have been served under. There is no such note
/// until a second version is registered.
#[derive(Serialize, Deserialize)]
struct Reached {
    version: SchemaVersion,
}

impl Note for Reached {
    const FILE: &str = "reached.mix";
}

impl Sidecar {
    /// The highest version of the schema that the records have been served under, unless there has
    /// been only one.
    pub fn reached_version(&self) -> Result<Option<SchemaVersion>> {
        Ok(self.note::<Reached>()?.map(|reached| reached.version))
    }

    pub(super) fn reach_version(&self, _: &CommitLock, version: SchemaVersion) -> Result<()> {
        self.write_note(&Reached { version })
    }

    /// The service's name and the declaration, if a daemon has registered the namespace.
    pub fn registered(&self) -> Result<Option<(String, Declaration)>> {
        let path = self.declaration_file();
        let Some(bytes) = self.disk().read_if_present(&path)? else {
            return Ok(None);
        };
        match Declaration::from_stored(&String::from_utf8_lossy(&bytes)) {
            Ok(stored) => Ok(Some(stored)),
            Err(StoredError::Newer(found)) => Err(StoreError::NewerFormat { path, found }),
            Err(_) => Err(StoreError::damaged(&path, "is damaged")),
        }
    }

    pub(super) fn has_registered(&self, service: &str, declaration: &Declaration) -> Result<bool> {
        self.holds(
            &self.declaration_file(),
            declaration.to_stored(service).as_bytes(),
        )
    }

    pub(crate) fn register(
        &self,
        lock: &CommitLock,
        service: &str,
        declaration: &Declaration,
    ) -> Result<()> {
        self.write_if_different(&self.folder().join(".gitignore"), b"*\n")?;
        // First, or a crash would lose the fact that a migration is due.
        if let Ok(Some((_, stored))) = self.registered()
            && stored.since_version != declaration.since_version
            && !self.has_note::<Reached>()?
        {
            self.reach_version(lock, stored.since_version)?;
        }
        let text = declaration.to_stored(service);
        self.write_if_different(&self.declaration_file(), text.as_bytes())
    }

    /// Moves the files of a namespace's former name here. The sidecar moves last, so a crash on
    /// the way leaves the job to be done again.
    pub(crate) fn take_over(&self, former: &Self, declaration: &Declaration) -> Result<()> {
        let disk = self.disk();
        if let Some(format) =
            Format::of_storage(declaration.storage).filter(|_| declaration.file.is_none())
        {
            let (from, to) = (former.record_file(format), self.record_file(format));
            rename_without_replacing(disk, &from, &to)
                .if_present()
                .at("rename", &from)?;
            sync_folder_of(disk, &to)?;
        }
        let moved = disk.rename(former.folder(), self.folder(), Rename::Replace);
        moved.at("rename", former.folder())?;
        sync_folder_of(disk, self.folder())
    }
}
