//! A daemon's own checks of whole records, and of the whole state.

use std::cell::{Cell, LazyCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use mixdata::{Map, Path};
use mixprops_backends::Origin;
use mixprops_schema::{Schema, Scrubber, Violation, bounded};

use super::records::Records;
use crate::api::{Error, HookResult, Result};

type Validator = Arc<dyn Fn(&Map) -> Vec<Violation> + Send + Sync>;

/// Judges the state that a change with this origin would leave.
pub(crate) type StateCheck = Arc<dyn Fn(&Records<'_>, &Origin) -> HookResult + Send + Sync>;

/// Finds why the daemon's struct cannot read the stored record at a key.
type Reader = Arc<dyn Fn(&Schema, &str, &Map) -> Option<Violation> + Send + Sync>;

thread_local! {
    static IS_VALIDATING: Cell<bool> = const { Cell::new(false) };
}

/// A validator runs inside a commit, so a write of its own would wait for ever.
pub(crate) fn refuse_inside_validator() -> Result<()> {
    if IS_VALIDATING.get() {
        let message = "a validator or a check cannot write; do that in another hook";
        return Err(Error::unavailable(message));
    }
    Ok(())
}

#[derive(Clone, Default)]
pub(crate) struct Validators {
    reader: Option<Reader>,
    checks: Vec<Validator>,
    of_state: Vec<StateCheck>,
}

impl Validators {
    pub(crate) fn push(&mut self, validator: Validator) {
        self.checks.push(validator);
    }

    pub(crate) fn push_state_check(&mut self, check: StateCheck) {
        self.of_state.push(check);
    }

    pub(crate) fn of_state(&self) -> &[StateCheck] {
        &self.of_state
    }

    pub(crate) fn read_with(
        &mut self,
        reader: impl Fn(&Schema, &str, &Map) -> Option<Violation> + Send + Sync + 'static,
    ) {
        self.reader = Some(Arc::new(reader));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.reader.is_none() && self.checks.is_empty() && self.of_state.is_empty()
    }

    /// What they find in a stored record that fits the schema.
    pub(crate) fn run(&self, schema: &Schema, key: &str, record: &Map) -> Vec<Violation> {
        if self.reader.is_none() && self.checks.is_empty() {
            return Vec::new();
        }
        let dense = LazyCell::new(|| {
            let mut dense = schema.with_key(key, &schema.overridden(record));
            schema.fill_defaults(&mut dense);
            dense
        });
        let scrubber = LazyCell::new(|| Scrubber::new(schema, [&*dense]));
        let refused = self
            .checks
            .iter()
            .flat_map(|check| guarded(|| check(&dense)));
        let refused = bounded(refused)
            .into_iter()
            .map(|violation| scrubber.complaint(&dense, violation));
        self.unread(schema, key, record)
            .into_iter()
            .chain(refused)
            .collect()
    }

    /// Why the daemon's struct cannot read a stored record.
    pub(crate) fn unread(&self, schema: &Schema, key: &str, record: &Map) -> Vec<Violation> {
        let record = schema.overridden(record);
        let readers = self.reader.iter();
        readers
            .flat_map(|read| guarded(|| Vec::from_iter(read(schema, key, &record))))
            .collect()
    }
}

/// Runs the daemon's code so that it can neither write nor take the namespace down.
fn guarded(check: impl FnOnce() -> Vec<Violation>) -> Vec<Violation> {
    let found = panic::catch_unwind(AssertUnwindSafe(|| forbidding_writes(check)));
    found.unwrap_or_else(|_| vec![Violation::new(Path::root(), "a validator panicked")])
}

pub(super) fn forbidding_writes<T>(code: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_VALIDATING.set(self.0);
        }
    }
    let _also_after_a_panic = Restore(IS_VALIDATING.replace(true));
    code()
}
