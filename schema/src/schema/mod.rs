//! The fields of a namespace's records, and how the records are keyed.

mod expectation;
mod former;
mod overridden;
mod places;
mod secrets;
mod size;
mod undeclared;

use std::panic;

use mixdata::{Map, Path, Value};

use crate::shape::{self, Fallback, FormerFields, Shape, check_fields, find};
use crate::suggest::did_you_mean;
use crate::{
    Faults, Field, FieldType, Overrides, Program, Property, UnknownFields, Violation,
    canonical_bytes, same_value,
};
pub use expectation::Expectation;
pub use places::{enclosing_secret, inner_secrets, secret_places};
pub use size::MAX_RECORD_BYTES;

/// The longest key, in bytes.
pub const MAX_KEY_BYTES: usize = 1024;

/// Whether a namespace holds one record or many.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cardinality {
    /// At most one record.
    Singleton {
        /// The key that replies and events give the record.
        canonical_key: String,
    },
    /// Any number of records.
    Collection {
        /// The field whose value is a record's key.
        primary_key: String,
    },
}

impl Cardinality {
    /// One record, whose key is `current`.
    pub fn singleton() -> Self {
        Self::Singleton {
            canonical_key: "current".into(),
        }
    }

    /// Many records, keyed by this field.
    pub fn collection(primary_key: impl Into<String>) -> Self {
        Self::Collection {
            primary_key: primary_key.into(),
        }
    }
}

/// What the records of a namespace may hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    cardinality: Cardinality,
    fields: Vec<Field>,
    unknown_fields: UnknownFields,
    /// The struct that stands in for the fields, if they are not declared.
    program: Option<Program>,
    /// Patterns of the places that are secret, besides the fields that say so.
    secret_paths: Vec<Path>,
    /// How many of those, at the end, only an earlier schema declared.
    inherited_secrets: usize,
    /// What lies over a singleton's record.
    pub overrides: Overrides,
    pub(crate) former: FormerFields,
}

impl Schema {
    /// A schema as declared. [`Declaration::check`](crate::Declaration::check) finds its faults.
    pub fn new(cardinality: Cardinality, fields: impl IntoIterator<Item = Field>) -> Self {
        Self {
            cardinality,
            fields: fields.into_iter().collect(),
            unknown_fields: UnknownFields::default(),
            program: None,
            secret_paths: Vec::new(),
            inherited_secrets: 0,
            overrides: Overrides::default(),
            former: FormerFields::default(),
        }
    }

    /// Whether `path` leads into a field, to a value of any shape.
    pub fn is_any(&self, path: &Path) -> bool {
        let shape = path
            .segments()
            .iter()
            .fold(self.shape(), |shape, step| shape.below(step.into()));
        !path.is_root() && shape.value_type() == Some(&FieldType::Any)
    }

