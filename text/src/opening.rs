//! How a file of either format begins: its byte order mark, its line ending and its first comments.

use std::ops::Range;

/// The offset of the first byte after the byte order mark, if there is one.
pub(crate) fn start(text: &str) -> usize {
    text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len()
}

/// The ending of the first line, or LF.
pub(crate) fn line_ending(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((line, _)) if line.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// The comments and blank lines above everything else, each with its ending.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = start(text);
    std::iter::from_fn(move || {
        let (start, rest) = (end, text[end..].trim_start_matches([' ', '\t', '\r']));
        if !rest.starts_with(['#', '\n']) && !is_dashed_comment(rest) {
            return None;
        }
        end = text.len() - rest.split_once('\n').map_or(0, |(_, below)| below.len());
        Some(start..end)
    })
}

/// In Mix `--` starts a comment, but in TOML it can start a key.
fn is_dashed_comment(rest: &str) -> bool {
    let is_key_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let after_key = || {
        rest.trim_start_matches(is_key_part)
            .trim_start_matches([' ', '\t'])
    };
    rest.starts_with("--")
        && (!after_key().starts_with(['=', '.']) || after_key().starts_with("=="))
}
