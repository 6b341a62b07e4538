//! Spelling a changed scalar in the manner of the one that it replaces.

use crate::check::is_plain_word;
use crate::syntax::{Item, Reader, line_end, line_start};
use crate::{Number, Value, is_unprintable, spell};

/// `new` in the radix or the quotes of `old`, the text of a value, if they can hold it.
pub(super) fn scalar_like(old: &str, new: &Value, line_ending: &str) -> Option<String> {
    let text = match new {
        Value::Number(number) => return integer_like(old, *number),
        Value::String(text) => text,
        _ => return None,
    };
    let spans_lines = old.contains('\n');
    let is_visible = |c| !is_unprintable(c) || c == '\t' || (c == '\n' && spans_lines);
    let lines = |text: String| text.replace('\n', line_ending);
    string_in(old)?;
    let spelt = match old.as_bytes().first()? {
        b'"' if spans_lines => lines(quoted_lines(text)?),
        b'"' => return None,
        _ if !text.chars().all(is_visible) => return None,
        b'\'' => lines(raw(text)),
        b'<' => {
            let header = &old[..=line_end(old, 0)];
            let footer = &old[line_start(old, old.len())..];
            [header, &lines(heredoc_body(text) + "\n"), footer].concat()
        }
        _ if spell::is_bare(text) && is_plain_word(text) => text.clone(),
        _ => return None,
    };
    // A heredoc, for one, cannot hold a line that is its own tag.
    (string_in(&spelt)? == *text).then_some(spelt)
}

/// The string that the whole of `source` spells.
fn string_in(source: &str) -> Option<String> {
    let mut reader = Reader::starting_at(source, 0, 0);
    match reader.any_item() {
        Ok(Item::String(text)) if reader.at == source.len() => Some(text.into_owned()),
        _ => None,
    }
}

fn quoted_lines(text: &str) -> Option<String> {
    let mut lines = Vec::new();
    for line in text.split('\n') {
        let mut quoted = String::new();
        spell::string(&mut quoted, line).ok()?;
        lines.push(quoted[1..quoted.len() - 1].to_owned());
    }
    Some(format!("\"{}\"", lines.join("\n")))
}

fn raw(text: &str) -> String {
    let needs_escape = |c, next| matches!((c, next), ('\'', _) | ('\\', None | Some('\\' | '\'')));
    format!("'{}'", escaped(text, needs_escape))
}

fn heredoc_body(text: &str) -> String {
    escaped(text, |c, next| {
        matches!(
            (c, next),
            ('$', Some('{' | '(')) | ('\\', Some('n' | 't' | 'r' | 'e' | '\\' | '$'))
        )
    })
}

/// Escapes no more than it must: these forms are chosen to keep backslashes out.
fn escaped(text: &str, needs_escape: impl Fn(char, Option<char>) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if needs_escape(c, chars.peek().copied()) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// The integer `new` with the radix, letter case, leading zeros and digit groups of `old`, if that
/// is the text of an integer. TOML spells them as Mix does.
pub fn integer_like(old: &str, new: Number) -> Option<String> {
    let (sign, magnitude) = match new.as_u64() {
        _ if new.is_float() => return None,
        Some(magnitude) => ("", magnitude),
        None => ("-", new.as_i64()?.unsigned_abs()),
    };
    let unsigned = old.strip_prefix(['-', '+']).unwrap_or(old);
    let radix = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => 10,
    };
    let (prefix, old_digits) = unsigned.split_at(if radix == 10 { 0 } else { 2 });
    if !old_digits.chars().all(|c| c.is_digit(radix) || c == '_') || old_digits.starts_with('_') {
        return None;
    }
    let is_padded = old_digits.starts_with('0');
    let width = if is_padded {
        old_digits.replace('_', "").len()
    } else {
        0
    };
    let has_capitals = old_digits.contains(|c: char| c.is_ascii_uppercase());
    let mut digits = match radix {
        16 if has_capitals => format!("{magnitude:X}"),
        16 => format!("{magnitude:x}"),
        8 => format!("{magnitude:o}"),
        2 => format!("{magnitude:b}"),
        _ => magnitude.to_string(),
    };
    digits.insert_str(0, &"0".repeat(width.saturating_sub(digits.len())));
    let group = old_digits
        .rsplit_once('_')
        .map_or(0, |(_, last)| last.len());
    // Other groups of decimal digits, as in a date, belong to the one value.
    if group == 3 || (group > 1 && radix != 10) {
        for at in (1..digits.len()).rev().skip(group - 1).step_by(group) {
            digits.insert(at, '_');
        }
    }
    Some([sign, prefix, &digits].concat())
}
