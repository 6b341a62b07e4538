//! What is wrong with a TOML text, in words that never quote it.

use std::ops::Range;

use toml_parser::{Expected, ParseError};

use super::lines::content_start;
use crate::Diagnostic;

pub(super) const TOO_DEEP: &str = "lists and tables nest more than 200 levels deep";

/// In the parser's words.
const UNQUOTED: &str = "string values must be quoted";
const COMMENT_MARK: (&str, &str) = (
    "a TOML comment starts with `#`",
    "use `#`, or remove this mark",
);

pub(super) fn mistake(span: Range<usize>, message: &str, hint: &str) -> Diagnostic {
    Diagnostic::new(message).with_hint(hint).at(span)
}

pub(super) fn too_deep(span: Range<usize>) -> Diagnostic {
    mistake(span, TOO_DEEP, "flatten the data")
}

pub(super) fn unclosed(at: usize, text: &str) -> Diagnostic {
    let (open, close) = match text.as_bytes()[at] {
        b'[' => ('[', ']'),
        _ => ('{', '}'),
    };
    let message = format!("this `{open}` is never closed");
    mistake(at..at + 1, &message, &format!("add the matching `{close}`"))
}

/// The parser's descriptions and expectations are constants, so they hold none of `text`.
pub(super) fn from_parser(error: &ParseError, text: &str) -> Diagnostic {
    let span = error.unexpected().or(error.context()).unwrap_or_default();
    let span = text.floor_char_boundary(span.start())..text.ceil_char_boundary(span.end());
    if error.description() == TOO_DEEP {
        return too_deep(span);
    }
    if let Some(marker) = conflict_marker(text, span.start) {
        let hint = "keep one side of the conflict, and delete the markers";
        return mistake(marker, "this is a merge conflict marker", hint);
    }
    if let Some((message, hint)) = text[span.start..].chars().next().and_then(lookalike) {
        return mistake(span, message, hint);
    }
    if let Some(mistake) =
        foreign_punctuation(text, span.start).or_else(|| bare_word(error, text, &span))
    {
        return mistake;
    }
    let expected: Vec<_> = (error.expected().unwrap_or_default().iter())
        .filter_map(|expected| match expected {
            Expected::Literal("\n") => Some("a new line".to_owned()),
            Expected::Literal(literal) => Some(format!("`{literal}`")),
            Expected::Description(words) => Some((*words).to_owned()),
            _ => None,
        })
        .collect();
    let blamed = &text[span.clone()];
    let hint = match error.description() {
        _ if is_beside_lone_return(text, span.start) => {
            let hint = "save the file with LF or CRLF line endings";
            return mistake(span, "this line ends with a carriage return alone", hint);
        }
        _ if text[span.start..].starts_with("```") => {
            return mistake(span, "this is a Markdown code fence", "delete the line");
        }
        "invalid basic string" | "invalid literal string" if blamed.is_empty() => {
            // The lexer counts the CR of a CRLF as part of the string.
            let end = text[..span.start].trim_end_matches('\r').len();
            let span = end..end;
            return mistake(span, "this string is not closed", "add the closing quote");
        }
        "invalid unquoted key" if blamed.starts_with(':') => {
            return mistake(
                span,
                "TOML has `=` after a key, not `:`",
                "write `key = value`",
            );
        }
        "invalid unquoted key" => Some("put the key in double quotes".to_owned()),
        "key with no value" => Some("write `key = value`".to_owned()),
        _ => (!expected.is_empty()).then(|| format!("expected {}", expected.join(" or "))),
    };
    Diagnostic {
        hint,
        ..Diagnostic::new(error.description()).at(span)
    }
}

