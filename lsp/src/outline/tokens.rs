//! The tokens of Mix and of TOML, in common terms.

use std::borrow::Cow;
use std::ops::Range;

use mixdata::Token;
use mixprops_text::Format;
use toml_parser::lexer::TokenKind;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Newline,
    Comment,
    OpenMap,
    OpenList,
    Close,
    Assign,
    Comma,
    Dot,
    /// A word, number or string.
    Atom,
    /// What belongs to no token, such as the `@` of a key that lacks its quotes.
    Stray,
}

pub(super) fn tokens(format: Format, text: &str) -> Vec<(Kind, Range<usize>)> {
    match format {
        Format::Mix => mix(text),
        Format::Toml => toml(text),
    }
}

fn mix(text: &str) -> Vec<(Kind, Range<usize>)> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let (mut found, mut sign) = (Vec::new(), None);
    for (token, span) in mixdata::tokens(text, start) {
        let (kind, start) = match (token, sign.take()) {
            (Token::Minus, _) => {
                sign = Some(span.start);
                continue;
            }
            (Token::Continuation, _) => continue,
            (Token::Number, Some(sign)) => (Kind::Atom, sign),
            (Token::Newline, _) => (Kind::Newline, span.start),
            (Token::Comment, _) => (Kind::Comment, span.start),
            (Token::OpenMap, _) => (Kind::OpenMap, span.start),
            (Token::OpenList, _) => (Kind::OpenList, span.start),
            (Token::CloseMap | Token::CloseList, _) => (Kind::Close, span.start),
            (Token::Colon, _) => (Kind::Assign, span.start),
            (Token::Comma, _) => (Kind::Comma, span.start),
            (Token::Invalid, _) => (Kind::Stray, span.start),
            _ => (Kind::Atom, span.start),
        };
        found.push((kind, start..span.end));
    }
    found
}

fn toml(text: &str) -> Vec<(Kind, Range<usize>)> {
    let convert = |token: toml_parser::lexer::Token| {
        let kind = match token.kind() {
            TokenKind::Whitespace | TokenKind::Eof => return None,
            TokenKind::Newline => Kind::Newline,
            TokenKind::Comment => Kind::Comment,
            TokenKind::LeftCurlyBracket => Kind::OpenMap,
            TokenKind::LeftSquareBracket => Kind::OpenList,
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => Kind::Close,
            TokenKind::Equals => Kind::Assign,
            TokenKind::Comma => Kind::Comma,
            TokenKind::Dot => Kind::Dot,
            _ => Kind::Atom,
        };
        Some((kind, token.span().start()..token.span().end()))
    };
    toml_parser::Source::new(text)
        .lex()
        .filter_map(convert)
        .collect()
}

/// The text that a key or a string stands for.
pub(crate) fn unquoted(format: Format, written: &str) -> Cow<'_, str> {
    let read = || {
        let assign = if format == Format::Mix { ":" } else { "=" };
        let value = format.read(format!("k{assign}{written}").as_bytes()).ok()?;
        Some(value["k"].as_str()?.to_owned().into())
    };
    let escaped = written.contains('\\').then(read).flatten();
    let inner = |quote| written.strip_prefix(quote)?.strip_suffix(quote);
    escaped.unwrap_or(inner('"').or(inner('\'')).unwrap_or(written).into())
}
