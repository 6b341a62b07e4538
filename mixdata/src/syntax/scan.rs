//! Shortcuts for the commonest tokens. Each either agrees with the lexer or declines.

use crate::Number;

const CHUNK: usize = 16;

/// The offset of the first byte from `at` on that `stops`, unless it is among the last few.
///
/// The compiler turns the test of a whole chunk into a few vector instructions, as long as
/// `stops` has no branches.
#[inline(always)]
pub(crate) fn find(
    bytes: &[u8],
    mut at: usize,
    stops: impl Fn(u8) -> bool,
) -> Result<usize, usize> {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk::<CHUNK>) {
        let mut marks = [0; CHUNK];
        for (mark, &byte) in marks.iter_mut().zip(chunk) {
            *mark = if stops(byte) { 0xff } else { 0 };
        }
        let marks = u128::from_le_bytes(marks);
        if marks != 0 {
            return Ok(at + marks.trailing_zeros() as usize / 8);
        }
        at += CHUNK;
    }
    Err(at)
}

/// The offset of the quote that closes a string whose content starts at `start`, if that content
/// stands for itself.
#[inline]
pub(super) fn plain_string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let end = find(bytes, start, |b| {
        (b == b'"') | (b == b'\\') | (b == b'{') | (b == b'\r')
    })
    .ok()?;
    (bytes[end] == b'"' && bytes[start] != b'~').then_some(end)
}

/// The end of the word at `start`, if there is one.
#[inline]
pub(super) fn word_end(bytes: &[u8], start: usize) -> Option<usize> {
    let in_word =
        |b: u8| ((b | 0x20).wrapping_sub(b'a') < 26) | (b.wrapping_sub(b'0') < 10) | (b == b'_');
    let end = find(bytes, start, |b| !in_word(b)).ok()?;
    (end > start && !bytes[start].is_ascii_digit()).then_some(end)
}

/// Up to this many digits, a decimal's digits and its power of ten are both exact as floats, so
/// one division rounds correctly.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
];

/// A short number such as `25` or `0.5` at `start`, and its end.
#[inline]
pub(super) fn short_number(bytes: &[u8], start: usize) -> Option<(Number, usize)> {
    let (whole, point) = digits(bytes, start, 0);
    if point == start || point - start > EXACT_DIGITS || (bytes[start] == b'0' && point - start > 1)
    {
        return None;
    }
    let (number, end) = if *bytes.get(point)? == b'.' {
        let (scaled, end) = digits(bytes, point + 1, whole);
        if end - start - 1 > EXACT_DIGITS {
            return None;
        }
        (
            Number::from(scaled as i64 as f64 / POWERS_OF_TEN[end - point - 1]),
            end,
        )
    } else {
        (Number::from(whole), point)
    };
    matches!(bytes.get(end)?, b',' | b'\n' | b'\r' | b' ' | b']' | b'}').then_some((number, end))
}

#[inline]
fn digits(bytes: &[u8], mut at: usize, mut value: u64) -> (u64, usize) {
    while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        at += 1;
    }
    (value, at)
}
