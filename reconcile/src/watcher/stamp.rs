//! Telling that a file has changed without reading it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::activity::Presence;

/// Metadata that changes whenever a file does. Unlike the mtime, the ctime cannot be set back.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Stamp {
    /// The device and inode; `None` if the path leads nowhere.
    pub(super) identity: Option<(u64, u64)>,
    bytes: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Self {
        fs::metadata(path).map_or_else(
            |_| Self::default(),
            |metadata| Self {
                identity: Some((metadata.dev(), metadata.ino())),
                bytes: metadata.len(),
                changed: (metadata.ctime(), metadata.ctime_nsec()),
            },
        )
    }

    pub(super) fn presence(self) -> Presence {
        match self.bytes {
            0 => Presence::Vacant,
            _ => Presence::Filled,
        }
    }
}
