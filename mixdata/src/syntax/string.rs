//! The text of a string token.

use std::borrow::Cow;
use std::ops::Range;

use nom::Parser;
use nom::bytes::complete::{tag, take_while_m_n};
use nom::combinator::{map_opt, verify};
use nom::sequence::{delimited, preceded};

use super::lexer::Token;
use super::{line_end, line_start};
use crate::error::Slip;

/// What is wrong with a token, and where in it.
pub(crate) type Flaw = (Slip, Range<usize>);

/// Reads `source`, a whole `Quoted`, `Raw` or `Heredoc` token.
pub(crate) fn decode(token: Token, source: &str) -> Result<Cow<'_, str>, Flaw> {
    let inner = inner_range(token, source);
    let content = &source[inner.clone()];
    if token == Token::Quoted && (content == "~" || content.starts_with("~/")) {
        return Err((Slip::HomeExpansion, 1..2));
    }
    let mut decoded = String::new();
    let mut copied = 0;
    for at in memchr::memchr3_iter(b'\\', b'$', b'\r', content.as_bytes()) {
        if at < copied {
            continue;
        }
        let start = inner.start + at;
        let found = special(token, &content[at..]).map_err(|slip| (slip, start..start + 2))?;
        if let Some((rest, character)) = found {
            decoded.push_str(&content[copied..at]);
            decoded.push(character);
            copied = content.len() - rest.len();
        }
    }
    Ok(match copied {
        0 => content.into(),
        _ => (decoded + &content[copied..]).into(),
    })
}

/// The part of a token between its quotes, or between its tag lines.
fn inner_range(token: Token, source: &str) -> Range<usize> {
    if token != Token::Heredoc {
        return 1..source.len() - 1;
    }
    let start = line_end(source, 0) + 1;
    let lines = &source[start..line_start(source, source.len())];
    let lines = lines.strip_suffix('\n').unwrap_or(lines);
    start..start + lines.strip_suffix('\r').unwrap_or(lines).len()
}

/// The character that the start of `text` stands for and the text after it, unless it is literal.
fn special(token: Token, text: &str) -> Result<Option<(&str, char)>, Slip> {
    use Token::{Heredoc, Quoted, Raw};
    let character = match (token, text.as_bytes()) {
        (_, [b'\r', b'\n', ..]) => '\n',
        (Quoted | Heredoc, [b'$', b'{', ..]) => return Err(Slip::Interpolation),
        (Heredoc, [b'$', b'(', ..]) => return Err(Slip::HeredocCommand),
        (Quoted, [b'\\', b'x' | b'u', ..]) => return code_point(text),
        (_, [b'\\', letter, ..]) => match (token, letter) {
            (_, b'\\') | (Raw, b'\'') | (Quoted, b'"' | b'~') | (Quoted | Heredoc, b'$') => {
                char::from(*letter)
            }
            (Quoted | Heredoc, b'n') => '\n',
            (Quoted | Heredoc, b't') => '\t',
            (Quoted | Heredoc, b'r') => '\r',
            (Quoted | Heredoc, b'e') => '\x1b',
            (Quoted, b'0') => '\0',
            (Quoted, b'a') => '\x07',
            (Quoted, b'b') => '\x08',
            (Quoted, b'f') => '\x0c',
            (Quoted, b'v') => '\x0b',
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    Ok(Some((&text[2..], character)))
}

fn code_point(text: &str) -> Result<Option<(&str, char)>, Slip> {
    let utf16_unit = || preceded(tag("\\u"), hex(4, 4));
    let (rest, code) = if text.starts_with("\\u{") {
        let mut braced = delimited(tag("\\u{"), hex(1, 6), tag("}"));
        braced.parse(text).map_err(|_| Slip::CodePoint)?
    } else if let Ok((rest, high @ 0xd800..=0xdbff)) = utf16_unit().parse(text) {
        let mut low = verify(utf16_unit(), |unit| (0xdc00..=0xdfff).contains(unit));
        let (rest, low) = low.parse(rest).map_err(|_| Slip::Surrogate)?;
        (rest, 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00))
    } else if let Ok(found) = utf16_unit().or(preceded(tag("\\x"), hex(2, 2))).parse(text) {
        found
    } else {
        return Ok(None);
    };
    match char::from_u32(code) {
        Some(character) => Ok(Some((rest, character))),
        None if code <= 0xdfff => Err(Slip::Surrogate),
        None => Err(Slip::CodePoint),
    }
}

fn hex<'a>(least: usize, most: usize) -> impl Parser<&'a str, Output = u32, Error = ()> {
    let digits = take_while_m_n(least, most, |c: char| c.is_ascii_hexdigit());
    map_opt(digits, |digits| u32::from_str_radix(digits, 16).ok())
}
