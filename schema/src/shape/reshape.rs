//! From a valid record to its stored, sparse form, and from that to its dense form.

use mixdata::{Map, Value};

use super::served::serve_place;
use super::{Field, FieldType, Shape};
use crate::same_value;

/// Drops nil entries, and makes an integer of a whole float in an integer field, at every depth.
pub(crate) fn tidy(fields: &[Field], record: &mut Map) {
    Shape::rewrite(fields, record, tidy_place);
}

fn tidy_place(shape: Shape<'_>, value: &mut Value) {
    match (shape.value_type(), value) {
        (Some(FieldType::I64 | FieldType::U64), Value::Number(number)) if number.is_float() => {
            let whole = number.as_u64().map(Into::into);
            *number = whole.or(number.as_i64().map(Into::into)).unwrap_or(*number);
        }
        (_, Value::Map(map)) => map.retain(|_, entry| !entry.is_nil()),
        _ => {}
    }
}

/// As [`tidy`], of what is served, and gives each unset field its `stand_in`.
pub(crate) fn fill_unset(
    fields: &[Field],
    record: &mut Map,
    stand_in: fn(&Field) -> Option<&Value>,
) {
    Shape::rewrite(fields, record, |shape, value| {
        tidy_place(shape, value);
        serve_place(shape, value);
        let Value::Map(map) = value else { return };
        for field in shape.members().unwrap_or_default() {
            if let (false, Some(default)) = (map.contains_key(&field.name), stand_in(field)) {
                map.insert(&field.name, default.clone());
            }
        }
    });
}

/// A deprecated field cannot be supplied. Unset, it still reads as its default.
pub(crate) fn unset_deprecated_defaults(fields: &[Field], record: &mut Map) {
    Shape::rewrite(fields, record, |shape, value| {
        let deprecated = shape.field().filter(|field| field.is_deprecated());
        let implied = deprecated.and_then(Field::default_value);
        if implied.is_some_and(|implied| same_value(implied, value)) {
            *value = Value::Nil;
        }
    });
}
