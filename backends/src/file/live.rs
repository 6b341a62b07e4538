//! Making what an editor wrote durable, which the editor may not have done.

use std::io::ErrorKind;

use mixprops_text::RecordText;

use crate::disk::sync_folder_of;
use crate::error::{IoContext, Result, StoreError};
use crate::sidecar::{RecordFile, is_operators_to_fix};

/// What is known of the record file's pages.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pages {
    /// A sync that succeeds makes them durable.
    Sound,
    /// A sync has failed. A later one proves nothing, until a swap has replaced the file.
    Suspect,
}

impl Pages {
    /// Syncs the record file and the folder entries that lead to it, as far as they exist.
    pub(super) fn sync(&mut self, file: &RecordFile) -> Result<()> {
        let (disk, path) = (file.sidecar().disk(), file.path());
        let target = match disk.sync(path).and_then(|()| disk.resolve(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound || is_operators_to_fix(&error) => {
                path.to_owned()
            }
            target => target
                .at("sync", path)
                .inspect_err(|_| *self = Self::Suspect)?,
        };
        sync_folder_of(disk, &target)?;
        if target != path {
            sync_folder_of(disk, path)?;
        }
        Ok(())
    }

    /// Makes a hand edit durable.
    pub(super) fn secure_edit(&mut self, file: &RecordFile, edited: &RecordText) -> Result<()> {
        self.sync(file)?;
        let (sidecar, edited) = (file.sidecar(), edited.as_str().as_bytes());
        // An earlier save was read but a later one synced: start over with that. What has only been
        // appended since is the next edit, or a stream of appends would let none in.
        if sidecar.holds(file.path(), edited)? || sidecar.disk().starts_with(file.path(), edited)? {
            Ok(())
        } else {
            Err(StoreError::Changed)
        }
    }
}