    pub(crate) fn shape(&self) -> Shape<'_> {
        match self.program {
            Some(_) => Shape::Item(&FieldType::Any),
            None => Shape::Record(&self.fields),
        }
    }

    /// Says what becomes of fields that the schema lacks.
    pub fn set_unknown_fields(&mut self, policy: UnknownFields) {
        self.unknown_fields = policy;
    }

    /// What becomes of fields that the schema lacks.
    pub fn unknown_fields(&self) -> UnknownFields {
        self.unknown_fields
    }

    /// Gives a singleton's record this key. A collection ignores it.
    pub fn set_canonical_key(&mut self, key: String) {
        if let Cardinality::Singleton { canonical_key } = &mut self.cardinality {
            *canonical_key = key;
        }
    }

    /// The schema of a namespace of `T`s.
    pub fn of<T: Property>() -> Self {
        let cardinality =
            T::PRIMARY_KEY.map_or_else(Cardinality::singleton, Cardinality::collection);
        let members = T::members();
        let mut schema = Self::new(cardinality, members.fields);
        if members.takes_other_keys {
            schema.unknown_fields = UnknownFields::Warn;
        }
        schema
    }

    /// Whether there is one record or many.
    pub fn cardinality(&self) -> &Cardinality {
        &self.cardinality
    }

    /// The fields in declared order, the primary key among them.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The field that has `name` as its name or an alias.
    pub fn field(&self, name: &str) -> Option<&Field> {
        find(&self.fields, name)
    }

    /// The name of a collection's primary-key field.
    pub fn primary_key(&self) -> Option<&str> {
        match &self.cardinality {
            Cardinality::Collection { primary_key } => Some(primary_key),
            Cardinality::Singleton { .. } => None,
        }
    }

    /// The key of a singleton's record.
    pub fn canonical_key(&self) -> Option<&str> {
        match &self.cardinality {
            Cardinality::Singleton { canonical_key } => Some(canonical_key),
            Cardinality::Collection { .. } => None,
        }
    }

    /// The fields that need an index to stay unique. The primary key does only if it has several
    /// spellings.
    pub fn unique_fields(&self) -> impl Iterator<Item = &Field> {
        let needs_index = |field: &&Field| match Some(field.name()) == self.primary_key() {
            true => field.habits.respell.is_some(),
            false => field.is_unique(),
        };
        self.fields.iter().filter(needs_index)
    }

    /// Bytes that are equal for two records exactly when they clash in this unique field.
    pub fn identity(&self, field: &Field, key: &str, record: &Map) -> Option<Vec<u8>> {
        let value = match Some(field.name()) == self.primary_key() {
            true => &self.key_value(key),
            false => field.value_in(record)?,
        };
        // A value that the daemon's code cannot read is refused by validation.
        let respell = |respell: shape::Reread| panic::catch_unwind(|| respell(value)).ok()?;
        let respelt = field.habits.respell.and_then(respell);
        Some(canonical_bytes(respelt.as_ref().unwrap_or(value)))
    }

    /// The value of the primary-key field that `key` stands for: a number if the field is an
    /// integer and `key` is its plain decimal spelling, and otherwise a string.
    pub fn key_value(&self, key: &str) -> Value {
        let number = match self.key_field().map(Field::field_type) {
            Some(FieldType::U64) => key.parse::<u64>().ok().map(Value::from),
            Some(FieldType::I64) => key.parse::<i64>().ok().map(Value::from),
            _ => None,
        };
        let spelt_plainly = number.filter(|number| number.to_string() == key);
        spelt_plainly.unwrap_or_else(|| key.into())
    }

    /// A stored record with its primary key put back, as the first field.
    pub fn with_key(&self, key: &str, record: &Map) -> Map {
        let mut whole = Map::with_capacity(record.len() + 1);
        if let Some(name) = self.primary_key() {
            whole.insert(name, self.key_value(key));
        }
        whole.extend(record.iter().map(|(name, value)| (name, value.clone())));
        whole
    }

    /// Validates a record and returns its stored form.
    pub fn normalize(&self, key: &str, record: Map) -> Result<Map, Vec<Violation>> {
        let violations = self.validate(key, &record);
        if !violations.is_empty() {
            return Err(violations);
        }
        Ok(self.stored_form(record))
    }

    /// As [`normalize`](Self::normalize), without the checks: for a record that was accepted before.
    pub fn stored_form(&self, mut record: Map) -> Map {
        self.remove_key(&mut record);
        shape::tidy(&self.fields, &mut record);
        record
    }

    /// Takes the primary key out of a record that spells it out.
    pub fn remove_key(&self, record: &mut Map) {
        for name in self.key_field().into_iter().flat_map(Field::names) {
            record.remove(name);
        }
    }

    /// Whether a record spells out its primary key as something other than `key`.
    pub fn contradicts_key(&self, key: &str, record: &Map) -> bool {
        let names = self.key_field().into_iter().flat_map(Field::names);
        let mut written = names.filter_map(|name| record.get(name));
        written.any(|it| !it.is_nil() && !same_value(it, &self.key_value(key)))
    }

    /// All that is wrong with a whole record, apart from `unique` and deprecation. The primary key
    /// may be left out; a singleton's `key` is ignored.
    pub fn validate(&self, key: &str, record: &Map) -> Vec<Violation> {
        if let Some(excess) = size::excess(record) {
            return vec![excess];
        }
        let mut found = self.check_key(key);
        if let Some(name) = self
            .primary_key()
            .filter(|_| self.contradicts_key(key, record))
        {
            let fault = Violation::new(name, "differs from the record's key");
            found.push(fault.with_hint("leave the field out; the key implies it"));
        }
        let implied = self.key_field();
        let faults = match self.program {
            Some(_) => shape::check_type(&FieldType::Any, &record.clone().into()),
            None => shape::check_record(
                &self.fields,
                record,
                implied,
                self.unknown_fields,
                &self.former,
                &self.overrides,
            ),
        };
        found.extend(faults.into_iter().map(|fault| self.conceal(fault)));
        found
    }

    /// What is wrong with `key` as the key of a new record in a collection.
    pub fn check_key(&self, key: &str) -> Vec<Violation> {
        let Some(field) = self.key_field() else {
            return Vec::new();
        };
        let at = Path::from(field.name());
        let value = self.key_value(key);
        let message = if key.is_empty() {
            "the key cannot be empty".into()
        } else if key.len() > MAX_KEY_BYTES {
            format!("the key is longer than the limit of {MAX_KEY_BYTES} bytes")
        } else if field.field_type.is_number() && value.as_number().is_none() {
            format!("the key must be a {} in plain decimal", field.field_type)
        } else {
            let faults = shape::check_field(field, &value).into_iter();
            return faults.map(|fault| fault.under(&at)).collect();
        };
        vec![Violation::new(at, message)]
    }

    /// A violation for each of `names` that is not a field's own. Secret fields are never suggested,
    /// since a reader may not know of them.
    pub fn check_names<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<Violation> {
        let public = || self.fields.iter().filter(|field| !field.secret);
        let is_unknown = |name: &&str| {
            self.program.is_none() && self.field(name).is_none_or(|it| it.name() != *name)
        };
        let mut found = Faults::default();
        for name in names.into_iter().filter(is_unknown) {
            found.report(|| shape::unknown_field(name, public()).under(&name.into()));
        }
        found.into_vec()
    }

    /// A violation for each deprecated field that `entries` set, nested ones included. Pass what a
    /// write supplies or changes. Unsetting a deprecated field is allowed.
    pub fn deprecated_among<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Vec<Violation> {
        shape::check_deprecated(&self.fields, entries.into_iter())
    }

    /// Makes a record dense: every unset field that has a default gets it, nested ones too.
    pub fn fill_defaults(&self, record: &mut Map) {
        shape::fill_unset(&self.fields, record, Field::default_value);
    }

    pub(crate) fn key_field(&self) -> Option<&Field> {
        let name = self.primary_key()?;
        self.fields.iter().find(|field| field.name() == name)
    }

    /// The faults of the schema itself, at the settings of a service file.
    pub(crate) fn check(&self) -> Vec<Violation> {
        let mut found = check_fields(&self.fields);
        if self.primary_key().is_some() && self.overrides.paths().next().is_some() {
            found.push(Violation::new(
                "overrides",
                "only a singleton can have overrides",
            ));
        }
        if self.fields.is_empty() && self.program.is_none() {
            found.push(Violation::new("fields", "a namespace needs a field"));
        }
        if self.canonical_key().map_or(0, str::len) > MAX_KEY_BYTES {
            let message = format!("longer than the limit of {MAX_KEY_BYTES} bytes");
            found.push(Violation::new("canonical_key", message));
        }
        match (self.primary_key(), self.key_field()) {
            (Some(name), None) => found.push(
                Violation::new("key", "the primary key is not one of the fields")
                    .hinting(did_you_mean(name, self.fields.iter().map(Field::name))),
            ),
            (_, Some(field)) => found.extend(check_key_field(field)),
            (None, None) => {}
        }
        found
    }
}

/// The key that the value of a primary-key field stands for: the reverse of [`Schema::key_value`].
pub fn key_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn check_key_field(field: &Field) -> impl Iterator<Item = Violation> {
    let can_be_key = match &field.field_type {
        FieldType::Option(_) => false,
        other => other.is_text() || matches!(other, FieldType::I64 | FieldType::U64),
    };
    let has_default = field.fallback != Fallback::None;
    let rules = [
        (!can_be_key, "type", "must be text or an integer"),
        (field.secret, "secret", "cannot be secret"),
        (has_default, "default", "cannot have a default"),
        (field.is_deprecated(), "until", "cannot be deprecated"),
    ];
    let broken = rules.into_iter().filter(|&(broken, ..)| broken);
    broken.map(|(_, setting, rule)| {
        let message = format!("the primary key {rule}");
        Violation::new(["fields", &field.name, setting], message)
    })
}
