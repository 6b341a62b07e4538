//! Questions about the lines around an offset.

use std::ops::Range;

use mixdata::{CommentLine, CommentRun};

pub(super) use crate::opening::start as content_start;

const SPACES: [char; 2] = [' ', '\t'];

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

/// The blank lines at the very top.
pub(super) fn opening_blanks(text: &str) -> Range<usize> {
    let top = content_start(text);
    top..blanks_below(text, top)
}

/// Where the lines of the entry at `start` begin, with the prose directly above it. The file's
/// opening comment belongs to no entry, and nor does a setting that is commented out.
pub(super) fn lead(text: &str, floor: usize, start: usize) -> usize {
    let (own_line, top) = (before_spaces(text, start), content_start(text));
    let comment = climb(text, floor.max(top), own_line, |line| line.starts_with('#'));
    if comment == top {
        return own_line;
    }
    let settings = idle_lines(&text[..own_line], comment).filter(IdleLine::is_commented_out);
    settings.last().map_or(comment, |line| line.end)
}

/// A line that holds no statement.
struct IdleLine {
    end: usize,
    /// Nothing, if it is blank.
    comment: Option<CommentLine>,
}

impl IdleLine {
    fn is_commented_out(&self) -> bool {
        self.comment.is_some_and(|line| line != CommentLine::Prose)
    }
}

/// The comments and blank lines from the line that starts at `at` to the next statement.
fn idle_lines(text: &str, at: usize) -> impl Iterator<Item = IdleLine> {
    let (mut end, mut run) = (at, CommentRun::toml());
    std::iter::from_fn(move || {
        let start = after_spaces(text, end);
        let comment = text[start..].starts_with(['#', '\r', '\n']).then(|| {
            end = next_line(text, start);
            text[start..end].trim_ascii()
        })?;
        if comment.is_empty() {
            run = CommentRun::toml();
        }
        let comment = (!comment.is_empty()).then(|| run.read(comment));
        Some(IdleLine { end, comment })
    })
}

/// Where a table ends whose last statement ends at `at`. A header put any earlier would take the
/// table's commented-out settings, or a remark that hangs below it.
pub(super) fn table_end(text: &str, at: usize) -> usize {
    let (mut end, mut previous, mut hangs) = (at, at, true);
    for line in idle_lines(text, at) {
        match line.comment {
            Some(CommentLine::Header) => return end,
            Some(CommentLine::Setting) => (end, hangs) = (line.end, true),
            None if hangs => (end, hangs) = (previous, false),
            Some(CommentLine::Prose) | None => {}
        }
        previous = line.end;
    }
    if hangs && previous == text.len() {
        previous
    } else {
        end
    }
}

/// The end of the commented-out settings that touch the table whose last statement ends at `at`.
/// They leave with it, or they would fall into the table above.
pub(super) fn attached_settings_end(text: &str, at: usize) -> usize {
    let attached = idle_lines(text, at)
        .take_while(|line| line.comment.is_some_and(|line| line != CommentLine::Header));
    let settings = attached.filter(IdleLine::is_commented_out);
    settings.last().map_or(at, |line| line.end)
}

/// The start of the first table above all statements that is commented out, with its prose. One in
/// the file's opening comment is only an example.
pub(super) fn commented_out_table(text: &str) -> Option<usize> {
    let top = content_start(text);
    let (mut start, mut in_opening) = (top, true);
    for line in idle_lines(text, top) {
        match line.comment {
            Some(CommentLine::Header) if !in_opening => return Some(start),
            Some(CommentLine::Setting) => start = line.end,
            None => (start, in_opening) = (line.end, false),
            Some(_) => {}
        }
    }
    None
}
