//! The calls that only Linux has.

#[cfg(target_os = "linux")]
pub(super) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(super) use other::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{self, CWD, RenameFlags, XattrFlags};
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

    /// With an access list the mode's group bits are a mask, so the mode alone could give the
    /// group more than it had.
    pub(crate) fn copy_access_list(from: &Path, to: &File) -> io::Result<()> {
        const NAME: &str = "system.posix_acl_access";
        let mut list = [0; 4096];
        let copied = match fs::getxattr(from, NAME, &mut list) {
            Ok(length) => fs::fsetxattr(to, NAME, &list[..length], XattrFlags::empty()),
            // The new file may have inherited one from its folder.
            Err(Errno::NODATA) => fs::fremovexattr(to, NAME),
            Err(errno) => Err(errno),
        };
        match copied {
            Ok(()) | Err(Errno::NODATA | Errno::OPNOTSUPP) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    use crate::disk::interface::Rename;

    pub(crate) fn rename_carefully(_: &Path, _: &Path, _: Rename) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn has_writer(_: &File) -> Option<bool> {
        None
    }

    pub(crate) fn copy_access_list(_: &Path, _: &File) -> io::Result<()> {
        Ok(())
    }
}
