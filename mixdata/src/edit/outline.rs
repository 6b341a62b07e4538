//! The top-level entries of a document, kept so that an edit need not read the others.

use std::hash::BuildHasher;

use compact_str::CompactString;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::layout::{Layout, Slot};
use crate::syntax::{Form, Reader, Stop, Walker};
use crate::{Map, Segment, Value};

#[derive(Clone)]
pub(super) struct Outline {
    pub(super) layout: Layout,
    /// Positions in the layout, by the hash of their key. The keys stay in the text.
    positions: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Outline {
    /// Checks all of `text`.
    pub(super) fn read(text: &str) -> Result<Self, Stop> {
        Self::read_with(text, |walker, form| {
            walker.reader.label(form)?;
            walker.skip_value()
        })
    }

    /// Checks all of `text`, and builds its value on the way.
    pub(super) fn read_with_value(text: &str) -> Result<(Self, Value), Stop> {
        let (mut entries, mut items) = (Vec::new(), Vec::new());
        let outline = Self::read_with(text, |walker, form| {
            match walker.reader.label(form)? {
                Some(key) => entries.push((CompactString::new(key), walker.value()?)),
                None => items.push(walker.value()?),
            }
            Ok(())
        })?;
        let value = match outline.layout.form {
            Form::List => Value::List(items),
            Form::Map | Form::Body => Map::from_distinct(entries).ok_or(Stop)?.into(),
        };
        Ok((outline, value))
    }

    /// Checks all of `text`, but for its entries, each of which `entry` reads.
    pub(super) fn read_with<'a>(
        text: &'a str,
        mut entry: impl FnMut(&mut Walker<'a>, Form) -> Result<(), Stop>,
    ) -> Result<Self, Stop> {
        let mut walker = Walker::new(Reader::new(text));
        let form = walker.reader.root();
        let layout = Layout::scan(walker.reader, form, |at| {
            walker.reader.at = at;
            entry(&mut walker, form).map(|()| walker.reader.at)
        })?;
        let end = layout.inner.end + usize::from(form != Form::Body);
        Reader::starting_at(text, end, 0).finish()?;

        let keys = if form.has_keys() {
            layout.slots.len()
        } else {
            0
        };
        let (positions, hasher) = (
            HashTable::with_capacity(keys),
            DefaultHashBuilder::default(),
        );
        let mut outline = Self {
            layout,
            positions,
            hasher,
        };
        (0..keys).try_for_each(|index| outline.index_key(text, index))?;
        Ok(outline)
    }

    fn index_key(&mut self, text: &str, index: usize) -> Result<(), Stop> {
        let Self {
            layout,
            positions,
            hasher,
        } = self;
        let key_of = |&index: &u32| layout.key(text, index as usize);
        let key = layout.key(text, index);
        let hash = hasher.hash_one(&key);
        if positions.find(hash, |other| key_of(other) == key).is_some() {
            return Err(Stop);
        }
        positions.insert_unique(hash, index as u32, |other| hasher.hash_one(key_of(other)));
        Ok(())
    }

    pub(super) fn find(&self, text: &str, segment: &Segment) -> Option<usize> {
        match segment {
            Segment::Key(key) => self.find_key(text, key),
            Segment::Index(_) => self.layout.find(text, segment),
        }
    }

    pub(super) fn find_key(&self, text: &str, key: &str) -> Option<usize> {
        let is_it = |&index: &u32| self.layout.key(text, index as usize) == key;
        self.positions
            .find(self.hasher.hash_one(key), is_it)
            .map(|&index| index as usize)
    }

    /// Notes that the entry `index` now lies at `slot`.
    pub(super) fn changed(&mut self, index: usize, slot: Slot, growth: isize) {
        self.layout.slots[index] = slot;
        self.shift_from(index + 1, growth);
    }

    /// Notes a new entry. In a map it is the last.
    pub(super) fn added(
        &mut self,
        text: &str,
        index: usize,
        slot: Slot,
        growth: isize,
    ) -> Result<(), Stop> {
        self.shift_from(index, growth);
        self.layout.slots.insert(index, slot);
        if self.layout.form.has_keys() {
            self.index_key(text, index)
        } else {
            Ok(())
        }
    }

    pub(super) fn removed(&mut self, index: usize, growth: isize) {
        self.layout.slots.remove(index);
        self.shift_from(index, growth);
        self.positions.retain(|position| {
            let keep = *position as usize != index;
            *position -= u32::from(*position as usize > index);
            keep
        });
    }

    /// Notes that the text above the first token has grown.
    pub(super) fn opening_changed(&mut self, growth: isize) {
        if self.layout.form != Form::Body {
            self.layout.inner.start = self.layout.inner.start.wrapping_add_signed(growth);
        }
        self.shift_from(0, growth);
    }

    fn shift_from(&mut self, index: usize, growth: isize) {
        if growth != 0 {
            self.layout.slots[index..]
                .iter_mut()
                .for_each(|slot| slot.shift(growth));
            self.layout.inner.end = self.layout.inner.end.wrapping_add_signed(growth);
        }
    }
}
