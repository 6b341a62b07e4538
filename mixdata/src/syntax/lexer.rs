//! Where tokens begin and end. What a literal means is decided in `number` and `string`.

use std::ops::Range;

use super::line_end;

/// A kind of token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "it is no part of the documented API")]
pub enum Token {
    Newline,
    /// A backslash that ends its line.
    Continuation,
    Comment,
    OpenMap,
    CloseMap,
    OpenList,
    CloseList,
    Colon,
    Comma,
    Minus,
    Word,
    /// Takes in more than is valid, so that `30s` and `10.0.0.1` are refused whole.
    Number,
    Quoted,
    Raw,
    /// From `<<` to the end of the closing tag.
    Heredoc,
    /// Anything else, the opening of a string that never closes included.
    Invalid,
    End,
}

/// The first token from `at` on.
pub(crate) fn token_at(text: &str, at: usize) -> (Token, Range<usize>) {
    let rest = text[at..].trim_start_matches([' ', '\t', '\r']);
    let (start, (token, length)) = (text.len() - rest.len(), first_token(rest));
    (token, start..start + length)
}

/// The tokens from `at` on.
pub fn tokens(text: &str, at: usize) -> impl Iterator<Item = (Token, Range<usize>)> {
    let after = |(_, span): &(Token, Range<usize>)| Some(token_at(text, span.end));
    std::iter::successors(Some(token_at(text, at)), after)
        .take_while(|(token, _)| *token != Token::End)
}

/// The token that `text` starts with, and its length.
fn first_token(text: &str) -> (Token, usize) {
    let closed = |token, length: Option<usize>, opening| {
        length.map_or((Token::Invalid, opening), |it| (token, it))
    };
    match text.as_bytes() {
        [] => (Token::End, 0),
        [b'\n', ..] => (Token::Newline, 1),
        [b'\\', b'\n', ..] => (Token::Continuation, 2),
        [b'\\', b'\r', b'\n', ..] => (Token::Continuation, 3),
        [b'\\', b'\r', ..] => (Token::Invalid, 2),
        [b'#', ..] | [b'-', b'-', ..] => comment(text),
        [b'{', ..] => (Token::OpenMap, 1),
        [b'}', ..] => (Token::CloseMap, 1),
        [b'[', ..] => (Token::OpenList, 1),
        [b']', ..] => (Token::CloseList, 1),
        [b':', ..] => (Token::Colon, 1),
        [b',', ..] => (Token::Comma, 1),
        [b'-', ..] => (Token::Minus, 1),
        [b'A'..=b'Z' | b'a'..=b'z' | b'_', ..] => (
            Token::Word,
            text.len() - text.trim_start_matches(is_in_word).len(),
        ),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Token::Number, number_length(text)),
        [b'"', ..] => closed(Token::Quoted, string_length(text, b'"'), 1),
        [b'\'', ..] => closed(Token::Raw, string_length(text, b'\''), 1),
        [b'<', b'<', ..] => closed(Token::Heredoc, heredoc_length(text), 2),
        _ => (Token::Invalid, text.ceil_char_boundary(1)),
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A sign belongs to a number between an `e` and a digit, once.
fn number_length(text: &str) -> usize {
    let after_run =
        |rest: &str| text.len() - rest.trim_start_matches(|c| is_in_word(c) || c == '.').len();
    let end = after_run(text);
    match text.as_bytes()[end - 1..] {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => after_run(&text[end + 1..]),
        _ => end,
    }
}

/// A comment may not run on over a NUL byte or a lone carriage return. In a file that a crash
/// filled with zeros, or one with old Mac line endings, it would silently swallow every entry.
fn comment(text: &str) -> (Token, usize) {
    let end = memchr::memchr3(b'\n', b'\r', 0, text.as_bytes()).unwrap_or(text.len());
    match text[end..].trim_start_matches(['\r', ' ', '\t']).as_bytes() {
        [] | [b'\n' | 0, ..] => (Token::Comment, end),
        _ => (Token::Invalid, end),
    }
}

fn string_length(text: &str, quote: u8) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        at += memchr::memchr2(quote, b'\\', bytes.get(at..)?)?;
        if bytes[at] == quote {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn heredoc_length(text: &str) -> Option<usize> {
    let (tag, after_tag) = heredoc_header(&text["<<".len()..]);
    if tag.is_empty() || !after_tag.is_empty() {
        return None;
    }
    let mut end = line_end(text, 0);
    while end < text.len() {
        let start = end + 1;
        end = line_end(text, start);
        let line = text[start..end].trim_end();
        if line.trim_start() == tag {
            return Some(start + line.len());
        }
    }
    None
}

/// Splits the line after `<<` into the tag and whatever follows it that is not a comment.
pub(crate) fn heredoc_header(after_arrows: &str) -> (&str, &str) {
    let line = &after_arrows[..line_end(after_arrows, 0)];
    let rest = line.trim_start_matches(is_in_word);
    let tag = &line[..line.len() - rest.len()];
    let rest = rest.trim_matches([' ', '\t', '\r']);
    (tag, if rest.starts_with("--") { "" } else { rest })
}
