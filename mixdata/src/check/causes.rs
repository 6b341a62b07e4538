//! From the place where reading stopped to what the person did there.

use std::ops::Range;

use super::brackets::indent_before;
use super::recovery::entry_end;
use crate::error::Slip;
use crate::spell::is_unprintable;
use crate::syntax::lexer::{Token, heredoc_header, token_at};
use crate::syntax::{Form, Reader, is_utf16, line_end, number, string};

/// A slip, and the text to blame for it.
pub(super) type Cause = (Slip, Range<usize>);

/// A value that was read cleanly.
pub(super) struct Seen {
    /// Its first token.
    pub(super) token: Token,
    pub(super) span: Range<usize>,
    pub(super) key: Option<Range<usize>>,
}

/// A character or marker that is the same slip wherever it stands.
fn stray(text: &str, at: usize) -> Option<Cause> {
    let rest = &text[at..];
    let starts_line = at == 0 || text[..at].ends_with('\n');
    let markers = ["<<<<<<<", "=======", ">>>>>>>", "|||||||"];
    if starts_line && markers.iter().any(|marker| rest.starts_with(marker)) {
        return Some((Slip::Conflict, at..at + 7));
    }
    if rest.starts_with('#') || rest.starts_with("--") {
        let end = token_at(text, at).1.end;
        return Some((Slip::CarriageReturn, end..text.ceil_char_boundary(end + 1)));
    }
    let character = rest.chars().next()?;
    let slip = match character {
        '\0' if is_utf16(text.as_bytes()) => Slip::Utf16,
        '\0' => Slip::Nul,
        '‘' | '’' | '“' | '”' | '„' | '‚' | '«' | '»' => Slip::CurlyQuote,
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Slip::NoBreakSpace,
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}' => Slip::Invisible,
        _ if character.is_whitespace() || is_unprintable(character) => Slip::Invisible,
        ';' => Slip::Semicolon,
        '/' if rest.starts_with("//") || rest.starts_with("/*") => {
            return Some((Slip::SlashComment, at..at + 2));
        }
        '$' if rest.starts_with("$(") => return Some((Slip::Command, unquoted(text, at))),
        '$' if rest.starts_with("${") => return Some((Slip::BracedVariable, unquoted(text, at))),
        '$' => return Some((Slip::Variable, unquoted(text, at))),
        _ => return None,
    };
    Some((slip, at..at + character.len_utf8()))
}

/// From `start` to where the person's value seems to end on that line.
fn unquoted(text: &str, start: usize) -> Range<usize> {
    let line = &text[..line_end(text, start)];
    let end = entry_end(line, start, true);
    start..start + text[start..end].trim_end().len()
}

/// The flaw in the string that starts at `at`, if a string does.
fn bad_string(text: &str, at: usize) -> Option<Cause> {
    let (token, span) = token_at(text, at);
    if let Token::Quoted | Token::Raw | Token::Heredoc = token {
        let (slip, flaw) = string::decode(token, &text[span]).err()?;
        return Some((slip, at + flaw.start..at + flaw.end));
    }
    let slip = match text[at..].strip_prefix("<<").map(heredoc_header) {
        Some(("", _)) => Slip::HeredocTag,
        Some((_, "")) => Slip::UnclosedHeredoc,
        Some(_) => Slip::AfterHeredocTag,
        None if text[at..].starts_with(['"', '\'']) => return Some(unclosed_string(text, at)),
        None => return None,
    };
    Some((slip, rest_of_line(text, at)))
}

fn unclosed_string(text: &str, at: usize) -> Cause {
    let line = rest_of_line(text, at);
    let curly = text[line.clone()]
        .trim_end_matches(',')
        .ends_with(['”', '“', '’']);
    (
        if curly {
            Slip::CurlyClose
        } else {
            Slip::UnclosedString
        },
        line,
    )
}

fn rest_of_line(text: &str, at: usize) -> Range<usize> {
    at..at + text[at..line_end(text, at)].trim_end().len()
}

/// A string that takes in several lines and is followed by junk most likely lacks its own quote.
fn runaway_string(text: &str, span: Range<usize>, next: usize) -> Option<Cause> {
    let source = &text[span.clone()];
    let runaway = source.starts_with(['"', '\''])
        && source.contains('\n')
        && !text[span.end..next].contains('\n');
    runaway.then(|| unclosed_string(text, span.start))
}

/// A line such as `[server]`, from TOML or INI.
pub(super) fn section(text: &str, at: usize) -> Option<Range<usize>> {
    let span = rest_of_line(text, at);
    let name = text[span.clone()]
        .strip_prefix('[')?
        .strip_suffix(']')?
        .trim_matches(['[', ']']);
    let plain = name
        .chars()
        .all(|c| c.is_alphanumeric() || "_-.".contains(c));
    (plain && name.starts_with(char::is_alphabetic)).then_some(span)
}

