//! Writing a whole file, or making a folder, so that a crash leaves the old state or the new.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk::{Access, Disk, OsDisk, Rename, folder_of, name_of};
use crate::error::{IoContext, Result, StoreError};
use crate::sidecar::Sidecar;

/// Ends the name of a file on its way to replacing another outside the commit protocol.
pub(crate) const REPLACEMENT_SUFFIX: &str = ".new";

/// Durably replaces the content of a file, unless that is no longer `old`. The file keeps its mode
/// and group, and a symlink stays one. If it is a namespace's file, no commit runs meanwhile.
pub fn replace_file(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let namespace = path.file_stem().unwrap_or_default().to_string_lossy();
    let sidecar = Sidecar::new(Arc::new(OsDisk), folder_of(path), &namespace);
    // Most files have no sidecar, and who may edit one need not be let into it.
    let _lock = match sidecar.lock_commits() {
        Err(busy @ StoreError::Busy(_)) => return Err(busy),
        lock => lock.ok(),
    };
    let target = OsDisk.resolve(path).at("resolve", path)?;
    if !OsDisk.holds(&target, old).at("read", path)? {
        return Err(StoreError::Changed);
    }
    write_atomically(&OsDisk, &target, new, Access::Like(&target))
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_is_replaced_only_while_it_is_as_it_was_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("accounts.mix");
        fs::write(&path, "a: 2").unwrap();

        let stale = replace_file(&path, b"a: 1", b"a: 1\n");
        assert!(matches!(stale, Err(StoreError::Changed)));
        assert_eq!(fs::read(&path).unwrap(), b"a: 2");

        replace_file(&path, b"a: 2", b"a: 2\n").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"a: 2\n");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
