//! The files that a crash or a failure leaves beside the record file.

use std::path::PathBuf;

use super::FileStore;
use super::commit::STAGED_SUFFIX;
use crate::atomic::staging_prefix;
use crate::disk::{folder_of, name_of};
use crate::error::{IoContext, Result};

impl FileStore {
    /// The files beside the record file, but for the displaced ones that we are minding.
    pub(super) fn neighbours(&self) -> Result<Vec<PathBuf>> {
        let target = self.file.target()?;
        let folder = folder_of(&target);
        let mut names = self.file.sidecar.disk.list(folder).at("list", folder)?;
        names.retain(|name| !self.lingering().any(|intent| intent.staged == *name));
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    /// Only names of exactly our making: an editor's or a script's dotfile is not ours to delete.
    fn strays(&self) -> Result<Vec<PathBuf>> {
        let prefix = staging_prefix(&self.file.target()?);
        let mut paths = self.neighbours()?;
        paths.retain(|path| {
            let name = name_of(path);
            let random = (name.strip_prefix(&prefix)).and_then(|n| n.strip_suffix(STAGED_SUFFIX));
            random.is_some_and(|random| random.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        });
        Ok(paths)
    }

    /// The caller holds the commit lock, and every intent has a durable outcome: until then these
    /// files are the proof of it.
    pub(super) fn sweep(&self) -> Result<()> {
        for path in self.strays()? {
            let removed = self.file.sidecar.disk.remove(&path);
            removed.if_present().at("remove", &path)?;
        }
        self.file.sidecar.sweep()
    }

    /// With no history to say what they are, any of them may hold an operator's save.
    pub(super) fn set_strays_aside(&self) -> Result<()> {
        for path in self.strays()? {
            if let Some(content) = self.read_displaced(&path)? {
                let name = format!("set-aside-{}", name_of(&path).trim_start_matches('.'));
                self.file.sidecar.keep(&name, &content)?;
            }
        }
        Ok(())
    }
}
