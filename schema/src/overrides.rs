//! Values that a daemon took from its environment or flags. They lie over a record's own, and are
//! never written.

use std::borrow::Cow;
use std::fmt;

use mixdata::{Map, Path, Segment, Value};

use crate::paths::parse_path;

/// Each value with its place. A stored schema has only the places, with nil.
#[derive(Clone, Default, PartialEq)]
pub struct Overrides(Vec<(Path, Value)>);

impl Overrides {
    /// Adds the entries of `values`. A key is a path, and a map overrides only the keys that it has.
    pub fn add(&mut self, values: Map) {
        for (key, value) in values {
            self.add_at(parse_path(&key).unwrap_or_else(|| key.into()), value);
        }
    }

    fn add_at(&mut self, path: Path, value: Value) {
        match value {
            Value::Nil => {}
            Value::Map(entries) => entries
                .into_iter()
                .for_each(|(key, it)| self.add_at(path.clone().key(key), it)),
            value => self.0.push((path, value)),
        }
    }

    pub(crate) fn of_places(paths: Vec<Path>) -> Self {
        Self(paths.into_iter().map(|path| (path, Value::Nil)).collect())
    }

    /// The places that are overridden.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path)
    }

    pub(crate) fn path_mut(&mut self, index: usize) -> &mut Path {
        &mut self.0[index].0
    }

    /// Whether one of them is at or inside `path`.
    pub(crate) fn supply(&self, path: &Path) -> bool {
        !path.is_root()
            && self
                .paths()
                .any(|it| it.segments().starts_with(path.segments()))
    }

    /// `record` with the values laid over it.
    pub(crate) fn over<'r>(&self, record: &'r Map) -> Cow<'r, Map> {
        let mut record = Cow::Borrowed(record);
        for (path, value) in self.0.iter().filter(|(_, value)| !value.is_nil()) {
            put(record.to_mut(), path.segments(), Some(value));
        }
        record
    }

    /// Takes the values back out of a `merge` that was made from a record with them laid over it.
    /// `stored` is that record.
    pub fn strip(&self, merge: &mut Map, stored: &Map) {
        if self.0.is_empty() {
            return;
        }
        let (stored, supplied) = (Value::Map(stored.clone()), Value::Map(merge.clone()));
        for (path, _) in self
            .0
            .iter()
            .filter(|(path, value)| supplied.at(path) == Some(value))
        {
            put(merge, path.segments(), stored.at(path));
        }
    }
}

/// Tables that are missing on the way are made.
fn put(table: &mut Map, path: &[Segment], value: Option<&Value>) {
    let [Segment::Key(key), rest @ ..] = path else {
        return;
    };
    match (rest, value) {
        ([], Some(value)) => _ = table.insert(key, value.clone()),
        ([], None) => _ = table.remove(key),
        _ => {
            if table.get(key).is_none_or(Value::is_nil) {
                table.insert(key, Map::new());
            }
            table
                .get_mut(key)
                .into_iter()
                .for_each(|inner| put_within(inner, rest, value));
        }
    }
}

fn put_within(place: &mut Value, path: &[Segment], value: Option<&Value>) {
    match (place, path) {
        (place, []) => *place = value.cloned().unwrap_or_default(),
        (Value::Map(table), _) => put(table, path, value),
        (Value::List(items), [Segment::Index(index), rest @ ..]) if *index < items.len() => {
            put_within(&mut items[*index], rest, value)
        }
        _ => {}
    }
}

/// Places only, since a value may be a secret.
impl fmt::Debug for Overrides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.paths()).finish()
    }
}
