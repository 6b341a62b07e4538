//! How the top-level entries of a file make up records: the one place that tells a collection's
//! file from a singleton's.

use mixdata::{Map, Path, Segment, Value};
use mixprops_schema::{Schema, same_value};

use crate::{Diagnostic, RecordText};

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

    /// What `text` has for the fields `names` of the record at `key`.
    pub fn read<'n>(
        self,
        text: &RecordText,
        key: &str,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Map {
        let record = match self {
            Self::Collection { .. } => Some(text.get(key).unwrap_or_default()),
            Self::Singleton { .. } => None,
        };
        let value_of = |name| match &record {
            Some(record) => record.get(name).cloned(),
            None => text.get(name),
        };
        let values = names.into_iter().map(|name| Some((name, value_of(name)?)));
        values.flatten().collect()
    }

    /// Makes the record at `key`, which has the fields `old_names`, read as `new`, or removes it.
    /// A key that is spelt out, and an unset field that is spelt `nil`, stay as they were written.
    pub fn write<'n>(
        self,
        text: &mut RecordText,
        key: &str,
        old_names: impl IntoIterator<Item = &'n str>,
        new: Option<&Map>,
    ) -> Result<(), Diagnostic> {
        match (self, new) {
            (Self::Collection { .. }, None) => text.remove(key),
            (Self::Collection { primary_key }, Some(fields)) => {
                let mut written = match text.get(key) {
                    Some(Value::Map(written)) => written,
                    _ => Map::new(),
                };
                written.retain(|name, old| {
                    name == primary_key || old.is_nil() || fields.contains_key(name)
                });
                for (name, value) in fields {
                    if !written.get(name).is_some_and(|old| same_value(old, value)) {
                        written.insert(name, value.clone());
                    }
                }
                text.put(key, &written.into())
            }
            (Self::Singleton { .. }, new) => {
                // Additions first: a text that lost its last field would gain a comment to say so.
                for (name, value) in new.into_iter().flatten() {
                    if !text.get(name).is_some_and(|old| same_value(&old, value)) {
                        text.put(name, value)?;
                    }
                }
                let is_gone = |name: &&str| !new.is_some_and(|fields| fields.contains_key(name));
                let mut gone = old_names.into_iter().filter(is_gone);
                gone.try_for_each(|name| text.remove(name))
            }
        }
    }

    /// The path from the top of the file to `inner` of the record at `key`.
    pub fn path(self, key: &str, inner: &Path) -> Path {
        let record = matches!(self, Self::Collection { .. }).then(|| Segment::Key(key.to_owned()));
        let segments = record.into_iter().chain(inner.segments().iter().cloned());
        segments.collect()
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
