//! What to write for a change to a struct. The struct has every default filled in, and those that
//! it leaves alone must stay out of the operator's file.

use std::mem;

use mixdata::{Map, Value};

use crate::same_value;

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
        // A type may respell its keys, or sort its items. Then the parts cannot be paired.
        (Value::Map(stored), Value::Map(before), Value::Map(after))
            if stored.keys().all(|key| before.contains_key(key)) =>
        {
            let mut map = stored.clone();
            map.extend(changes(stored, before, after));
            map.retain(|_, value| !value.is_nil());
            map.into()
        }
        (Value::List(items), Value::List(old), Value::List(new)) if is_part_of(stored, before) => {
            revised_items(items, old, new).into()
        }
        (_, _, after) => after,
    }
}

fn revised_items(stored: &[Value], before: &[Value], mut after: Vec<Value>) -> Vec<Value> {
    let same = |(a, b): &(&Value, &Value)| same_value(a, b);
    let head = before.iter().zip(&after).take_while(same).count();
    let from_end = before[head..].iter().rev().zip(after[head..].iter().rev());
    let tail = from_end.take_while(same).count();
    let end = after.len() - tail;
    after[..head].clone_from_slice(&stored[..head]);
    after[end..].clone_from_slice(&stored[stored.len() - tail..]);
    if after.len() == before.len() {
        for at in head..end {
            after[at] = revised(&stored[at], &before[at], mem::take(&mut after[at]));
        }
    }
    after
}

/// Whether `dense` is `sparse` with entries added to its maps.
fn is_part_of(sparse: &Value, dense: &Value) -> bool {
    match (sparse, dense) {
        (Value::Map(sparse), Value::Map(dense)) => sparse
            .iter()
            .all(|(key, part)| dense.get(key).is_some_and(|whole| is_part_of(part, whole))),
        (Value::List(sparse), Value::List(dense)) => {
            sparse.len() == dense.len() && sparse.iter().zip(dense).all(|(a, b)| is_part_of(a, b))
        }
        _ => sparse == dense,
    }
}
