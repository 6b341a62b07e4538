//! Telling the writer and `status` what a write cost the record file, or is going to.

use serde::{Deserialize, Serialize};

use super::notes::Note;
use super::record_file::RecordFile;
use crate::disk::Loss;
use crate::error::{IoContext, Result};
use crate::paths::quoted;

/// The losses of the last write that had any. They stand while the file has the owner and the mode
/// that it left.
#[derive(Serialize, Deserialize)]
struct LostAccess {
    owner: (u32, u32),
    mode: u32,
    losses: Vec<Loss>,
}

impl Note for LostAccess {
    const FILE: &str = "lost-access.mix";
    const HEADING: &str = "# What a write cost the record file. Remove this to end the warning.\n";
}

impl RecordFile {
    /// Takes note of the losses of a write that has landed.
    pub(crate) fn note_losses(&self, mut losses: Vec<Loss>) {
        self.untold_losses.lock().extend(losses.iter().cloned());
        losses.retain(|loss| *loss != Loss::HardLinks);
        // The note only informs, so its failure is not the write's.
        if let Err(error) = self.write_losses(losses) {
            tracing::warn!("no note for `mixprops status`: {error}");
        }
    }

    fn write_losses(&self, losses: Vec<Loss>) -> Result<()> {
        if losses.is_empty() {
            return Ok(());
        }
        let info = self.sidecar().disk().info(self.path());
        let info = info.at("read", self.path())?;
        self.sidecar().write_note(&LostAccess {
            owner: info.owner,
            mode: info.mode,
            losses,
        })
    }

    /// What this process's writes have cost the file since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        let losses = std::mem::take(&mut *self.untold_losses.lock());
        losses.iter().map(|it| it.describe(self.path())).collect()
    }

    /// What the next write would run into, and what an earlier one cost that is not yet mended.
    pub fn access_warnings(&self) -> Vec<String> {
        let (sidecar, path) = (self.sidecar(), self.path());
        let Ok(info) = sidecar.disk().info(path) else {
            return Vec::new();
        };
        let mut warnings =
            Vec::from_iter(info.require_writable(path).err().map(|it| it.to_string()));
        if info.other_links > 0 {
            warnings.push(format!(
                "{} has another hard link, which the next write leaves with the old text; use a symlink instead",
                path.display()
            ));
        }
        match sidecar.note::<LostAccess>() {
            Ok(Some(lost)) if (lost.owner, lost.mode) == (info.owner, info.mode) => {
                let note = quoted(&sidecar.note_file::<LostAccess>());
                let warn =
                    |it: &Loss| format!("{}. `rm {note}` ends this warning", it.describe(path));
                warnings.extend(lost.losses.iter().map(warn));
            }
            Ok(_) => {}
            Err(error) => warnings.push(error.to_string()),
        }
        warnings
    }
}
