//! What to write for a change to a struct. The struct has every default filled in, and those that
//! it leaves alone must stay out of the operator's file.

use std::mem;

use mixdata::{Map, Value};

use crate::{Field, FieldType, Schema, Violation, same_value};

impl Schema {
    /// What keeps a struct with these fields from being read and written here. It may lack top-level
    /// fields, but a nested struct is written whole.
    pub fn check_members(&self, own_fields: &[Field]) -> Vec<Violation> {
        let is_partial = |own: &&Field| {
            (self.field(own.name()))
                .is_some_and(|it| !has_all_members(own.field_type(), it.field_type()))
        };
        let message = "a nested struct must have every member, since it is written whole";
        let partial = own_fields.iter().filter(is_partial);
        partial
            .map(|own| Violation::new(own.name(), message))
            .collect()
    }

    /// The merge that stores a whole struct, which has `own_fields` and serializes as `record`.
    pub fn merge_to_store(&self, own_fields: &[Field], mut record: Map) -> Map {
        for field in own_fields {
            if !record.contains_key(field.name()) {
                record.insert(field.name(), Value::Nil);
            }
        }
        unset_deprecated_defaults(self.fields(), &mut record);
        record
    }

    /// The merge that takes `stored`, which reads as `before`, to a record that reads as `after`.
    pub fn merge_to_update(&self, stored: &Map, before: &Map, after: Map) -> Map {
        let mut merge = changes(stored, before, after);
        unset_deprecated_defaults(self.fields(), &mut merge);
        merge
    }
}

fn has_all_members(own: &FieldType, declared: &FieldType) -> bool {
    use FieldType::{List, Map, Struct};
    match (own.without_option(), declared.without_option()) {
        (Struct(own), Struct(declared)) => declared.iter().all(|member| {
            let counterpart = own.iter().find(|own| own.name() == member.name());
            counterpart.is_some_and(|own| has_all_members(own.field_type(), member.field_type()))
        }),
        (List(own), List(declared)) | (Map(own), Map(declared)) => has_all_members(own, declared),
        _ => true,
    }
}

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

fn changes(stored: &Map, before: &Map, after: Map) -> Map {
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

/// A deprecated field cannot be supplied. Unset, it still reads as its default.
fn unset_deprecated_defaults(fields: &[Field], record: &mut Map) {
    for field in fields {
        let Some(value) = record.get_mut(field.name()) else {
            continue;
        };
        let implied = field.default_value().filter(|_| field.is_deprecated());
        if implied.is_some_and(|implied| same_value(implied, value)) {
            *value = Value::Nil;
        }
        unset_within(field.field_type(), value);
    }
}

fn unset_within(field_type: &FieldType, value: &mut Value) {
    match (field_type.without_option(), value) {
        (FieldType::Struct(fields), Value::Map(map)) => unset_deprecated_defaults(fields, map),
        (FieldType::List(inner), Value::List(items)) => {
            items.iter_mut().for_each(|item| unset_within(inner, item));
        }
        (FieldType::Map(inner), Value::Map(map)) => {
            map.iter_mut()
                .for_each(|(_, item)| unset_within(inner, item));
        }
        _ => {}
    }
}
