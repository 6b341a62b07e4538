//! Makes a derived field agree with what serde does for it.

use mixdata::{Map, Value};
use serde::Serialize;

use super::optional;
use crate::shape::{Fallback, Reread, Unset, Written, check_type, first_mask};
use crate::{Field, FieldType, same_value};

/// The steps that only the derive takes, in the order that it takes them.
pub trait FieldBuilder {
    /// For a field whose Rust type is an `Option`.
    fn optional(self) -> Self;

    /// For a type that may stand for an `Option`. One that is not described is taken for one if it
    /// `reads_nil`.
    fn maybe_optional(self, reads_nil: impl FnOnce() -> bool) -> Self;

    /// For the primary key, which is text unless it is known to be an integer.
    fn key(self) -> Self;

    /// For a field whose type may hold a secret. If no member can carry the mark, the field does.
    fn secret_within(self, holds_secret: bool) -> Self;

    /// For a field that serde has a default for. The schema shows it only if every `sample` is the
    /// same, and means the same when it is written in a file.
    fn serde_default(self, sample: impl Fn() -> Option<Value>, reread: Reread) -> Self;

    /// For a key or a unique field, whose values are compared as serde spells them.
    fn compared_by(self, respell: Reread) -> Self;

    /// For a field that is serialized under another name, or under none.
    fn written_as(self, name: Option<&'static str>) -> Self;
}

impl FieldBuilder for Field {
    fn optional(mut self) -> Self {
        self.field_type = optional(self.field_type);
        self
    }

    fn maybe_optional(mut self, reads_nil: impl FnOnce() -> bool) -> Self {
        if self.field_type == FieldType::Any && reads_nil() {
            self = self.optional();
        }
        if matches!(self.field_type, FieldType::Option(_)) {
            self.habits.unset = Unset::DefaultOrNil;
        }
        self
    }

    fn key(mut self) -> Self {
        if *self.field_type.without_option() == FieldType::Any {
            self.field_type = FieldType::String;
        }
        self
    }

    fn secret_within(mut self, holds_secret: bool) -> Self {
        self.secret |= holds_secret && self.field_type.members().is_none();
        self
    }

    fn serde_default(mut self, sample: impl Fn() -> Option<Value>, reread: Reread) -> Self {
        let is_faithful = |default: &Value| {
            let is_same = |other: Option<Value>| other.is_some_and(|it| same_value(&it, default));
            check_type(&self.field_type, default).is_empty()
                && is_same(sample())
                && (default.is_nil()
                    || is_same(reread(default)) && !is_mask(&self, default, reread))
        };
        match sample().filter(is_faithful) {
            Some(default) => self = self.default(default),
            None => self.fallback = Fallback::Withheld,
        }
        self.habits.unset = Unset::Nothing;
        self
    }

    fn compared_by(mut self, respell: Reread) -> Self {
        // A secret may be serialized as a mask, which all would share.
        self.habits.respell = (!self.holds_secret()).then_some(respell);
        self
    }

    fn written_as(mut self, name: Option<&'static str>) -> Self {
        self.habits.written = name.map_or(Written::Never, Written::Under);
        self
    }
}

fn is_mask(field: &Field, value: &Value, reread: Reread) -> bool {
    let alone = |value: Value| Value::from(Map::from([(field.name(), value)]));
    let reread = |record: &Value| reread(record.get(field.name())?).map(alone);
    let (fields, record) = (std::slice::from_ref(field), alone(value.clone()));
    first_mask(fields, &record, &record, [field.name()], reread).is_some()
}

/// What the value serializes as, if it does.
pub fn to_value(value: &impl Serialize) -> Option<Value> {
    mixdata::to_value(value).ok()
}

/// A serialized value for a declaration. One that would read as another becomes NaN, which no type
/// accepts, so that registration reports it at its field.
pub fn as_default(value: Option<Value>, reread: Reread) -> Value {
    let reads_back = |value: &Value| reread(value).is_none_or(|it| same_value(&it, value));
    value.filter(reads_back).unwrap_or(f64::NAN.into())
}
