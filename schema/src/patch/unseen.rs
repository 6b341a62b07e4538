//! A writer sees neither the alias that a person wrote nor the fields that the schema lacks, so a
//! write must keep both for it.

use std::collections::{HashMap, VecDeque};
use std::mem;

use mixdata::{Map, Value};

use crate::canonical_bytes;
use crate::shape::{Shape, Subscript, serve};

/// How many of a list's changed items are tried as the origin of a new one.
const CANDIDATES: usize = 64;

/// Gives `new` the keys that `old` has for its fields, and the unknown fields of `old` that it does
/// not mention.
pub(super) fn keep_unseen(shape: Shape<'_>, new: &mut Map, old: &Map) {
    if let Some([]) = shape.members() {
        return;
    }
    for (name, old_value) in old {
        let inner = shape.below(Subscript::Key(name));
        if let Some(field) = inner.field().filter(|_| !new.contains_key(name))
            && let Some(supplied) = field.names().find(|it| new.contains_key(it))
        {
            rename(new, supplied, name);
        }
        match (new.get_mut(name), inner) {
            (None, Shape::Unknown) => _ = new.insert(name, old_value.clone()),
            (Some(value), _) => keep_within(inner, value, old_value),
            (None, _) => {}
        }
    }
}

fn rename(map: &mut Map, from: &str, to: &str) {
    let mut entries = mem::take(map);
    for (name, value) in entries.iter_mut() {
        map.insert(if name == from { to } else { name }, mem::take(value));
    }
}

fn keep_within(shape: Shape<'_>, new: &mut Value, old: &Value) {
    if !shape.has_fields_within() || new == old {
        return;
    }
    match (new, old) {
        (Value::Map(new), Value::Map(old)) => keep_unseen(shape, new, old),
        (Value::List(new), Value::List(old)) => {
            let shape = shape.below(Subscript::Index(0));
            let seen = served(shape, old);
            if seen == *old {
                return;
            }
            let origins = origins(&served(shape, new), &seen);
            for (item, origin) in new.iter_mut().zip(origins) {
                if let Some(origin) = origin {
                    keep_within(shape, item, &old[origin]);
                }
            }
        }
        _ => {}
    }
}

fn served(shape: Shape<'_>, items: &[Value]) -> Vec<Value> {
    let mut items = items.to_vec();
    for item in &mut items {
        serve(shape, item);
    }
    items
}

/// For each `new` item, the index of the `old` one that it comes from: an equal one, or else the
/// one left that is most like it, or else the one whose place it takes in a list as long.
pub(super) fn origins(new: &[Value], old: &[Value]) -> Vec<Option<usize>> {
    let mut by_value: HashMap<_, VecDeque<_>> = HashMap::new();
    for (index, item) in old.iter().enumerate() {
        by_value
            .entry(canonical_bytes(item))
            .or_default()
            .push_back(index);
    }
    let equal = |item| by_value.get_mut(&canonical_bytes(item))?.pop_front();
    let mut origins = Vec::from_iter(new.iter().map(equal));
    let mut left = Vec::from_iter(by_value.into_values().flatten());
    left.sort_unstable();
    for (index, origin) in origins.iter_mut().enumerate().filter(|it| it.1.is_none()) {
        let rank = |&at: &usize| {
            let is_in_place = left[at] == index && new.len() == old.len();
            (shared_entries(&new[index], &old[left[at]]), is_in_place)
        };
        let best = (0..left.len().min(CANDIDATES)).rev().max_by_key(rank);
        *origin = best
            .filter(|at| rank(at) != (0, false))
            .map(|at| left.remove(at));
    }
    origins
}

pub(super) fn shared_entries(a: &Value, b: &Value) -> usize {
    let entries = a.as_map().into_iter().flatten();
    entries
        .filter(|&(name, value)| b.get(name) == Some(value))
        .count()
}
