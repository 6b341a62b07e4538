//! Shortcuts for the commonest tokens, which would spend more time entering the lexer than in it.
//! Each either agrees with the lexer or declines and leaves the reader where it was.

use super::Reader;
use super::scan::{Chunk, find};
use crate::Number;

impl<'a> Reader<'a> {
    /// Reads a key that needs no decoding, if one is next.
    #[inline(always)]
    pub(crate) fn plain_key(&mut self) -> Option<&'a str> {
        if self.peek() == Some(b'"') {
            return self.plain_string();
        }
        let start = self.at;
        self.at = word_end(self.text.as_bytes(), start)?;
        Some(&self.text[start..self.at])
    }

    /// Reads `word` as a key, if it is next and its colon touches it.
    #[inline(always)]
    pub(crate) fn known_key(&mut self, word: &str) -> bool {
        let found = matches!(self.rest().split_at_checked(word.len()), Some((key, [b':', ..])) if same(key, word.as_bytes()));
        if found {
            self.at += word.len();
        }
        found
    }

    /// Reads a double-quoted string that needs no decoding, if one is next.
    #[inline(always)]
    pub(crate) fn plain_string(&mut self) -> Option<&'a str> {
        if self.peek() != Some(b'"') {
            return None;
        }
        let start = self.at + 1;
        let end = plain_string_end(self.text.as_bytes(), start)?;
        self.at = end + 1;
        Some(&self.text[start..end])
    }

    /// Reads a number of a few plain digits, if one is next.
    #[inline(always)]
    pub(crate) fn short_number(&mut self) -> Option<Number> {
        let (number, end) = short_number(self.text.as_bytes(), self.at)?;
        self.at = end;
        Some(number)
    }

    /// Reads `true` or `false`, if one is next and plainly ends there.
    #[inline]
    pub(crate) fn boolean(&mut self) -> Option<bool> {
        // Comparing both at once spares a branch that no processor could predict.
        let next: &[u8; 6] = self.rest().first_chunk()?;
        let flag = next.starts_with(b"true");
        let length = 5 - usize::from(flag);
        let found =
            (flag | next.starts_with(b"false")) && matches!(next[length], b',' | b'\n' | b' ');
        found.then(|| {
            self.at += length;
            flag
        })
    }
}

/// The offset of the quote that closes a string whose content starts at `start`, if that content
/// stands for itself.
#[inline(always)]
fn plain_string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let end = find(bytes, start, |c| {
        c.is(b'"') | c.is(b'\\') | c.is(b'{') | c.is(b'\r')
    })?;
    (bytes[end] == b'"' && bytes[start] != b'~').then_some(end)
}

/// The end of the word at `start`, if there is one and the text goes on after it.
#[inline(always)]
fn word_end(bytes: &[u8], start: usize) -> Option<usize> {
    let letter = |c: Chunk| c.is_between(b'a', b'z') | c.is_between(b'A', b'Z');
    let end = find(bytes, start, |c| {
        !(letter(c) | c.is_between(b'0', b'9') | c.is(b'_'))
    })?;
    (end > start && !bytes[start].is_ascii_digit()).then_some(end)
}

/// Whether two slices of one length are equal. For short ones this is quicker than calling `memcmp`.
#[inline(always)]
fn same(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}

/// Up to this many digits, a decimal's digits and its power of ten are both exact as floats, so
/// one division rounds correctly.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
];

/// A short number such as `25` or `0.5` at `start`, and its end.
#[inline(always)]
fn short_number(bytes: &[u8], start: usize) -> Option<(Number, usize)> {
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

#[cfg(test)]
mod tests {
    use super::super::{Item, Reader};
    use crate::Value;

    fn spelled(item: Option<Item<'_>>) -> Option<String> {
        let value = match item? {
            Item::Number(number) => number.into(),
            Item::String(text) => text.into_owned().into(),
            Item::Bool(flag) => flag.into(),
            Item::Nil | Item::Open(_) => Value::Nil,
        };
        Some(value.to_string())
    }

    #[test]
    fn shortcuts_agree_with_the_lexer() {
        let pieces = [
            "", "0", "7", "1234567", "99999999", ".", "_", "e", "x", "true", "false", "\"", "~",
            "${", "\\", "\r\n", "é",
        ];
        for a in pieces {
            for b in pieces {
                for c in pieces {
                    for end in ["", ",", "\",                ", "3 ", "987654321]"] {
                        let text = [a, b, c, end].concat();
                        let [mut quick, mut slow] = [Reader::new(&text); 2];
                        let read = (spelled(quick.item().ok()), quick.at);
                        assert_eq!(read, (spelled(slow.lex_item().ok()), slow.at), "{text:?}");

                        let [mut quick, mut slow] = [Reader::new(&text); 2];
                        assert_eq!(
                            (quick.key().ok(), quick.at),
                            (slow.lex_key().ok(), slow.at),
                            "{text:?}"
                        );
                    }
                }
            }
        }
    }
}
