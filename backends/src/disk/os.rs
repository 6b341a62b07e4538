//! The real filesystem.

use std::fs::{self, DirBuilder, File, Metadata, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, StatVfsMountFlags, fstatvfs};
use rustix::io::Errno;

use super::access::{Loss, create_like};
use super::interface::{Access, Disk, DiskFile, FileInfo, Lock, LockKind, MAX_LINKS, Rename};
use super::platform;
use crate::error::IoContext;
use crate::paths::folder_of;

/// Small enough to stay in the processor's cache while it is compared, and below the size from
/// which glibc may map fresh pages for each buffer.
const SCAN_BYTES: usize = 96 << 10;
/// The disk writes one piece of this size while the next is copied.
const FILL_BYTES: usize = 512 << 10;

/// The operating system's files.
#[derive(Clone, Copy, Debug)]
pub struct OsDisk;

impl Disk for OsDisk {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let file = open_without_waiting(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::new(
                ErrorKind::InvalidInput,
                "not a regular file",
            ));
        }
        if metadata.len() <= limit {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(metadata.len() as usize)?;
            file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
            if bytes.len() as u64 <= limit {
                return Ok(bytes);
            }
        }
        let message = format!("larger than the limit of {} MiB", limit >> 20);
        Err(io::Error::new(ErrorKind::FileTooLarge, message))
    }

    fn scan(
        &self,
        path: &Path,
        bytes: usize,
        accepts: &mut dyn FnMut(&[u8]) -> bool,
    ) -> io::Result<Option<FileInfo>> {
        let Some(file) = open_without_waiting(path).if_present()? else {
            return Ok(None);
        };
        let before = file.metadata()?;
        if !before.is_file() || before.len() != bytes as u64 {
            return Ok(None);
        }
        let (mut left, mut buffer) = (bytes, Vec::<u8>::with_capacity(bytes.min(SCAN_BYTES)));
        while left > 0 {
            let room = &mut buffer.spare_capacity_mut()[..left.min(SCAN_BYTES)];
            match rustix::io::read(&file, room) {
                Ok((piece, _)) if !piece.is_empty() && accepts(piece) => left -= piece.len(),
                Ok(_) => return Ok(None),
                Err(Errno::INTR) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        drop(file);
        // A save during the scan would otherwise go unseen until after the swap.
        let after = self.info(path).if_present()?;
        Ok(after.filter(|after| *after == info(&before)))
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        Ok(info(&fs::metadata(path)?))
    }

    fn has_writer(&self, path: &Path) -> Option<bool> {
        match open_without_waiting(path).if_present().ok()? {
            Some(file) if file.metadata().ok()?.is_file() => platform::has_writer(&file),
            _ => Some(false),
        }
    }

    fn may_write(&self, path: &Path) -> bool {
        let access = rustix::fs::accessat(
            rustix::fs::CWD,
            path,
            rustix::fs::Access::WRITE_OK,
            rustix::fs::AtFlags::EACCESS,
        );
        matches!(access, Ok(()) | Err(Errno::NOENT))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        if let Some(path) = platform::without_links(path) {
            return Ok(path);
        }
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            if let Some(resolved) = fs::canonicalize(&path).if_present()? {
                return Ok(resolved);
            }
            let folder = fs::canonicalize(folder_of(&path))?;
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) => return Ok(folder.join(path.file_name().unwrap_or_default())),
            }
        }
        Err(Errno::LOOP.into())
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        fs::read_link(path)
    }

    fn create_folder(&self, path: &Path, mode: u32) -> io::Result<()> {
        DirBuilder::new().mode(mode).create(path)
    }

    fn create(&self, path: &Path, access: Access<'_>) -> io::Result<Box<dyn DiskFile>> {
        let (file, losses) = match access {
            Access::Mode(mode) => (create_with_mode(path, mode)?, Vec::new()),
            Access::Like(model) => create_like(model, path)?,
        };
        Ok(Box::new(OsFile { file, losses }))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let file = File::options().read(true).write(true).open(path)?;
        let losses = Vec::new();
        Ok(Box::new(OsFile { file, losses }))
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        let file = open_without_waiting(path)?;
        let is_read_only =
            || fstatvfs(&file).is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::RDONLY));
        match file.sync_all() {
            // Squashfs and its like cannot sync, and have nothing to.
            Err(error) if error.kind() == ErrorKind::InvalidInput && is_read_only() => Ok(()),
            synced => synced,
        }
    }

    fn rename(&self, from: &Path, to: &Path, how: Rename) -> io::Result<()> {
        match how {
            Rename::Replace => fs::rename(from, to),
            Rename::NoReplace | Rename::Exchange => platform::rename_carefully(from, to, how),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn try_lock(&self, path: &Path, kind: LockKind) -> io::Result<Option<Lock>> {
        // Read-only, so that a folder can be locked and closing raises no event for the watcher.
        let file = open_without_waiting(path)?;
        let locked = match kind {
            LockKind::Exclusive => file.try_lock(),
            LockKind::Shared => file.try_lock_shared(),
        };
        match locked {
            Ok(()) => Ok(Some(Lock {
                identity: info(&file.metadata()?).identity,
                holder: Box::new(Flock(file)),
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

struct OsFile {
    file: File,
    losses: Vec<Loss>,
}

impl DiskFile for OsFile {
    fn info(&self) -> io::Result<FileInfo> {
        Ok(info(&self.file.metadata()?))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    fn fill(&self, bytes: &[u8]) -> io::Result<()> {
        for (piece, offset) in bytes.chunks(FILL_BYTES).zip((0..).step_by(FILL_BYTES)) {
            self.write_at(piece, offset)?;
            platform::start_writing_out(&self.file);
        }
        Ok(())
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    fn sync_data(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn losses(&self) -> &[Loss] {
        &self.losses
    }
}

struct Flock(File);

impl Drop for Flock {
    /// Closing is not enough while a child between `fork` and `exec` shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// A plain open would hang on a named pipe.
fn open_without_waiting(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn info(metadata: &Metadata) -> FileInfo {
    FileInfo {
        identity: (metadata.dev(), metadata.ino()),
        bytes: metadata.len(),
        changed: (metadata.ctime(), metadata.ctime_nsec()),
        mode: metadata.mode() & 0o7777,
        owner: (metadata.uid(), metadata.gid()),
        other_links: match metadata.is_file() {
            true => metadata.nlink().saturating_sub(1),
            false => 0,
        },
    }
}

fn create_with_mode(path: &Path, mode: u32) -> io::Result<File> {
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    file.set_permissions(Permissions::from_mode(mode))
        .inspect_err(|_| drop(fs::remove_file(path)))?;
    Ok(file)
}
