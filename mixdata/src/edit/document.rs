//! The editable document.

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;
use std::{fmt, mem};

use serde::Serialize;

use super::Splice;
use super::change::{Change, Proof};
use super::context::Context;
use super::outline::Outline;
use super::place::Place;
use super::revise::revise;
use super::written::Written;
use crate::check::first_error;
use crate::ser::{check_entries, check_writable, to_document_value};
use crate::syntax::lexer::{Token, tokens};
use crate::syntax::{Form, MAX_DEPTH, Reader, Stop, Walker, content_start};
use crate::{Error, ErrorKind, Map, Path, Segment, Value, spell, to_value};

/// A valid Mix text that can be edited without disturbing its comments, spellings or layout.
///
/// An edit reads only the top-level entry that it touches, and its neighbours for their style. It
/// then reads the new text back; an edit that fails leaves the document as it was. `Display`
/// gives the text, and `Debug` only its size.
///
/// ```
/// let mut document = mixdata::Document::parse("mode: 0o640  # group may read\nports: [25]\n")?;
/// document.set("mode", &0o640)?; // equal, so it keeps its spelling
/// document.insert(mixdata::Path::from("ports").index(1), &587)?;
/// document.set(["tls", "required"], &true)?;
/// assert_eq!(
///     document.as_str(),
///     "mode: 0o640  # group may read\nports: [25, 587]\ntls: {\n  required: true,\n}\n"
/// );
/// # Ok::<(), mixdata::Error>(())
/// ```
#[derive(Clone)]
pub struct Document {
    pub(super) text: String,
    pub(super) outline: Outline,
}

/// An edit that is worked out but not yet made.
struct Pending {
    splice: Splice,
    proof: Proof,
    index: usize,
    top_entry: Option<usize>,
}

impl Document {
    /// Checks `text` and keeps it.
    ///
    /// # Errors
    /// The text is not valid Mix, or has 4 GiB or more.
    pub fn parse(text: impl Into<String>) -> Result<Self, Error> {
        let text = text.into();
        check_size(text.len())?;
        let outline = Outline::read(&text).map_err(|stop| first_error(&text, stop))?;
        Ok(Self { text, outline })
    }

    /// Does the work of [`parse`](Self::parse) and [`to_value`](Self::to_value) in one pass.
    ///
    /// # Errors
    /// As for `parse`.
    pub fn parse_with_value(text: impl Into<String>) -> Result<(Self, Value), Error> {
        let text = text.into();
        check_size(text.len())?;
        let (outline, value) =
            Outline::read_with_value(&text).map_err(|stop| first_error(&text, stop))?;
        Ok((Self { text, outline }, value))
    }

    /// The text. With no edits it is the text that was parsed, byte for byte.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The value of the whole document: a map or a list.
    pub fn to_value(&self) -> Value {
        Walker::document(&self.text).expect("every edit is read back before it is kept")
    }

    /// The value at `path`.
    pub fn get(&self, path: impl Into<Path>) -> Option<Value> {
        let path = path.into();
        if path.is_root() {
            return Some(self.to_value());
        }
        let (place, index) = self.entry(&path)?;
        place.value(index).ok()
    }

    /// The bytes of the value at `path`.
    pub fn span(&self, path: impl Into<Path>) -> Option<Range<usize>> {
        let path = path.into();
        if path.is_root() {
            let root = &self.outline.layout;
            let bracket = usize::from(root.form != Form::Body);
            return Some(root.inner.start - bracket..root.inner.end + bracket);
        }
        let (place, index) = self.entry(&path)?;
        place.layout.value_span(&self.text, index).ok()
    }

    /// The bytes of the key that `path` ends with.
    pub fn key_span(&self, path: impl Into<Path>) -> Option<Range<usize>> {
        let (place, index) = self.entry(&path.into())?;
        place.layout.key_span(&self.text, index)
    }

