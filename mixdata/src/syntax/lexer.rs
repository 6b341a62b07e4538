//! Where tokens begin and end. What a literal means is decided in `number` and `string`.

use std::ops::Range;

use logos::{Lexer, Logos};

use super::line_end;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r]+")]
pub(crate) enum Token {
    #[token("\n")]
    Newline,
    #[regex(r"\\\r?\n")]
    Continuation,
    #[token("#", rest_of_line)]
    #[token("--", rest_of_line)]
    Comment,
    #[token("{")]
    OpenMap,
    #[token("}")]
    CloseMap,
    #[token("[")]
    OpenList,
    #[token("]")]
    CloseList,
    #[token(":")]
    Colon,
    #[token(",")]
    Comma,
    #[token("-")]
    Minus,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    /// Takes in more than is valid, so that `30s` and `10.0.0.1` are refused whole.
    #[regex(r"\.?[0-9][0-9A-Za-z_.]*([eE][+-][0-9][0-9A-Za-z_.]*)?")]
    Number,
    #[token("\"", |lexer| closing_quote(lexer, b'"'))]
    Quoted,
    #[token("'", |lexer| closing_quote(lexer, b'\''))]
    Raw,
    /// From `<<` to the end of the closing tag.
    #[token("<<", closing_tag)]
    Heredoc,
    /// Anything else, the opening of a string that never closes included.
    Invalid,
    End,
}

/// The first token from `at` on.
pub(crate) fn token_at(text: &str, at: usize) -> (Token, Range<usize>) {
    let mut lexer = Token::lexer(&text[at..]);
    match lexer.next() {
        Some(token) => {
            let span = lexer.span();
            (
                token.unwrap_or(Token::Invalid),
                at + span.start..at + span.end,
            )
        }
        None => (Token::End, text.len()..text.len()),
    }
}

/// The tokens from `at` on.
pub(crate) fn tokens(text: &str, at: usize) -> impl Iterator<Item = (Token, Range<usize>)> {
    Token::lexer(&text[at..])
        .spanned()
        .map(move |(token, span)| {
            (
                token.unwrap_or(Token::Invalid),
                at + span.start..at + span.end,
            )
        })
}

/// A comment may not run on over a NUL byte or a lone carriage return. In a file that a crash
/// filled with zeros, or one with old Mac line endings, it would silently swallow every entry.
fn rest_of_line(lexer: &mut Lexer<'_, Token>) -> bool {
    let rest = lexer.remainder();
    let end = memchr::memchr3(b'\n', b'\r', 0, rest.as_bytes()).unwrap_or(rest.len());
    lexer.bump(end);
    matches!(
        rest[end..]
            .trim_start_matches(['\r', ' ', '\t'])
            .bytes()
            .next(),
        None | Some(b'\n' | 0)
    )
}

fn closing_quote(lexer: &mut Lexer<'_, Token>, quote: u8) -> bool {
    let rest = lexer.remainder().as_bytes();
    let mut at = 0;
    while let Some(found) = rest
        .get(at..)
        .and_then(|rest| memchr::memchr2(quote, b'\\', rest))
    {
        if rest[at + found] == quote {
            lexer.bump(at + found + 1);
            return true;
        }
        at += found + 2;
    }
    false
}

fn closing_tag(lexer: &mut Lexer<'_, Token>) -> bool {
    let rest = lexer.remainder();
    let (tag, after_tag) = heredoc_header(rest);
    if tag.is_empty() || !after_tag.is_empty() {
        return false;
    }
    let mut end = line_end(rest, 0);
    while end < rest.len() {
        let start = end + 1;
        end = line_end(rest, start);
        let line = rest[start..end].trim_end();
        if line.trim_start() == tag {
            lexer.bump(start + line.len());
            return true;
        }
    }
    false
}

/// Splits the line after `<<` into the tag and whatever follows it that is not a comment.
pub(crate) fn heredoc_header(after_arrows: &str) -> (&str, &str) {
    let line = &after_arrows[..line_end(after_arrows, 0)];
    let rest = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let tag = &line[..line.len() - rest.len()];
    let rest = rest.trim_matches([' ', '\t', '\r']);
    (tag, if rest.starts_with("--") { "" } else { rest })
}
