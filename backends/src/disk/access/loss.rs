//! What a file could not keep when it was replaced.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// Something that the old file had, and the new one lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// This user owned it, and has no entry in its access list.
    Owner(u32),
    /// This was its group, and has no entry in its access list.
    Group(u32),
    /// Its access list.
    AccessList,
    /// The extended attribute of this name.
    Attribute(String),
    /// Its other names, which are left with the old text.
    HardLinks,
}

impl Loss {
    /// What happened to `file`, and what to do about it.
    pub fn describe(&self, file: &Path) -> String {
        const NO_ENTRY: &str = "and no access list entry could keep its rights";
        let what = match self {
            Self::Owner(uid) => format!(
                "its owner, uid {uid}, {NO_ENTRY}. Give that user access through a group that the writer is in"
            ),
            Self::Group(gid) => format!(
                "its group, gid {gid}, {NO_ENTRY}. Put the writer in that group, and `chgrp` and `chmod` the file back"
            ),
            Self::AccessList => {
                "its access list, which the writer could not set. Give access through a group that the writer is in".into()
            }
            Self::Attribute(name) => {
                format!("its attribute {name:?}, which the writer could not set")
            }
            Self::HardLinks => {
                "its other hard links, which keep the old text. Use a symlink instead".into()
            }
        };
        format!("a write cost {} {what}", file.display())
    }
}
