//! Spelling a changed scalar in the manner of the one that it replaces.

use mixdata::{Value, integer_like, is_unprintable};

use super::write;

/// `new` in the radix or the quotes of `old`, the text of a value, if they can hold it.
pub(super) fn scalar_like(old: &str, new: &Value, ending: &str) -> Option<String> {
    match new {
        // Only a decimal may have a sign.
        Value::Number(number) => integer_like(old, *number).filter(|text| !text.starts_with("-0")),
        Value::String(text) if old.starts_with("'''") || old.starts_with("\"\"\"") => {
            Some(many_lines(old, text).replace('\n', ending))
        }
        Value::String(text) if old.starts_with('\'') => {
            let fits = text.chars().all(|c| c != '\'' && is_visible(c));
            fits.then(|| format!("'{text}'"))
        }
        _ => None,
    }
}

fn is_visible(c: char) -> bool {
    c == '\t' || !is_unprintable(c)
}

fn many_lines(old: &str, text: &str) -> String {
    // A line break just after the opening quotes is no part of the value.
    let starts_below = old[3..].starts_with(['\r', '\n']) || text.starts_with('\n');
    let first_break = if starts_below { "\n" } else { "" };
    let fits_literal = !text.contains("'''")
        && !text.ends_with('\'')
        && text.chars().all(|c| c == '\n' || is_visible(c));
    if old.starts_with('\'') && fits_literal {
        return format!("'''{first_break}{text}'''");
    }
    let mut out = format!("\"\"\"{first_break}");
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\n' | '\t' => out.push(c),
            '"' if chars.peek().is_some_and(|&next| next != '"') => out.push(c),
            c => write::character(&mut out, c),
        }
    }
    out + "\"\"\""
}