    /// The entry at `path`, with the places of all its parts.
    #[doc(hidden)]
    pub fn written(&self, path: impl Into<Path>) -> Option<Written> {
        let (place, index) = self.entry(&path.into())?;
        let mut reader = place.layout.value_reader(&self.text, index).ok()?;
        Written::read(&mut reader, place.layout.slots[index].start()).ok()
    }

    /// Makes the value at `path` equal `value`, changing only the parts that differ. A new key
    /// goes last in its map, and missing maps on the way are created.
    ///
    /// A string is one key, dots and all. For a nested value give an array or a [`Path`]:
    ///
    /// ```
    /// let mut document = mixdata::Document::parse("server: { port: 80 }\n")?;
    /// document.set(["server", "port"], &81)?;
    /// document.set("example.org", &true)?;
    /// assert_eq!(document.as_str(), "server: { port: 81 }\n\"example.org\": true\n");
    /// # Ok::<(), mixdata::Error>(())
    /// ```
    ///
    /// # Errors
    /// `value` cannot be written as Mix, or the path leads through a scalar or past the end of a
    /// list.
    pub fn set<T: Serialize + ?Sized>(
        &mut self,
        path: impl Into<Path>,
        value: &T,
    ) -> Result<(), Error> {
        let path = path.into();
        if path.is_root() {
            return self.update(value);
        }
        let new = self.writable(&path, value)?;
        let Some((place, index)) = self.entry(&path) else {
            if let Some(Segment::Index(_)) = path.segments().last() {
                return Err(misfit("there is no item at this index").with_path(path));
            }
            return self.add(&path, new);
        };
        let old = place.value(index).map_err(unproven)?;
        if old == new {
            return Ok(());
        }
        let change = Change::Replace {
            old: &old,
            new: &new,
        };
        self.commit(self.prepare(&place, index, change)?, change)
    }

    /// Adds a key that is not there yet, or puts an item into a list at an index from 0 to its
    /// length.
    ///
    /// # Errors
    /// As for [`set`](Self::set), or the key exists.
    pub fn insert<T: Serialize + ?Sized>(
        &mut self,
        path: impl Into<Path>,
        value: &T,
    ) -> Result<(), Error> {
        let path = path.into();
        if path.is_root() {
            return Err(misfit("the path to insert at is empty"));
        }
        self.add(&path, self.writable(&path, value)?)
    }

    /// Removes the entry at `path`, with the comments directly above it and on its line, and
    /// returns its value if there was one. Settings that are commented out above it stay.
    ///
    /// # Errors
    /// The path is the root.
    pub fn remove(&mut self, path: impl Into<Path>) -> Result<Option<Value>, Error> {
        let path = path.into();
        if path.is_root() {
            return Err(misfit("the path to remove is empty"));
        }
        let Some((place, index)) = self.entry(&path) else {
            return Ok(None);
        };
        let old = place.value(index).map_err(unproven)?;
        self.commit(self.prepare(&place, index, Change::Remove)?, Change::Remove)?;
        Ok(Some(old))
    }

    /// Gives the entry at `path` another key. Its place, value and comments stay.
    ///
    /// # Errors
    /// The path does not end in a key that exists, or its map has the new key already.
    pub fn rename(&mut self, path: impl Into<Path>, new_key: &str) -> Result<(), Error> {
        let path = path.into();
        let refusal = |message| misfit(message).with_path(&path);
        let found = self.entry(&path).zip(self.key_span(&path));
        let ((place, index), range) = found.ok_or_else(|| refusal("there is no such key"))?;
        match place.layout.find(&self.text, &Segment::Key(new_key.into())) {
            Some(same) if same == index => return Ok(()),
            Some(_) => return Err(refusal("the new key exists already")),
            None => {}
        }
        let mut text = String::new();
        spell::key(&mut text, new_key).map_err(|_| unproven(Stop))?;
        self.splice_and_reread(Splice { range, text })
    }

