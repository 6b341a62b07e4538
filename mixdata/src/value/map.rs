//! A string-keyed map that keeps its order.

use std::hash::BuildHasher;
use std::{fmt, mem, slice, vec};

use compact_str::CompactString;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::Value;

/// Up to this many entries a scan is as quick as a hash, and needs no memory.
const SCAN_LIMIT: usize = 16;

/// Room for a typical record, so that one of unknown length is allocated once.
const FIRST_ENTRIES: usize = 8;

pub(crate) type Entry = (CompactString, Value);

/// A map from strings to values that keeps insertion order. Equality ignores the order.
///
/// A small map is a single allocation with its keys inline; a large one adds a hash index.
#[derive(Clone, Default)]
pub struct Map {
    entries: Vec<Entry>,
    index: Option<Box<Index>>,
}

/// Positions in `entries`, by the hash of their key.
#[derive(Clone)]
struct Index {
    positions: HashTable<usize>,
    hasher: DefaultHashBuilder,
}

impl Index {
    fn with_capacity(capacity: usize) -> Box<Self> {
        Box::new(Self {
            positions: HashTable::with_capacity(capacity),
            hasher: DefaultHashBuilder::default(),
        })
    }

    fn of(entries: &[Entry]) -> Option<Box<Self>> {
        (entries.len() > SCAN_LIMIT).then(|| {
            let mut index = Self::with_capacity(entries.len());
            for position in 0..entries.len() {
                index.add(entries, position);
            }
            index
        })
    }

    /// Notes the key at `position`, and tells whether it is new.
    fn add(&mut self, entries: &[Entry], position: usize) -> bool {
        let hash = |&position: &usize| self.hasher.hash_one(entries[position].0.as_str());
        let same = |&other: &usize| entries[other].0 == entries[position].0;
        *self
            .positions
            .entry(hash(&position), same, hash)
            .or_insert(position)
            .get()
            == position
    }
}

impl Map {
    /// An empty map.
    pub const fn new() -> Self {
        Self {
            entries: Vec::new(),
            index: None,
        }
    }

    /// An empty map with room for exactly `capacity` entries.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            entries: Vec::with_capacity(capacity),
            index: None,
        }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.entries[at].1)
    }

    /// The value under `key`, to change in place.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|at| &mut self.entries[at].1)
    }

    /// Whether there is an entry under `key`.
    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// Sets `key` and returns its old value. A new key goes last; an old one keeps its place.
    pub fn insert(&mut self, key: impl AsRef<str>, value: impl Into<Value>) -> Option<Value> {
        let key = key.as_ref();
        match self.get_mut(key) {
            Some(old) => Some(mem::replace(old, value.into())),
            None => {
                self.push(key.into(), value.into());
                None
            }
        }
    }

    /// Removes `key` and returns its value. The rest keep their order, so this takes linear time.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let removed = self.position(key)?;
        if let Some(index) = &mut self.index {
            index.positions.retain(|position| {
                let keep = *position != removed;
                *position -= usize::from(*position > removed);
                keep
            });
        }
        Some(self.entries.remove(removed).1)
    }

    /// Keeps only the entries for which `keep` is true.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Value) -> bool) {
        // Without an index the map is still sound, should `keep` panic.
        self.index = None;
        self.entries.retain_mut(|(key, value)| keep(key, value));
        self.index = Index::of(&self.entries);
    }

    /// Gives back spare capacity.
    pub fn shrink_to_fit(&mut self) {
        self.entries.shrink_to_fit();
    }

    /// The entries, in order.
    pub fn iter(&self) -> MapIter<'_> {
        MapIter(self.entries.iter())
    }

    /// The entries, in order, with values to change in place.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (&str, &mut Value)> {
        self.entries
            .iter_mut()
            .map(|(key, value)| (key.as_str(), value))
    }

    /// The keys, in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.iter().map(|(_, value)| value)
    }

    /// The map of `entries`, unless a key repeats.
    pub(crate) fn from_distinct(entries: Vec<Entry>) -> Option<Self> {
        if entries.len() <= SCAN_LIMIT {
            let repeats = |at: usize| entries[..at].iter().any(|(key, _)| *key == entries[at].0);
            return (!(1..entries.len()).any(repeats)).then_some(Self {
                entries,
                index: None,
            });
        }
        let mut index = Index::with_capacity(entries.len());
        let distinct = (0..entries.len()).all(|position| index.add(&entries, position));
        distinct.then_some(Self {
            entries,
            index: Some(index),
        })
    }

    /// Appends `key` and returns the place for its value, or gives the key back if it is taken.
    #[inline]
    pub(crate) fn push_new(&mut self, key: CompactString) -> Result<&mut Value, CompactString> {
        if self.contains_key(&key) {
            return Err(key);
        }
        let position = self.entries.len();
        if self.entries.capacity() == 0 {
            self.entries.reserve_exact(FIRST_ENTRIES);
        }
        self.push(key, Value::Nil);
        Ok(&mut self.entries[position].1)
    }

    pub(super) fn trim(&mut self) {
        super::trim(&mut self.entries);
    }

    /// Appends an entry whose key is known to be new.
    #[inline]
    pub(crate) fn push(&mut self, key: CompactString, value: Value) {
        self.entries.push((key, value));
        match &mut self.index {
            Some(index) => _ = index.add(&self.entries, self.entries.len() - 1),
            None if self.entries.len() > SCAN_LIMIT => self.index = Index::of(&self.entries),
            None => {}
        }
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            None => self.entries.iter().position(|entry| entry.0 == key),
            Some(index) => index
                .positions
                .find(index.hasher.hash_one(key), |&at| self.entries[at].0 == key)
                .copied(),
        }
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len()
            && self
                .iter()
                .zip(other)
                .all(|((key, value), (other_key, other_value))| {
                    if key == other_key {
                        value == other_value
                    } else {
                        other.get(key) == Some(value)
                    }
                })
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<K: AsRef<str>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: AsRef<str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map.shrink_to_fit();
        map
    }
}

impl<K: AsRef<str>, V: Into<Value>, const N: usize> From<[(K, V); N]> for Map {
    fn from(entries: [(K, V); N]) -> Self {
        entries.into_iter().collect()
    }
}

/// The entries of a borrowed [`Map`], in order.
#[derive(Clone, Debug)]
pub struct MapIter<'a>(slice::Iter<'a, Entry>);

impl<'a> Iterator for MapIter<'a> {
    type Item = (&'a str, &'a Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(key, value)| (key.as_str(), value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for MapIter<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(|(key, value)| (key.as_str(), value))
    }
}

impl ExactSizeIterator for MapIter<'_> {}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a str, &'a Value);
    type IntoIter = MapIter<'a>;

    fn into_iter(self) -> MapIter<'a> {
        self.iter()
    }
}

/// The entries of an owned [`Map`], in order.
#[derive(Debug)]
pub struct MapIntoIter(vec::IntoIter<Entry>);

impl Iterator for MapIntoIter {
    type Item = (String, Value);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(key, value)| (key.into(), value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for MapIntoIter {}

impl IntoIterator for Map {
    type Item = (String, Value);
    type IntoIter = MapIntoIter;

    fn into_iter(self) -> MapIntoIter {
        MapIntoIter(self.entries.into_iter())
    }
}
