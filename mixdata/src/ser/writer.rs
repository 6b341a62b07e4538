//! Laying values out on lines, as they come.

use std::ops::Range;

use hashbrown::HashSet;
use serde::Serialize;

use super::to_value::key_text;
use super::writable::{not_finite, repeated_key};
use crate::error::Slip;
use crate::syntax::{MAX_DEPTH, PAIRWISE_LIMIT, Reader};
use crate::{Error, Number, Segment, Value, spell};

/// A list of scalars stays on one line if it is no longer than this.
const SHORT_LIST_BYTES: usize = 72;

/// What stands between two entries on one line.
const GAP: &str = ", ";

/// The habits of a file.
#[derive(Clone, Copy)]
pub(crate) struct Style<'a> {
    pub(crate) line_ending: &'a str,
    pub(crate) indent_step: &'a str,
    pub(crate) trailing_comma: bool,
    /// Whether every key gets quotes, as in JSON.
    pub(crate) quote_keys: bool,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Self {
            line_ending: "\n",
            indent_step: "  ",
            trailing_comma: true,
            quote_keys: false,
        }
    }
}

/// How entries are spread.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spread {
    OneLine,
    /// Each on a line of its own, unless they make a short list.
    Lines,
    /// The same, and the outermost map has no braces.
    Body,
}

/// What was just written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wrote {
    /// A string, spelled as a key.
    Key,
    /// A scalar of this width, not counting escapes.
    Scalar(usize),
    /// `[]` or `{}`.
    Empty,
    /// A list or a map that has entries.
    Entries,
}

/// Writes to a `String`, which cannot fail, so the results of `fmt::Write` are dropped.
pub(crate) struct Writer<'a> {
    out: String,
    style: Style<'a>,
    spread: Spread,
    /// Whether to refuse what would not read back.
    is_strict: bool,
    /// How many brackets are open.
    depth: usize,
    /// A line ending, and the deepest indentation so far.
    margin: String,
    /// How much of `margin` starts a line now.
    margin_bytes: usize,
    /// The keys of the open maps, if it is strict.
    keys: Vec<Range<usize>>,
    /// Where the items start, in the open lists that may yet be short.
    items: Vec<usize>,
    /// A string that starts here is a key.
    key_at: usize,
}

/// A map that is being written. It shows nothing until its first key.
pub(super) struct OpenMap {
    is_body: bool,
    /// Where its latest key starts.
    key_at: Option<usize>,
    /// Where it starts in [`Writer::keys`].
    keys: usize,
}

impl OpenMap {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.key_at.is_none()
    }
}

/// A list that is being written.
pub(super) struct OpenList {
    count: usize,
    /// What is left of a short list's width, while it may be one.
    room: Option<usize>,
    /// Where it starts in [`Writer::items`].
    items: usize,
}

impl<'a> Writer<'a> {
    /// A writer for text that starts on a line indented by `indent`. It refuses nothing.
    pub(crate) fn new(style: Style<'a>, indent: &str, spread: Spread) -> Self {
        let margin = match spread {
            Spread::OneLine => String::new(),
            _ => [style.line_ending, indent].concat(),
        };
        Self {
            out: String::with_capacity(256),
            style,
            spread,
            is_strict: false,
            depth: 0,
            margin_bytes: margin.len(),
            margin,
            keys: Vec::new(),
            items: Vec::new(),
            key_at: usize::MAX,
        }
    }

    /// A writer for a whole document, which refuses what would not read back.
    pub(super) fn strict(spread: Spread) -> Self {
        Self {
            keys: Vec::with_capacity(PAIRWISE_LIMIT),
            is_strict: true,
            ..Self::new(Style::default(), "", spread)
        }
    }

    /// Writes `value`, which is a [`Value`] or a map of them, and gives all the text.
    pub(crate) fn finish_with(mut self, value: &impl Serialize) -> String {
        let written = value.serialize(&mut self);
        debug_assert!(written.is_ok(), "only a strict writer refuses a value");
        self.out
    }

    pub(super) fn finish(self) -> String {
        self.out
    }

    /// Writes `key: `.
    pub(crate) fn label(&mut self, key: &str) {
        self.key(key);
        self.out.push_str(": ");
    }

    #[inline]
    fn key(&mut self, key: &str) {
        let _ = match self.style.quote_keys {
            true => spell::string(&mut self.out, key),
            false => spell::key(&mut self.out, key),
        };
    }

