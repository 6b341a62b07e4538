//! The content of a value apart from its spelling: keys in any order, numbers by value, and a nil
//! entry the same as none. No schema is involved, so a schema upgrade changes no hash.
//!
//! Hashes of these bytes are on disk. The encoding must never change.

use std::cmp::Ordering;

use mixdata::{Map, Number, Value};
use serde::{Serialize, Serializer};

/// Maps up to this size are sorted on the stack.
const SMALL_MAP: usize = 12;

/// Bytes that are equal exactly when [`same_value`] holds.
pub fn canonical_bytes(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(128);
    push_value(value, &mut bytes);
    bytes
}

/// [`canonical_bytes`] of a map.
pub fn canonical_record_bytes(record: &Map) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    push_map(record, &mut bytes);
    bytes
}

fn push_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Nil => out.push(b'n'),
        Value::Bool(flag) => out.push(if *flag { b't' } else { b'f' }),
        Value::Number(number) => push_number(*number, out),
        Value::String(text) => {
            out.push(b's');
            push_text(text, out);
        }
        Value::List(items) => {
            out.push(b'l');
            push_varint(items.len() as u64, out);
            items.iter().for_each(|item| push_value(item, out));
        }
        Value::Map(map) => push_map(map, out),
    }
}

fn push_map(record: &Map, out: &mut Vec<u8>) {
    if record.len() > SMALL_MAP {
        return push_entries(&mut set_entries(record).collect::<Vec<_>>(), out);
    }
    let mut entries = [("", &Value::Nil); SMALL_MAP];
    let mut count = 0;
    for entry in set_entries(record) {
        entries[count] = entry;
        count += 1;
    }
    push_entries(&mut entries[..count], out);
}

fn push_entries(entries: &mut [(&str, &Value)], out: &mut Vec<u8>) {
    entries.sort_unstable_by(|(a, _), (b, _)| key_order(a, b));
    out.push(b'm');
    push_varint(entries.len() as u64, out);
    for (key, value) in entries {
        push_text(key, out);
        push_value(value, out);
    }
}

fn push_number(number: Number, out: &mut Vec<u8>) {
    if let Some(whole) = number.as_u64() {
        out.push(b'+');
        push_varint(whole, out);
    } else if let Some(negative) = number.as_i64() {
        out.push(b'-');
        push_varint(negative.unsigned_abs(), out);
    } else {
        out.push(b'd');
        out.extend_from_slice(&number.as_f64().to_be_bytes());
    }
}

fn push_text(text: &str, out: &mut Vec<u8>) {
    push_varint(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

/// LEB128: short input is what keeps hashing quick.
fn push_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// The entries that are not nil.
pub(crate) fn set_entries(map: &Map) -> impl Iterator<Item = (&str, &Value)> {
    map.iter().filter(|(_, value)| !value.is_nil())
}

/// Whether two values have the same content.
pub fn same_value(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(a), Value::Map(b)) => same_record(a, b),
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b))
        }
        _ => a == b,
    }
}

/// [`same_value`] of two maps.
pub fn same_record(a: &Map, b: &Map) -> bool {
    let mut in_order = set_entries(b);
    set_entries(a).all(|(key, value)| match in_order.next() {
        Some((other_key, other)) if other_key == key => same_value(value, other),
        Some(_) => b.get(key).is_some_and(|other| same_value(value, other)),
        None => false,
    }) && in_order.next().is_none()
}

/// Whether two maps are equal, with their entries in the same order at every depth.
pub fn identical(a: &Map, b: &Map) -> bool {
    fn values(a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Map(a), Value::Map(b)) => identical(a, b),
            (Value::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| values(a, b))
            }
            _ => a == b,
        }
    }
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && values(a.1, b.1))
}

/// Whether two values with the same content have the entries of each map in the same order.
pub fn same_order(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(a), Value::Map(b)) => set_entries(a)
            .zip(set_entries(b))
            .all(|(a, b)| a.0 == b.0 && same_order(a.1, b.1)),
        (Value::List(a), Value::List(b)) => a.iter().zip(b).all(|(a, b)| same_order(a, b)),
        _ => true,
    }
}

/// A map with these `entries` as compact JSON with sorted keys, as `serde_json` prints it: the input of
/// an audit digest.
pub fn digest_json<'v>(entries: impl Iterator<Item = (&'v str, &'v Value)>) -> Vec<u8> {
    let mut json = serde_json::Serializer::new(Vec::with_capacity(512));
    serialize_sorted(entries, &mut json).expect("a Vec takes any write");
    json.into_inner()
}

fn serialize_sorted<'v, S: Serializer>(
    entries: impl Iterator<Item = (&'v str, &'v Value)>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut entries = Vec::from_iter(entries.map(|(key, value)| (key, Sorted(value))));
    entries.sort_unstable_by(|(a, _), (b, _)| key_order(a, b));
    serializer.collect_map(entries)
}

/// Most keys differ in their first byte, and comparing that needs no call of memcmp.
fn key_order(a: &str, b: &str) -> Ordering {
    let first = a.as_bytes().first().cmp(&b.as_bytes().first());
    first.then_with(|| a.cmp(b))
}

struct Sorted<'a>(&'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::List(items) => serializer.collect_seq(items.iter().map(Sorted)),
            Value::Map(map) => serialize_sorted(map.iter(), serializer),
            scalar => scalar.serialize(serializer),
        }
    }
}