    /// For an edit that changes no value, but may move anything.
    pub(super) fn splice_and_reread(&mut self, splice: Splice) -> Result<(), Error> {
        check_size(self.text.len().wrapping_add_signed(splice.growth()))?;
        let undo = splice.apply(&mut self.text);
        let read = Outline::read(&self.text).inspect_err(|_| drop(undo.apply(&mut self.text)));
        self.outline = read.map_err(unproven)?;
        Ok(())
    }

    /// Makes the whole document equal `value`, changing only the parts that differ. Keys that
    /// `value` lacks are removed.
    ///
    /// Keys that the text lacks are added, defaults and `None`s too, since only the type knows what
    /// a missing key means. To keep a field out, give it serde's `skip_serializing_if`.
    ///
    /// # Errors
    /// `value` cannot be written as Mix, or is a list where the document is a map, or the reverse.
    pub fn update<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let (old, new) = (self.to_value(), to_document_value(value)?);
        if mem::discriminant(&old) != mem::discriminant(&new) {
            return Err(misfit("a document cannot change between a map and a list"));
        }
        match &new {
            Value::Map(map) => check_entries(map, self.outline.layout.depth)?,
            list => check_writable(list, 0)?,
        }
        let context = Context::of_root(&self.text, &self.outline.layout);
        let text = revise(&self.text, &old, &new, context).map_err(unproven)?;
        check_size(text.len())?;
        match Outline::read_with_value(&text) {
            Ok((outline, read_back)) if read_back == new => *self = Self { text, outline },
            _ => return Err(unproven(Stop)),
        }
        Ok(())
    }

    /// The keys of the outermost map, in order.
    pub fn keys(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let root = &self.outline.layout;
        let count = if root.form.has_keys() {
            root.slots.len()
        } else {
            0
        };
        (0..count).map(|index| root.key(&self.text, index))
    }

    /// The bytes of each entry or item at the top, in order. An entry's start with its key.
    pub fn entry_spans(&self) -> impl Iterator<Item = Range<usize>> {
        let slots = self.outline.layout.slots.iter();
        slots.map(|slot| slot.start()..slot.end())
    }

    /// The bytes of each comment, in order. One on the first line of a heredoc is part of that value.
    pub fn comments(&self) -> impl Iterator<Item = Range<usize>> {
        let tokens = tokens(&self.text, content_start(&self.text));
        tokens.filter_map(|(token, span)| (token == Token::Comment).then_some(span))
    }

    /// Puts `comments` in place of `range`, among the comments and blank lines that open the text.
    /// If the length stays the same, the rest of the text is neither read nor moved.
    ///
    /// # Errors
    /// Either of them holds anything else, or the first entry would become part of a comment.
    pub fn replace_opening(&mut self, range: Range<usize>, comments: &str) -> Result<(), Error> {
        let first_token = |text: &str| {
            let mut reader = Reader::new(text);
            reader.skip_space();
            reader.at
        };
        let refusal = || misfit("only the comments that open the text can be replaced");
        let (start, end) = (content_start(&self.text), first_token(&self.text));
        if range.start < start || range.end > end || self.text.get(range.clone()).is_none() {
            return Err(refusal());
        }
        let text = comments.to_owned();
        let splice = Splice { range, text };
        let growth = splice.growth();
        check_size(self.text.len().wrapping_add_signed(growth))?;
        let undo = splice.apply(&mut self.text);
        if content_start(&self.text) != start
            || first_token(&self.text) != end.wrapping_add_signed(growth)
        {
            undo.apply(&mut self.text);
            return Err(refusal());
        }
        self.outline.opening_changed(growth);
        Ok(())
    }

    pub(super) fn entry(&self, path: &Path) -> Option<(Place<'_>, usize)> {
        let place = Place::find(&self.text, &self.outline, path.segments()).ok()?;
        place.target(path.segments()).map(|index| (place, index))
    }

    fn writable<T: Serialize + ?Sized>(&self, path: &Path, value: &T) -> Result<Value, Error> {
        let depth = self.outline.layout.depth + path.segments().len() - 1;
        if depth > MAX_DEPTH {
            return Err(crate::error::Slip::TooDeep.into());
        }
        let checked =
            to_value(value).and_then(|value| check_writable(&value, depth).map(|()| value));
        checked.map_err(|error| path.segments().iter().cloned().rfold(error, Error::inside))
    }

    fn add(&mut self, path: &Path, mut value: Value) -> Result<(), Error> {
        let refuse = |message| Err(misfit(message).with_path(path));
        let place = Place::find(&self.text, &self.outline, path.segments()).map_err(unproven)?;
        let (step, missing) = (
            &path.segments()[place.steps()],
            &path.segments()[place.steps() + 1..],
        );
        let count = place.layout.slots.len();
        let (index, key) = match (step, place.layout.form.has_keys()) {
            _ if place.index.is_some() && !missing.is_empty() => {
                return refuse("this path leads through a scalar");
            }
            (Segment::Key(_), true) if place.index.is_some() => {
                return refuse("this key exists already");
            }
            (Segment::Key(key), true) => (count, Some(key.as_str())),
            (Segment::Index(index), false) if *index <= count && missing.is_empty() => {
                (*index, None)
            }
            (Segment::Index(_), false) => return refuse("this path leads past the end of a list"),
            (Segment::Key(_), false) => return refuse("this path has a key where there is a list"),
            (Segment::Index(_), true) => {
                return refuse("this path has an index where there is a map");
            }
        };
        for segment in missing.iter().rev() {
            let Segment::Key(key) = segment else {
                return refuse("this path leads into a list that does not exist");
            };
            value = Map::from([(key, value)]).into();
        }
        let change = Change::Add((key, &value));
        self.commit(self.prepare(&place, index, change)?, change)
    }

    fn prepare(
        &self,
        place: &Place<'_>,
        index: usize,
        change: Change<'_>,
    ) -> Result<Pending, Error> {
        let splice = change
            .splice(&self.text, &place.layout, index, place.context())
            .map_err(unproven)?;
        check_size(self.text.len().wrapping_add_signed(splice.growth()))?;
        let proof = change
            .proof(&self.text, &place.layout, index, &splice)
            .map_err(unproven)?;
        Ok(Pending {
            splice,
            proof,
            index,
            top_entry: place.top_entry(),
        })
    }

    fn commit(&mut self, pending: Pending, change: Change<'_>) -> Result<(), Error> {
        let Pending {
            splice,
            proof,
            index,
            top_entry,
        } = pending;
        let growth = splice.growth();
        let undo = splice.apply(&mut self.text);
        let Ok(slot) = proof.verify(&self.text, change) else {
            undo.apply(&mut self.text);
            return Err(unproven(Stop));
        };
        match (top_entry, slot, change) {
            (Some(top), ..) => {
                let mut slot = self.outline.layout.slots[top];
                slot.grow(growth);
                self.outline.changed(top, slot, growth);
            }
            (None, Some(slot), Change::Add(_)) => self
                .outline
                .added(&self.text, index, slot, growth)
                .map_err(unproven)?,
            (None, Some(slot), _) => self.outline.changed(index, slot, growth),
            (None, None, _) => self.outline.removed(index, growth),
        }
        Ok(())
    }
}

pub(super) fn misfit(message: &'static str) -> Error {
    Error::of(ErrorKind::Edit, message)
}

pub(super) fn unproven(_: Stop) -> Error {
    misfit("the edit would not read back as intended, so it was not made")
        .with_hint("make the change by hand, and report this as a fault in mixdata")
}

pub(super) fn check_size(bytes: usize) -> Result<(), Error> {
    let too_large = |_| {
        Error::of(
            ErrorKind::Limit,
            "an editable document must be smaller than 4 GiB",
        )
    };
    u32::try_from(bytes).map(drop).map_err(too_large)
}

impl FromStr for Document {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
    }
}

impl From<Document> for String {
    fn from(document: Document) -> Self {
        document.text
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document")
            .field("bytes", &self.text.len())
            .finish_non_exhaustive()
    }
}
