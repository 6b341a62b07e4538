//! The comments of a text, each with the value that it stands at.

use std::ops::Range;

use mixdata::{CommentLine, CommentRun};

use super::marks::{Mark, Marks};
use crate::revision::revision_lines;
use crate::{Format, RecordText, opening};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    /// It opens the file, and is about no entry.
    Top,
    Above(Mark),
    /// At the end of the mark's line.
    Beside(Mark),
    /// On the lines that hang below the mark's.
    Below(Mark),
    Bottom,
}

pub(super) struct Comment<'t> {
    pub(super) anchor: Anchor,
    pub(super) start: usize,
    /// From its mark to its last visible character.
    pub(super) text: &'t str,
    /// The white space before it.
    pub(super) indent: &'t str,
    /// Its whole line, with the ending.
    pub(super) line: Range<usize>,
    pub(super) blank_above: bool,
    pub(super) blank_below: bool,
}

impl Comment<'_> {
    pub(super) fn is_alone(&self) -> bool {
        self.start - self.indent.len() == self.line.start
    }
}

pub(super) struct Commented<'t> {
    pub(super) text: &'t str,
    pub(super) marks: Marks,
    pub(super) comments: Vec<Comment<'t>>,
}

impl<'t> Commented<'t> {
    pub(super) fn of(record_text: &'t RecordText) -> Self {
        let (text, marks) = (record_text.as_str(), Marks::of(record_text));
        let mut comments: Vec<_> = spans(record_text).map(|span| read(text, span)).collect();
        let is_one_run = |a: &Comment<'_>, b: &Comment<'_>| {
            a.is_alone() && b.is_alone() && a.line.end == b.line.start
        };
        let mut is_first = true;
        for run in comments.chunk_by_mut(is_one_run) {
            let [previous, next] = marks.around(run[0].start);
            let last = &run[run.len() - 1];
            let is_set_off = last.blank_below || last.line.end == text.len();
            let opens_file = std::mem::take(&mut is_first) && !run[0].blank_above;
            let anchor = match (previous, next) {
                (Some(previous), _) if !last.is_alone() => Anchor::Beside(previous),
                (None, _) if is_set_off || opens_file => Anchor::Top,
                (Some(previous), _) if is_set_off && !run[0].blank_above => Anchor::Below(previous),
                (_, Some(next)) => Anchor::Above(next),
                (_, None) => Anchor::Bottom,
            };
            run.iter_mut().for_each(|comment| comment.anchor = anchor);
            if let (Format::Toml, Anchor::Above(_), Some(previous)) =
                (record_text.format(), anchor, previous)
            {
                hang_settings(text, run, previous);
            }
        }
        Self {
            text,
            marks,
            comments,
        }
    }

    pub(super) fn has(&self, anchor: Anchor) -> bool {
        match anchor {
            Anchor::Top | Anchor::Bottom => true,
            Anchor::Above(mark) | Anchor::Beside(mark) | Anchor::Below(mark) => {
                self.marks.offset(mark).is_some()
            }
        }
    }
}

/// Commented-out pairs between a statement and a TOML header belong to the table above.
fn hang_settings(text: &str, run: &mut [Comment<'_>], previous: Mark) {
    let below = &text[run[run.len() - 1].line.end..];
    if run[0].blank_above || !below.trim_ascii_start().starts_with('[') {
        return;
    }
    let mut reader = CommentRun::toml();
    let kinds = run.iter().map(|comment| reader.read(comment.text));
    let kinds: Vec<_> = kinds
        .take_while(|kind| *kind != CommentLine::Header)
        .collect();
    if let Some(last) = kinds.iter().rposition(|kind| *kind == CommentLine::Setting) {
        run[..=last]
            .iter_mut()
            .for_each(|comment| comment.anchor = Anchor::Below(previous));
    }
}

/// The words of the comments, in order.
pub(super) fn texts(text: &RecordText) -> impl Iterator<Item = &str> {
    spans(text).map(|span| text.as_str()[span].trim_end())
}

/// The text with `#` for the `--` that may start a Mix comment; `None` if there is none.
pub(super) fn without_dashes(text: &RecordText) -> Option<RecordText> {
    let (source, mut respelt, mut copied) = (text.as_str(), String::new(), 0);
    for span in spans(text).filter(|span| source[span.start..].starts_with("--")) {
        respelt.extend([&source[copied..span.start], "#"]);
        copied = span.start + "--".len();
    }
    let respelt = (copied > 0).then(|| respelt + &source[copied..])?;
    Some(
        RecordText::parse(text.format(), respelt.into_bytes())
            .ok()?
            .0,
    )
}

fn spans(text: &RecordText) -> impl Iterator<Item = Range<usize>> {
    let mut revisions = revision_lines(text.as_str()).peekable();
    let spans = text.comments().into_iter();
    spans.filter(move |span| {
        revisions
            .next_if(|line| line.span.contains(&span.start))
            .is_none()
    })
}

fn read(text: &str, span: Range<usize>) -> Comment<'_> {
    let line = line_at(text, span.start);
    let before = &text[line.start..span.start];
    let is_blank = |line: Range<usize>| text[line].trim_ascii().is_empty();
    let above = text[..line.start].strip_suffix('\n');
    Comment {
        anchor: Anchor::Top,
        start: span.start,
        text: text[span].trim_end(),
        indent: &before[before.trim_end_matches([' ', '\t']).len()..],
        blank_above: above.is_some_and(|above| is_blank(line_at(text, above.len()))),
        blank_below: line.end < text.len() && is_blank(line_at(text, line.end)),
        line,
    }
}

/// The line that holds `at`, with its ending.
fn line_at(text: &str, at: usize) -> Range<usize> {
    let start = text[..at]
        .rfind('\n')
        .map_or(opening::start(text), |end| end + 1);
    start
        ..text[at..]
            .find('\n')
            .map_or(text.len(), |length| at + length + 1)
}
