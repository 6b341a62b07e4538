//! The revision line: the comment by which a file says which write of the daemon it comes from.

use std::fmt;
use std::ops::Range;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Diagnostic;
use crate::diagnostic::Positions;
use crate::opening;

const LABEL: &str = "# mixprops revision ";
const PLEA: &str = "(keep this line: it lets your save be merged with the daemon's writes)";

/// The token of a revision line, such as `42-9f2c41d07be35a18`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Revision {
    /// How far the history had come when it was issued.
    pub nseq: u64,
    /// Tells it from every other token.
    pub tag: u64,
}

impl Revision {
    fn from_token(token: &str) -> Option<Self> {
        let (nseq, tag) = token.split_once('-')?;
        let (nseq, tag) = (nseq.parse().ok()?, u64::from_str_radix(tag, 16).ok()?);
        Some(Self { nseq, tag })
    }

    /// The splice that gives `text` a line with this token. It goes first, but a `#!` line, and the
    /// `#:` line that names a schema for an editor, work only as the first.
    pub(crate) fn insertion(self, text: &str) -> (Range<usize>, String) {
        let start = opening::start(text);
        let first = opening::lines(text).next().map_or("", |line| &text[line]);
        let is_directive = first.starts_with("#!") || first.starts_with("#:");
        let mut head = String::from(if is_directive { first } else { "" });
        let range = start..start + head.len();
        end_line(&mut head, text);
        let ending = opening::line_ending(text);
        (range, format!("{head}{LABEL}{self} {PLEA}{ending}"))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:016x}", self.nseq, self.tag)
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Revision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_token(&String::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("not a revision"))
    }
}

/// The revision that the opening comments of `text` name, in either format. A token of another form
/// names none, and two revision lines are an error.
pub fn revision_of(text: &str) -> Result<Option<Revision>, Diagnostic> {
    let mut lines = revision_lines(text);
    let first = lines.next();
    let Some(second) = lines.next() else {
        return Ok(first.and_then(|line| Revision::from_token(&text[line.token])));
    };
    let error = Diagnostic::new("this file has a second revision line")
        .with_hint("keep the one that came with the text that you edited, and delete the other")
        .at(second.token.start - LABEL.len()..second.token.end);
    let head = &text[..second.span.end];
    Err(Positions::of(head).place(head, error))
}

/// Where a revision line lies.
pub(crate) struct RevisionLine {
    /// How many lines are above it.
    number: usize,
    /// With its indentation and its ending.
    pub(crate) span: Range<usize>,
    pub(crate) token: Range<usize>,
}

pub(crate) fn revision_lines(text: &str) -> impl Iterator<Item = RevisionLine> {
    opening::lines(text)
        .enumerate()
        .filter_map(|(number, span)| {
            let rest = text[span.clone()].trim_ascii_start().strip_prefix(LABEL)?;
            let token = rest.split(char::is_whitespace).next()?;
            let start = span.end - rest.len();
            Some(RevisionLine {
                number,
                span,
                token: start..start + token.len(),
            })
        })
}

/// Revision lines that are out of a text while it is edited, so that the edit cannot see them.
pub(crate) struct Lifted {
    /// The other opening lines, without their endings.
    others: Vec<String>,
    /// Each revision line, after this many of the others.
    lines: Vec<(usize, String)>,
}

impl Lifted {
    /// Also gives the splice that takes them out of `text`.
    pub(crate) fn out_of(text: &str) -> Option<(Self, Range<usize>, String)> {
        let found: Vec<_> = revision_lines(text).collect();
        let head = opening::start(text)..found.last()?.span.end;
        let (mut others, mut lines, mut left) = (Vec::new(), Vec::new(), String::new());
        for (number, line) in text[head.clone()].split_inclusive('\n').enumerate() {
            if found[lines.len()].number == number {
                lines.push((others.len(), line.to_owned()));
            } else {
                others.push(line.trim_ascii_end().to_owned());
                left.push_str(line);
            }
        }
        Some((Self { others, lines }, head, left))
    }

    /// The splice that puts them back. Each goes below the lines that were above it, as far as
    /// those still open the text.
    pub(crate) fn restore(self, text: &str) -> (Range<usize>, String) {
        let start = opening::start(text);
        let kept = opening::lines(text).zip(&self.others);
        let is_same =
            |(line, old): &(Range<usize>, &String)| text[line.clone()].trim_ascii_end() == *old;
        let mut kept = kept.take_while(is_same).fuse();
        let (mut head, mut end, mut copied) = (String::new(), start, 0);
        for (above, line) in &self.lines {
            for (other, _) in kept.by_ref().take(above - copied) {
                end = other.end;
                head.push_str(&text[other]);
            }
            copied = *above;
            end_line(&mut head, if line.ends_with('\n') { line } else { text });
            head.push_str(line);
        }
        if end < text.len() {
            end_line(&mut head, text);
        }
        (start..end, head)
    }
}

/// Ends the last line of `head`, if it has no ending, as `model` ends its first.
fn end_line(head: &mut String, model: &str) {
    if !head.is_empty() && !head.ends_with('\n') {
        head.push_str(opening::line_ending(model));
    }
}
