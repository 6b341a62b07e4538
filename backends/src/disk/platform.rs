//! The calls that only Linux has.

#[cfg(target_os = "linux")]
pub(super) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(super) use other::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    use rustix::fs::{self, CWD, RenameFlags, XattrFlags};
    use rustix::io::Errno;

    use crate::disk::Rename;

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

    use crate::disk::Rename;

    pub(crate) fn rename_carefully(_: &Path, _: &Path, _: Rename) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn copy_access_list(_: &Path, _: &File) -> io::Result<()> {
        Ok(())
    }
}