    #[inline]
    pub(super) fn word(&mut self, word: &str) -> Wrote {
        self.out.push_str(word);
        Wrote::Scalar(word.len())
    }

    #[inline]
    pub(super) fn string(&mut self, text: &str) -> Wrote {
        if self.out.len() == self.key_at {
            self.key(text);
            return Wrote::Key;
        }
        let _ = spell::string(&mut self.out, text);
        Wrote::Scalar(text.len() + 2)
    }

    #[inline]
    pub(super) fn number(&mut self, number: Number) -> Result<Wrote, Error> {
        if self.is_strict && number.is_float() && !number.as_f64().is_finite() {
            return Err(not_finite());
        }
        let start = self.out.len();
        let _ = number.spell(&mut self.out);
        Ok(Wrote::Scalar(self.out.len() - start))
    }

    #[inline]
    pub(super) fn open_map(&mut self) -> OpenMap {
        OpenMap {
            is_body: self.spread == Spread::Body && self.out.is_empty(),
            key_at: None,
            keys: self.keys.len(),
        }
    }

    /// Starts an entry under `name`.
    #[inline]
    pub(super) fn field(&mut self, map: &mut OpenMap, name: &str) -> Result<(), Error> {
        let start = self.before_key(map)?;
        self.key(name);
        self.after_key(start);
        Ok(())
    }

    /// Starts an entry under a key of any type.
    #[inline]
    pub(super) fn any_key<T: Serialize + ?Sized>(
        &mut self,
        map: &mut OpenMap,
        key: &T,
    ) -> Result<(), Error> {
        let start = self.before_key(map)?;
        self.key_at = start;
        if key.serialize(&mut *self)? != Wrote::Key {
            self.out.truncate(start);
            self.key(&key_text(key)?);
        }
        self.after_key(start);
        Ok(())
    }

    #[inline]
    fn before_key(&mut self, map: &mut OpenMap) -> Result<usize, Error> {
        match (map.is_empty(), map.is_body) {
            (true, true) => {}
            (false, true) => self.new_line(),
            (true, false) => {
                self.enter('{')?;
                self.break_or_blank();
            }
            (false, false) => {
                self.out.push(',');
                self.break_or_blank();
            }
        }
        Ok(*map.key_at.insert(self.out.len()))
    }

    #[inline]
    fn after_key(&mut self, start: usize) {
        if self.is_strict {
            self.keys.push(start..self.out.len());
        }
        self.out.push_str(": ");
    }

    /// Writes the value of the entry that was started.
    #[inline]
    pub(super) fn entry_value<T: Serialize + ?Sized>(
        &mut self,
        map: &OpenMap,
        value: &T,
    ) -> Result<(), Error> {
        match value.serialize(&mut *self) {
            Ok(_) => Ok(()),
            Err(error) => Err(self.blame(map, error)),
        }
    }

    /// Puts `error` under the latest key of `map`.
    #[cold]
    pub(super) fn blame(&self, map: &OpenMap, error: Error) -> Error {
        match map.key_at {
            Some(start) => self.blame_key_at(start, error),
            None => error,
        }
    }

    #[cold]
    fn blame_key_at(&self, start: usize, error: Error) -> Error {
        let key = Reader::starting_at(&self.out, start, 0).key();
        error.inside(Segment::Key(key.unwrap_or_default().into_owned()))
    }

    pub(super) fn close_map(&mut self, map: &OpenMap) -> Result<Wrote, Error> {
        if map.is_empty() {
            self.require_depth()?;
            self.out.push_str("{}");
            return Ok(Wrote::Empty);
        }
        if let Some(start) = first_repeat(self.out.as_bytes(), &self.keys[map.keys..]) {
            return Err(self.blame_key_at(start, repeated_key()));
        }
        self.keys.truncate(map.keys);
        match self.spread {
            Spread::OneLine => {
                self.leave();
                self.out.push_str(" }");
            }
            _ if map.is_body => {}
            _ => self.close_lines('}'),
        }
        Ok(Wrote::Entries)
    }

    #[inline]
    pub(super) fn open_list(&mut self) -> Result<OpenList, Error> {
        self.enter('[')?;
        Ok(OpenList {
            count: 0,
            room: (self.spread != Spread::OneLine).then_some(SHORT_LIST_BYTES),
            items: self.items.len(),
        })
    }

