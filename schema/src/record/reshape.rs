//! From a valid record to its stored, sparse form, and from that to its dense form.

use mixdata::{Map, Value};

use crate::field::find;
use crate::{Field, FieldType};

/// Drops nil entries, and makes an integer of a whole float in an integer field, at every depth.
pub(crate) fn tidy(fields: &[Field], record: &mut Map) {
    record.retain(|name, value| {
        if let Some(field) = find(fields, name) {
            reshape_value(&field.field_type, value, tidy);
        }
        !value.is_nil()
    });
}

/// As [`tidy`], and gives each unset field its default.
pub(crate) fn fill_defaults(fields: &[Field], record: &mut Map) {
    record.retain(|_, value| !value.is_nil());
    for field in fields {
        if let (false, Some(default)) = (record.contains_key(&field.name), field.default_value()) {
            record.insert(&field.name, default.clone());
        }
        if let Some(value) = record.get_mut(&field.name) {
            reshape_value(&field.field_type, value, fill_defaults);
        }
    }
}

fn reshape_value(field_type: &FieldType, value: &mut Value, on_struct: fn(&[Field], &mut Map)) {
    match (field_type.without_option(), &mut *value) {
        (FieldType::I64 | FieldType::U64, Value::Number(number)) if number.is_float() => {
            let whole = number.as_u64().map(Into::into);
            *number = whole.or(number.as_i64().map(Into::into)).unwrap_or(*number);
        }
        (FieldType::List(item_type), Value::List(items)) => {
            for item in items {
                reshape_value(item_type, item, on_struct);
            }
        }
        (FieldType::Map(value_type), Value::Map(map)) => map.retain(|_, value| {
            reshape_value(value_type, value, on_struct);
            !value.is_nil()
        }),
        (FieldType::Struct(fields), Value::Map(map)) => on_struct(fields, map),
        _ => {}
    }
}
