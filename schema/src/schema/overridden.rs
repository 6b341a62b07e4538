//! A record with the overrides laid over it, each under the name that the record has for its place.

use std::borrow::Cow;

use mixdata::{ErrorKind, Map, Path, Segment, Value};

use super::Schema;
use crate::{Overrides, Program, value_at};

impl Schema {
    /// `record` as the daemon's code is shown it.
    pub fn overridden<'r>(&self, record: &'r Map) -> Cow<'r, Map> {
        if self.overrides.paths().next().is_none() {
            return Cow::Borrowed(record);
        }
        let mut overrides = self.overrides.clone();
        for index in 0..overrides.paths().count() {
            for depth in 0..overrides.path_mut(index).segments().len() {
                let mut steps = overrides.path_mut(index).segments().to_vec();
                if let Some(alias) = self.alias_in(record, &overrides, &steps[..=depth]) {
                    steps[depth] = Segment::Key(alias);
                    *overrides.path_mut(index) = steps.into_iter().collect();
                }
            }
        }
        overrides.over(record)
    }

    /// The other key under which `record` has the place that `path` names.
    fn alias_in(&self, record: &Map, overrides: &Overrides, path: &[Segment]) -> Option<String> {
        let [outer @ .., Segment::Key(name)] = path else {
            return None;
        };
        let table = match outer {
            [] => record,
            _ => value_at(record, outer)?.as_map()?,
        };
        let mut keys = table.keys().filter(|_| !table.contains_key(name));
        let alias = match &self.program {
            Some(program) => {
                let laid = Value::Map(overrides.over(record).into_owned());
                let (at, clash) = (outer.iter().cloned().collect(), duplicate(program, &laid)?);
                keys.find(|key| ends_clash(program, laid.clone(), &at, [key, name], &clash))
            }
            None => {
                let shape = path
                    .iter()
                    .fold(self.shape(), |shape, step| shape.below(step.into()));
                keys.find(|key| shape.field().is_some_and(|field| field.is_called(key)))
            }
        };
        alias.map(str::to_owned)
    }
}

/// The struct's complaint, if it is of a field that is set twice.
fn duplicate(program: &Program, record: &Value) -> Option<mixdata::Error> {
    program
        .complaint(record)
        .filter(|it| it.kind() == ErrorKind::DuplicateKey)
}

/// Whether the `clash` is between these two keys of the table at `at`: it ends when either goes.
fn ends_clash(
    program: &Program,
    mut record: Value,
    at: &Path,
    [key, name]: [&str; 2],
    clash: &mixdata::Error,
) -> bool {
    let ends_without = |record: &mut Value, key: &str| {
        record
            .at_mut(at)
            .and_then(|it| it.as_map_mut()?.remove(key));
        match program.complaint(record) {
            Some(other) if other.kind() == ErrorKind::DuplicateKey => {
                other.message() != clash.message() || other.path() != clash.path()
            }
            other => other.is_none() || key == name,
        }
    };
    ends_without(&mut record.clone(), name) && ends_without(&mut record, key)
}
