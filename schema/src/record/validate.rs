//! One walk over a value that finds all that is wrong with it.

use mixdata::{Map, Number, Path, Segment, Value};

use super::scalar;
use crate::canonical::{same_value, set_entries};
use crate::field::{Validator, find};
use crate::suggest::{did_you_mean, suggest};
use crate::{Field, FieldType, LIFECYCLE_FIELD, Violation};

/// The most violations reported for one record, which keeps the report smaller than a message.
pub(crate) const MAX_VIOLATIONS: usize = 1000;

/// Checks every field but `implied`, the primary key, which the record need not hold.
pub(crate) fn check_record(
    fields: &[Field],
    record: &Map,
    implied: Option<&str>,
) -> Vec<Violation> {
    Walk::collect(|walk| walk.members(fields, record, implied))
}

/// Checks a value against a field's type and validators. Paths start at the value.
pub(crate) fn check_field(field: &Field, value: &Value) -> Vec<Violation> {
    Walk::collect(|walk| walk.field(field, value))
}

/// Checks a value against a type alone. Paths start at the value.
pub(crate) fn check_type(field_type: &FieldType, value: &Value) -> Vec<Violation> {
    Walk::collect(|walk| walk.value(field_type, value, None))
}

/// Finds the deprecated fields that `entries` set, at any depth.
pub(crate) fn check_deprecated<'a>(
    fields: &[Field],
    entries: impl Iterator<Item = (&'a str, &'a Value)>,
) -> Vec<Violation> {
    Walk::collect(|walk| entries.for_each(|(name, value)| walk.deprecated(fields, name, value)))
}

/// The violation for a name that none of the `known` fields has. Its path is empty.
pub(crate) fn unknown_field<'a>(name: &str, known: impl Iterator<Item = &'a Field>) -> Violation {
    Violation::new(Path::root(), "unknown field")
        .hinting(did_you_mean(name, known.map(Field::name)))
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Default)]
struct Walk<'a> {
    /// Where the walk is. It becomes a `Path` only when something is wrong.
    steps: Vec<Step<'a>>,
    /// Inside a secret field, the number of steps that lead to it. Deeper keys are part of the
    /// secret.
    secret_depth: Option<usize>,
    found: Vec<Violation>,
}

impl<'a> Walk<'a> {
    fn collect(visit: impl FnOnce(&mut Self)) -> Vec<Violation> {
        let mut walk = Self::default();
        visit(&mut walk);
        walk.found
    }

    fn report(&mut self, violation: impl FnOnce() -> Violation) {
        if self.found.len() == MAX_VIOLATIONS {
            let message = format!("more is wrong; only {MAX_VIOLATIONS} faults are listed");
            self.found.push(Violation::new(Path::root(), message));
        }
        if self.found.len() > MAX_VIOLATIONS {
            return;
        }
        let shown = &self.steps[..self.secret_depth.unwrap_or(self.steps.len())];
        let path = shown.iter().map(|step| match *step {
            Step::Key(key) => Segment::Key(key.into()),
            Step::Index(index) => Segment::Index(index),
        });
        let mut violation = violation().under(&path.collect());
        violation.hint.take_if(|_| self.secret_depth.is_some());
        self.found.push(violation);
    }

    fn fault(&mut self, message: impl FnOnce() -> String) {
        self.report(|| Violation::new(Path::root(), message()));
    }

    fn at(&mut self, step: Step<'a>, visit: impl FnOnce(&mut Self)) {
        self.steps.push(step);
        visit(self);
        self.steps.pop();
    }

    fn within(&mut self, field: &Field, visit: impl FnOnce(&mut Self)) {
        let outer = self.secret_depth;
        self.secret_depth = outer.or(field.secret.then_some(self.steps.len()));
        visit(self);
        self.secret_depth = outer;
    }

    fn members(&mut self, fields: &'a [Field], map: &'a Map, implied: Option<&str>) {
        let top_level = self.steps.is_empty();
        for (name, value) in map.iter().filter(|&(name, _)| Some(name) != implied) {
            self.at(Step::Key(name), |walk| match find(fields, name) {
                Some(_) if value.is_nil() => {}
                Some(field) => walk.field(field, value),
                None if top_level && name == LIFECYCLE_FIELD => {
                    walk.fault(|| "the daemon keeps this field; it cannot be written".into());
                }
                None => walk.report(|| unknown_field(name, fields.iter())),
            });
        }
        // A misspelling has been reported, with the right name as its hint. A secret gets no hint.
        let gives_hints = self.secret_depth.is_none();
        let is_misspelt = |field: &Field| {
            let unknown = map.keys().filter(|name| find(fields, name).is_none());
            let meant = |name| suggest(name, fields.iter().map(Field::name));
            gives_hints
                && (unknown.take(MAX_VIOLATIONS).filter_map(meant)).any(|n| n == field.name())
        };
        for field in fields.iter().filter(|field| field.is_required()) {
            let is_unset = map.get(&field.name).is_none_or(Value::is_nil);
            if Some(field.name()) != implied && is_unset && !is_misspelt(field) {
                self.at(Step::Key(&field.name), |walk| {
                    walk.fault(|| "required, but not set".into());
                });
            }
        }
    }

