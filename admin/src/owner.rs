//! Root does its file operations as the daemon's user. So it leaves nothing that the daemon cannot
//! open, and a link that this user planted leads nowhere that the user could not go.
//! It keeps one privilege, `CAP_CHOWN`, to give a new record file the owner and group of the old.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{panic, thread};

use crate::error::{ErrorKind, Result};

/// For root, runs `work` on a thread of its own, which gives up the rest for good.
pub(crate) fn as_owner_of<T: Send>(
    folder: &Path,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let link_and_folder = [fs::symlink_metadata(folder), fs::metadata(folder)];
    let owned = (link_and_folder.into_iter().flatten()).find(|metadata| metadata.uid() != 0);
    let Some(owned) = owned.filter(|_| nix::unistd::geteuid().is_root()) else {
        return work();
    };
    let as_owner = || {
        become_owner(&owned).map_err(|error| {
            let (uid, folder) = (owned.uid(), folder.display());
            let message = format!(
                "cannot act as uid {uid}, who owns {folder}: {error}. Run this as that user"
            );
            ErrorKind::Denied.because(message)
        })?;
        work()
    };
    thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, as_owner);
        let worker = spawned.map_err(|error| {
            ErrorKind::Unavailable.because(format_args!("cannot start a thread: {error}"))
        })?;
        worker
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Linux keeps ids for each thread; these calls, unlike libc's, change only this one's.
#[cfg(target_os = "linux")]
fn become_owner(owned: &Metadata) -> io::Result<()> {
    use nix::unistd::{User, getgrouplist};
    use rustix::thread::{
        CapabilitySet, CapabilitySets, Gid, Uid, capabilities, set_capabilities,
        set_keep_capabilities, set_thread_groups, set_thread_res_gid, set_thread_res_uid,
    };

    let (uid, gid) = (Uid::from_raw(owned.uid()), Gid::from_raw(owned.gid()));
    let mut groups = Vec::new();
    let mut primary = gid;
    if let Some(user) = User::from_uid(owned.uid().into())? {
        let member_of = getgrouplist(&std::ffi::CString::new(user.name)?, user.gid)?;
        groups.extend(member_of.iter().map(|group| Gid::from_raw(group.as_raw())));
        // `chown user` alone leaves a folder in root's group, which the user is not in.
        if gid.is_root() {
            primary = Gid::from_raw(user.gid.as_raw());
        }
    }
    set_thread_groups(&groups)?;
    set_thread_res_gid(primary, primary, primary)?;
    // The daemon may have groups that the user database does not show. To join the file's group
    // instead would open that group's other files to a planted link.
    let kept = capabilities(None)?.permitted & CapabilitySet::CHOWN;
    set_keep_capabilities(true)?;
    set_thread_res_uid(uid, uid, uid)?;
    let sets = CapabilitySets {
        effective: kept,
        permitted: kept,
        inheritable: CapabilitySet::empty(),
    };
    Ok(set_capabilities(None, sets)?)
}

#[cfg(not(target_os = "linux"))]
fn become_owner(_: &Metadata) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
