//! Writing a file of our own, or making a folder, so that a crash leaves the old state or the new.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::access::Loss;
use super::interface::{Access, Disk, DiskFile, Rename};
use crate::error::{IoContext, Result};
use crate::paths::{folder_of, name_of};

const UNFINISHED_SUFFIX: &str = ".new";

/// Durably puts `bytes` at `path`, whatever is there. An operator's file takes a swap instead.
pub(crate) fn write_atomically(disk: &dyn Disk, path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically_by(disk, path, |file| {
        file.write_at(bytes, 0).at("write a new", path)
    })
}

/// The same for what `write` puts into the new file.
pub(crate) fn write_atomically_by<T>(
    disk: &dyn Disk,
    path: &Path,
    write: impl FnOnce(&dyn DiskFile) -> Result<T>,
) -> Result<T> {
    let unfinished = beside(path, &random_tag(), UNFINISHED_SUFFIX);
    let file = disk
        .create(&unfinished, Access::PRIVATE)
        .in_folder("stage a new", path)?;
    let finish = || {
        let written = write(&*file)?;
        file.sync().at("write a new", path)?;
        drop(file);
        disk.rename(&unfinished, path, Rename::Replace)
            .in_folder("replace", path)?;
        Ok(written)
    };
    let written = finish().inspect_err(|_| discard(disk, &unfinished))?;
    sync_folder_of(disk, path).map(|()| written)
}

/// Whether a file with this name is what a crash left of [`write_atomically`].
pub(crate) fn is_unfinished(name: &str) -> bool {
    name.starts_with('.') && name.ends_with(UNFINISHED_SUFFIX)
}

/// Writes and syncs the file `aside`, which is to replace `path`. On failure none is left.
pub(crate) fn write_new(
    disk: &dyn Disk,
    path: &Path,
    aside: &Path,
    bytes: &[u8],
    access: Access<'_>,
) -> Result<Vec<Loss>> {
    let sync = |file: &dyn DiskFile| file.sync();
    write_new_syncing_by(disk, path, aside, bytes, access, sync).map(|(losses, ())| losses)
}

/// The same, but `sync` is to sync it, and may do more.
pub(super) fn write_new_syncing_by<T>(
    disk: &dyn Disk,
    path: &Path,
    aside: &Path,
    bytes: &[u8],
    access: Access<'_>,
    sync: impl FnOnce(&dyn DiskFile) -> io::Result<T>,
) -> Result<(Vec<Loss>, T)> {
    let file = disk.create(aside, access).in_folder("stage a new", path)?;
    file.fill(bytes)
        .and_then(|()| Ok((file.losses().to_vec(), sync(&*file)?)))
        .at("write a new", path)
        .inspect_err(|_| discard(disk, aside))
}

/// The dotfile `.<name>.<tag><suffix>` beside `path`.
pub(crate) fn beside(path: &Path, tag: &str, suffix: &str) -> PathBuf {
    folder_of(path).join(format!(".{}.{tag}{suffix}", name_of(path)))
}

pub(super) fn random_tag() -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(10)
        .collect()
}

/// Removes a file that nothing needs. One that stays behind is swept at the next start.
pub(crate) fn discard(disk: &dyn Disk, path: &Path) {
    if let Err(error) = disk.remove(path).if_present() {
        tracing::warn!("cannot remove {}: {error}", path.display());
    }
}

pub(crate) fn sync_folder_of(disk: &dyn Disk, path: &Path) -> Result<()> {
    let folder = folder_of(path);
    disk.sync(folder).at("sync", folder)
}

/// Makes a folder and its missing parents, durably.
pub(crate) fn ensure_folder(disk: &dyn Disk, path: &Path, mode: u32) -> Result<()> {
    let mut made = disk.create_folder(path, mode);
    let parent = folder_of(path);
    if parent != path && matches!(&made, Err(error) if error.kind() == ErrorKind::NotFound) {
        ensure_folder(disk, parent, 0o755)?;
        made = disk.create_folder(path, mode);
    }
    match made {
        Ok(()) => sync_folder_of(disk, path),
        // A process killed just after making it has not synced it. A parent that we cannot open
        // is not one that we made it in.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => match disk.sync(parent) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
            synced => synced.at("sync", parent),
        },
        Err(error) => Err(error).in_folder("create", path),
    }
}
