//! Whether a list of fields makes sense. Paths name the setting at fault, as in a service file.

use std::collections::HashSet;

use mixdata::{Number, Path};

use super::type_expression::MAX_TYPE_DEPTH;
use super::{Fallback, Field, FieldType, LIFECYCLE_FIELD, Validator, check_field, check_type};
use crate::Violation;

/// All that is wrong with the top-level fields of a schema.
pub(crate) fn check_fields(fields: &[Field]) -> Vec<Violation> {
    check_at_depth(fields, 0)
}

fn check_at_depth(fields: &[Field], depth: usize) -> Vec<Violation> {
    let mut names = HashSet::new();
    let mut found = Vec::new();
    for field in fields {
        let at = Path::from(["fields", &field.name]);
        if !names.insert(field.name()) {
            found.push(Violation::new(&at, "the field is declared twice"));
        }
        for alias in field.aliases.iter().filter(|alias| !names.insert(alias)) {
            let message = format!("a field already has the name {alias:?}");
            found.push(Violation::new(at.clone().key("aliases"), message));
        }
        let mut faults = check_markers(field, depth > 0);
        faults.extend(check_type_itself(&field.field_type, depth + 1));
        for validator in &field.validators {
            faults.extend(check_validator(field, validator));
        }
        // A default is judged by the type and validators, so they must be sound first.
        if let (true, Some(default)) = (faults.is_empty(), field.default_value()) {
            let unfit = check_field(field, default).into_iter();
            faults.extend(unfit.map(|fault| fault.under(&"default".into())));
        }
        found.extend(faults.into_iter().map(|fault| fault.under(&at)));
    }
    found
}

fn check_markers(field: &Field, nested: bool) -> Vec<Violation> {
    let mut found = Vec::new();
    if field
        .names()
        .any(|name| name.is_empty() || name.contains(char::is_control))
    {
        let message = "a field's name cannot be empty or hold control characters";
        found.push(Violation::whole(message));
    }
    if field.is_called(LIFECYCLE_FIELD) && !nested {
        let message = "this name is reserved for the state of a saga";
        found.push(Violation::whole(message));
    }
    if nested && field.is_unique() {
        let message = "only a top-level field can be unique";
        found.push(Violation::new("unique", message));
    }
    if field.is_unique() && field.fallback != Fallback::None {
        let message = "a unique field cannot have a default, which records would share";
        found.push(Violation::new("default", message).with_hint("make the type an option"));
    }
    if field.since.zip(field.until).is_some_and(|(s, u)| u < s) {
        found.push(Violation::new("until", "`until` is earlier than `since`"));
    }
    found
}

fn check_type_itself(field_type: &FieldType, depth: usize) -> Vec<Violation> {
    let fault = |message: &str| vec![Violation::new("type", message)];
    match field_type {
        _ if depth > MAX_TYPE_DEPTH => fault(&format!(
            "the type nests more than {MAX_TYPE_DEPTH} levels deep"
        )),
        FieldType::Enum(variants) if variants.is_empty() => fault("an enum needs a variant"),
        FieldType::Enum(variants) if HashSet::<_>::from_iter(variants).len() < variants.len() => {
            fault("the enum has a variant twice")
        }
        FieldType::Option(inner) if matches!(**inner, FieldType::Option(_)) => {
            fault("an option of an option cannot be told from an option")
        }
        FieldType::Struct(fields) if fields.is_empty() => fault("a struct needs a field"),
        FieldType::Struct(fields) => check_at_depth(fields, depth),
        other => other
            .contained()
            .map_or_else(Vec::new, |inner| check_type_itself(inner, depth + 1)),
    }
}

fn check_validator(field: &Field, validator: &Validator) -> Vec<Violation> {
    let name = validator.name();
    let fault = |message: &str| vec![Violation::new(name, message)];
    let field_type = &field.field_type;
    let misplaced = || fault(&format!("`{name}` does not apply to {field_type:#}"));
    let innermost = field.field_type.innermost();
    match validator {
        Validator::Min(bound) | Validator::Max(bound) => match field.field_type.without_option() {
            FieldType::Bool | FieldType::Enum(_) | FieldType::Struct(_) => misplaced(),
            _ if !bound.as_f64().is_finite() => fault("a bound must be finite"),
            sized if !sized.is_number() && bound.as_u64().is_none() => {
                fault("a length is a whole number, 0 or more")
            }
            _ if name == "max" && field.validators.iter().any(|it| is_min_above(it, bound)) => {
                fault("`max` is less than `min`")
            }
            _ => Vec::new(),
        },
        Validator::Regex(_) if !innermost.is_text() => misplaced(),
        Validator::Regex(pattern) => match pattern.regex() {
            Ok(_) => Vec::new(),
            Err(message) => fault(message),
        },
        Validator::OneOf(_) if field.field_type.members().is_some() => misplaced(),
        Validator::OneOf(values) if values.is_empty() => fault("`one_of` needs a value"),
        Validator::OneOf(values) => (values.iter().enumerate())
            .flat_map(|(index, value)| {
                let at = Path::from(name).index(index);
                let unfit = check_type(innermost, value).into_iter();
                unfit.map(move |fault| fault.under(&at))
            })
            .collect(),
        Validator::Unique => Vec::new(),
        Validator::Opaque(_) => fault("a redacted or unknown validator cannot be enforced"),
    }
}

fn is_min_above(validator: &Validator, max: &Number) -> bool {
    matches!(validator, Validator::Min(least) if least > max)
}
