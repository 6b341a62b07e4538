//! What makes one version of a large value from another, so that a history need hold neither.

use std::collections::BTreeMap;

use mixdata::{Map, Path, Segment, Source, Value, align};
use mixprops_schema::{same_value, value_at_mut};
use serde::{Deserialize, Serialize};

/// A value of up to about this many bytes is replaced whole. The stand-in for a secret is shorter,
/// so no edit leads into one.
const WHOLE_BYTES: usize = 256;

/// Up to this many entries are removed from a map one by one, each in linear time.
const FEW_REMOVALS: usize = 8;

/// Edits of a record's fields. Each path is as it is before any of them, so those inside a list come
/// before the list's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Edits(Vec<(Path, Edit)>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Edit {
    /// The entries of a map that are set. Nil removes one.
    Entries(Map),
    /// Runs of a list's items, in order.
    Items(Vec<Splice<Vec<Value>>>),
    /// A run of bytes, in a string of this length.
    Text(usize, Splice<String>),
}

/// `put` takes the place of `cut` items or bytes, from `at` on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Splice<T> {
    at: usize,
    cut: usize,
    put: T,
}

impl Edits {
    /// The edits of the field `name` that give its first version from its second, and those that give
    /// the second from the first. Adds none and returns false if the field is better replaced whole.
    pub(super) fn add_between(both: [&mut Self; 2], name: &str, versions: [&Value; 2]) -> bool {
        let (paths, steps) = (Default::default(), || {
            [(); 2].map(|()| Segment::Key(name.into()))
        });
        Differ { edits: both, paths }.edit(steps, versions)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each edit's field.
    pub(super) fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| field_of(path))
    }

    /// Makes them in `fields`, and returns the fields that they did not fit.
    pub(super) fn apply(&self, fields: &mut Map) -> Vec<&str> {
        let mut fits = |(path, edit): &(Path, Edit)| {
            value_at_mut(fields, path.segments()).and_then(|it| edit.apply(it))
        };
        let unfit = self.0.iter().filter(|it| fits(it).is_none());
        unfit.map(|(path, _)| field_of(path)).collect()
    }

    /// Says where they move a place to, or `None` if they replace or remove what is there.
    pub(super) fn mover(&self) -> impl Fn(&Path) -> Option<Move> {
        let by_path = BTreeMap::from_iter(self.0.iter().map(|(at, edit)| (at.segments(), edit)));
        move |path| {
            let (steps, mut moved) = (path.segments(), None::<Vec<Segment>>);
            for (depth, step) in steps.iter().enumerate().skip(1) {
                match (by_path.get(&steps[..depth]), step) {
                    (Some(Edit::Entries(set)), Segment::Key(key)) if set.contains_key(key) => {
                        return None;
                    }
                    (Some(Edit::Items(splices)), &Segment::Index(index)) => {
                        let index = Segment::Index(index_after(splices, index)?);
                        if index != *step {
                            moved.get_or_insert_with(|| steps.to_vec())[depth] = index;
                        }
                    }
                    _ => {}
                }
            }
            Some(moved.map_or(Move::Stays, |it| Move::To(it.into_iter().collect())))
        }
    }
}

/// What becomes of a place that edits leave in being.
pub(super) enum Move {
    Stays,
    To(Path),
}

impl Edit {
    fn apply(&self, value: &mut Value) -> Option<()> {
        match (self, value) {
            (Self::Entries(set), Value::Map(map)) => {
                let removed = set.iter().filter(|(_, it)| it.is_nil());
                if removed.clone().count() <= FEW_REMOVALS {
                    removed.for_each(|(key, _)| drop(map.remove(key)));
                } else {
                    map.retain(|key, _| !set.get(key).is_some_and(Value::is_nil));
                }
                let kept = set.iter().filter(|(_, it)| !it.is_nil());
                map.extend(kept.map(|(key, it)| (key, it.clone())));
            }
            (Self::Items(splices), Value::List(items)) => {
                let (first, last) = splices.first().zip(splices.last())?;
                items.get(first.at..last.at.checked_add(last.cut)?)?;
                let (mut rest, mut position) = (items.split_off(first.at).into_iter(), first.at);
                for Splice { at, cut, put } in splices {
                    items.extend(rest.by_ref().take(at.checked_sub(position)?));
                    rest.by_ref().take(*cut).for_each(drop);
                    items.extend_from_slice(put);
                    position = at + cut;
                }
                items.extend(rest);
            }
            (Self::Text(length, Splice { at, cut, put }), Value::String(text)) => {
                let range = *at..at.checked_add(*cut)?;
                text.get(range.clone()).filter(|_| text.len() == *length)?;
                text.replace_range(range, put);
            }
            _ => return None,
        }
        Some(())
    }
}

/// Where the item at `index` is after the `splices`, unless they cut it.
fn index_after(splices: &[Splice<Vec<Value>>], index: usize) -> Option<usize> {
    let mut earlier = splices.iter().take_while(|it| it.at <= index);
    earlier.try_fold(index, |moved, it| {
        (index >= it.at + it.cut).then(|| moved + it.put.len() - it.cut)
    })
}

