//! Where to go on after a slip, so that it is not reported again in other words.

use std::ops::Range;

use super::brackets::indent_before;
use crate::error::Slip;
use crate::syntax::lexer::{Token, token_at};
use crate::syntax::{Reader, line_end};

/// Where to go on after `slip`, in the entry that was being read at `from`. With no such place,
/// whatever follows would only be noise.
pub(super) fn resume(
    reader: Reader<'_>,
    slip: Slip,
    blamed: &Range<usize>,
    from: usize,
) -> Option<usize> {
    let text = reader.text;
    let at = match slip {
        Slip::Utf16
        | Slip::Nul
        | Slip::Conflict
        | Slip::CarriageReturn
        | Slip::TooDeep
        | Slip::Section => return None,
        Slip::HeredocTag | Slip::AfterHeredocTag | Slip::UnclosedHeredoc => return None,
        Slip::UnclosedString | Slip::CurlyClose => {
            let hides_bracket = text[blamed.clone()].contains(['{', '}', '[', ']']);
            return (!hides_bracket).then(|| line_end(text, blamed.start));
        }
        Slip::SlashComment if text[blamed.start..].starts_with("/*") => {
            blamed.end + text[blamed.end..].find("*/")? + 2
        }
        Slip::Semicolon if reader.depth > 0 && indent_before(text, blamed.start).is_none() => {
            entry_end(text, from, false)
        }
        Slip::SlashComment | Slip::Semicolon => line_end(text, from),
        Slip::DashList => dash_list_end(text, from),
        _ => match token_at(text, from) {
            (Token::Quoted | Token::Raw | Token::Heredoc, string)
                if string.contains(&blamed.start) =>
            {
                entry_end(text, string.end, reader.depth > 0)
            }
            _ => entry_end(text, from, reader.depth > 0),
        },
    };
    Some(at.max(text.ceil_char_boundary(from + 1)))
}

/// The end of the last line that starts with a dash, or is indented below one.
fn dash_list_end(text: &str, from: usize) -> usize {
    let mut end = line_end(text, from);
    while text[end..].starts_with("\n ") || text[end..].starts_with("\n- ") {
        end = line_end(text, end + 1);
    }
    end
}

/// The end of an entry that does not lex: the end of its line, or an unmatched closing bracket,
/// but past any brackets that it opens.
pub(super) fn entry_end(text: &str, from: usize, comma_ends_it: bool) -> usize {
    let bytes = text.as_bytes();
    let (mut at, mut open, mut parentheses, mut quoted) = (from, 0_usize, 0_usize, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' if open == 0 => break,
            b'\n' => quoted = false,
            b'\\' if quoted && matches!(bytes.get(at + 1), Some(b'"' | b'\\')) => at += 1,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'#' | b'-'
                if at > from
                    && bytes[at - 1].is_ascii_whitespace()
                    && matches!(bytes[at..], [b'#', ..] | [b'-', b'-', ..]) =>
            {
                if open == 0 {
                    break;
                }
                at = line_end(text, at) - 1;
            }
            b'(' => parentheses += 1,
            b')' => parentheses = parentheses.saturating_sub(1),
            b'{' | b'[' => open += 1,
            b'}' | b']' if open == 0 => break,
            b'}' | b']' => open -= 1,
            b',' if comma_ends_it && open + parentheses == 0 => break,
            _ => {}
        }
        at += 1;
    }
    at
}
