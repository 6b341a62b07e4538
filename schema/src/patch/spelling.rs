//! An equal number, such as 5 for 5.0, keeps its spelling in the file. It must keep it in memory
//! too, or the audit digest would not be that of the stored record.

use std::collections::HashMap;

use mixdata::{Map, Value};

use crate::{canonical_bytes, same_value};

/// Numbers by their canonical bytes.
type Spellings<'a> = HashMap<Vec<u8>, &'a Value>;

pub(super) fn keep_spellings(new: &mut Map, old: &Map) {
    for (name, value) in new.iter_mut() {
        if let Some(old) = old.get(name) {
            keep_spelling(value, old, &Spellings::new());
        }
    }
}

/// The items of a list may move, so there a number also counts as equal to one `nearby`.
fn keep_spelling(new: &mut Value, old: &Value, nearby: &Spellings<'_>) {
    match new {
        Value::Number(_) if same_value(new, old) => new.clone_from(old),
        Value::Number(_) if !nearby.is_empty() => {
            if let Some(&spelling) = nearby.get(&canonical_bytes(new)) {
                new.clone_from(spelling);
            }
        }
        Value::Map(entries) => {
            keep_order(entries, old);
            for (name, value) in entries.iter_mut() {
                keep_spelling(value, old.get(name).unwrap_or(&Value::Nil), nearby);
            }
        }
        Value::List(items) => {
            let mut of_list = Spellings::new();
            if nearby.is_empty() {
                collect(old, &mut of_list);
            }
            let nearby = if nearby.is_empty() { &of_list } else { nearby };
            let mut old_items = old.as_list().into_iter().flatten();
            for item in items {
                keep_spelling(item, old_items.next().unwrap_or(&Value::Nil), nearby);
            }
        }
        _ => {}
    }
}

/// The file keeps its entries where they are, and gets new ones last.
fn keep_order(new: &mut Map, old: &Value) {
    let kept = old
        .as_map()
        .into_iter()
        .flat_map(Map::keys)
        .filter(|key| new.contains_key(key));
    if !kept.clone().zip(new.keys()).all(|(old, new)| old == new) {
        let mut ordered = Map::from_iter(kept.map(|key| (key, Value::Nil)));
        ordered.extend(std::mem::take(new));
        *new = ordered;
    }
}

fn collect<'a>(value: &'a Value, spellings: &mut Spellings<'a>) {
    match value {
        Value::Number(_) => _ = spellings.insert(canonical_bytes(value), value),
        Value::List(items) => items.iter().for_each(|item| collect(item, spellings)),
        Value::Map(map) => map.values().for_each(|item| collect(item, spellings)),
        _ => {}
    }
}
