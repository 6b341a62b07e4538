//! The declaration that a daemon last registered, kept for the operator's commands and for
//! upgrades.

use mixprops_schema::{Declaration, StoredError};
use mixprops_text::Format;

use super::folder::Sidecar;
use super::locks::CommitLock;
use crate::disk::{Rename, rename_without_replacing, sync_folder_of};
use crate::error::{IoContext, Result, StoreError};

impl Sidecar {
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

    pub(super) fn register(
        &self,
        _: &CommitLock,
        service: &str,
        declaration: &Declaration,
    ) -> Result<()> {
        self.write_if_different(&self.folder().join(".gitignore"), b"*\n")?;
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
