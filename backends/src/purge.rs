//! Takes every former secret out of a namespace's files.

use std::path::PathBuf;

use mixprops_text::Format;

use crate::disk::sync_folder_of;
use crate::error::Result;
use crate::file::spent_files;
use crate::sidecar::{CommitLock, RecordFile, Sidecar, Vault};

/// The files of a namespace that may hold a former secret.
pub struct Purge<'a> {
    sidecar: &'a Sidecar,
    /// Its record file, and the accepted text; `None` for a database.
    file: Option<(&'a RecordFile, &'a [u8])>,
    /// Those that are to be removed.
    pub paths: Vec<PathBuf>,
}

impl<'a> Purge<'a> {
    /// Finds them. If there is a `file`, it must hold the accepted text, which is given with it.
    pub fn plan(
        lock: &CommitLock,
        sidecar: &'a Sidecar,
        file: Option<(&'a RecordFile, &'a [u8])>,
    ) -> Result<Self> {
        let format = file.map(|(file, _)| file.format());
        let other_formats = Format::ALL.into_iter().filter(|it| Some(*it) != format);
        let mut paths = sidecar.copies_with_secrets()?;
        for path in other_formats
            .map(|it| sidecar.accepted_file(it))
            .chain(Vault::files(sidecar))
        {
            paths.extend(sidecar.disk().info_if_present(&path)?.map(|_| path));
        }
        if let Some((file, _)) = file {
            paths.extend(spent_files(lock, file)?);
        }
        Ok(Self {
            sidecar,
            file,
            paths,
        })
    }

    /// Removes them, and clears the free pages and the log of a database.
    pub fn run(&self, lock: &CommitLock) -> Result<()> {
        let sidecar = self.sidecar;
        match self.file {
            // First, as the vault may have a present secret that the copy lacks.
            Some((file, text)) => {
                sidecar.write_if_different(&sidecar.accepted_file(file.format()), text)?;
                file.clear_abandoned(lock)?;
            }
            #[cfg(feature = "sqlite")]
            None => crate::sqlite::scrub(sidecar)?,
            #[cfg(not(feature = "sqlite"))]
            None => {}
        }
        for path in &self.paths {
            sidecar.remove(path)?;
            sync_folder_of(sidecar.disk(), path)?;
        }
        Ok(())
    }
}
