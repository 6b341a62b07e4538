//! Merges two descendants of one value: a person's, and the one that the writes since have made.
//! Spelling does not count, and nil is unset. Where both changed one value, the person's wins.

mod list;

use mixdata::{Map, Path, Segment, Value};
use mixprops_schema::{Schema, enclosing_secret, same_value};
use mixprops_text::Layout;

/// What a draft needs so as to undo nothing. It holds secrets.
#[derive(Default)]
pub struct Merge {
    /// The top-level entries to put into the draft, or with `None` to remove from it.
    pub edits: Vec<(String, Option<Value>)>,
    /// Where the two disagree. The draft keeps its own there.
    pub clashes: Vec<Clash>,
}

/// A value that both sides changed, or that one changed and the other removed.
pub struct Clash {
    /// From the top of the file.
    pub path: Path,
    /// What the person has.
    pub ours: Option<Value>,
    /// What the writes have made.
    pub theirs: Option<Value>,
}

/// Merges the top-level entries of two files that descend from `base`.
pub fn merge(schema: &Schema, base: &Map, draft: &Map, live: &Map) -> Merge {
    let mut merger = Merger::at(schema, &Path::root());
    let edits = merger.edits([base, draft, live]);
    Merge {
        edits,
        clashes: merger.clashes,
    }
}

/// A walk over the three versions together.
pub(crate) struct Merger<'s> {
    schema: &'s Schema,
    /// From the top of the file.
    steps: Vec<Segment>,
    pub(crate) clashes: Vec<Clash>,
}

impl<'s> Merger<'s> {
    pub(crate) fn at(schema: &'s Schema, path: &Path) -> Self {
        Self {
            schema,
            steps: path.segments().to_vec(),
            clashes: Vec::new(),
        }
    }

    /// Merges the value at this place.
    pub(crate) fn value(&mut self, [base, ours, theirs]: [Option<&Value>; 3]) -> Option<Value> {
        if same(theirs, base) || same(ours, theirs) {
            return ours.cloned();
        }
        if same(ours, base) {
            return theirs.cloned();
        }
        let path: Path = self.steps.iter().cloned().collect();
        // A history has only a mask for a secret, and its keys must not show in a path.
        let inner = Layout::of(self.schema).within_record(&path);
        let is_secret = enclosing_secret(self.schema, &inner).is_some();
        match (base, ours, theirs) {
            _ if is_secret
                || (self.schema.is_any(&inner) && is_one_value([base, ours, theirs])) => {}
            (None | Some(Value::Map(_)), Some(Value::Map(ours)), Some(Value::Map(theirs))) => {
                let nothing = Map::new();
                let base = base.and_then(Value::as_map).unwrap_or(&nothing);
                let (mut merged, edits) = (ours.clone(), self.edits([base, ours, theirs]));
                apply(&mut merged, edits);
                return Some(merged.into());
            }
            (None, Some(Value::List(ours)), Some(Value::List(theirs))) => {
                return Some(self.list([&[], ours, theirs]));
            }
            (Some(Value::List(base)), Some(Value::List(ours)), Some(Value::List(theirs))) => {
                return Some(self.list([base, ours, theirs]));
            }
            _ => {}
        }
        self.clashes.push(Clash {
            path,
            ours: ours.cloned(),
            theirs: theirs.cloned(),
        });
        ours.cloned()
    }

    fn inner(&mut self, step: Segment, versions: [Option<&Value>; 3]) -> Option<Value> {
        self.steps.push(step);
        let merged = self.value(versions);
        self.steps.pop();
        merged
    }

    /// What is to be put into the person's map, or removed from it.
    fn edits(&mut self, maps @ [base, _, theirs]: [&Map; 3]) -> Vec<(String, Option<Value>)> {
        let removed = base.keys().filter(|name| !theirs.contains_key(name));
        let mut edits = Vec::new();
        for name in theirs.keys().chain(removed) {
            let versions @ [base, ours, theirs] =
                maps.map(|map| map.get(name).filter(|it| !it.is_nil()));
            if !same(theirs, base) {
                let merged = self.inner(Segment::Key(name.to_owned()), versions);
                edits.extend((!same(merged.as_ref(), ours)).then(|| (name.to_owned(), merged)));
            }
        }
        edits
    }
}

/// Whether values of no declared type look like a tuple, or like different variants of an enum.
fn is_one_value(versions: [Option<&Value>; 3]) -> bool {
    let items = versions[0].and_then(Value::as_list).unwrap_or_default();
    let is_tuple = items
        .windows(2)
        .any(|pair| pair[0].type_name() != pair[1].type_name());
    let tags = versions.map(|it| it?.as_map().filter(|map| map.len() == 1)?.keys().next());
    is_tuple || (tags.iter().all(Option::is_some) && (tags[0] != tags[1] || tags[0] != tags[2]))
}

pub(crate) fn same(a: Option<&Value>, b: Option<&Value>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => same_value(a, b),
        _ => a.is_none() && b.is_none(),
    }
}

/// Makes `edits` in `map`, in time linear in both.
pub(crate) fn apply(map: &mut Map, edits: Vec<(String, Option<Value>)>) {
    let mut removed = std::collections::HashSet::new();
    for (name, value) in edits {
        match value {
            Some(value) => drop(map.insert(name, value)),
            None => drop(removed.insert(name)),
        }
    }
    if !removed.is_empty() {
        map.retain(|name, _| !removed.contains(name));
    }
}

#[cfg(test)]
mod tests;
