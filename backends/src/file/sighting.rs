//! The record file as it is at one moment.

use std::io::{self, ErrorKind};

use mixdata::Map;

use super::RecordFile;
use crate::digest::{AuditKey, Digest};
use crate::error::{IoContext, Result};
use mixprops_text::{Diagnostic, RecordText};

/// The largest record file that is read, or written.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// One reading of the record file.
pub struct Sighting {
    /// The hash of its bytes, if it could be read.
    pub hash: Option<Digest>,
    /// What they are.
    pub found: Found,
}

/// What a record file holds.
pub enum Found {
    /// There is no file.
    Missing,
    /// The system refuses to read it, for a reason that an operator can mend.
    Unreadable(io::Error),
    /// Only NUL bytes, as some filesystems leave after a power cut.
    Zeroed,
    /// Text that does not parse.
    Malformed(Vec<Diagnostic>),
    /// Only white space, or nothing.
    Blank(RecordText),
    /// Entries, or comments alone.
    Entries(RecordText, Map),
}

impl Found {
    /// Whether there is something that a person wrote, valid or not.
    pub fn has_text(&self) -> bool {
        matches!(self, Self::Entries(..) | Self::Malformed(_))
    }
}

/// The record file, read but not yet parsed.
pub(super) enum Content {
    Bytes(Vec<u8>),
    Missing,
    Unreadable(io::Error),
}

impl RecordFile {
    /// Reads and parses the record file.
    pub fn sight(&self, key: &AuditKey) -> Result<Sighting> {
        Ok(self.sight_content(self.content()?, key))
    }

    pub(super) fn content(&self) -> Result<Content> {
        let read = self.sidecar.disk.read(&self.path, MAX_FILE_BYTES);
        match read.if_present() {
            Ok(bytes) => Ok(bytes.map_or(Content::Missing, Content::Bytes)),
            Err(error) if is_operators_to_fix(&error) => Ok(Content::Unreadable(error)),
            Err(error) => Err(error).at("read", &self.path),
        }
    }

    pub(super) fn sight_content(&self, content: Content, key: &AuditKey) -> Sighting {
        let found = match content {
            Content::Bytes(bytes) => return self.sight_bytes(bytes, key),
            Content::Missing => Found::Missing,
            Content::Unreadable(error) => Found::Unreadable(error),
        };
        Sighting { hash: None, found }
    }

    /// What [`sight`](Self::sight) would find if the file held `bytes`.
    pub fn sight_bytes(&self, bytes: Vec<u8>, key: &AuditKey) -> Sighting {
        let (hash, found) = (Some(key.of_file(&bytes)), self.parse(bytes));
        Sighting { hash, found }
    }

    fn parse(&self, bytes: Vec<u8>) -> Found {
        if !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return Found::Zeroed;
        }
        match RecordText::parse(self.format, bytes) {
            Ok((text, _)) if text.is_blank() => Found::Blank(text),
            Ok((text, entries)) => Found::Entries(text, entries),
            Err(findings) => Found::Malformed(findings),
        }
    }
}

/// Tells a file that is wrong from a disk that is failing.
pub(super) fn is_operators_to_fix(error: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, InvalidInput, NotADirectory, PermissionDenied};
    matches!(
        error.kind(),
        PermissionDenied | FileTooLarge | InvalidInput | NotADirectory
    ) || error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error())
}
