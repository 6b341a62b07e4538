//! The record file as it is at one moment.

use std::io::{self, ErrorKind};

use mixdata::Map;

use super::RecordFile;
use crate::digest::{AuditKey, Digest};
use crate::error::{IoContext, Result};
use crate::format::{Finding, RecordText};
use crate::parallel::both;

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
    Malformed(Vec<Finding>),
    /// Only white space, or nothing.
    Blank(RecordText),
    /// Entries, or comments alone.
    Entries(RecordText, Map),
}

impl RecordFile {
    /// Reads and parses the record file.
    pub fn sight(&self, key: &AuditKey) -> Result<Sighting> {
        let found = match self
            .sidecar
            .disk
            .read(&self.path, MAX_FILE_BYTES)
            .if_present()
        {
            Ok(Some(bytes)) => return Ok(self.sight_bytes(bytes, key)),
            Ok(None) => Found::Missing,
            Err(error) if is_operators_to_fix(&error) => Found::Unreadable(error),
            Err(error) => return Err(error).at("read", &self.path),
        };
        Ok(Sighting { hash: None, found })
    }

    /// What [`sight`](Self::sight) would find if the file held `bytes`.
    pub fn sight_bytes(&self, bytes: Vec<u8>, key: &AuditKey) -> Sighting {
        let to_parse = bytes.clone();
        let (hash, found) = both(bytes.len(), || key.of_file(&bytes), || self.parse(to_parse));
        let hash = Some(hash);
        Sighting { hash, found }
    }

    fn parse(&self, bytes: Vec<u8>) -> Found {
        if !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return Found::Zeroed;
        }
        match RecordText::parse(self.format, bytes) {
            Ok((text, _))
                if text
                    .as_str()
                    .trim_start_matches('\u{feff}')
                    .trim_start()
                    .is_empty() =>
            {
                Found::Blank(text)
            }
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
