//! What a series of writes comes to, for the entries of a collection's file.

use hashbrown::{HashMap, HashSet};
use mixdata::{Map, Value};

use crate::RecordText;

/// One change to one record.
#[derive(Clone, Copy)]
pub struct RecordWrite<'w> {
    /// The record's key.
    pub key: &'w str,
    /// The key that the write before this one removed it from.
    pub renamed_from: Option<&'w str>,
    /// Its fields before, if it existed.
    pub old: Option<&'w Map>,
    /// Its fields afterwards; `None` removes it.
    pub new: Option<&'w Map>,
}

/// What is left at each key that was written, in the order of the first writes.
pub(crate) struct NetEffect<'w>(Vec<Fate<'w>>);

struct Fate<'w> {
    key: &'w str,
    /// The key of the entry whose text, and so whose comments, the record is to have.
    source: Option<&'w str>,
    record: Option<&'w Map>,
}

impl<'w> NetEffect<'w> {
    pub(crate) fn of(writes: impl IntoIterator<Item = RecordWrite<'w>>) -> Self {
        let (mut fates, mut positions) = (Vec::new(), HashMap::new());
        let mut last_removed = None;
        for RecordWrite {
            key,
            renamed_from,
            new,
            ..
        } in writes
        {
            let position = *positions.entry(key).or_insert_with(|| {
                let source = Some(key);
                fates.push(Fate {
                    key,
                    source,
                    record: None,
                });
                fates.len() - 1
            });
            let fate = &mut fates[position];
            fate.record = new;
            match (new, renamed_from) {
                (None, _) => last_removed = fate.source.take(),
                (Some(_), Some(_)) => fate.source = last_removed.take(),
                (Some(_), None) => {}
            }
        }
        Self(fates)
    }

    /// The removals of the entries of `text` whose keys now belong to other records.
    pub(crate) fn in_the_way(&self, text: &RecordText) -> Vec<(String, Option<Value>)> {
        let moved = HashSet::<_>::from_iter(self.renames().into_iter().map(|(old, _)| old));
        let is_replaced = |fate: &&Fate<'_>| {
            fate.record.is_some()
                && fate.source != Some(fate.key)
                && !moved.contains(fate.key)
                && text.get(fate.key).is_some()
        };
        let replaced = self.0.iter().filter(is_replaced);
        replaced.map(|fate| (fate.key.to_owned(), None)).collect()
    }

    /// Each entry that gets another key, with that.
    pub(crate) fn renames(&self) -> Vec<(&'w str, &'w str)> {
        let rename = |fate: &Fate<'w>| Some((fate.source.filter(|it| *it != fate.key)?, fate.key));
        self.0.iter().filter_map(rename).collect()
    }

    /// Each key, with the record that it is left with.
    pub(crate) fn records(&self) -> impl Iterator<Item = (&'w str, Option<&'w Map>)> {
        self.0.iter().map(|fate| (fate.key, fate.record))
    }
}
