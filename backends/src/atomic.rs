//! Writing a whole file, or making a folder, so that a crash leaves the old state or the new.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::disk::{Access, Disk, OsDisk, Rename, folder_of, name_of};
use crate::error::{IoContext, Result};

/// Ends the name of a file on its way to replacing another outside the commit protocol.
pub(crate) const REPLACEMENT_SUFFIX: &str = ".new";

/// Durably replaces the content of a file. It keeps its mode and group, and a symlink stays one.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = OsDisk.resolve(path).at("resolve", path)?;
    write_atomically(&OsDisk, &target, bytes, Access::Like(&target))
}

/// Durably puts `bytes` at `path`, whether or not a file is there.
pub fn write_atomically(
    disk: &dyn Disk,
    path: &Path,
    bytes: &[u8],
    access: Access<'_>,
) -> Result<()> {
    let staged = stage(disk, path, REPLACEMENT_SUFFIX, bytes, access)?;
    disk.rename(&staged, path, Rename::Replace)
        .in_folder("replace", path)
        .inspect_err(|_| discard(disk, &staged))?;
    sync_folder_of(disk, path)
}

/// Writes and syncs a uniquely named dotfile beside `path`. On failure none is left.
pub(crate) fn stage(
    disk: &dyn Disk,
    path: &Path,
    suffix: &str,
    bytes: &[u8],
    access: Access<'_>,
) -> Result<PathBuf> {
    let (staged, file) = disk
        .create_unique(folder_of(path), [&staging_prefix(path), suffix], access)
        .in_folder("stage a new", path)?;
    file.write_at(bytes, 0)
        .and_then(|()| file.sync())
        .at("write a new", path)
        .inspect_err(|_| discard(disk, &staged))?;
    Ok(staged)
}

pub(crate) fn staging_prefix(path: &Path) -> String {
    format!(".{}.", name_of(path))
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