    #[inline]
    pub(super) fn item<T: Serialize + ?Sized>(
        &mut self,
        list: &mut OpenList,
        item: &T,
    ) -> Result<(), Error> {
        self.before_item(list);
        match item.serialize(&mut *self) {
            Ok(wrote) => self.after_item(list, wrote),
            Err(error) => return Err(error.inside(Segment::Index(list.count))),
        }
        Ok(())
    }

    #[inline]
    fn before_item(&mut self, list: &OpenList) {
        if self.is_on_lines(list) {
            self.out.push(',');
            self.new_line();
        } else if list.count > 0 {
            self.out.push_str(GAP);
        }
        if list.room.is_some() {
            self.items.push(self.out.len());
        }
    }

    #[inline]
    fn after_item(&mut self, list: &mut OpenList, wrote: Wrote) {
        list.count += 1;
        let Some(room) = list.room else { return };
        list.room = match wrote {
            Wrote::Scalar(width) => room.checked_sub(width + GAP.len()),
            Wrote::Empty => room.checked_sub("[]".len() + GAP.len()),
            Wrote::Key | Wrote::Entries => None,
        };
        if list.room.is_none() {
            self.move_to_lines(list);
        }
    }

    /// Gives each item so far a line, now that the list is not short.
    fn move_to_lines(&mut self, list: &OpenList) {
        let margin = &self.margin[..self.margin_bytes];
        for (index, start) in self.items.drain(list.items..).enumerate().rev() {
            let blank = usize::from(index > 0);
            self.out.replace_range(start - blank..start, margin);
        }
    }

    #[inline]
    pub(super) fn close_list(&mut self, list: &OpenList) -> Wrote {
        if self.is_on_lines(list) {
            self.close_lines(']');
        } else {
            self.items.truncate(list.items);
            self.leave();
            self.out.push(']');
        }
        match list.count {
            0 => Wrote::Empty,
            _ => Wrote::Entries,
        }
    }

    #[inline]
    fn is_on_lines(&self, list: &OpenList) -> bool {
        list.room.is_none() && self.spread != Spread::OneLine
    }

    /// Writes a value that had to be built first.
    #[cold]
    pub(super) fn built(&mut self, value: &Value) -> Result<Wrote, Error> {
        value.serialize(self)
    }

    #[inline]
    fn require_depth(&self) -> Result<(), Error> {
        match self.depth >= MAX_DEPTH && self.is_strict {
            true => Err(Slip::TooDeep.into()),
            false => Ok(()),
        }
    }

    #[inline]
    fn enter(&mut self, bracket: char) -> Result<(), Error> {
        self.require_depth()?;
        self.out.push(bracket);
        self.depth += 1;
        self.margin_bytes += self.style.indent_step.len();
        if self.spread != Spread::OneLine && self.margin_bytes > self.margin.len() {
            self.margin.push_str(self.style.indent_step);
        }
        Ok(())
    }

    #[inline]
    fn leave(&mut self) {
        self.depth -= 1;
        self.margin_bytes -= self.style.indent_step.len();
    }

    fn close_lines(&mut self, bracket: char) {
        if self.style.trailing_comma {
            self.out.push(',');
        }
        self.leave();
        self.new_line();
        self.out.push(bracket);
    }

    #[inline]
    fn break_or_blank(&mut self) {
        match self.spread {
            Spread::OneLine => self.out.push(' '),
            _ => self.new_line(),
        }
    }

    #[inline]
    fn new_line(&mut self) {
        self.out.push_str(&self.margin[..self.margin_bytes]);
    }
}

/// Where the first of the `keys` in `text` starts that repeats an earlier one.
#[inline]
fn first_repeat(text: &[u8], keys: &[Range<usize>]) -> Option<usize> {
    let spelling = |key: &Range<usize>| &text[key.clone()];
    let repeat = if keys.len() <= PAIRWISE_LIMIT {
        let same = |a: &Range<usize>, b: &Range<usize>| {
            a.end - a.start == b.end - b.start && spelling(a) == spelling(b)
        };
        (1..keys.len()).find(|&n| keys[..n].iter().any(|other| same(other, &keys[n])))
    } else {
        let mut seen = HashSet::with_capacity(keys.len());
        keys.iter().position(|key| !seen.insert(spelling(key)))
    };
    repeat.map(|n| keys[n].start)
}
