//! How the top-level entries of a file make up records: the one place that tells a collection's
//! file from a singleton's.

use mixdata::{Map, Path, Segment, Value};
use mixprops_schema::{Schema, same_value};

use crate::writes::NetEffect;
use crate::{Diagnostic, RecordText, RecordWrite};

/// Where a file has its records.
#[derive(Clone, Copy, Debug)]
pub enum Layout<'s> {
    /// Each entry is a record, under its key.
    Collection {
        /// The field that the key stands for.
        primary_key: &'s str,
    },
    /// Each entry is a field of the only record.
    Singleton {
        /// That record's key.
        key: &'s str,
    },
}

impl<'s> Layout<'s> {
    /// The layout of the files of `schema`.
    pub fn of(schema: &'s Schema) -> Self {
        match schema.canonical_key() {
            Some(key) => Self::Singleton { key },
            None => Self::Collection {
                primary_key: schema.primary_key().unwrap_or_default(),
            },
        }
    }

    /// The unchecked records among a file's `entries`, by key. A singleton with no field set looks
    /// like none at all, so `is_empty_record` says whether one is known under a key.
    pub fn records(self, mut entries: Map, is_empty_record: impl FnOnce(&str) -> bool) -> Map {
        let Self::Singleton { key } = self else {
            return entries;
        };
        entries.retain(|_, value| !value.is_nil());
        let is_present = !entries.is_empty() || is_empty_record(key);
        Map::from_iter(is_present.then_some((key, entries)))
    }

    /// The fields that `entries` have for the record at `key`.
    pub fn record_in<'m>(self, entries: &'m Map, key: &str) -> Option<&'m Map> {
        match self {
            Self::Collection { .. } => entries.get(key)?.as_map(),
            Self::Singleton { .. } => Some(entries),
        }
    }

    /// Makes the `writes`, in time linear in them and the text. After a failure, some may be made.
    pub fn write<'w>(
        self,
        text: &mut RecordText,
        writes: impl IntoIterator<Item = RecordWrite<'w>>,
    ) -> Result<(), Diagnostic> {
        if let Self::Singleton { .. } = self {
            return writes
                .into_iter()
                .try_for_each(|RecordWrite { key, old, new, .. }| {
                    let old_names = old.into_iter().flat_map(Map::keys);
                    text.edit_all(self.edits(|name| text.get(name), key, old_names, new))
                });
        }
        let effect = NetEffect::of(writes);
        text.edit_all(effect.in_the_way(text))?;
        text.rename_all(&effect.renames())?;
        let edits = effect
            .records()
            .flat_map(|(key, new)| self.edits(|name| text.get(name), key, [], new));
        text.edit_all(edits.collect())
    }

    /// The top-level entries to put, or with `None` to remove, so that the record at `key` reads as
    /// `new` in the file that has these [`records`](Self::records).
    pub fn edits_among(
        self,
        records: &Map,
        key: &str,
        new: Option<&Map>,
    ) -> Vec<(String, Option<Value>)> {
        let old = records.get(key).and_then(Value::as_map);
        let entry = |name: &str| match self {
            Self::Collection { .. } => records.get(name).cloned(),
            Self::Singleton { .. } => old?.get(name).cloned(),
        };
        self.edits(entry, key, old.into_iter().flat_map(Map::keys), new)
    }

    /// A key that is spelt out, and an unset field that is spelt `nil`, stay as they were written.
    fn edits<'n>(
        self,
        entry: impl Fn(&str) -> Option<Value>,
        key: &str,
        old_names: impl IntoIterator<Item = &'n str>,
        new: Option<&Map>,
    ) -> Vec<(String, Option<Value>)> {
        match (self, new) {
            (Self::Collection { .. }, None) => vec![(key.to_owned(), None)],
            (Self::Collection { primary_key }, Some(fields)) => {
                let Some(Value::Map(mut written)) = entry(key) else {
                    return vec![(key.to_owned(), Some(fields.clone().into()))];
                };
                written.retain(|name, old| {
                    name == primary_key || old.is_nil() || fields.contains_key(name)
                });
                if let Some(spelt) = written.get_mut(primary_key) {
                    follow_key(spelt, key);
                }
                for (name, value) in fields {
                    if !written.get(name).is_some_and(|old| same_value(old, value)) {
                        written.insert(name, value.clone());
                    }
                }
                vec![(key.to_owned(), Some(written.into()))]
            }
            (Self::Singleton { .. }, new) => {
                let differs = |(name, value): &(&str, &Value)| {
                    !entry(name).is_some_and(|old| same_value(&old, value))
                };
                let set = new.into_iter().flatten().filter(differs);
                let set = set.map(|(name, value)| (name.to_owned(), Some(value.clone())));
                let is_gone = |name: &&str| !new.is_some_and(|fields| fields.contains_key(name));
                let gone = old_names.into_iter().filter(is_gone);
                // Additions first: a text that lost its last field would gain a comment to say so.
                set.chain(gone.map(|name| (name.to_owned(), None)))
                    .collect()
            }
        }
    }

    /// The path from the top of the file to `inner` of the record at `key`.
    pub fn path(self, key: &str, inner: &Path) -> Path {
        let record = matches!(self, Self::Collection { .. }).then(|| Segment::Key(key.to_owned()));
        let segments = record.into_iter().chain(inner.segments().iter().cloned());
        segments.collect()
    }

    /// The reverse of [`path`](Self::path).
    pub fn within_record(self, path: &Path) -> Path {
        let depth = usize::from(matches!(self, Self::Collection { .. }));
        path.segments().iter().skip(depth).cloned().collect()
    }

    /// The field of a record that `path` leads to or into, from the top of the file.
    pub fn field_at(self, path: &Path) -> Option<&str> {
        let depth = usize::from(matches!(self, Self::Collection { .. }));
        match path.segments().get(depth)? {
            Segment::Key(name) => Some(name),
            Segment::Index(_) => None,
        }
    }
}

/// Makes a primary key that is `spelt` out in its record agree with `key`, as after a rename.
fn follow_key(spelt: &mut Value, key: &str) {
    let number = || (key.parse::<u64>().map(Value::from)).or(key.parse::<i64>().map(Value::from));
    match spelt {
        Value::String(_) => *spelt = key.into(),
        Value::Number(_) => match number() {
            Ok(number) if !same_value(spelt, &number) => *spelt = number,
            _ => {}
        },
        _ => {}
    }
}