/// Works out both directions at once. `edits[n]` lead to version `n`, whose place is `paths[n]`.
struct Differ<'e> {
    edits: [&'e mut Edits; 2],
    paths: [Vec<Segment>; 2],
}

impl Differ<'_> {
    /// Edits the `versions` that lie one step further in, and says whether it did.
    fn edit(&mut self, steps: impl FnOnce() -> [Segment; 2], versions: [&Value; 2]) -> bool {
        if versions.iter().any(|it| is_within(WHOLE_BYTES, [*it])) {
            return false;
        }
        let before = self.edits[0].0.len();
        for (path, step) in self.paths.iter_mut().zip(steps()) {
            path.push(step);
        }
        let edits = match versions {
            [Value::Map(old), Value::Map(new)] => self.entries(old, new),
            [Value::List(old), Value::List(new)] => self.items(old, new),
            [Value::String(old), Value::String(new)] => Some(text(old, new)),
            _ => None,
        };
        for (to, edit) in edits.into_iter().flatten().enumerate() {
            let from = self.paths[1 - to].iter().cloned().collect();
            self.edits[to].0.push((from, edit));
        }
        for path in &mut self.paths {
            path.pop();
        }
        self.edits[0].0.len() > before
    }

    fn entries(&mut self, old: &Map, new: &Map) -> Option<[Edit; 2]> {
        let (mut back, mut forth) = (Map::new(), Map::new());
        let added = new.iter().filter(|(key, _)| !old.contains_key(key));
        for (key, before) in old.iter().chain(added.map(|(key, _)| (key, &Value::Nil))) {
            let after = new.get(key).unwrap_or(&Value::Nil);
            let steps = || [(); 2].map(|()| Segment::Key(key.to_owned()));
            if !same_value(before, after) && !self.edit(steps, [before, after]) {
                back.insert(key, before.clone());
                forth.insert(key, after.clone());
            }
        }
        (!back.is_empty()).then(|| [back, forth].map(Edit::Entries))
    }

    fn items(&mut self, old: &[Value], new: &[Value]) -> Option<[Edit; 2]> {
        let pairs = align(old, new).into_iter().enumerate();
        let pairs = pairs.filter_map(|(to, source)| match source {
            Source::Kept(from) => Some([from, to]),
            _ => None,
        });
        let lasting = pairs.filter(|&places @ [from, to]| {
            same_value(&old[from], &new[to])
                || self.edit(|| places.map(Segment::Index), [&old[from], &new[to]])
        });
        let (mut back, mut forth, mut start) = (Vec::new(), Vec::new(), [0, 0]);
        for end in lasting.chain([[old.len(), new.len()]]) {
            if end != start {
                let (before, after) = (&old[start[0]..end[0]], &new[start[1]..end[1]]);
                let splice = |at, cut: &[Value], put: &[Value]| Splice {
                    at,
                    cut: cut.len(),
                    put: put.to_vec(),
                };
                back.push(splice(start[1], after, before));
                forth.push(splice(start[0], before, after));
            }
            start = end.map(|it| it + 1);
        }
        (!back.is_empty()).then(|| [back, forth].map(Edit::Items))
    }
}

/// Replaces what lies between the first difference and the last.
fn text(old: &str, new: &str) -> [Edit; 2] {
    let [at, end] = shared_ends(old, new);
    [(new, old), (old, new)].map(|(from, to)| {
        let (cut, put) = (from.len() - end - at, to[at..to.len() - end].to_owned());
        Edit::Text(from.len(), Splice { at, cut, put })
    })
}

/// How many bytes two texts share at their starts, and of the rest at their ends.
pub(crate) fn shared_ends(a: &str, b: &str) -> [usize; 2] {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let start = a.floor_char_boundary(start);
    let from_the_end = a[start..].bytes().rev().zip(b[start..].bytes().rev());
    let end = from_the_end.take_while(|(a, b)| a == b).count();
    [start, a.len() - a.ceil_char_boundary(a.len() - end)]
}

/// Whether `values` take at most about this many `bytes` as text. It reads no more than that.
pub fn is_within<'v>(bytes: usize, values: impl IntoIterator<Item = &'v Value>) -> bool {
    fn left_after(bytes: usize, value: &Value) -> Option<usize> {
        let bytes = bytes.checked_sub(4)?;
        match value {
            Value::String(text) => bytes.checked_sub(text.len()),
            Value::List(items) => items.iter().try_fold(bytes, left_after),
            Value::Map(map) => map.iter().try_fold(bytes, |bytes, (key, it)| {
                left_after(bytes.checked_sub(key.len())?, it)
            }),
            _ => Some(bytes),
        }
    }
    values.into_iter().try_fold(bytes, left_after).is_some()
}

/// The field that `path` leads into.
pub(super) fn field_of(path: &Path) -> &str {
    match path.segments().first() {
        Some(Segment::Key(name)) => name,
        _ => "",
    }
}
