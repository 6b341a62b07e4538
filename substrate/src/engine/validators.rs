//! A daemon's own checks of whole records.

use std::cell::{Cell, LazyCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use mixdata::{Map, Path};
use mixprops_schema::{Schema, Scrubber, Violation};

use crate::api::{Error, Result};

type Validator = Arc<dyn Fn(&Map) -> Vec<Violation> + Send + Sync>;

thread_local! {
    static IS_VALIDATING: Cell<bool> = const { Cell::new(false) };
}

/// A validator runs inside a commit, so a write of its own would wait for ever.
pub(crate) fn refuse_inside_validator() -> Result<()> {
    if IS_VALIDATING.get() {
        let message = "a validator cannot write; do that in a hook";
        return Err(Error::unavailable(message));
    }
    Ok(())
}

#[derive(Clone, Default)]
pub(crate) struct Validators(Vec<Validator>);

impl Validators {
    pub(crate) fn push(&mut self, validator: Validator) {
        self.0.push(validator);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What they find in a stored record that fits the schema.
    pub(crate) fn run(&self, schema: &Schema, key: &str, record: &Map) -> Vec<Violation> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut dense = schema.with_key(key, &schema.overrides.over(record));
        schema.fill_defaults(&mut dense);
        let found = self.0.iter().flat_map(|check| {
            let was_validating = IS_VALIDATING.replace(true);
            let found = panic::catch_unwind(AssertUnwindSafe(|| check(&dense)));
            IS_VALIDATING.set(was_validating);
            found.unwrap_or_else(|_| vec![Violation::new(Path::root(), "a validator panicked")])
        });
        let scrubber = LazyCell::new(|| Scrubber::new(schema, [&dense]));
        found
            .map(|violation| scrubber.violation(schema.complaint(&dense, violation)))
            .collect()
    }
}
