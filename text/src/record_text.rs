//! The text of a record file, edited one top-level entry at a time.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use mixdata::{Map, Path, Segment, Value, Written};
use mixprops_schema::{Violation, bounded};

use crate::batch::Batch;
use crate::diagnostic::Positions;
use crate::format::mix_errors;
use crate::revision::{Lifted, revision_lines};
use crate::{Diagnostic, Format, Revision, in_text_order, opening, toml};

/// A blank file counts as damage, so this stays behind when the last entry leaves.
const PLACEHOLDER: &str = "# This comment tells an empty file from a damaged one.";

/// A batch reads the whole text again. So edits are quicker one by one up to the first of these
/// counts, and in a large text, as long as each has [`BYTES_PER_EDIT`] of it, up to the second.
const FEW_EDITS: (usize, usize) = (16, 64);
const BYTES_PER_EDIT: usize = 16 << 10;

/// Finds the bytes to blame for what is at a path.
type Locator<'t> = dyn FnMut(&Path) -> Option<Range<usize>> + 't;

/// One document whose top-level keys are the records of a collection, or the fields of a singleton.
///
/// An edit changes only the bytes of what differs, is read back before it is kept, and changes
/// nothing if it fails. It costs time in the size of its entry, plus moving the bytes after it.
#[derive(Clone)]
pub struct RecordText {
    document: Document,
    positions: OnceLock<Positions>,
}

#[derive(Clone)]
enum Document {
    Mix(mixdata::Document),
    Toml(toml::Document),
}

impl Document {
    fn apply(&mut self, batch: Batch) -> Result<(), Diagnostic> {
        match self {
            Self::Mix(document) => document.edit_entries(&batch.puts, &batch.removals)?,
            Self::Toml(document) => *document = document.after(batch)?,
        }
        Ok(())
    }
}

impl RecordText {
    /// Reads a file, and returns its entries too. The diagnostics are errors, at least one.
    pub fn parse(format: Format, bytes: Vec<u8>) -> Result<(Self, Map), Vec<Diagnostic>> {
        let text = String::from_utf8(bytes).map_err(|error| format.check(error.as_bytes()))?;
        let (document, value) = match format {
            Format::Mix => {
                // It is given a copy, since the search for more errors needs the text again.
                let parsed = mixdata::Document::parse_with_value(text.clone());
                let (document, value) = parsed.map_err(|error| mix_errors(&text, error))?;
                (Document::Mix(document), value)
            }
            Format::Toml => {
                let (document, map) = toml::Document::parse(text)?;
                (Document::Toml(document), map.into())
            }
        };
        let text = Self {
            document,
            positions: OnceLock::new(),
        };
        let Value::Map(map) = value else {
            let list = Diagnostic::new("this file is a list, not a map");
            return Err(vec![list.with_hint("write `key: value` entries")]);
        };
        Ok((text, map))
    }

    /// The format that the text is in.
    pub fn format(&self) -> Format {
        match self.document {
            Document::Mix(_) => Format::Mix,
            Document::Toml(_) => Format::Toml,
        }
    }

    /// The whole text.
    pub fn as_str(&self) -> &str {
        match &self.document {
            Document::Mix(document) => document.as_str(),
            Document::Toml(document) => document.as_str(),
        }
    }

    /// Whether it has only white space, and not even a comment.
    pub fn is_blank(&self) -> bool {
        let text = self.as_str();
        text[opening::start(text)..].trim_start().is_empty()
    }

    /// The value of a top-level entry.
    pub fn get(&self, key: &str) -> Option<Value> {
        match &self.document {
            Document::Mix(document) => document.get(key),
            Document::Toml(document) => document.get(key),
        }
    }

