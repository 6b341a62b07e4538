//! The declaration that a daemon last registered, kept for the offline commands and for upgrades.

use std::path::PathBuf;

use mixprops_schema::{Declaration, StoredError};

use super::Sidecar;
use crate::atomic::sync_folder_of;
use crate::disk::Rename;
use crate::error::{IoContext, Result, StoreError};
use crate::journal::{FORMAT, claimed_format};

impl Sidecar {
    /// Where the declaration is kept.
    pub fn declaration_file(&self) -> PathBuf {
        self.folder.join("schema.spec.mix")
    }

    /// The service's name and the declaration, if a daemon has registered the namespace.
    pub fn registered(&self) -> Result<Option<(String, Declaration)>> {
        let path = self.declaration_file();
        let Some(bytes) = self.read_small(&path)? else {
            return Ok(None);
        };
        match Declaration::from_stored(&String::from_utf8_lossy(&bytes)) {
            Ok(stored) => Ok(Some(stored)),
            Err(StoredError::Newer(found)) => Err(StoreError::NewerFormat { path, found }),
            Err(_) => Err(StoreError::damaged(&path, "is damaged")),
        }
    }

    /// Refuses a journal, or else a database, that a later release wrote.
    pub fn check_format(&self) -> Result<()> {
        let path = self.journal_file();
        let Some(file) = self.disk.open(&path).if_present().at("open", &path)? else {
            #[cfg(feature = "sqlite")]
            crate::sqlite::check_format(self)?;
            return Ok(());
        };
        let mut start = vec![0; file.size().at("read", &path)?.min(512) as usize];
        file.read_at(&mut start, 0).at("read", &path)?;
        match claimed_format(&start) {
            Some(found) if found > FORMAT => Err(StoreError::NewerFormat { path, found }),
            _ => Ok(()),
        }
    }

    /// Records the declaration in force.
    pub fn register(&self, service: &str, declaration: &Declaration) -> Result<()> {
        let _lock = self.lock_commits()?;
        if mixprops_text::Format::of_storage(declaration.storage).is_none() {
            // A file store does this when it is loaded.
            self.sweep()?;
        }
        self.write_if_different(&self.folder.join(".gitignore"), b"*\n")?;
        let text = declaration.to_stored(service);
        self.write_if_different(&self.declaration_file(), text.as_bytes())
    }

    /// Whether the sidecar's folder is there.
    pub fn exists(&self) -> Result<bool> {
        let names = self.disk.list(&self.folder).if_present();
        Ok(names.at("list", &self.folder)?.is_some())
    }

    /// Moves the files of a namespace's former name here. The sidecar moves last, so a crash on
    /// the way leaves the job to be done again.
    pub fn take_over(&self, former: &Self, declaration: &Declaration) -> Result<()> {
        if let Some(format) = mixprops_text::Format::of_storage(declaration.storage) {
            let (from, to) = (former.record_file(format), self.record_file(format));
            crate::file::rename_without_replacing(&*self.disk, &from, &to)
                .if_present()
                .at("rename", &from)?;
            sync_folder_of(&*self.disk, &to)?;
        }
        (self
            .disk
            .rename(&former.folder, &self.folder, Rename::Replace))
        .at("rename", &former.folder)?;
        sync_folder_of(&*self.disk, &self.folder)
    }
}
