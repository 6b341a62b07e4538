//! Whether the names of a database's files still lead to the files that are open.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};

/// A device and an inode.
pub(super) type Identity = (u64, u64);

pub(super) fn identity_of(path: &Path) -> Result<Option<Identity>> {
    let found = fs::metadata(path).if_present().at("read", path)?;
    Ok(found.map(|file| (file.dev(), file.ino())))
}

/// The write-ahead log and its index, which stay while any connection is open.
pub(super) struct LogFiles(Vec<(PathBuf, Option<Identity>)>);

impl LogFiles {
    pub(super) fn paths(database: PathBuf) -> [PathBuf; 2] {
        ["-wal", "-shm"].map(|suffix| {
            let mut path = database.clone();
            path.as_mut_os_string().push(suffix);
            path
        })
    }

    pub(super) fn of(database: PathBuf) -> Result<Self> {
        let files = Self::paths(database).map(|path| identity_of(&path).map(|found| (path, found)));
        files.into_iter().collect::<Result<_>>().map(Self)
    }

    pub(super) fn is_in_place(&self) -> Result<bool> {
        (self.0.iter()).try_fold(true, |so_far, (path, ours)| {
            Ok(so_far && identity_of(path)? == *ours)
        })
    }
}