/// Whether a key and its colon start at `at`.
pub(super) fn is_label(text: &str, at: usize) -> bool {
    Reader::starting_at(text, at, 0).label(Form::Map).is_ok()
}

fn is_dash_item(text: &str, at: usize) -> bool {
    text[at..].starts_with("- ") && (at == 0 || indent_before(text, at).is_some())
}

/// The text from `start` up to a colon on its line, if that could have been meant as a key.
fn loose_key(text: &str, start: usize) -> Option<Range<usize>> {
    let line = &text[start..line_end(text, start)];
    let end = line.find([':', '"', ',', '#', '{', '[', '=', '}', ']'])?;
    let key = line[..end].trim_end();
    (line[end..].starts_with(':') && !key.is_empty()).then_some(start..start + key.len())
}

fn is_whole_document(text: &str, span: &Range<usize>) -> bool {
    let mut reader = Reader::new(text);
    reader.skip_space();
    reader.at == span.start
        && Reader {
            at: span.end,
            ..reader
        }
        .finish()
        .is_ok()
}

pub(super) fn bad_key(text: &str, at: usize, previous: Option<&Seen>) -> Cause {
    let (token, span) = token_at(text, at);
    if let Some(cause) = stray(text, at).or_else(|| bad_string(text, at)) {
        return cause;
    }
    let number_before = previous.filter(|seen| matches!(seen.token, Token::Number | Token::Minus));
    match (token, loose_key(text, at), number_before) {
        (Token::Minus, ..) if is_dash_item(text, at) => (Slip::DashList, span),
        (Token::Number, Some(key), _) => (Slip::NumberKey, key),
        (_, Some(key), _) => (Slip::KeyNeedsQuotes, key),
        (Token::Number, _, Some(seen)) if seen.span.end + 1 == at && text[..at].ends_with(',') => {
            (Slip::DecimalComma, seen.span.start..span.end)
        }
        (Token::Number, ..) if is_whole_document(text, &span) => (Slip::LoneScalar, span),
        _ => section(text, at).map_or((Slip::MissingKey, unquoted(text, at)), |span| {
            (Slip::Section, span)
        }),
    }
}

pub(super) fn no_colon(text: &str, key: Range<usize>, previous: Option<&Seen>) -> Cause {
    let (token, next) = token_at(text, key.end);
    let same_line = !matches!(
        token,
        Token::Newline | Token::Continuation | Token::Comment | Token::End
    );
    let quoted = text[key.start..].starts_with(['"', '\'']);
    let special = || stray(text, next.start).filter(|_| same_line);
    if let Some(cause) = runaway_string(text, key.clone(), next.start).or_else(special) {
        return cause;
    }
    match loose_key(text, key.start) {
        _ if text[next.start..].starts_with('=') => (Slip::EqualsSign, next.start..next.start + 1),
        Some(whole) if !quoted && whole.end > key.end => (Slip::KeyNeedsQuotes, whole),
        _ if is_whole_document(text, &key) => (Slip::LoneScalar, key),
        _ if previous.is_some_and(|seen| !text[seen.span.end..key.start].contains('\n'))
            && matches!(token, Token::Comma | Token::Newline | Token::End) =>
        {
            (Slip::MissingKey, key)
        }
        _ => (Slip::MissingColon, key),
    }
}

pub(super) fn bad_value(text: &str, at: usize, key: Option<Range<usize>>) -> Cause {
    let (token, span) = token_at(text, at);
    if let Some(cause) = stray(text, at).or_else(|| bad_string(text, at)) {
        return cause;
    }
    let bad_number = |digits: Range<usize>, negative| number::decode(&text[digits], negative).err();
    let slip = match (token, &text[span.clone()], key) {
        (Token::End | Token::Comma | Token::CloseMap | Token::CloseList, _, Some(key)) => {
            return (Slip::MissingValue, key);
        }
        (Token::Word, _, Some(key)) if is_label(text, at) && text[key.end..at].contains('\n') => {
            return (Slip::MissingValue, key);
        }
        (Token::OpenMap | Token::OpenList, ..) => return (Slip::TooDeep, span),
        (Token::Minus, ..) if is_dash_item(text, at) => return (Slip::DashList, span),
        (Token::Minus, ..) => match token_at(text, span.end) {
            (Token::Number, digits) => bad_number(digits, true).unwrap_or(Slip::Minus),
            _ => Slip::Minus,
        },
        (Token::Number, ..) => bad_number(span, false).unwrap_or(Slip::NotANumber),
        (Token::Word, ..) if text[span.end..].starts_with(['-', '.', '/', '@', ':']) => {
            Slip::NeedsQuotes
        }
        (Token::Word, "send", _) => Slip::Send,
        (Token::Word, "sh", _) => Slip::Shell,
        (Token::Word, ..) => Slip::Function,
        (_, "(", _) => Slip::Parentheses,
        (_, "+", _) => Slip::Plus,
        (_, "~", _) => Slip::Tilde,
        _ => Slip::NeedsQuotes,
    };
    (slip, unquoted(text, at))
}

