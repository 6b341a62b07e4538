//! A schema that is only a daemon's own struct.

use mixdata::{Map, Path};

use super::places::fits_nothing;
use super::{Cardinality, Schema};
use crate::program::Findings;
use crate::{Program, shape};

impl Schema {
    /// A singleton with no declared field, which is whatever a daemon's own struct reads.
    pub fn undeclared(program: Program) -> Self {
        Self {
            program: Some(program),
            ..Self::new(Cardinality::singleton(), [])
        }
    }

    /// Whether it is such a one.
    pub fn is_undeclared(&self) -> bool {
        self.program.is_some()
    }

    /// The places of a whole record that are secret only by what the daemon's struct makes of it:
    /// keys that it ignores, and aliases of secrets. All are, if that cannot be told.
    pub fn hidden_places(&self, record: &Map) -> Vec<Path> {
        match self.examine(record) {
            _ if self.program.is_none() => Vec::new(),
            Some(found) => [found.ignored, found.aliased].concat(),
            None => record.keys().map(Path::from).collect(),
        }
    }

    /// The same, but none if that cannot be told.
    pub(crate) fn known_hidden_places(&self, record: &Map) -> Vec<Path> {
        self.examine(record)
            .map_or_else(Vec::new, |found| [found.ignored, found.aliased].concat())
    }

    fn examine(&self, record: &Map) -> Option<Findings> {
        let program = self.program.as_ref()?;
        program.examine(self.overridden(record).into_owned(), &self.secret_paths)
    }

    /// What only the daemon can tell an operator of its singleton's `record`, or of its own secrets.
    pub fn remarks(&self, record: Option<&Map>) -> Vec<String> {
        let mut found = self
            .examine(record.unwrap_or(&Map::new()))
            .unwrap_or_default();
        let declared = self
            .secret_paths
            .iter()
            .filter(|it| fits_nothing(self.shape(), it.segments()));
        found.unmatched.extend(declared.cloned());
        let ignored = found.ignored.iter().map(|path| {
            format!(
                "{path}: the daemon does not read this key; it is kept, and treated as a secret"
            )
        });
        let unmatched = found
            .unmatched
            .iter()
            .map(|path| format!("the secret path {path} matches nothing that the daemon reads"));
        unmatched
            .chain(ignored)
            .take(shape::MAX_VIOLATIONS)
            .collect()
    }
}
