//! The grammar. Serde, `Value`, the editor and the checker all read through one [`Reader`].

mod encoding;
mod keys;
pub(crate) mod lexer;
pub(crate) mod number;
mod reader;
pub(crate) mod scan;
mod shortcuts;
pub(crate) mod string;
mod walk;

pub use encoding::decode_utf8;
pub(crate) use encoding::is_utf16;
pub(crate) use keys::{KeyLog, Mark, PAIRWISE_LIMIT};
pub(crate) use reader::{Form, Item, Reader, Stop};
pub(crate) use walk::Walker;

/// The most brackets that may be open at once.
pub const MAX_DEPTH: usize = 200;

/// The offset of the first byte after the byte order mark, if there is one.
pub(crate) fn content_start(text: &str) -> usize {
    text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len()
}

/// The offset at which the line that holds `at` begins.
pub(crate) fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(content_start(text).min(at), |n| n + 1)
}

/// The offset of the next line feed from `at`, or the end of the text.
pub(crate) fn line_end(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |n| at + n)
}

/// Whether `text` begins with a comment mark.
pub fn starts_comment(text: &str) -> bool {
    text.starts_with('#') || text.starts_with("--")
}
