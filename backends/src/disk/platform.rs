//! The calls that only Linux has.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{OsStr, OsString};
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsRawFd, BorrowedFd};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Component, Path, PathBuf};

    use rustix::buffer::spare_capacity;
    use rustix::fs::{self, CWD, Mode, OFlags, RenameFlags, ResolveFlags, XattrFlags};
    use rustix::io::Errno;

    use crate::disk::interface::Rename;

    pub(crate) fn rename_carefully(from: &Path, to: &Path, how: Rename) -> io::Result<()> {
        let flags = match how {
            Rename::Replace => RenameFlags::empty(),
            Rename::NoReplace => RenameFlags::NOREPLACE,
            Rename::Exchange => RenameFlags::EXCHANGE,
        };
        fs::renameat_with(CWD, from, CWD, to, flags).map_err(|errno| match errno {
            Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP => io::ErrorKind::Unsupported.into(),
            other => other.into(),
        })
    }

    /// The absolute form of `path`, if it leads somewhere through no symlink and no `..`. This
    /// takes two calls, where `realpath` takes one for each part.
    pub(crate) fn without_links(path: &Path) -> Option<PathBuf> {
        let path = PathBuf::from_iter(std::path::absolute(path).ok()?.components());
        let (flags, how) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS);
        let is_direct = path.components().all(|part| part != Component::ParentDir)
            && fs::openat2(CWD, &path, flags, Mode::empty(), how).is_ok();
        is_direct.then_some(path)
    }

    /// Hands the file's dirty pages to the disk, without waiting. It promises nothing, and a
    /// failure to write them is left for the next sync to report.
    #[expect(unsafe_code, reason = "neither rustix nor nix wraps sync_file_range")]
    pub(crate) fn start_writing_out(file: &File) {
        // SAFETY: the descriptor is open, and the call touches no memory of ours.
        unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    /// The kernel grants a read lease just while nobody has the file open for writing. It grants
    /// none on another user's file, or on some filesystems.
    #[expect(unsafe_code, reason = "neither rustix nor nix wraps leases")]
    pub(crate) fn has_writer(file: &File) -> Option<bool> {
        const F_SETSIG: libc::c_int = 10;
        let fcntl = |command, argument: libc::c_int| {
            // SAFETY: the descriptor is open, and both commands take an int and touch no memory.
            let result = unsafe { libc::fcntl(file.as_raw_fd(), command, argument) };
            if result == 0 {
                Ok(())
            } else {
                Err(io::Error::last_os_error())
            }
        };
        // An open while we hold the lease signals us. SIGIO would kill; SIGURG is ignored.
        fcntl(F_SETSIG, libc::SIGURG).ok()?;
        match fcntl(libc::F_SETLEASE, libc::F_RDLCK) {
            // Closing is not enough while a child between `fork` and `exec` shares the descriptor.
            Ok(()) => fcntl(libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
            Err(error) => (error.kind() == io::ErrorKind::WouldBlock).then_some(true),
        }
    }

    /// The supplementary groups that the peer of a Unix socket had when it connected; `None` if the
    /// system does not tell.
    #[expect(unsafe_code, reason = "neither rustix nor nix wraps SO_PEERGROUPS")]
    pub fn peer_groups(socket: BorrowedFd<'_>) -> io::Result<Option<Vec<u32>>> {
        let mut groups: Vec<libc::gid_t> = Vec::new();
        loop {
            let mut bytes = size_of_val(&*groups) as libc::socklen_t;
            let (socket, buffer) = (socket.as_raw_fd(), groups.as_mut_ptr().cast());
            // SAFETY: the descriptor is open, and at most `bytes` bytes go into a buffer of that size.
            let result = unsafe {
                libc::getsockopt(
                    socket,
                    libc::SOL_SOCKET,
                    libc::SO_PEERGROUPS,
                    buffer,
                    &mut bytes,
                )
            };
            let failure = (result != 0).then(io::Error::last_os_error);
            // `bytes` is now the size of the whole list, which never changes.
            groups.resize(bytes as usize / size_of::<libc::gid_t>(), 0);
            match failure {
                None => return Ok(Some(groups)),
                Some(error) => match Errno::from_io_error(&error) {
                    Some(Errno::RANGE) => {}
                    Some(Errno::NOPROTOOPT) => return Ok(None),
                    _ => return Err(error),
                },
            }
        }
    }

    /// The most that Linux allows for an attribute's value, and for the names of a file's attributes.
    const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

    pub(crate) fn attribute_names(file: &File) -> io::Result<Vec<OsString>> {
        // Most files have none, and the kernel allocates as much room as it is offered.
        if fs::flistxattr(file, &mut [0_u8; 1]) == Ok(0) {
            return Ok(Vec::new());
        }
        let mut names = Vec::with_capacity(MAX_ATTRIBUTE_BYTES);
        if_any(fs::flistxattr(file, spare_capacity(&mut names)))?;
        let names = names.split(|&byte| byte == 0).filter(|it| !it.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    pub(crate) fn attribute(file: &File, name: impl AsRef<OsStr>) -> io::Result<Option<Vec<u8>>> {
        if if_any(fs::fgetxattr(file, name.as_ref(), &mut [0_u8; 0]))?.is_none() {
            return Ok(None);
        }
        let mut value = Vec::with_capacity(MAX_ATTRIBUTE_BYTES);
        let read = fs::fgetxattr(file, name.as_ref(), spare_capacity(&mut value));
        Ok(if_any(read)?.map(|_| value))
    }

    pub(crate) fn set_attribute(
        file: &File,
        name: impl AsRef<OsStr>,
        value: &[u8],
    ) -> io::Result<()> {
        Ok(fs::fsetxattr(
            file,
            name.as_ref(),
            value,
            XattrFlags::empty(),
        )?)
    }

    pub(crate) fn remove_attribute(file: &File, name: &str) -> io::Result<()> {
        if_any(fs::fremovexattr(file, name)).map(drop)
    }

    /// `None` if the file lacks the attribute, or its filesystem has no such thing.
    fn if_any<T>(result: Result<T, Errno>) -> io::Result<Option<T>> {
        match result {
            Err(Errno::NODATA | Errno::OPNOTSUPP) => Ok(None),
            result => Ok(Some(result?)),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    use std::ffi::{OsStr, OsString};
    use std::fs::File;
    use std::io;
    use std::os::fd::BorrowedFd;
    use std::path::{Path, PathBuf};

    use crate::disk::interface::Rename;

    pub(crate) fn without_links(_: &Path) -> Option<PathBuf> {
        None
    }

    pub(crate) fn start_writing_out(_: &File) {}

    pub(crate) fn rename_carefully(_: &Path, _: &Path, _: Rename) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn has_writer(_: &File) -> Option<bool> {
        None
    }

    /// Only Linux tells the supplementary groups of a socket's peer.
    pub fn peer_groups(_: BorrowedFd<'_>) -> io::Result<Option<Vec<u32>>> {
        Ok(None)
    }

    pub(crate) fn attribute_names(_: &File) -> io::Result<Vec<OsString>> {
        Ok(Vec::new())
    }

    pub(crate) fn attribute(_: &File, _: impl AsRef<OsStr>) -> io::Result<Option<Vec<u8>>> {
        Ok(None)
    }

    pub(crate) fn set_attribute(_: &File, _: impl AsRef<OsStr>, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn remove_attribute(_: &File, _: &str) -> io::Result<()> {
        Ok(())
    }
}
