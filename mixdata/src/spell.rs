//! How we spell keys and strings, so that every Mix parser reads them alike.

use std::fmt::{self, Write};

/// Whether `text` matches `[A-Za-z_][A-Za-z0-9_]*`.
pub(crate) fn is_word(text: &str) -> bool {
    text.bytes().next().is_some_and(|b| !b.is_ascii_digit())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// Keywords of the Mix language, which some parsers refuse as bare keys.
#[rustfmt::skip]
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
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Whether every Mix parser takes `key` without quotes.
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

pub(crate) fn string(out: &mut impl Write, text: &str) -> fmt::Result {
    out.write_str(if text.starts_with('~') { "\"\\" } else { "\"" })?;
    let mut rest = text;
    let needs_a_look = |b| !(b' '..=b'~').contains(&b) || matches!(b, b'"' | b'\\' | b'$');
    while let Some(at) = rest.bytes().position(needs_a_look) {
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
