//! What a schema makes secret.

use mixdata::{Path, Segment, Value};

use super::{Schema, inner_secrets, secret_places, size};
use crate::paths::step_matches;
use crate::{Field, MASK, Violation, bounded, shape};

impl Schema {
    /// Makes secret what `pattern` stands for.
    pub fn add_secret(&mut self, pattern: Path) {
        let is_it = |field: &&mut Field| matches!(pattern.segments(), [Segment::Key(name)] if field.is_called(name));
        match self.fields.iter_mut().find(is_it) {
            Some(field) => field.secret = true,
            None => self.secret_paths.push(self.served_path(&pattern)),
        }
    }

    /// Keeps secret what the `stored` schema's paths made so, which a rollback does not know of.
    pub(crate) fn inherit_secrets(&mut self, stored: &Self) {
        let mut patterns = stored.secret_paths.clone();
        if self.is_undeclared() {
            patterns = inner_secrets(stored);
            patterns.extend(stored.secret_names().map(Path::from));
        }
        for pattern in patterns
            .iter()
            .map(|it| self.served_path(it))
            .collect::<Vec<_>>()
        {
            if !self.secret_paths.contains(&pattern) {
                self.secret_paths.push(pattern);
                self.inherited_secrets += 1;
            }
        }
    }

    /// The patterns that no field stands for by itself.
    pub fn secret_paths(&self) -> &[Path] {
        &self.secret_paths
    }

    /// What a history must mask, in a form that it can store and compare.
    pub fn secret_labels(&self) -> Vec<String> {
        let inner = inner_secrets(self).into_iter().map(|it| it.to_string());
        self.secret_names()
            .map(str::to_owned)
            .chain(inner)
            .collect()
    }

    /// Whether anything in it is secret, at any depth, or a former field was.
    pub fn has_secret(&self) -> bool {
        !self.secret_paths.is_empty()
            || self.fields.iter().any(Field::holds_secret)
            || self.former.has_secret()
    }

    /// The names and aliases of the secret fields, in declared order.
    pub fn secret_names(&self) -> impl Iterator<Item = &str> + Clone {
        let secrets = self.fields.iter().filter(|field| field.secret);
        secrets.flat_map(Field::names)
    }

    /// Whether `name` is a secret field.
    pub fn is_secret(&self, name: &str) -> bool {
        let is_marked = |it: &Path| matches!(it.segments(), [only] if step_matches(only, &Segment::Key(name.into())));
        self.field(name).is_some_and(Field::is_secret) || self.secret_paths.iter().any(is_marked)
    }

    /// Whether `name` is a field that is not secret. One that has left the schema may have been.
    pub fn is_public(&self, name: &str) -> bool {
        (self.program.is_some() || self.field(name).is_some()) && !self.is_secret(name)
    }

    /// A violation for each secret that `entries` set to the mask, as a record copied from a
    /// command's output does. Pass what a write changes: a record that has the mask may keep it.
    pub fn masks_among<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Vec<Violation> {
        let entries = Vec::from_iter(entries);
        if !size::paths_fit(entries.iter().copied()) {
            // Validation refuses the record.
            return Vec::new();
        }
        let is_mask = |place: &Path| {
            let [Segment::Key(name), inner @ ..] = place.segments() else {
                return false;
            };
            let value = entries
                .iter()
                .find(|(other, _)| other == name)
                .map(|(_, value)| value);
            value.and_then(|it| it.at(&inner.iter().cloned().collect())?.as_str()) == Some(MASK)
        };
        let refuse = |place: Path| {
            let hint = match place.segments() {
                [_] => "give the real secret; a set that merges keeps it if the field is left out",
                _ => "give the real secret, or set only the other values, each by its path",
            };
            Violation::new(
                place,
                format!("`{MASK}` is what is shown in place of a secret, so it cannot be one"),
            )
            .with_hint(hint)
        };
        let places = secret_places(self, entries.iter().copied(), &[]);
        bounded(places.into_iter().filter(is_mask).map(refuse))
    }

    /// The violation of a record, with no part of a secret in its path.
    pub fn conceal(&self, violation: Violation) -> Violation {
        shape::conceal(&self.fields, violation)
    }

    /// The violation with the last name of its path masked, if that may be the rest of a secret:
    /// the schema has one, and the name is not plainly meant as a field's.
    pub fn conceal_name(&self, violation: Violation) -> Violation {
        shape::conceal_name(&self.fields, violation)
    }

    /// The fault of a collection's entry that is no map.
    pub fn not_a_record(&self, key: &str, value: &Value) -> Violation {
        let message = format!("a record is a map of fields, not a {}", value.type_name());
        self.conceal_name(Violation::new(key, message))
    }
}
