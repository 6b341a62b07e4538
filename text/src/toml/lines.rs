//! Questions about the lines around an offset.

const BYTE_ORDER_MARK: &str = "\u{feff}";
const SPACES: [char; 2] = [' ', '\t'];

pub(super) fn content_start(text: &str) -> usize {
    text.len() - text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).len()
}

/// The line ending that `text` ends with, or LF.
pub(super) fn ending(text: &str) -> &'static str {
    if text.ends_with("\r\n") { "\r\n" } else { "\n" }
}

pub(super) fn before_spaces(text: &str, at: usize) -> usize {
    text[..at].trim_end_matches(SPACES).len()
}

pub(super) fn after_spaces(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches(SPACES).len()
}

/// The white space before `at`, if nothing else precedes it on its line.
pub(super) fn indent(text: &str, at: usize) -> Option<&str> {
    let start = before_spaces(text, at);
    (start == content_start(text) || text[..start].ends_with('\n')).then(|| &text[start..at])
}

/// Where the line's ending starts, if only white space or a comment lies between it and `at`.
pub(super) fn idle_until(text: &str, at: usize) -> Option<usize> {
    let at = after_spaces(text, at);
    let rest = &text[at..];
    let length = rest
        .starts_with(['#', '\r', '\n'])
        .then(|| rest.find(['\r', '\n']))??;
    Some(at + length)
}

/// The start of the line after the one that holds `at`.
pub(super) fn next_line(text: &str, at: usize) -> usize {
    text[at..]
        .find('\n')
        .map_or(text.len(), |length| at + length + 1)
}

/// Goes up from the line that starts at `at`, over lines that pass `test`, but not above `floor`.
fn climb(text: &str, floor: usize, mut at: usize, test: impl Fn(&str) -> bool) -> usize {
    for line in text[floor..at].split_inclusive('\n').rev() {
        let start = at - line.len();
        if indent(text, start) != Some("") || !test(line.trim_ascii()) {
            break;
        }
        at = start;
    }
    at
}

/// The start of the blank lines just above the line that starts at `at`.
pub(super) fn blanks_above(text: &str, at: usize) -> usize {
    climb(text, content_start(text), at, str::is_empty)
}

/// The end of the blank lines that start at `at`.
pub(super) fn blanks_below(text: &str, at: usize) -> usize {
    let lines = text[at..].split_inclusive('\n');
    let blanks = lines.take_while(|line| line.trim_ascii().is_empty());
    at + blanks.map(str::len).sum::<usize>()
}

/// Where the lines of the entry at `start` begin, with the comment directly above it. The file's
/// opening comment belongs to no entry.
pub(super) fn lead(text: &str, floor: usize, start: usize) -> usize {
    let (own_line, top) = (before_spaces(text, start), content_start(text));
    let comment = climb(text, floor.max(top), own_line, |line| line.starts_with('#'));
    if comment == top { own_line } else { comment }
}
