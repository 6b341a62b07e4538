//! Works out the record that a set would leave, and whether it may.

use mixdata::Map;
use mixprops_backends::Batch;
use mixprops_schema::{Field, Patch, Violation, same_value};

use super::unique::UniqueIndex;
use super::{Core, State};
use crate::{Error, ErrorCode, Result};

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
        let record = patch
            .apply(schema, old)
            .map_err(|fault| reject(vec![fault], false))?;
        let mut violations = patch.deprecated(schema);
        let clashes = self.clashes(state, batch, key, &record);
        let record = schema
            .normalize(key, record)
            .map_err(|found| violations.extend(found))
            .ok();
        if let Some(record) = &record {
            violations.extend(
                mixprops_text::Format::of_storage(self.declaration.storage)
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
        self.validators.run(&self.declaration.schema, key, record)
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
