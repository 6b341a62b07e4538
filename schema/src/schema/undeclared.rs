//! A schema that is only a daemon's own struct.

use mixdata::{Map, Path};

use super::places::fits_nothing;
use super::{Cardinality, Schema};
use crate::paths::has_match;
use crate::program::Findings;
use crate::{Program, bounded_lines};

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

    /// What only the daemon can tell an operator of its `records`, or of its own secret paths.
    pub fn remarks<'r>(&self, records: impl IntoIterator<Item = &'r Map>) -> Vec<String> {
        let records = Vec::from_iter(records);
        let mut found = self
            .examine(records.first().unwrap_or(&&Map::new()))
            .unwrap_or_default();
        let own = &self.secret_paths[..self.secret_paths.len() - self.inherited_secrets];
        // Inside an `any`, only the records can show a slip.
        let is_in_no_record = |pattern: &Path| {
            let has_it = |record: &&Map| {
                has_match(
                    &self.served(&self.overridden(record)).into(),
                    pattern.segments(),
                )
            };
            !self.is_undeclared()
                && self.is_any(pattern)
                && !records.is_empty()
                && !records.iter().any(has_it)
        };
        let is_unmatched = |it: &&Path| {
            found.unmatched.contains(it)
                || fits_nothing(self.shape(), it.segments())
                || is_in_no_record(it)
        };
        found.unmatched = own.iter().filter(is_unmatched).cloned().collect();
        let ignored = found.ignored.iter().map(|path| {
            format!(
                "{path}: the daemon does not read this key; it is kept, and treated as a secret"
            )
        });
        let unmatched = found
            .unmatched
            .iter()
            .map(|path| format!("the secret path {path} matches nothing that the daemon reads"));
        bounded_lines(unmatched.chain(ignored))
    }
}
