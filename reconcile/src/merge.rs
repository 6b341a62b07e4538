//! Brings what happened to a file meanwhile into a draft of it, field by field.

use mixdata::{Map, Path, Value};
use mixprops_schema::same_value;
use mixprops_text::Layout;

/// What a draft needs so as to undo nothing. It holds secrets.
#[derive(Default)]
pub struct Merge {
    /// The top-level entries to put into the draft, or with `None` to remove from it.
    pub edits: Vec<(String, Option<Value>)>,
    /// Where the two disagree. The draft keeps its own there.
    pub clashes: Vec<Clash>,
}

/// A field that both sides changed, or a record that one changed and the other removed.
pub struct Clash {
    /// From the top of the file.
    pub path: Path,
    /// What the draft has.
    pub draft: Option<Value>,
    /// What the file has.
    pub live: Option<Value>,
}

/// Merges two descendants of `base`. A field is one unit, as in a write: nothing inside a list or
/// a map is merged. Spelling does not count, and nil is unset.
pub fn merge(layout: Layout<'_>, base: &Map, draft: &Map, live: &Map) -> Merge {
    let mut clashes = Vec::new();
    let edits = merge_maps(layout, &Path::root(), [base, draft, live], &mut clashes);
    Merge { edits, clashes }
}

fn merge_maps(
    layout: Layout<'_>,
    at: &Path,
    [base, draft, live]: [&Map; 3],
    clashes: &mut Vec<Clash>,
) -> Vec<(String, Option<Value>)> {
    let removed = base.keys().filter(|name| !live.contains_key(name));
    let mut edits = Vec::new();
    for name in live.keys().chain(removed) {
        let [base, draft, live] =
            [base, draft, live].map(|map| map.get(name).filter(|value| !value.is_nil()));
        if same(live, base) || same(live, draft) {
            continue;
        }
        let path = at.clone().key(name);
        match (draft, live) {
            (Some(Value::Map(draft)), Some(Value::Map(live)))
                if layout.field_at(&path).is_none() =>
            {
                let nothing = Map::new();
                let base = base.and_then(Value::as_map).unwrap_or(&nothing);
                let fields = merge_maps(layout, &path, [base, draft, live], clashes);
                if !fields.is_empty() {
                    edits.push((name.to_owned(), Some(edited(draft, fields).into())));
                }
            }
            _ if same(draft, base) => edits.push((name.to_owned(), live.cloned())),
            _ => clashes.push(Clash {
                path,
                draft: draft.cloned(),
                live: live.cloned(),
            }),
        }
    }
    edits
}

fn same(a: Option<&Value>, b: Option<&Value>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => same_value(a, b),
        _ => a.is_none() && b.is_none(),
    }
}

fn edited(map: &Map, edits: Vec<(String, Option<Value>)>) -> Map {
    let mut map = map.clone();
    for (name, value) in edits {
        match value {
            Some(value) => map.insert(name, value),
            None => map.remove(&name),
        };
    }
    map
}

#[cfg(test)]
mod tests;
