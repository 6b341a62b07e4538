//! Which records a listing returns.

use std::collections::HashSet;
use std::fmt;

use mixdata::{Map, Number, Path, Value};

use crate::metered_regex::{MeteredRegex, TooCostly};
use crate::shape::check_type;
use crate::suggest::guess_or_list;
use crate::{Faults, Field, Schema, Violation, canonical_bytes, same_value};

const PREDICATES: [&str; 4] = ["regex", "in", "gt", "lt"];

/// Conditions on top-level fields, all of which a record must meet.
///
/// An unset field counts as its default, or as nil if it has none.
pub struct Filter<'a> {
    schema: &'a Schema,
    conditions: Vec<(&'a Field, Predicate)>,
}

enum Predicate {
    Equals(Value),
    /// The canonical bytes of each value.
    In(HashSet<Vec<u8>>),
    Matches(MeteredRegex),
    Above(Number),
    Below(Number),
}

impl<'a> Filter<'a> {
    /// Checks a filter against the schema. Each entry of `filter` maps a field to a value, or to a
    /// map of `regex`, `in`, `gt` and `lt`. The paths of violations start at the field.
    pub fn new(schema: &'a Schema, filter: &Map) -> Result<Self, Vec<Violation>> {
        let mut found = Faults::default();
        found.extend(schema.check_names(filter.keys()));
        let mut conditions = Vec::new();
        for field in schema.fields() {
            let at = Path::from(field.name());
            let mut add = |predicate| match predicate {
                Ok(predicate) => conditions.push((field, predicate)),
                Err(fault) => found.push(Violation::under(fault, &at)),
            };
            match filter.get(field.name()) {
                None => {}
                Some(Value::Map(predicates)) if predicates.is_empty() => {
                    add(Err(unknown_predicate("")));
                }
                Some(Value::Map(predicates)) => predicates
                    .iter()
                    .for_each(|(name, operand)| add(Predicate::named(field, name, operand))),
                Some(value) => add(comparable(field, value).cloned().map(Predicate::Equals)),
            }
        }
        match found.is_empty() {
            true => Ok(Self { schema, conditions }),
            false => Err(found.into_vec()),
        }
    }

    /// The fields that the filter looks at, once for each condition.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.conditions.iter().map(|(field, _)| field.name())
    }

    /// Whether the stored record under `key` meets every condition. It fails once a regex has taken
    /// too much work, counted over all the records so far.
    pub fn matches(&mut self, key: &str, record: &Map) -> Result<bool, Violation> {
        for (field, predicate) in &mut self.conditions {
            let holds = if Some(field.name()) == self.schema.primary_key() {
                predicate.holds(&self.schema.key_value(key))
            } else {
                let value = field.value_in(record).or(field.default_value());
                predicate.holds(value.unwrap_or(&Value::Nil))
            };
            let refuse = |TooCostly| {
                Violation::new(
                    field.name(),
                    "the regex takes too much work on these values",
                )
                .with_hint("anchor it with `^`, or make its counted repetitions smaller")
            };
            if !holds.map_err(refuse)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl fmt::Debug for Filter<'_> {
    /// Shows only the fields, since an operand may be a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Filter")?;
        f.debug_list().entries(self.fields()).finish()
    }
}

impl Predicate {
    fn named(field: &Field, name: &str, operand: &Value) -> Result<Self, Violation> {
        let fault = |message: String| Violation::whole(message);
        let field_type = field.field_type();
        let keyword = field_type.without_option().keyword();
        let misplaced = || fault(format!("`{name}` does not apply to {keyword}"));
        match (name, operand) {
            ("regex", _) if !field_type.is_text() => Err(misplaced()),
            ("gt" | "lt", _) if !field_type.is_number() => Err(misplaced()),
            ("regex", Value::String(source)) => {
                MeteredRegex::new(source).map(Self::Matches).map_err(fault)
            }
            ("gt", Value::Number(bound)) => Ok(Self::Above(*bound)),
            ("lt", Value::Number(bound)) => Ok(Self::Below(*bound)),
            ("in", Value::List(values)) => (values.iter())
                .map(|value| comparable(field, value).map(canonical_bytes))
                .collect::<Result<_, _>>()
                .map(Self::In),
            ("regex", _) => Err(fault("`regex` takes a string".into())),
            ("gt" | "lt", _) => Err(fault(format!("`{name}` takes a number"))),
            ("in", _) => Err(fault("`in` takes a list".into())),
            _ => Err(unknown_predicate(name)),
        }
    }

    fn holds(&mut self, value: &Value) -> Result<bool, TooCostly> {
        Ok(match self {
            Self::Equals(wanted) => same_value(wanted, value),
            Self::In(wanted) => wanted.contains(&canonical_bytes(value)),
            Self::Matches(regex) => value.as_str().map_or(Ok(false), |it| regex.is_match(it))?,
            Self::Above(bound) => value.as_number().is_some_and(|number| number > *bound),
            Self::Below(bound) => value.as_number().is_some_and(|number| number < *bound),
        })
    }
}

fn unknown_predicate(name: &str) -> Violation {
    Violation::whole("expected a value or a known predicate")
        .with_hint(guess_or_list(name, PREDICATES))
}

/// `value`, if the field could hold it.
fn comparable<'v>(field: &Field, value: &'v Value) -> Result<&'v Value, Violation> {
    match check_type(field.field_type(), value).into_iter().next() {
        None => Ok(value),
        Some(fault) if field.is_secret() => Err(Violation::whole(fault.message)),
        Some(fault) => Err(fault),
    }
}