    /// The top-level keys, in no order.
    pub(crate) fn keys(&self) -> Vec<Cow<'_, str>> {
        match &self.document {
            Document::Mix(document) => document.keys().collect(),
            Document::Toml(document) => document.keys().map(Cow::from).collect(),
        }
    }

    /// Each top-level key with bytes that its entry takes, in no order. TOML may scatter an entry.
    pub(crate) fn extents(&self) -> Vec<(Cow<'_, str>, Range<usize>)> {
        match &self.document {
            Document::Mix(document) => document.keys().zip(document.entry_spans()).collect(),
            Document::Toml(document) => document
                .extents()
                .map(|(key, range)| (key.into(), range))
                .collect(),
        }
    }

    /// The bytes of each comment, in order.
    pub(crate) fn comments(&self) -> Vec<Range<usize>> {
        match &self.document {
            Document::Mix(document) => document.comments().collect(),
            Document::Toml(document) => toml::comments(document.as_str()).collect(),
        }
    }

    /// A top-level entry, with the places of all its parts.
    pub(crate) fn written(&self, key: &str) -> Option<Written> {
        match &self.document {
            Document::Mix(document) => document.written(key),
            Document::Toml(document) => document.written(key),
        }
    }

    /// Makes the entry under `key` read as `value`. A new entry goes last. TOML leaves out the
    /// entries of a map that are nil.
    pub fn put(&mut self, key: &str, value: &Value) -> Result<(), Diagnostic> {
        self.edit(key, Some(value))
    }

    /// Removes the entry under `key`, if there is one, with the comments that belong to it. What is
    /// left is never blank.
    pub fn remove(&mut self, key: &str) -> Result<(), Diagnostic> {
        self.edit(key, None)
    }

    /// A copy with all of `edits` made, in time linear in the text and the edits. An edit with a value
    /// is a [`put`](Self::put), and one without is a [`remove`](Self::remove).
    ///
    /// The entries are those that the edits give one by one. The layout may differ a little: changes
    /// come first, then additions, then removals, so a new entry can copy the habits of one that
    /// goes, and neighbours that go together take the blank lines between them.
    pub fn with(&self, edits: Vec<(String, Option<Value>)>) -> Result<Self, Diagnostic> {
        let mut draft = self.clone();
        draft.edit_all(edits).map(|()| draft)
    }

    /// The same in place. After a failure, some of the edits may be made.
    pub fn edit_all(&mut self, edits: Vec<(String, Option<Value>)>) -> Result<(), Diagnostic> {
        let few = (self.as_str().len() / BYTES_PER_EDIT).clamp(FEW_EDITS.0, FEW_EDITS.1);
        if edits.len() <= few {
            return edits
                .iter()
                .try_for_each(|(key, new)| self.edit(key, new.as_ref()));
        }
        let format = self.format();
        let stored = |(key, new): (_, Option<Value>)| (key, new.filter(|new| format.stores(new)));
        let batches = Batch::series(edits.into_iter().map(stored));
        let edit = |document: &mut Document| {
            let mut batches = batches.into_iter().filter(|batch| !batch.is_empty());
            batches.try_for_each(|batch| document.apply(batch))
        };
        self.positions.take();
        self.without_revision_line(|text| text.never_blank(edit))
    }

    /// Gives the entry under the first key of each pair the second, all at once, and changes no other byte.
    pub fn rename_all(&mut self, new_keys: &[(&str, &str)]) -> Result<(), Diagnostic> {
        let (text, mut splices) = (self.as_str(), Vec::new());
        for &(old, new) in new_keys {
            let (spans, bare) = match &self.document {
                Document::Mix(document) => (
                    Vec::from_iter(document.key_span(old)),
                    Format::Mix.spell_key(new),
                ),
                Document::Toml(document) => (document.key_spans(old), toml::key(new)),
            };
            splices.extend(spans.into_iter().map(|span| {
                let is_quoted = |key: &str| key.starts_with(['"', '\'']);
                match is_quoted(&text[span.clone()]) && !is_quoted(&bare) {
                    true => (span, format!("\"{bare}\"")),
                    false => (span, bare.clone()),
                }
            }));
        }
        if splices.is_empty() {
            return Ok(());
        }
        splices.sort_unstable_by_key(|(span, _)| span.start);
        let (mut renamed, mut copied_to) = (String::with_capacity(text.len()), 0);
        for (span, key) in &splices {
            renamed.extend([&text[copied_to..span.start], key]);
            copied_to = span.end;
        }
        renamed.push_str(&text[copied_to..]);
        let unproven = || Diagnostic::new("the new text would not read back as intended");
        let (renamed, entries) =
            Self::parse(self.format(), renamed.into_bytes()).map_err(|_| unproven())?;
        let has_moved = |&(old, new): &(&str, &str)| {
            self.get(old).is_none_or(|it| entries.get(new) == Some(&it))
        };
        if entries.len() != self.keys().len() || !new_keys.iter().all(has_moved) {
            return Err(unproven());
        }
        *self = renamed;
        Ok(())
    }

    fn edit(&mut self, key: &str, new: Option<&Value>) -> Result<(), Diagnostic> {
        let new = new.filter(|new| self.format().stores(new));
        let edit = |text: &mut Self| match (&mut text.document, new) {
            (Document::Mix(document), Some(new)) => Ok(document.set(key, new)?),
            (Document::Toml(document), Some(new)) => document.put(key, new),
            (_, None) => text.never_blank(|document| match document {
                Document::Mix(document) => Ok(document.remove(key).map(drop)?),
                Document::Toml(document) => document.remove(key),
            }),
        };
        let meets_opening = match &self.document {
            Document::Mix(document) => document.keys().next().is_none_or(|first| first == key),
            Document::Toml(document) => document.edit_meets_opening(key, new),
        };
        self.positions.take();
        if meets_opening {
            self.without_revision_line(edit)
        } else {
            edit(self)
        }
    }

    /// Makes `edit`, and leaves a comment if it leaves nothing else.
    fn never_blank(
        &mut self,
        edit: impl FnOnce(&mut Document) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let ending = opening::line_ending(self.as_str());
        edit(&mut self.document)?;
        if self.is_blank() {
            let all = opening::start(self.as_str())..self.as_str().len();
            self.replace_opening(all, &[PLACEHOLDER, ending].concat())?;
        }
        Ok(())
    }

    /// Makes `edit` with the revision line out of the way. In place, it would count as the file's
    /// opening comment, or as a comment of the first entry.
    fn without_revision_line(
        &mut self,
        edit: impl FnOnce(&mut Self) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let Some((lifted, range, rest)) = Lifted::out_of(self.as_str()) else {
            return edit(self);
        };
        self.replace_opening(range, &rest)?;
        let outcome = edit(self);
        let (range, head) = lifted.restore(self.as_str());
        self.replace_opening(range, &head).and(outcome)
    }

    /// Makes the revision line name `revision`, or removes the line. One that is there keeps its
    /// place and its words. A token of the same length costs nothing in the size of the text.
    pub fn set_revision(&mut self, revision: Option<Revision>) {
        let text = self.as_str();
        let mut lines = revision_lines(text);
        let mut splices = Vec::new();
        if let Some(revision) = revision {
            splices.push(match lines.next() {
                Some(line) => (line.token, revision.to_string()),
                None => revision.insertion(text),
            });
        }
        splices.extend(lines.map(|line| (line.span, String::new())));
        for (range, comments) in splices.into_iter().rev() {
            // These are whole comments, so only a text at the limit of 4 GiB could refuse them.
            let outcome = self.replace_opening(range, &comments);
            debug_assert_eq!(outcome, Ok(()));
        }
    }

    fn replace_opening(&mut self, range: Range<usize>, comments: &str) -> Result<(), Diagnostic> {
        self.positions.take();
        match &mut self.document {
            Document::Mix(document) => Ok(document.replace_opening(range, comments)?),
            Document::Toml(document) => document.replace_opening(range, comments),
        }
    }

    /// An error at the key or list item that the violation's path leads to from the top of the
    /// file, or at its nearest ancestor.
    pub fn place(&self, violation: Violation) -> Diagnostic {
        let span = self.locator()(&violation.unmasked_path());
        self.place_at(span.unwrap_or_default(), violation)
    }

    /// The same for the first of `violations`, in the order of the text. The rest are only counted.
    pub fn place_all(&self, violations: impl IntoIterator<Item = Violation>) -> Vec<Diagnostic> {
        let mut locate = self.locator();
        in_text_order(bounded(violations).into_iter().map(|violation| {
            let span = locate(&violation.unmasked_path());
            self.place_at(span.unwrap_or_default(), violation)
        }))
    }

    fn locator(&self) -> Box<Locator<'_>> {
        match &self.document {
            Document::Mix(document) => Box::new(|path| {
                (0..=path.segments().len()).rev().find_map(|length| {
                    let segments = &path.segments()[..length];
                    let ancestor: Path = segments.iter().cloned().collect();
                    match segments.last()? {
                        Segment::Key(_) => document.key_span(ancestor),
                        Segment::Index(_) => document.span(ancestor),
                    }
                })
            }),
            Document::Toml(document) => Box::new(document.locator()),
        }
    }

    /// An error at these bytes.
    pub(crate) fn place_at(&self, span: Range<usize>, violation: Violation) -> Diagnostic {
        let positions = self.positions.get_or_init(|| Positions::of(self.as_str()));
        positions.place(self.as_str(), Diagnostic::from(violation).at(span))
    }
}

impl fmt::Debug for RecordText {
    /// Shows none of the text, which may hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "RecordText({}, {} bytes)",
            self.format(),
            self.as_str().len()
        )
    }
}
