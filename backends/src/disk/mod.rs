//! The one door to the filesystem, so that a simulated disk can stand in for it.

mod os;
mod platform;

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};

pub use os::OsDisk;

/// File operations. None of them syncs unless that is its name.
pub trait Disk: Send + Sync {
    /// The content of a regular file, or `FileTooLarge` if it has more than `limit` bytes.
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>>;

    /// Whether the file at `path` has exactly this content. A missing file has not.
    fn holds(&self, path: &Path, expected: &[u8]) -> io::Result<bool>;

    /// The names in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// `path` with every symlink followed. Its last part need not exist.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    /// Makes one folder; `AlreadyExists` if it is there.
    fn create_folder(&self, path: &Path, mode: u32) -> io::Result<()>;

    /// Makes an empty file named `<prefix><random><suffix>`.
    fn create_unique(
        &self,
        folder: &Path,
        affixes: [&str; 2],
        access: Access<'_>,
    ) -> io::Result<(PathBuf, Box<dyn DiskFile>)>;

    /// Opens a file that exists, to read and write.
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;

    /// Makes a file's content, or a folder's entries, durable.
    fn sync(&self, path: &Path) -> io::Result<()>;

    /// Renames atomically; `Unsupported` if the filesystem lacks this kind of rename.
    fn rename(&self, from: &Path, to: &Path, how: Rename) -> io::Result<()>;

    /// Removes a file.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Locks a folder, or a file that it makes if need be. `None` if someone else has the lock.
    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>>;
}

/// An open file.
pub trait DiskFile: Send {
    /// Its length in bytes.
    fn size(&self) -> io::Result<u64>;
    /// Fills `buffer` from `offset`.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    /// Writes all of `bytes` at `offset`.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// Cuts it to `size` bytes.
    fn truncate(&self, size: u64) -> io::Result<()>;
    /// Makes its content, length, mode and owner durable.
    fn sync(&self) -> io::Result<()>;
    /// Makes its content and length durable.
    fn sync_data(&self) -> io::Result<()>;
}

/// An exclusive lock, released on drop.
pub type Lock = Box<dyn Any + Send + Sync>;

/// Who may read and write a new file.
#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// This mode, whatever the umask.
    Mode(u32),
    /// The mode, access list, group and (where allowed) owner of this file.
    Like(&'a Path),
}

impl Access<'_> {
    /// For the owner alone.
    pub const PRIVATE: Self = Self::Mode(0o600);
}

/// What a rename does to its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rename {
    /// Replaces it.
    Replace,
    /// Fails with `AlreadyExists` if there is one.
    NoReplace,
    /// Gives it the source's name.
    Exchange,
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
        Some(folder) => folder,
        None => path,
    }
}

/// The last part of `path`.
pub(crate) fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
