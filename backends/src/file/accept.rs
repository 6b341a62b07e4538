//! Records that the file, as it now is, is the accepted one.

use std::io::ErrorKind;
use std::time::Instant;

use super::FileStore;
use super::sighting::MAX_FILE_BYTES;
use crate::atomic::sync_folder_of;
use crate::digest::Digest;
use crate::error::{IoContext, Result, StoreError};
use crate::event::Transition;
use mixprops_text::RecordText;

impl FileStore {
    /// Takes the `text` of a sighting with this `hash` as the accepted one, with the events that
    /// lead to it. No text means that there is no file, which is fine without records.
    pub fn accept(
        &mut self,
        text: Option<RecordText>,
        hash: Option<Digest>,
        transitions: &[Transition],
    ) -> Result<()> {
        if hash != self.accepted_hash || !transitions.is_empty() || self.file_suspect {
            let _lock = self.file.sidecar.lock_commits()?;
            self.record_edit(text.as_ref(), hash, transitions)
                .inspect_err(|_| self.may_have_litter = true)?;
            self.note_trusted(transitions);
        }
        self.hold_text(text);
        Ok(())
    }

    pub(super) fn hold_text(&mut self, accepted: Option<RecordText>) {
        if accepted.is_some() {
            self.copy_lags_since.get_or_insert_with(Instant::now);
        }
        self.text = accepted;
    }

    fn record_edit(
        &mut self,
        text: Option<&RecordText>,
        hash: Option<Digest>,
        transitions: &[Transition],
    ) -> Result<()> {
        if let Some(text) = text {
            self.secure_edit(text)?;
            // A sync that follows a failed one proves nothing, so the same bytes go in afresh.
            if self.file_suspect {
                text.as_str().clone_into(&mut self.previous_text);
                return self.replace_text(text.as_str().as_bytes(), hash, transitions);
            }
        }
        self.append_commit(hash, transitions)
    }

    /// Makes a hand edit durable, and keeps what it replaced.
    pub(super) fn secure_edit(&mut self, edited: &RecordText) -> Result<()> {
        self.sync_record_file()?;
        let (sidecar, path) = (&self.file.sidecar, &self.file.path);
        // An earlier save was read but a later one synced: start over with that.
        if !sidecar
            .disk
            .holds(path, edited.as_str().as_bytes())
            .at("read", path)?
        {
            return Err(StoreError::Changed);
        }
        let copy = sidecar.accepted_file(self.file.format);
        let from_copy;
        let replaced = match &self.text {
            Some(text) => Some(text.as_str().as_bytes()),
            None => {
                let read = sidecar.disk.read(&copy, MAX_FILE_BYTES);
                from_copy = read.if_present().at("read", &copy)?;
                from_copy.as_deref()
            }
        };
        if let Some(replaced) = replaced.filter(|&old| old != edited.as_str().as_bytes()) {
            sidecar.keep_before_edit(self.file.format, replaced)?;
        }
        Ok(())
    }

    /// Syncs the record file and the folder entries that lead to it, as far as they exist.
    pub(super) fn sync_record_file(&mut self) -> Result<()> {
        let (disk, path) = (&*self.file.sidecar.disk, &self.file.path);
        let target = match disk.sync(path).and_then(|()| disk.resolve(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => path.clone(),
            Err(error) if super::sighting::is_operators_to_fix(&error) => path.clone(),
            target => (target.at("sync", path)).inspect_err(|_| self.file_suspect = true)?,
        };
        sync_folder_of(disk, &target)?;
        if target != *path {
            sync_folder_of(disk, path)?;
        }
        Ok(())
    }
}
