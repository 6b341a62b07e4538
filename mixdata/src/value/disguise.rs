//! Serde has no dates and no long numbers, so `toml` and `serde_json` pass theirs as a struct with
//! one private field. The names are shared by all releases of each crate.

use super::{Map, Number, Value};

/// The struct that `toml`'s `Datetime` asks for.
pub(crate) const DATE_STRUCT: &str = "$__toml_private_Datetime";

/// Its field, which holds the date as text.
pub(crate) const DATE_FIELD: &str = "$__toml_private_datetime";

/// The field that holds a number as text, once any crate turns on `arbitrary_precision`.
pub const JSON_NUMBER_FIELD: &str = "$serde_json::private::Number";

/// Whether a struct whose one field has this `name` may be a scalar.
#[inline]
pub(crate) fn is_field(name: &str) -> bool {
    matches!(name, DATE_FIELD | JSON_NUMBER_FIELD)
}

/// The number that `map` stands for, if it is one in disguise.
pub(crate) fn number(map: &Map) -> Option<Number> {
    let text = sole_text(map, JSON_NUMBER_FIELD)?;
    let negative = || text.parse::<i64>().ok().filter(|&n| n < 0);
    let whole = text.parse::<u64>().ok().map(Number::from);
    whole
        .or_else(|| negative().map(Number::from))
        .or_else(|| text.parse::<f64>().ok().map(Number::from))
}

/// The value of a struct that was serialized as `map`. A date becomes the string that spells it.
pub(crate) fn unmask(map: Map) -> Value {
    let date = sole_text(&map, DATE_FIELD).map(Value::from);
    let scalar = date.or_else(|| number(&map).map(Value::from));
    scalar.unwrap_or(Value::Map(map))
}

#[inline]
fn sole_text<'m>(map: &'m Map, field: &str) -> Option<&'m str> {
    match map.len() {
        1 => map.get(field)?.as_str(),
        _ => None,
    }
}
