//! Lossless editing. The text is the only copy of the data; an edit splices it.

mod add;
mod align;
mod batch;
mod change;
mod commented_out;
mod comments;
mod context;
mod document;
mod gap;
mod layout;
mod moved;
mod outline;
mod place;
mod remove;
mod respell;
mod revise;
mod written;

use std::ops::Range;

use crate::syntax::starts_comment;

pub use align::{Source, align};
pub use commented_out::{CommentLine, CommentRun};
pub use document::Document;
pub use respell::integer_like;
pub use written::{Parts, Written};

/// Text to put in place of a range.
struct Splice {
    range: Range<usize>,
    text: String,
}

impl Splice {
    fn insert(at: usize, text: impl Into<String>) -> Self {
        Self {
            range: at..at,
            text: text.into(),
        }
    }

    /// A new value for the one at `range`. A comment that touched the old one is set off from a
    /// word or a number, which it would seem to cut short.
    fn value(source: &str, range: Range<usize>, mut text: String) -> Self {
        let is_unquoted = text.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if is_unquoted && starts_comment(&source[range.end..]) {
            text.push(' ');
        }
        Self { range, text }
    }

    fn delete(range: Range<usize>) -> Self {
        Self {
            range,
            text: String::new(),
        }
    }

    /// One splice with the effect of all of `splices`. Deletions may overlap.
    fn join(text: &str, mut splices: Vec<Self>) -> Self {
        splices.sort_by_key(|splice| splice.range.start);
        let mut joined = Self::insert(splices.first().map_or(0, |first| first.range.start), "");
        for splice in splices {
            let done = joined.range.end;
            joined
                .text
                .push_str(&text[done..splice.range.start.max(done)]);
            joined.text.push_str(&splice.text);
            joined.range.end = splice.range.end.max(done);
        }
        joined
    }

    /// Changes `text`, and returns the splice that changes it back.
    fn apply(self, text: &mut String) -> Self {
        let undo = Self {
            range: self.range.start..self.range.start + self.text.len(),
            text: text[self.range.clone()].to_owned(),
        };
        text.replace_range(self.range, &self.text);
        undo
    }

    /// How far the splice moves what comes after it.
    fn growth(&self) -> isize {
        self.text.len() as isize - self.range.len() as isize
    }
}