    fn field(&mut self, field: &'a Field, value: &'a Value) {
        self.within(field, |walk| {
            walk.value(&field.field_type, value, Some(field));
            if !field.validators.is_empty() && scalar::fits(&field.field_type, value) {
                walk.bounds(field, value);
            }
        });
    }

    /// `owner` is the field whose `regex` and `one_of` apply to the scalars found.
    fn value(&mut self, field_type: &'a FieldType, value: &'a Value, owner: Option<&Field>) {
        if !scalar::fits(field_type, value) {
            return self.report(|| {
                Violation::new(Path::root(), scalar::mismatch(field_type, value))
                    .hinting(scalar::advice(field_type, value))
            });
        }
        match (field_type.without_option(), value) {
            (_, Value::Nil) => {}
            (FieldType::Struct(fields), Value::Map(map)) => self.members(fields, map, None),
            (FieldType::List(inner) | FieldType::Map(inner), _) => {
                self.each_item(value, |walk, item| walk.value(inner, item, owner));
            }
            _ => owner
                .into_iter()
                .for_each(|field| self.scalar(field, value)),
        }
    }

    fn each_item(&mut self, container: &'a Value, mut visit: impl FnMut(&mut Self, &'a Value)) {
        for (index, item) in container.as_list().into_iter().flatten().enumerate() {
            self.at(Step::Index(index), |walk| visit(walk, item));
        }
        for (key, item) in container.as_map().into_iter().flat_map(set_entries) {
            self.at(Step::Key(key), |walk| visit(walk, item));
        }
    }

    fn bounds(&mut self, field: &Field, value: &Value) {
        let Some((measure, unit)) = measure(&field.field_type, value) else {
            return;
        };
        for validator in &field.validators {
            let (side, bound) = match validator {
                Validator::Min(least) if measure < *least => ("least", least),
                Validator::Max(greatest) if measure > *greatest => ("most", greatest),
                _ => continue,
            };
            self.fault(|| match unit {
                _ if field.validator_secret => NOT_ALLOWED.into(),
                None => format!("must be at {side} {bound}"),
                Some(unit) if *bound == 1.into() => format!("must have at {side} 1 {unit}"),
                Some(unit) => format!("must have at {side} {bound} {unit}s"),
            });
        }
    }

    fn scalar(&mut self, field: &Field, value: &Value) {
        for validator in &field.validators {
            match validator {
                Validator::Regex(pattern) => {
                    let matched = pattern.regex().as_ref().ok().zip(value.as_str());
                    if !matched.is_some_and(|(regex, text)| regex.is_match(text)) {
                        self.fault(|| match field.validator_secret {
                            true => NOT_ALLOWED.into(),
                            false => format!("must match {}", Value::from(&pattern.source)),
                        });
                    }
                }
                Validator::OneOf(allowed) if !allowed.iter().any(|a| same_value(a, value)) => {
                    let hidden = field.validator_secret || self.secret_depth.is_some();
                    self.report(|| match hidden {
                        true => Violation::new(Path::root(), NOT_ALLOWED),
                        false => not_one_of(allowed, value),
                    });
                }
                _ => {}
            }
        }
    }

    fn deprecated(&mut self, fields: &[Field], name: &'a str, value: &'a Value) {
        let Some(field) = find(fields, name).filter(|_| !value.is_nil()) else {
            return;
        };
        self.at(Step::Key(name), |walk| match field.until {
            Some(until) => walk.fault(|| format!("deprecated since {until}; it can only be unset")),
            None => walk.within(field, |walk| walk.deprecated_in(&field.field_type, value)),
        });
    }

    fn deprecated_in(&mut self, field_type: &FieldType, value: &'a Value) {
        match (field_type.without_option(), value) {
            (FieldType::Struct(fields), Value::Map(map)) => {
                map.iter()
                    .for_each(|(name, value)| self.deprecated(fields, name, value));
            }
            (FieldType::List(inner) | FieldType::Map(inner), _) if inner.members().is_some() => {
                self.each_item(value, |walk, item| walk.deprecated_in(inner, item));
            }
            _ => {}
        }
    }
}

/// The whole message when the rule itself is a secret.
const NOT_ALLOWED: &str = "the value is not allowed";

fn not_one_of(allowed: &[Value], value: &Value) -> Violation {
    let message = format!("must be one of {}", Value::List(allowed.to_vec()));
    let guess = |text| did_you_mean(text, allowed.iter().filter_map(Value::as_str));
    Violation::new(Path::root(), message).hinting(value.as_str().and_then(guess))
}

/// What `min` and `max` bound, and its unit if that is a length.
fn measure(field_type: &FieldType, value: &Value) -> Option<(Number, Option<&'static str>)> {
    let (length, unit) = match value {
        Value::Number(number) => return Some((*number, None)),
        Value::String(text) if *field_type.without_option() == FieldType::Bytes => {
            (scalar::decoded_len(text)?, "byte")
        }
        Value::String(text) => (text.chars().count(), "character"),
        Value::List(items) => (items.len(), "item"),
        Value::Map(map) => (set_entries(map).count(), "item"),
        Value::Nil | Value::Bool(_) => return None,
    };
    Some((length.into(), Some(unit)))
}
