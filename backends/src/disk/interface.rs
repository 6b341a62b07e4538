//! What we ask of a filesystem.

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::Loss;
use crate::clock::Clock;
use crate::error::{IoContext, Result, StoreError};

/// The largest record file that is read, or written.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// The machine that we run on.
#[derive(Clone)]
pub struct Host {
    /// Its files.
    pub disk: Arc<dyn Disk>,
    /// Its time.
    pub clock: Arc<dyn Clock>,
}

/// File operations. None of them syncs unless that is its name.
pub trait Disk: Send + Sync {
    /// The content of a regular file, or `FileTooLarge` if it has more than `limit` bytes.
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>>;

    /// Shows a file to `accepts`, piece by piece. Returns its metadata if it is there, has this
    /// many `bytes`, was accepted whole and did not change meanwhile.
    fn scan(
        &self,
        path: &Path,
        bytes: usize,
        accepts: &mut dyn FnMut(&[u8]) -> bool,
    ) -> io::Result<Option<FileInfo>>;

    /// The metadata of whatever `path` leads to.
    fn info(&self, path: &Path) -> io::Result<FileInfo>;

    /// Whether any process has the file open for writing; `None` if the system will not say.
    fn has_writer(&self, path: &Path) -> Option<bool>;

    /// Whether this process may write the file, as far as its permissions go. A missing one it may.
    fn may_write(&self, path: &Path) -> bool;

    /// The names in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// `path` with every symlink followed. Its last part need not exist.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    /// What the symlink at `path` says.
    fn read_link(&self, path: &Path) -> io::Result<PathBuf>;

    /// Makes one folder; `AlreadyExists` if it is there.
    fn create_folder(&self, path: &Path, mode: u32) -> io::Result<()>;

    /// Makes an empty file; `AlreadyExists` if it is there.
    fn create(&self, path: &Path, access: Access<'_>) -> io::Result<Box<dyn DiskFile>>;

    /// Opens a file that exists, to read and write.
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;

    /// Makes a file's content, or a folder's entries, durable.
    fn sync(&self, path: &Path) -> io::Result<()>;

    /// Renames atomically; `Unsupported` if the filesystem lacks this kind of rename.
    fn rename(&self, from: &Path, to: &Path, how: Rename) -> io::Result<()>;

    /// Removes a file.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Locks a file or a folder that exists. `None` if another's lock is in the way.
    fn try_lock(&self, path: &Path, kind: LockKind) -> io::Result<Option<Lock>>;
}

impl dyn Disk + '_ {
    /// Whether the file at `path` has exactly this content. A missing file has not.
    pub fn holds(&self, path: &Path, expected: &[u8]) -> io::Result<bool> {
        Ok(self.info_if_holds(path, expected)?.is_some())
    }

    /// The metadata of the file at `path`, if it has exactly this content.
    pub(crate) fn info_if_holds(
        &self,
        path: &Path,
        expected: &[u8],
    ) -> io::Result<Option<FileInfo>> {
        let mut rest = expected;
        let mut is_next = |piece: &[u8]| rest.split_off(..piece.len()) == Some(piece);
        self.scan(path, expected.len(), &mut is_next)
    }

    /// The content of a file no larger than a record file; `None` if there is none.
    pub fn read_if_present(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let read = self.read(path, MAX_FILE_BYTES);
        read.if_present().at("read", path)
    }

    /// Whether the file at `path` has `text`, and perhaps more after it.
    pub(crate) fn starts_with(&self, path: &Path, text: &[u8]) -> Result<bool> {
        Ok(self
            .read_if_present(path)?
            .is_some_and(|it| it.starts_with(text)))
    }

    /// The metadata at `path`; `None` if it leads nowhere.
    pub(crate) fn info_if_present(&self, path: &Path) -> Result<Option<FileInfo>> {
        self.info(path).if_present().at("read", path)
    }

    /// Whether `path` still leads to what `lock` is on.
    pub(crate) fn is_in_place(&self, lock: &Lock, path: &Path) -> Result<bool> {
        let found = self.info_if_present(path)?;
        Ok(found.is_some_and(|found| found.identity == lock.identity))
    }

    /// `path` with its folder resolved, and each step from there if it is a symlink.
    pub fn link_chain(&self, path: &Path) -> Vec<PathBuf> {
        let in_real_folder = |path: &Path| {
            let folder = self.resolve(crate::paths::folder_of(path)).ok()?;
            Some(folder.join(path.file_name()?))
        };
        let follow =
            |link: &PathBuf| in_real_folder(&link.parent()?.join(self.read_link(link).ok()?));
        let chain = std::iter::successors(in_real_folder(path), follow);
        chain.take(MAX_LINKS).collect()
    }
}

/// As many symlinks as Linux follows in one path.
pub(super) const MAX_LINKS: usize = 40;

/// An open file.
pub trait DiskFile: Send + Sync {
    /// Its metadata.
    fn info(&self) -> io::Result<FileInfo>;
    /// Fills `buffer` from `offset`.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    /// Writes all of `bytes` at `offset`.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// Writes the content of a new file, and may set the disk to work on it ahead of a sync.
    fn fill(&self, bytes: &[u8]) -> io::Result<()> {
        self.write_at(bytes, 0)
    }
    /// Cuts it to `size` bytes.
    fn truncate(&self, size: u64) -> io::Result<()>;
    /// Makes its content, length, mode and owner durable.
    fn sync(&self) -> io::Result<()>;
    /// Makes its content and length durable.
    fn sync_data(&self) -> io::Result<()>;
    /// What it lacks of the file that it was made [like](Access::Like).
    fn losses(&self) -> &[Loss] {
        &[]
    }
}

/// Metadata that differs after any change of a file, so that one shows without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    /// The device and the inode.
    pub identity: (u64, u64),
    /// Its length.
    pub bytes: u64,
    /// Its ctime, which unlike the mtime cannot be set back.
    pub changed: (i64, i64),
    /// Its permission bits.
    pub mode: u32,
    /// Its user and its group.
    pub owner: (u32, u32),
    /// How many more names a regular file has.
    pub other_links: u64,
}

impl FileInfo {
    /// A rename would replace a file whatever its mode, but whoever took every write bit off it
    /// wants it left alone.
    pub(crate) fn require_writable(&self, path: &Path) -> Result<()> {
        if self.mode & 0o222 == 0 {
            return Err(StoreError::ReadOnly(path.to_owned()));
        }
        Ok(())
    }
}

/// A held `flock`, released on drop.
pub struct Lock {
    /// The device and the inode that it is on.
    pub identity: (u64, u64),
    /// Keeps it held.
    pub holder: Box<dyn Any + Send + Sync>,
}

/// Whom a lock keeps out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    /// Everyone.
    Exclusive,
    /// Only who wants it exclusively.
    Shared,
}

/// Who may read and write a new file.
#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// This mode, whatever the umask.
    Mode(u32),
    /// Whoever may use this file, which is in the same folder. Its attributes are copied too.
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
