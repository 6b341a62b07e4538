//! Deleting comments of a text, and adding those of another where their values are.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::comments::{Anchor, Comment, Commented};
use crate::opening;
use crate::revision::revision_lines;

pub(super) struct Rewrite<'c, 't> {
    ours: &'c Commented<'t>,
    ending: &'static str,
    /// Where each line starts. A search for that would be slow in a file of one long line.
    line_starts: Vec<usize>,
    /// Where the first comment line of each anchor starts.
    blocks: HashMap<Anchor, usize>,
    /// The starts of the lines that end in a comment.
    commented_lines: HashSet<usize>,
    /// The ends of the runs of deleted lines that were walked already, by their starts.
    deleted_runs: HashMap<usize, usize>,
    /// The start of our comment whose blank line the additions have passed.
    set_off_from: Option<usize>,
    /// By the offset that each starts at.
    changes: BTreeMap<usize, Change>,
}

#[derive(Default)]
struct Change {
    deleted_bytes: usize,
    beside: String,
    lines: String,
}

impl<'c, 't> Rewrite<'c, 't> {
    pub(super) fn new(ours: &'c Commented<'t>) -> Self {
        let text = ours.text;
        let mut line_starts = vec![opening::start(text)];
        line_starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
        let alone = ours.comments.iter().filter(|comment| comment.is_alone());
        Self {
            ours,
            ending: opening::line_ending(text),
            line_starts,
            blocks: alone
                .rev()
                .map(|comment| (comment.anchor, comment.line.start))
                .collect(),
            commented_lines: ours
                .comments
                .iter()
                .map(|comment| comment.line.start)
                .collect(),
            deleted_runs: HashMap::new(),
            set_off_from: None,
            changes: BTreeMap::new(),
        }
    }

    /// Deletions come before additions, which may take their place.
    pub(super) fn delete(&mut self, comment: &Comment<'_>) {
        let range = if comment.is_alone() {
            comment.line.clone()
        } else {
            comment.start - comment.indent.len()..self.before_ending(&comment.line)
        };
        self.commented_lines.remove(&comment.line.start);
        self.changes.entry(range.start).or_default().deleted_bytes = range.len();
    }

    /// Adds a comment of the other text, below our comment `after` or else as its anchor's first.
    pub(super) fn add(&mut self, comment: &Comment<'_>, after: Option<&Comment<'_>>) {
        if self.add_beside(comment) {
            return;
        }
        let known = after
            .map(|after| self.below(after, comment))
            .or(self.blocks.get(&comment.anchor).copied());
        let Some(first) = known.or_else(|| self.place(comment.anchor)) else {
            return;
        };
        let at = self.past_deleted_lines(first);
        let (text, ending) = (self.ours.text, self.ending);
        let is_blank_above = first == self.line_starts[0] || self.is_blank(self.line(first - 1));
        let is_blank_below = at == text.len() || self.is_blank(self.line(at));
        let below = &text[self.line(at)];
        let indent = match comment.is_alone() {
            true => comment.indent,
            false => &below[..below.len() - below.trim_start_matches([' ', '\t']).len()],
        };
        let lines = &mut self.changes.entry(at).or_default().lines;
        let is_set_off = if lines.is_empty() {
            is_blank_above
        } else {
            lines.ends_with(&ending.repeat(2))
        };
        if comment.is_alone() && comment.blank_above && !is_set_off {
            lines.push_str(ending);
        }
        lines.extend([indent, comment.text, ending]);
        if comment.is_alone() && comment.blank_below && !is_blank_below {
            lines.push_str(ending);
        }
    }

    /// Where `comment` goes if it follows our comment `after`: past a blank line, if they have one
    /// between the two.
    fn below(&mut self, after: &Comment<'_>, comment: &Comment<'_>) -> usize {
        if comment.blank_above && after.blank_below {
            self.set_off_from = Some(after.start);
        }
        match self.set_off_from == Some(after.start) {
            true => self.line(after.line.end).end,
            false => after.line.end,
        }
    }

    /// A new comment goes after the lines that it replaces, to see what will really follow it.
    fn past_deleted_lines(&mut self, start: usize) -> usize {
        *self.deleted_runs.entry(start).or_insert_with(|| {
            let mut at = start;
            while let Some(change) = self
                .changes
                .get(&at)
                .filter(|change| change.deleted_bytes > 0)
            {
                at += change.deleted_bytes;
            }
            at
        })
    }

    /// Whether `comment` belongs at the end of a line, and found that free.
    fn add_beside(&mut self, comment: &Comment<'_>) -> bool {
        let Anchor::Beside(mark) = comment.anchor else {
            return false;
        };
        let Some(line) = self.ours.marks.offset(mark).map(|at| self.line(at)) else {
            return false;
        };
        let (text, end) = (self.ours.text, self.before_ending(&line));
        let is_in_string = self.ours.marks.long_string_at(end).is_some();
        if is_in_string || text[..end].ends_with('\\') || !self.commented_lines.insert(line.start) {
            return false;
        }
        // A comment that touches an unquoted value would seem to cut it short.
        let space = if comment.indent.is_empty() {
            " "
        } else {
            comment.indent
        };
        self.changes.entry(end).or_default().beside = [space, comment.text].concat();
        true
    }

    /// The start of the line that comments at `anchor` go above, if we have its value.
    fn place(&self, anchor: Anchor) -> Option<usize> {
        let Commented { text, marks, .. } = self.ours;
        Some(match anchor {
            Anchor::Top => revision_lines(text)
                .next()
                .map_or(self.line_starts[0], |line| line.span.end),
            Anchor::Bottom => text.len(),
            Anchor::Above(mark) | Anchor::Beside(mark) => {
                let mut at = self.line(marks.offset(mark)?).start;
                while let Some(string) = marks.long_string_at(at) {
                    at = self.line(string.start).start;
                }
                at
            }
            Anchor::Below(mark) => {
                let mut at = self.line(marks.offset(mark)?).end;
                while let Some(string) = marks.long_string_at(at).filter(|string| string.end > at) {
                    at = self.line(string.end).end;
                }
                at
            }
        })
    }

    fn line(&self, at: usize) -> Range<usize> {
        let next = self.line_starts.partition_point(|&start| start <= at);
        let end = self.line_starts.get(next).copied();
        self.line_starts[next.saturating_sub(1)]..end.unwrap_or(self.ours.text.len())
    }

    fn before_ending(&self, line: &Range<usize>) -> usize {
        line.start
            + self.ours.text[line.clone()]
                .trim_end_matches(['\r', '\n'])
                .len()
    }

    fn is_blank(&self, line: Range<usize>) -> bool {
        self.ours.text[line].trim_ascii().is_empty()
    }

    pub(super) fn finish(self) -> String {
        let (text, mut done) = (self.ours.text, 0);
        let mut out = String::with_capacity(text.len());
        for (at, change) in self.changes {
            out.extend([&text[done..at.max(done)], &change.beside]);
            if !change.lines.is_empty() && out.len() > self.line_starts[0] && !out.ends_with('\n') {
                out.push_str(self.ending);
            }
            out.push_str(&change.lines);
            done = done.max(at + change.deleted_bytes);
        }
        out + &text[done..]
    }
}
