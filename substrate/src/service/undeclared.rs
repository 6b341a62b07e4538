//! A daemon's config struct as it is: with no derive, and no `Serialize`.

use std::path::Path;

use mixprops_admin::check_file;
use mixprops_schema::{Declaration, Program, Schema, decode};
use serde::de::DeserializeOwned;

use super::NamespaceSpec;
use crate::api::Result;

impl NamespaceSpec {
    /// A singleton that holds whatever `T` reads. Its `Deserialize` judges every write and hand
    /// edit. Keys that it ignores are kept and warned of, and their values are treated as secret.
    ///
    /// It is run many times on each new record, so it must be quick and have no side effect.
    pub fn of<T: DeserializeOwned>(name: impl Into<String>) -> Self {
        let schema = Schema::undeclared(Program::of::<T>());
        let mut spec = Self::declared(Declaration::new(name, schema));
        spec.validators
            .read_with(|schema, key, record| decode::<T>(schema, key, record).err()?.into_fault());
        spec
    }

    /// Judges the file at `path` as a hand edit of it would be, with this spec's struct, validators
    /// and overrides. It touches no state folder, so a daemon's `--check-config` can run beside the
    /// daemon. Returns the warnings; the error has a line for each mistake, with its position.
    pub fn check_file(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        let schema = &self.declaration.schema;
        let check = |key: &str, record: &_| self.validators.run(schema, key, record);
        Ok(check_file(&self.declaration, path.as_ref(), &check)?)
    }
}
