//! Works out the record that a set would leave, and whether it may.

use std::panic::{self, AssertUnwindSafe};

use mixdata::{Map, Path, Segment, Value};
use mixprops_backends::{Batch, format_of};
use mixprops_schema::{Field, Schema, Violation, same_value};

use super::unique::UniqueIndex;
use super::{Core, State};
use crate::hooks::Scrubber;
use crate::{Error, ErrorCode, Result, WriteOptions};

/// The body of a set.
#[derive(Clone)]
pub(crate) enum Patch {
    Merge(Map),
    Replace(Map),
    At(Path, Value),
}

/// Why a record may not be stored.
pub(crate) struct Rejection {
    pub(crate) violations: Vec<Violation>,
    /// Whether all that is wrong is that others have its unique values.
    only_clashes: bool,
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        let error = Self::from(rejection.violations);
        if rejection.only_clashes {
            Self::new(ErrorCode::Conflict, error.to_string())
        } else {
            error
        }
    }
}

impl Patch {
    pub(crate) fn new(body: Value, options: &WriteOptions) -> Result<Self> {
        match (
            body,
            options.field_path.as_ref().filter(|path| !path.is_root()),
        ) {
            (value, Some(path)) => Ok(Self::At(path.clone(), value)),
            (Value::Map(fields), None) if options.replace => Ok(Self::Replace(fields)),
            (Value::Map(fields), None) => Ok(Self::Merge(fields)),
            (other, None) => Err(Error::invalid(format!(
                "the body must be a map of fields, not a {}",
                other.kind()
            ))),
        }
    }

    /// The whole record, and the deprecated fields among those supplied.
    fn apply(
        &self,
        schema: &Schema,
        old: Option<&Map>,
    ) -> Result<(Map, Vec<Violation>), Violation> {
        let mut record = match self {
            Self::Replace(_) => Map::new(),
            _ => old.cloned().unwrap_or_default(),
        };
        let deprecated = match self {
            Self::Merge(fields) | Self::Replace(fields) => {
                record.extend(fields.iter().map(|(name, value)| (name, value.clone())));
                schema.deprecated_among(fields)
            }
            Self::At(path, value) => {
                set_at(&mut record, schema, path, value)?;
                let supplied = path.segments().iter().rev().fold(
                    value.clone(),
                    |inner, segment| match segment {
                        _ if inner.is_nil() => inner,
                        Segment::Key(name) => Map::from([(name, inner)]).into(),
                        Segment::Index(_) => vec![inner].into(),
                    },
                );
                schema.deprecated_among(supplied.as_map().into_iter().flatten())
            }
        };
        Ok((record, deprecated))
    }
}

/// Makes the maps on the way, and appends to a list at the index just past its end.
fn set_at(record: &mut Map, schema: &Schema, path: &Path, value: &Value) -> Result<(), Violation> {
    const MAX_SEGMENTS: usize = 200;
    let Some((Segment::Key(name), inner)) = path.segments().split_first() else {
        return Err(Violation::new(
            Path::root(),
            "field_path must start with the name of a field",
        ));
    };
    let nowhere = |why: &str| Violation::new(name, format!("field_path leads nowhere: {why}"));
    if inner.len() >= MAX_SEGMENTS {
        return Err(nowhere("it is longer than the limit of 200 steps"));
    }
    let default = || schema.field(name).and_then(Field::default_value);
    let mut field = record
        .get(name)
        .or_else(default)
        .cloned()
        .unwrap_or_default();
    let mut place = &mut field;
    for segment in inner {
        if place.is_nil() {
            *place = match segment {
                Segment::Key(_) => Map::new().into(),
                Segment::Index(_) => Value::List(Vec::new()),
            };
        }
        place = match (place, segment) {
            (Value::Map(map), Segment::Key(key)) => {
                if !map.contains_key(key) {
                    map.insert(key, Value::Nil);
                }
                map.get_mut(key)
            }
            (Value::List(items), &Segment::Index(index)) => {
                if index == items.len() {
                    items.push(Value::Nil);
                }
                items.get_mut(index)
            }
            (other, _) => return Err(nowhere(&format!("it meets a {}", other.kind()))),
        }
        .ok_or_else(|| nowhere("an index lies past the end of its list"))?;
    }
    *place = value.clone();
    record.insert(name, field);
    Ok(())
}

impl Core {
    /// The stored record that `patch` makes of the one at `key`, or all that is wrong with it.
    pub(crate) fn plan(
        &self,
        state: &State,
        batch: &Batch<'_>,
        key: &str,
        patch: &Patch,
    ) -> Result<Map, Rejection> {
        let reject = |violations, only_clashes| Rejection {
            violations,
            only_clashes,
        };
        let schema = &self.declaration.schema;
        let old = batch.get(key).map(|old| &old.content.fields);
        let (mut record, mut violations) = patch
            .apply(schema, old)
            .map_err(|fault| reject(vec![fault], false))?;
        // An equal value keeps its spelling in the file, so it must keep it here too.
        for (name, value) in record.iter_mut() {
            if let Some(kept) = old
                .and_then(|old| old.get(name))
                .filter(|kept| same_value(kept, value))
            {
                value.clone_from(kept);
            }
        }
        let clashes = self.clashes(state, batch, key, &record);
        let record = schema
            .normalize(key, record)
            .map_err(|found| violations.extend(found))
            .ok();
        if let Some(record) = &record {
            violations.extend(
                format_of(self.declaration.storage)
                    .iter()
                    .flat_map(|format| format.unrepresentable(record)),
            );
            violations.extend(self.run_validators(key, record));
        }
        let only_clashes = violations.is_empty();
        violations.extend(clashes);
        record
            .filter(|_| violations.is_empty())
            .ok_or_else(|| reject(violations, only_clashes))
    }

    /// The daemon's own checks of a record that fits the schema.
    pub(crate) fn run_validators(&self, key: &str, record: &Map) -> Vec<Violation> {
        if self.validators.is_empty() {
            return Vec::new();
        }
        let schema = &self.declaration.schema;
        let mut dense = schema.with_key(key, record);
        schema.fill_defaults(&mut dense);
        let found = self.validators.iter().flat_map(|check| {
            panic::catch_unwind(AssertUnwindSafe(|| check(&dense)))
                .unwrap_or_else(|_| vec![Violation::new(Path::root(), "a validator panicked")])
        });
        found
            .map(|violation| Scrubber::new(schema, [&dense]).violation(violation))
            .collect()
    }

    /// The holder is not named: a writer need not be allowed to read.
    fn clashes(&self, state: &State, batch: &Batch<'_>, key: &str, record: &Map) -> Vec<Violation> {
        let schema = &self.declaration.schema;
        let is_taken = |name: &&str| {
            let Some(value) = record.get(name).filter(|value| !value.is_nil()) else {
                return false;
            };
            let has_it = |holder: &str| {
                let held = batch
                    .get(holder)
                    .and_then(|record| record.content.fields.get(name));
                held.is_some_and(|held| same_value(held, value))
            };
            !has_it(key) && {
                let index = state
                    .unique
                    .get_or_init(|| UniqueIndex::of(schema, &state.ledger));
                index.holders(name, value).chain(batch.keys()).any(has_it)
            }
        };
        let taken = schema.unique_fields().map(Field::name).filter(is_taken);
        taken
            .map(|name| {
                Violation::new(
                    name,
                    "must be unique, but another record has the same value",
                )
            })
            .collect()
    }
}
