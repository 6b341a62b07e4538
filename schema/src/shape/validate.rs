//! All that is wrong with a value.

use std::mem;

use mixdata::{Map, Number, Path, Value};

use super::type_expression::MAX_TYPE_DEPTH;
use super::walk::is_set;
use super::{
    Field, FieldType, FormerFields, LIFECYCLE_FIELD, Shape, Subscript, Validator, find, scalar,
};
use crate::canonical::{same_value, set_entries};
use crate::choice::choice;
use crate::suggest::{did_you_mean, suggest};
use crate::{Faults, MAX_LISTED, Overrides, Violation};

choice! {
    /// What becomes of a field that the schema lacks, at any depth.
    #[derive(Default)]
    UnknownFields {
        /// It makes its record invalid.
        #[default]
        Refuse = "refuse",
        /// It is warned of and kept, but not served. Its value is treated as a secret.
        Warn = "warn",
    }
}

/// Checks every field but `implied`, the primary key, which the record need not hold.
pub(crate) fn check_record(
    fields: &[Field],
    record: &Map,
    implied: Option<&Field>,
    unknown_fields: UnknownFields,
    former: &FormerFields,
    overrides: &Overrides,
) -> Vec<Violation> {
    Checker::collect(|checker| {
        checker.unknown_fields = unknown_fields;
        checker.former = former;
        checker.overrides = Some(overrides);
        checker.members(fields, record, implied);
    })
}

/// The same for only what would keep a reader from making sense of the record.
pub(crate) fn check_readable(
    fields: &[Field],
    record: &Map,
    implied: Option<&Field>,
    overrides: &Overrides,
) -> Vec<Violation> {
    Checker::collect(|checker| {
        checker.unknown_fields = UnknownFields::Warn;
        checker.scope = Scope::TypesOnly;
        checker.overrides = Some(overrides);
        checker.members(fields, record, implied);
    })
}

/// Checks a value against a field's type and validators. Paths start at the value.
pub(crate) fn check_field(field: &Field, value: &Value) -> Vec<Violation> {
    Checker::collect(|checker| checker.field(field, value))
}

/// Checks a value against a type alone. Paths start at the value.
pub(crate) fn check_type(field_type: &FieldType, value: &Value) -> Vec<Violation> {
    Checker::collect(|checker| checker.value(field_type, value, None))
}

/// Finds the deprecated fields that `entries` set, at any depth.
pub(crate) fn check_deprecated<'a>(
    fields: &[Field],
    entries: impl Iterator<Item = (&'a str, &'a Value)>,
) -> Vec<Violation> {
    Checker::collect(|checker| {
        for (name, value) in entries.filter(|(_, value)| !value.is_nil()) {
            let name = Subscript::Key(name);
            checker.deprecated(name, Shape::Record(fields).below(name), value);
        }
    })
}

/// The violation for a name that none of the `known` fields has. Its path is empty.
pub(crate) fn unknown_field<'a>(name: &str, known: impl Iterator<Item = &'a Field>) -> Violation {
    Violation::whole("unknown field").hinting(did_you_mean(name, known.map(Field::name)))
}

#[derive(Default, PartialEq)]
enum Scope {
    #[default]
    TypesAndValidators,
    TypesOnly,
}

#[derive(Default)]
struct Checker<'a> {
    /// Where the check is. It becomes a `Path` only when something is wrong.
    path: Vec<Subscript<'a>>,
    /// Inside a secret field, the length of the path to it. Deeper keys are part of the
    /// secret.
    secret_depth: Option<usize>,
    unknown_fields: UnknownFields,
    /// Those of the record or struct that the check is in.
    former: &'a FormerFields,
    scope: Scope,
    /// They may supply a required field that the record lacks.
    overrides: Option<&'a Overrides>,
    found: Faults<Violation>,
}

impl<'a> Checker<'a> {
    fn collect(visit: impl FnOnce(&mut Self)) -> Vec<Violation> {
        let mut checker = Self::default();
        visit(&mut checker);
        checker.found.into_vec()
    }

    fn report(&mut self, violation: impl FnOnce() -> Violation) {
        self.found.report(|| {
            let shown = &self.path[..self.secret_depth.unwrap_or(self.path.len())];
            let mut violation = violation().under(&to_path(shown));
            violation.hint.take_if(|_| self.secret_depth.is_some());
            violation
        });
    }

    fn is_overridden(&self) -> bool {
        let overrides = self.overrides.filter(|it| it.paths().next().is_some());
        overrides.is_some_and(|it| it.supply(&to_path(&self.path)))
    }

    fn fault(&mut self, message: impl FnOnce() -> String) {
        self.report(|| Violation::whole(message()));
    }

    fn at(&mut self, subscript: Subscript<'a>, visit: impl FnOnce(&mut Self)) {
        self.path.push(subscript);
        visit(self);
        self.path.pop();
    }

    fn within(&mut self, shape: Shape<'_>, visit: impl FnOnce(&mut Self)) {
        let (outer, is_secret) = (
            self.secret_depth,
            shape.field().is_some_and(Field::is_secret),
        );
        self.secret_depth = outer.or(is_secret.then_some(self.path.len()));
        visit(self);
        self.secret_depth = outer;
    }

