//! Shortcuts for the commonest tokens. Each either agrees with the lexer or declines.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Sets the top bit of the lowest byte of `word` that equals `byte`, and of none below it.
#[inline]
fn first_equal(word: u64, byte: u8) -> u64 {
    let difference = word ^ (ONES * u64::from(byte));
    difference.wrapping_sub(ONES) & !difference & (ONES << 7)
}

/// The offset of the quote that closes a string whose content starts at `start`, if that content
/// stands for itself.
#[inline]
pub(super) fn plain_string_end(bytes: &[u8], start: usize) -> Option<usize> {
    if bytes.get(start) == Some(&b'~') {
        return None;
    }
    let mut at = start;
    loop {
        let word = u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
        let hits = first_equal(word, b'"')
            | first_equal(word, b'\\')
            | first_equal(word, b'{')
            | first_equal(word, b'\r');
        if hits != 0 {
            at += hits.trailing_zeros() as usize / 8;
            return (bytes[at] == b'"').then_some(at);
        }
        at += 8;
    }
}
