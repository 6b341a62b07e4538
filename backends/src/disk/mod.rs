//! The one door to the filesystem, so that a simulated disk can stand in for it.

mod access;
mod atomic;
mod interface;
mod os;
mod platform;
mod replacement;
mod swap;

pub use access::Loss;
pub(crate) use atomic::{
    beside, discard, ensure_folder, is_unfinished, sync_folder_of, write_atomically,
    write_atomically_by, write_new,
};
pub use interface::{
    Access, Disk, DiskFile, FileInfo, Host, Lock, LockKind, MAX_FILE_BYTES, Rename,
};
pub use os::OsDisk;
pub use platform::peer_groups;
pub use replacement::{Replaced, Replacement};
pub(crate) use swap::{Appends, Outcome, Swap, rename_without_replacing, staged_path, tag_of};
pub use swap::{is_staged_for, possible_targets};

impl Host {
    /// The operating system's files and clock.
    pub fn real() -> Self {
        Self {
            disk: std::sync::Arc::new(OsDisk),
            clock: std::sync::Arc::new(crate::clock::SystemClock),
        }
    }
}
