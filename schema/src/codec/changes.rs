//! What to write for a change to a struct. The struct has every default filled in, and those that
//! it leaves alone must stay out of the operator's file.

use std::collections::{HashMap, HashSet};
use std::mem;

use mixdata::{Map, Value};

use crate::{canonical_bytes, same_value};

/// The shallow merge that turns `before` into `after`: what differs, and nil for what is gone.
fn merge_between(before: &Map, mut after: Map) -> Map {
    let unset: Vec<_> = before
        .keys()
        .filter(|name| !after.contains_key(name))
        .collect();
    after.retain(|name, value| !before.get(name).is_some_and(|old| same_value(old, value)));
    after.extend(unset.into_iter().map(|name| (name, Value::Nil)));
    after
}

/// The merge that takes `stored`, which reads as `before`, to a record that reads as `after`.
/// It is a guess, since a type may respell its keys or its items, so it must be read back.
pub(super) fn changes(stored: &Map, before: &Map, after: Map) -> Map {
    let mut merge = merge_between(before, after);
    for (name, value) in merge.iter_mut() {
        if let Some((stored, before)) = stored.get(name).zip(before.get(name)) {
            *value = revised(stored, before, mem::take(value));
        }
    }
    merge
}

/// `after`, with what did not change as it is in `stored`.
fn revised(stored: &Value, before: &Value, after: Value) -> Value {
    match (stored, before, after) {
        (Value::Map(stored), Value::Map(before), Value::Map(after)) => {
            let mut map = stored.clone();
            map.extend(changes(stored, before, after));
            map.retain(|_, value| !value.is_nil());
            map.into()
        }
        (Value::List(stored), Value::List(before), Value::List(after)) => {
            match is_read_as_set(stored, before) {
                true => revised_set(stored, before, after).into(),
                false => revised_list(stored, before, after).into(),
            }
        }
        (_, _, after) => after,
    }
}

/// Whether reading dropped or moved items.
fn is_read_as_set(stored: &[Value], before: &[Value]) -> bool {
    let read = HashSet::<_>::from_iter(before.iter().map(canonical_bytes));
    let has_moved = |(item, there): (&Value, &Value)| {
        !same_value(item, there) && read.contains(&canonical_bytes(item))
    };
    stored.len() != before.len() || stored.iter().zip(before).any(has_moved)
}

/// The stored items that remain, in their order, and then the new ones.
fn revised_set(stored: &[Value], before: &[Value], after: Vec<Value>) -> Vec<Value> {
    let [had, has] =
        [before, &after].map(|items| HashSet::<_>::from_iter(items.iter().map(canonical_bytes)));
    let remains = |item: &&Value| {
        let item = canonical_bytes(item);
        has.contains(&item) || !had.contains(&item)
    };
    let is_new = |item: &Value| !had.contains(&canonical_bytes(item));
    let remaining = stored.iter().filter(remains).cloned();
    remaining.chain(after.into_iter().filter(is_new)).collect()
}

/// An item comes from an equal one, or else from the one whose place it took.
fn revised_list(stored: &[Value], before: &[Value], mut after: Vec<Value>) -> Vec<Value> {
    let in_place = |at: usize| {
        let pair = before.get(at).zip(after.get(at));
        pair.is_some_and(|(old, new)| same_value(old, new))
    };
    let mut displaced: HashMap<_, Vec<usize>> = HashMap::new();
    for at in (0..before.len()).rev().filter(|&at| !in_place(at)) {
        let equals = displaced.entry(canonical_bytes(&before[at])).or_default();
        equals.push(at);
    }
    let origins = Vec::from_iter((0..after.len()).map(|at| match in_place(at) {
        true => Some(at),
        false => displaced.get_mut(&canonical_bytes(&after[at]))?.pop(),
    }));
    let vacated = HashSet::<_>::from_iter(displaced.into_values().flatten());
    let is_same_length = after.len() == before.len();
    for (at, (item, origin)) in after.iter_mut().zip(origins).enumerate() {
        match origin {
            Some(origin) => item.clone_from(&stored[origin]),
            None if is_same_length && vacated.contains(&at) => {
                *item = revised(&stored[at], &before[at], mem::take(item));
            }
            None => {}
        }
    }
    after
}
