//! From bytes to text.

use crate::Error;
use crate::error::Slip;

/// Views the bytes of a file as text. A byte order mark is kept; every reader here skips it.
///
/// # Errors
/// The bytes are not UTF-8. The error has the position of the first byte that is not.
pub fn decode_utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        let at = error.valid_up_to();
        let slip = if is_utf16(bytes) {
            Slip::Utf16
        } else {
            Slip::NotUtf8
        };
        let valid = String::from_utf8_lossy(&bytes[..at]);
        Error::from(slip).at(&valid, at..at + 1)
    })
}

/// Picks the message for bytes that are refused in any case.
pub(crate) fn is_utf16(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [0, 1..=255, 0, 1..=255, ..]
            | [1..=255, 0, 1..=255, 0, ..]
    )
}