/// A mark that other formats have at this place.
fn foreign_punctuation(text: &str, at: usize) -> Option<Diagnostic> {
    let (before, rest) = text.split_at(at);
    let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
    let is_digit = |c: char| c.is_ascii_digit();
    let (message, hint) = match rest.split_at_checked(1)? {
        _ if line.starts_with(';') || line.starts_with("//") => COMMENT_MARK,
        (";", _) => COMMENT_MARK,
        ("/", after) if after.starts_with('/') => COMMENT_MARK,
        (",", after) if before.ends_with(is_digit) && after.starts_with(is_digit) => (
            "this looks like a number with a comma in it",
            "use `.` for decimals and `_` for thousands, or [ ] for a list",
        ),
        (",", _) if !line.contains(['[', '{']) && line.contains('=') => (
            "a comma cannot follow a value here",
            "remove it, or put several values in [ ]",
        ),
        _ => return None,
    };
    Some(mistake(at..at + 1, message, hint))
}

/// A value without quotes. The parser goes by its first letter, and so takes `info` for a float.
fn bare_word(error: &ParseError, text: &str, span: &Range<usize>) -> Option<Diagnostic> {
    let start = text[..span.start]
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '.')
        .len();
    let (span, word) = (start..span.end, &text[start..span.end]);
    let is_word = word.starts_with(char::is_alphabetic) || word.matches('.').count() > 1;
    match error.description() {
        UNQUOTED => {}
        "invalid float" | "invalid boolean" if is_word => {}
        _ => return None,
    }
    let (message, hint) = match &*word.to_ascii_lowercase() {
        "" => (
            "this key has no value",
            "add one after the `=`, or leave the key out",
        ),
        "true" | "false" | "yes" | "no" | "on" | "off" => (
            "TOML's only booleans are `true` and `false`",
            "write one of those in lower case, or put it in double quotes if you mean the text",
        ),
        _ if mixdata::looks_like_nil(word) => (
            "TOML has no null",
            "leave the key out, or put it in double quotes if you mean the text",
        ),
        _ if word.contains(" ;") || word.contains(" //") => COMMENT_MARK,
        _ if word.contains(' ') => (
            UNQUOTED,
            "put it in double quotes, or a comma between two values",
        ),
        _ => (UNQUOTED, "put it in double quotes"),
    };
    Some(mistake(span, message, hint))
}

/// A mistake in a piece of a text, as one in the whole.
pub(super) fn shifted(mistake: Diagnostic, by: usize) -> Diagnostic {
    let span = mistake.span.start + by..mistake.span.end + by;
    mistake.at(span)
}

/// The marker that starts the line which holds `at`, if one does.
fn conflict_marker(text: &str, at: usize) -> Option<Range<usize>> {
    let start = (text[..at].rfind('\n')).map_or(content_start(text), |newline| newline + 1);
    let markers = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];
    let marker = markers
        .iter()
        .find(|marker| text[start..].starts_with(**marker))?;
    Some(start..start + marker.len())
}

fn is_beside_lone_return(text: &str, at: usize) -> bool {
    let bytes = text.as_bytes();
    (at.saturating_sub(1)..=at)
        .any(|at| bytes.get(at) == Some(&b'\r') && bytes.get(at + 1) != Some(&b'\n'))
}

/// Characters that look right on the screen, so that the parser's own words would only puzzle.
fn lookalike(c: char) -> Option<(&'static str, &'static str)> {
    Some(match c {
        '“' | '”' | '„' | '‘' | '’' => {
            ("this is a curly quote", "use the straight quote `\"`")
        }
        '\u{a0}' | '\u{202f}' => ("this is a no-break space", "use a plain space"),
        '\u{feff}' => (
            "a byte order mark is only allowed at the start",
            "delete it",
        ),
        '\u{200b}'..='\u{200d}' => ("this is an invisible zero-width character", "delete it"),
        '\u{2212}' | '\u{2013}' => ("this dash is not a minus sign", "use `-`"),
        '\0' => (
            "this is a NUL byte, so the file may be damaged",
            "put back a good copy",
        ),
        _ => return None,
    })
}