    fn members(&mut self, fields: &'a [Field], map: &'a Map, implied: Option<&Field>) {
        let top_level = self.path.is_empty();
        let is_implied = |name: &str| implied.is_some_and(|key| key.is_called(name));
        let refuses_unknown = self.unknown_fields == UnknownFields::Refuse;
        for (name, value) in map.iter().filter(|&(name, _)| !is_implied(name)) {
            self.at(Subscript::Key(name), |checker| {
                match Shape::Record(fields).below(Subscript::Key(name)).field() {
                    Some(_) if value.is_nil() => {}
                    Some(field) => {
                        checker.spelt_once(field, name, map);
                        let within = checker.former.within(field.name());
                        let outer = mem::replace(&mut checker.former, within);
                        checker.field(field, value);
                        checker.former = outer;
                    }
                    None if top_level && name == LIFECYCLE_FIELD => {
                        checker
                            .fault(|| "the daemon keeps this field; it cannot be written".into());
                    }
                    None if refuses_unknown && !checker.former.has(name) => {
                        checker.report(|| unknown_field(name, fields.iter()))
                    }
                    None => {}
                }
            });
        }
        // A misspelling has been reported, with the right name as its hint. A secret gets no hint.
        let gives_hints = refuses_unknown && self.secret_depth.is_none();
        let former = self.former;
        let is_misspelt = |field: &Field| {
            let unknown = map
                .keys()
                .filter(|name| find(fields, name).is_none() && !former.has(name));
            let meant = |name| suggest(name, fields.iter().map(Field::name));
            let mut meant = unknown.take(MAX_LISTED).filter_map(meant);
            gives_hints && meant.any(|name| name == field.name())
        };
        for field in fields.iter().filter(|field| field.is_required()) {
            let is_unset = field.value_in(map).is_none();
            if !is_implied(field.name()) && is_unset && !is_misspelt(field) {
                self.at(Subscript::Key(&field.name), |checker| {
                    if !checker.is_overridden() {
                        checker.fault(|| "required, but not set".into());
                    }
                });
            }
        }
    }

    /// Reports `name` if `map` also sets the field under an earlier one of its names.
    fn spelt_once(&mut self, field: &Field, name: &str, map: &Map) {
        let mut earlier = field.names().take_while(|&other| other != name);
        if let Some(other) = earlier.find(|other| is_set(map, other)) {
            let message =
                format!("`{name}` and `{other}` are names of one field, and both are set");
            self.report(|| Violation::whole(message).with_hint("remove one of them"));
        }
    }

    fn field(&mut self, field: &'a Field, value: &'a Value) {
        self.within(Shape::Field(field), |checker| {
            let validates =
                checker.scope == Scope::TypesAndValidators && !field.validators.is_empty();
            checker.value(&field.field_type, value, validates.then_some(field));
            if validates && scalar::fits(&field.field_type, value) {
                checker.bounds(field, value);
            }
        });
    }

    /// `owner` is the field whose `regex` and `one_of` apply to the scalars found.
    fn value(&mut self, field_type: &'a FieldType, value: &'a Value, owner: Option<&Field>) {
        if !scalar::fits(field_type, value) {
            return self.report(|| {
                Violation::whole(scalar::mismatch(field_type, value))
                    .hinting(scalar::advice(field_type, value))
            });
        }
        if self.path.len() > MAX_TYPE_DEPTH {
            return self.fault(|| format!("nests more than {MAX_TYPE_DEPTH} levels deep"));
        }
        if value.get(mixdata::JSON_NUMBER_FIELD).is_some() {
            // The journal would read the map back as a number.
            return self.fault(|| "holds a key that serde_json reserves for numbers".into());
        }
        let shape = Shape::Item(field_type);
        match (shape.members(), value, owner) {
            (Some(fields), Value::Map(map), _) => self.members(fields, map, None),
            (_, Value::List(_) | Value::Map(_), _) => {
                for (subscript, item_shape, item) in shape.parts(value) {
                    if let Shape::Item(item_type) = item_shape {
                        self.at(subscript, |checker| checker.value(item_type, item, owner));
                    }
                }
            }
            (_, Value::Nil, _) | (_, _, None) => {}
            (_, _, Some(field)) => self.scalar(field, value),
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
                        true => Violation::whole(NOT_ALLOWED),
                        false => not_one_of(allowed, value),
                    });
                }
                _ => {}
            }
        }
    }

    fn deprecated(&mut self, subscript: Subscript<'a>, shape: Shape<'a>, value: &'a Value) {
        let until = shape.field().and_then(|field| field.until);
        if until.is_none() && shape.value_type().and_then(FieldType::members).is_none() {
            return;
        }
        self.at(subscript, |checker| match until {
            Some(until) => {
                checker.fault(|| format!("deprecated since {until}; it can only be unset"))
            }
            None => checker.within(shape, |checker| {
                for (subscript, shape, part) in shape.parts(value) {
                    checker.deprecated(subscript, shape, part);
                }
            }),
        });
    }
}

pub(super) fn to_path(subscripts: &[Subscript<'_>]) -> Path {
    subscripts.iter().map(|&step| step.into()).collect()
}

/// The whole message when the rule itself is a secret.
const NOT_ALLOWED: &str = "the value is not allowed";

fn not_one_of(allowed: &[Value], value: &Value) -> Violation {
    let message = format!("must be one of {}", Value::List(allowed.to_vec()));
    let guess = |text| did_you_mean(text, allowed.iter().filter_map(Value::as_str));
    Violation::whole(message).hinting(value.as_str().and_then(guess))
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
