//! Records that another schema accepted, and the fields in them that this one lacks.

use mixdata::{Map, Path, Segment, Value};

use super::Schema;
use crate::shape::{self, Shape};
use crate::{Faults, UnknownFields, Violation};

impl Schema {
    /// A stored record as readers see it: each field under its own name, and nothing that the
    /// schema lacks, at any depth. Secrets are still in it.
    pub fn served(&self, record: &Map) -> Map {
        let mut whole = Value::Map(record.clone());
        shape::serve(Shape::Record(&self.fields), &mut whole);
        match whole {
            Value::Map(served) => served,
            _ => Map::new(),
        }
    }

    /// `path` with each field under its own name, and not an alias.
    pub fn served_path(&self, path: &Path) -> Path {
        let mut shape = self.shape();
        let rename = |step: &Segment| {
            shape = shape.below(step.into());
            shape
                .field()
                .map_or_else(|| step.clone(), |it| Segment::Key(it.name().into()))
        };
        path.segments().iter().map(rename).collect()
    }

    /// Whether a valid record may hold fields that the schema lacks.
    pub fn keeps_unserved(&self) -> bool {
        self.unknown_fields == UnknownFields::Warn || !self.former.is_empty()
    }

    /// A warning for each field of a valid record that is kept, but not served.
    pub fn unserved(&self, record: &Map) -> Vec<Violation> {
        if !self.keeps_unserved() {
            return Vec::new();
        }
        let mut found = Faults::default();
        shape::each_unserved(&self.fields, &self.former, record, |place| {
            found.report(|| {
                let mut warning = match place.is_former {
                    true => self.conceal_former(place.violation()),
                    false => self.conceal(place.violation()),
                };
                warning.message += "; it is kept, but not served";
                warning
            });
        });
        found.into_vec()
    }

    /// A violation for each former field that a write has `supplied`, unless unknown ones are let in.
    pub(crate) fn former_among(&self, supplied: &Map) -> Vec<Violation> {
        if self.former.is_empty() || self.unknown_fields == UnknownFields::Warn {
            return Vec::new();
        }
        let mut found = Faults::default();
        shape::each_unserved(&self.fields, &self.former, supplied, |place| {
            if place.is_former {
                found.report(|| {
                    self.conceal_former(place.violation())
                        .with_hint("it can only be unset")
                });
            }
        });
        found.into_vec()
    }

    /// A name that a schema declared is no part of a secret, but the keys on the way to it may be.
    fn conceal_former(&self, violation: Violation) -> Violation {
        let concealed = self.conceal(violation.clone());
        let is_whole = concealed.unmasked_path() == violation.field_path;
        if is_whole { violation } else { concealed }
    }

    /// Takes over from the `stored` schema of the same records.
    pub(crate) fn succeed(&mut self, stored: &Self) {
        self.former = stored
            .former
            .clone()
            .succeed(&stored.fields, &mut self.fields);
        // A path may name a field by an alias that it has just gained.
        self.secret_paths = self
            .secret_paths
            .iter()
            .map(|it| self.served_path(it))
            .collect();
    }

    /// Why a record that some schema accepted cannot be read by this one: a value of another type,
    /// or a required field that is unset. Validators bind a record only once it changes.
    pub fn unreadable(&self, key: &str, record: &Map) -> Vec<Violation> {
        let mut found =
            shape::check_readable(&self.fields, record, self.key_field(), &self.overrides);
        if let Some(field) = self.key_field() {
            let faults = shape::check_type(&field.field_type, &self.key_value(key));
            found.extend(faults.into_iter().map(|it| it.under(&field.name().into())));
        }
        found.into_iter().map(|fault| self.conceal(fault)).collect()
    }
}
