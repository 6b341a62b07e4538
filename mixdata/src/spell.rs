//! How we spell keys and values, so that every Mix parser reads them alike.

use std::fmt::{self, Write};

use crate::syntax::scan::{self, Chunk};

/// Whether `text` matches `[A-Za-z_][A-Za-z0-9_]*`.
#[inline]
pub(crate) fn is_word(text: &str) -> bool {
    text.bytes().next().is_some_and(|b| !b.is_ascii_digit())
        && !scan::any(text.as_bytes(), |c| {
            !(c.is_between(b'a', b'z')
                | c.is_between(b'A', b'Z')
                | c.is_between(b'0', b'9')
                | c.is(b'_'))
        })
}

/// Keywords of the Mix language, which some parsers refuse as bare keys.
#[rustfmt::skip]
#[inline]
fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "address" | "alias" | "and" | "break" | "catch" | "continue" | "die" | "done" | "each"
            | "elif" | "else" | "emit" | "end" | "eprint" | "eq" | "export" | "false" | "finally"
            | "fn" | "for" | "function" | "global" | "if" | "in" | "include" | "label" | "loop"
            | "ne" | "next" | "nil" | "not" | "on" | "or" | "otherwise" | "parse" | "print"
            | "return" | "select" | "send" | "sh" | "source" | "step" | "then" | "to" | "true"
            | "try" | "when" | "while" | "with"
    )
}

/// Characters that could move a terminal's cursor, break a line or reorder the text around them.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Whether every Mix parser takes `key` without quotes.
#[inline]
pub(crate) fn is_bare(key: &str) -> bool {
    is_word(key) && !is_keyword(key)
}

pub(crate) fn key(out: &mut impl Write, key: &str) -> fmt::Result {
    if is_bare(key) {
        out.write_str(key)
    } else {
        string(out, key)
    }
}

#[inline]
pub(crate) fn string(out: &mut impl Write, text: &str) -> fmt::Result {
    // A `$` needs an escape only before a brace, and password hashes are full of other ones.
    let is_suspect = |c: Chunk| !c.is_between(b' ', b'}') | c.is(b'"') | c.is(b'\\') | c.is(b'{');
    if scan::any(text.as_bytes(), is_suspect) {
        return escaped(out, text);
    }
    out.write_char('"')?;
    out.write_str(text)?;
    out.write_char('"')
}

fn escaped(out: &mut impl Write, text: &str) -> fmt::Result {
    out.write_str(if text.starts_with('~') { "\"\\" } else { "\"" })?;
    let mut rest = text;
    while let Some(at) = next_special(rest.as_bytes()) {
        out.write_str(&rest[..at])?;
        let mut chars = rest[at..].chars();
        let Some(c) = chars.next() else { break };
        rest = chars.as_str();
        match c {
            '\n' => out.write_str("\\n"),
            '\t' => out.write_str("\\t"),
            '\r' => out.write_str("\\r"),
            '\x1b' => out.write_str("\\e"),
            '"' => out.write_str("\\\""),
            '\\' => out.write_str("\\\\"),
            '$' if rest.starts_with('{') => out.write_str("\\$"),
            c if is_unprintable(c) => write!(out, "\\u{{{:x}}}", u32::from(c)),
            c => out.write_char(c),
        }?;
    }
    out.write_str(rest)?;
    out.write_char('"')
}

/// The first byte that may need an escape.
#[inline]
fn next_special(bytes: &[u8]) -> Option<usize> {
    scan::find(bytes, 0, |c| {
        !c.is_between(b' ', b'~') | c.is(b'"') | c.is(b'\\') | c.is(b'$')
    })
}
