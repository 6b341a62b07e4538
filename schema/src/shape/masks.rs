//! Finds a secret that `Serialize` writes as a mask. A mask is known by being written whatever the
//! secret is.

use std::collections::HashSet;

use mixdata::{Path, Segment, Value};

use super::{Field, Shape, Subscript};
use crate::same_value;

/// The first secret, in the fields `names` of `record`, that is a mask. `reread` deserializes and
/// serializes a record, and `baseline` is what it makes of this one.
pub(crate) fn first_mask<'n>(
    fields: &[Field],
    record: &Value,
    baseline: &Value,
    names: impl IntoIterator<Item = &'n str>,
    reread: impl Fn(&Value) -> Option<Value>,
) -> Option<Path> {
    let mut places = Vec::new();
    for name in names {
        let shape = Shape::Record(fields).below(Subscript::Key(name));
        if let Some(value) = record.get(name)
            && shape.field().is_some_and(Field::holds_secret)
        {
            collect(shape, Path::from(name), value, &mut places);
        }
    }
    // The items of a list share their type, so one of them answers for all.
    let mut tried = HashSet::new();
    places.into_iter().find(|place| {
        let is_key = |segment: &&Segment| matches!(segment, Segment::Key(_));
        let keys = Path::from_iter(place.segments().iter().filter(is_key).cloned());
        if !is_same_at(place, record, baseline) || !tried.insert(keys) {
            return false;
        }
        let mut altered = record.clone();
        if let Some(secret) = altered.at_mut(place) {
            *secret = alter(secret.as_str().unwrap_or_default()).into();
        }
        // A set may move the altered item, so a list is compared whole.
        let outer = Path::from_iter(place.segments().iter().take_while(is_key).cloned());
        reread(&altered).is_some_and(|it| is_same_at(&outer, &it, baseline))
    })
}

/// The strings inside secrets, and the secrets that are nil.
fn collect(shape: Shape<'_>, at: Path, value: &Value, places: &mut Vec<Path>) {
    match shape.field() {
        Some(field) if field.is_secret() && value.is_nil() => places.push(at),
        Some(field) if field.is_secret() => collect_strings(at, value, places),
        _ if shape.has_fields_within() => {
            for (subscript, part) in parts(value) {
                collect(shape.below(subscript), below(&at, subscript), part, places);
            }
        }
        _ => {}
    }
}

fn collect_strings(at: Path, value: &Value, places: &mut Vec<Path>) {
    for (subscript, part) in parts(value) {
        collect_strings(below(&at, subscript), part, places);
    }
    places.extend(value.as_str().map(|_| at));
}

/// Unlike [`Shape::parts`], with the entries that are nil.
fn parts(value: &Value) -> impl Iterator<Item = (Subscript<'_>, &Value)> {
    let items = value.as_list().into_iter().flatten().enumerate();
    let entries = value.as_map().into_iter().flatten();
    let items = items.map(|(index, item)| (Subscript::Index(index), item));
    items.chain(entries.map(|(key, entry)| (Subscript::Key(key), entry)))
}

fn below(at: &Path, subscript: Subscript<'_>) -> Path {
    let segments = at.segments().iter().cloned();
    segments.chain([subscript.into()]).collect()
}

fn is_same_at(place: &Path, a: &Value, b: &Value) -> bool {
    let [a, b] = [a, b].map(|it| it.at(place).unwrap_or(&Value::Nil));
    same_value(a, b)
}

/// The text with another digit in its middle: a mask may show the ends of a secret, and most
/// formats take a digit.
fn alter(text: &str) -> String {
    let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
    let mut tail = tail.chars();
    let digit = if tail.next() == Some('1') { '2' } else { '1' };
    format!("{head}{digit}{}", tail.as_str())
}
