//! Where the entries of one container lie.

use std::borrow::Cow;
use std::ops::Range;

use super::gap::Gap;
use crate::Segment;
use crate::syntax::{Form, Item, Reader, Stop};

/// One entry, from the start of its key to the end of its value. Small, since there may be
/// millions.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    start: u32,
    end: u32,
}

impl Slot {
    pub(super) fn new(range: Range<usize>) -> Result<Self, Stop> {
        let narrow = |offset| u32::try_from(offset).map_err(|_| Stop);
        Ok(Self {
            start: narrow(range.start)?,
            end: narrow(range.end)?,
        })
    }

    pub(super) fn start(self) -> usize {
        self.start as usize
    }

    pub(super) fn end(self) -> usize {
        self.end as usize
    }

    pub(super) fn grow(&mut self, by: isize) {
        self.end = self.end.wrapping_add(by as u32);
    }

    pub(super) fn shift(&mut self, by: isize) {
        self.start = self.start.wrapping_add(by as u32);
        self.grow(by);
    }
}

#[derive(Clone)]
pub(super) struct Layout {
    pub(super) form: Form,
    /// What lies between the brackets.
    pub(super) inner: Range<usize>,
    /// How many brackets are open around the entries.
    pub(super) depth: usize,
    pub(super) slots: Vec<Slot>,
}

impl Layout {
    /// Lays out the container that `reader` has just opened. `entry` moves past each entry.
    #[inline]
    pub(super) fn scan(
        mut reader: Reader<'_>,
        form: Form,
        mut entry: impl FnMut(usize) -> Result<usize, Stop>,
    ) -> Result<Self, Stop> {
        let (start, depth) = (reader.at, reader.depth);
        let mut slots = Vec::new();
        while reader.more(form, slots.is_empty())? {
            if slots.len() == slots.capacity() {
                // Doubling could take eight times the text of a list of digits.
                slots.reserve_exact(slots.len() / 4 + 8);
            }
            let end = entry(reader.at)?;
            slots.push(Slot::new(reader.at..end)?);
            reader.at = end;
        }
        let inner = start..reader.at - usize::from(form != Form::Body);
        Ok(Self {
            form,
            inner,
            depth,
            slots,
        })
    }

    /// Lays out the outermost container of a valid text.
    pub(super) fn of_root(text: &str) -> Result<Self, Stop> {
        let mut reader = Reader::new(text);
        let form = reader.root();
        Self::of_opened(reader, form)
    }

    /// Lays out the value of an entry, if it is a container.
    pub(super) fn of_entry(&self, text: &str, index: usize) -> Result<Option<Self>, Stop> {
        let mut reader = self.value_reader(text, index)?;
        match reader.item()? {
            Item::Open(form) => Self::of_opened(reader, form).map(Some),
            _ => Ok(None),
        }
    }

    fn of_opened(reader: Reader<'_>, form: Form) -> Result<Self, Stop> {
        Self::scan(reader, form, |at| {
            let mut entry = Reader { at, ..reader };
            entry.label(form)?;
            entry.pass_value().map(|()| entry.at)
        })
    }

    /// The entry that `segment` names.
    pub(super) fn find(&self, text: &str, segment: &Segment) -> Option<usize> {
        match (segment, self.form.has_keys()) {
            (Segment::Index(index), false) => (*index < self.slots.len()).then_some(*index),
            (Segment::Key(key), true) => {
                (0..self.slots.len()).find(|&at| self.key(text, at) == *key)
            }
            _ => None,
        }
    }

    /// The key of an entry of a map, which has been read once already and so cannot fail.
    pub(super) fn key<'a>(&self, text: &'a str, index: usize) -> Cow<'a, str> {
        self.entry_reader(text, index).key().unwrap_or_default()
    }

    pub(super) fn key_span(&self, text: &str, index: usize) -> Option<Range<usize>> {
        let mut reader = self.entry_reader(text, index);
        let start = reader.at;
        (self.form.has_keys() && reader.key().is_ok()).then_some(start..reader.at)
    }

    pub(super) fn value_span(&self, text: &str, index: usize) -> Result<Range<usize>, Stop> {
        Ok(self.value_reader(text, index)?.at..self.slots[index].end())
    }

    pub(super) fn value_reader<'a>(&self, text: &'a str, index: usize) -> Result<Reader<'a>, Stop> {
        let mut reader = self.entry_reader(text, index);
        reader.label(self.form).map(|_| reader)
    }

    fn entry_reader<'a>(&self, text: &'a str, index: usize) -> Reader<'a> {
        Reader::starting_at(text, self.slots[index].start(), self.depth)
    }

    /// Nothing may follow a heredoc on its last line, not even a comma.
    pub(super) fn is_heredoc(&self, text: &str, index: usize) -> bool {
        self.value_reader(text, index)
            .is_ok_and(|reader| reader.peek() == Some(b'<'))
    }

    /// What lies before the entry `index`; one past the last, what lies after them all.
    pub(super) fn gap_span(&self, index: usize) -> Range<usize> {
        let start = index
            .checked_sub(1)
            .map_or(self.inner.start, |last| self.slots[last].end());
        start
            ..self
                .slots
                .get(index)
                .map_or(self.inner.end, |slot| slot.start())
    }

    pub(super) fn gap(&self, text: &str, index: usize) -> Gap {
        Gap::read(
            text,
            self.gap_span(index),
            self.form == Form::Body && index == 0,
        )
    }
}