/// Why `key` has no value. A mark with text touching it, as in `#fff`, was hardly meant as a comment.
pub(super) fn no_value(text: &str, key: &Range<usize>) -> Slip {
    let rest = text[key.end..].trim_start_matches([':', ' ', '\t']);
    let comment = rest.strip_prefix('#').or(rest.strip_prefix("--"));
    match comment {
        Some(comment) if comment.starts_with(char::is_alphanumeric) => Slip::ValueIsComment,
        _ => Slip::MissingValue,
    }
}

/// Explains the text at `at`, which follows the value `last` with no separator.
pub(super) fn after_value(text: &str, form: Form, last: &Seen, at: usize) -> Cause {
    let between = &text[last.span.end..at];
    let bare = matches!(last.token, Token::Word | Token::Number | Token::Minus);
    let last_character = text.floor_char_boundary(last.span.end - 1)..last.span.end;
    if let Some(cause) = runaway_string(text, last.span.clone(), at) {
        return cause;
    }
    if let Some(key) = last.key.clone()
        && text[key.end..last.span.start].contains('\n')
        && (is_label(text, last.span.start) || loose_key(text, last.span.start).is_some())
    {
        return (Slip::MissingValue, key);
    }
    match stray(text, at) {
        // An apostrophe, a dollar or a slash inside a word is only text that lacks its quotes.
        Some((
            Slip::CurlyQuote | Slip::Variable | Slip::BracedVariable | Slip::SlashComment,
            _,
        )) if bare && between.is_empty() => {}
        Some(cause) => return cause,
        None => {}
    }
    if form != Form::Body && between.contains('\n') {
        let heredoc = last.token == Token::Heredoc;
        return (
            if heredoc {
                Slip::CommaAfterHeredoc
            } else {
                Slip::MissingComma
            },
            last_character,
        );
    }
    if let Some(offset) = between.find('\r').filter(|_| !between.contains('\n')) {
        return (
            Slip::CarriageReturn,
            last.span.end + offset..last.span.end + offset + 1,
        );
    }
    let slip = on_same_line(text, form, last, at);
    match slip {
        Slip::SharedLine | Slip::InnerQuote => (slip, last_character),
        Slip::KeyInList => (slip, last.span.clone()),
        Slip::AfterValue | Slip::Operator => (slip, unquoted(text, at)),
        _ => (slip, last.span.start..unquoted(text, at).end),
    }
}

fn on_same_line(text: &str, form: Form, last: &Seen, at: usize) -> Slip {
    use Token::{Colon, Heredoc, Minus, Number, OpenList, OpenMap, Quoted, Raw, Word};
    let (rest, next) = (&text[at..], token_at(text, at).0);
    let touching = at == last.span.end;
    let starts_item = matches!(
        next,
        Word | Number | Quoted | Raw | Heredoc | OpenMap | OpenList
    );
    let starts_entry = if form == Form::List {
        starts_item
    } else {
        is_label(text, at)
    };
    let operator = rest.starts_with(['*', '+', '-', '/', '%', '<', '>', '=', '&', '|', '?'])
        || rest.starts_with("..");
    match last.token {
        Word if rest.starts_with('(') => Slip::Call,
        Word if &text[last.span.clone()] == "emit" && !touching && !starts_entry => Slip::Emit,
        Word | Quoted | Raw if form == Form::List && next == Colon && !rest.starts_with(":/") => {
            Slip::KeyInList
        }
        Number | Minus if rest.starts_with('*') => Slip::Operator,
        Word if touching => Slip::NeedsQuotes,
        Number | Minus if touching => Slip::NotANumber,
        _ if operator => Slip::Operator,
        Quoted | Raw if touching && !matches!(next, Quoted | Raw) => Slip::InnerQuote,
        _ if starts_entry => Slip::SharedLine,
        Word => Slip::NeedsQuotes,
        Number | Minus => Slip::NotANumber,
        _ => Slip::AfterValue,
    }
}

pub(super) fn after_end(text: &str, at: usize) -> Cause {
    let (token, span) = token_at(text, at);
    stray(text, at).unwrap_or(match token {
        Token::CloseMap | Token::CloseList => (Slip::StrayCloser, span),
        _ => (Slip::AfterEnd, rest_of_line(text, at)),
    })
}
