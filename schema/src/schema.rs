//! The fields of a namespace's records, and how the records are keyed.

use std::io;

use mixdata::{Map, Path, Segment, Value};

use crate::paths::{step_matches, value_at};
use crate::program::Findings;
use crate::redact::{fits_nothing, without_texts};
use crate::shape::{self, Fallback, FormerFields, Shape, Unserved, check_fields, find};
use crate::suggest::did_you_mean;
use crate::{Field, FieldType, MASK, Property, UnknownFields, Violation, same_value};
use crate::{Overrides, Program, inner_secrets, secret_places};

/// The longest key, in bytes.
pub const MAX_KEY_BYTES: usize = 1024;

/// The largest record, in bytes of compact JSON.
pub const MAX_RECORD_BYTES: usize = 1 << 20;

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
            overrides: Overrides::default(),
            former: FormerFields::default(),
        }
    }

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

    /// Makes secret what `pattern` stands for.
    pub fn add_secret(&mut self, pattern: Path) {
        let is_it = |field: &&mut Field| matches!(pattern.segments(), [Segment::Key(name)] if field.is_called(name));
        match self.fields.iter_mut().find(is_it) {
            Some(field) => field.secret = true,
            None => self.secret_paths.push(pattern),
        }
    }

    /// The patterns that no field stands for by itself.
    pub fn secret_paths(&self) -> &[Path] {
        &self.secret_paths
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
        program.examine(self.overrides.over(record).into_owned(), &self.secret_paths)
    }

    /// What a daemon's own code has against a `record`, with no text that may be a secret's alias.
    pub fn complaint(&self, record: &Map, complaint: Violation) -> Violation {
        match self.program.is_some() && self.has_secret() {
            true => without_texts(record, complaint),
            false => complaint,
        }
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

    /// What a history must mask, in a form that it can store and compare.
    pub fn secret_labels(&self) -> Vec<String> {
        let inner = inner_secrets(self).into_iter().map(|it| it.to_string());
        self.secret_names()
            .map(str::to_owned)
            .chain(inner)
            .collect()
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
        Self::new(cardinality, T::fields())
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

    /// The fields that need an index to stay unique. The primary key is unique without one.
    pub fn unique_fields(&self) -> impl Iterator<Item = &Field> {
        let fields = self.fields.iter();
        fields.filter(|field| field.is_unique() && Some(field.name()) != self.primary_key())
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

    /// Whether a valid record may hold fields that the schema lacks.
    pub fn keeps_unserved(&self) -> bool {
        self.unknown_fields == UnknownFields::Warn || !self.former.is_empty()
    }

    /// A warning for each field of a valid record that is kept, but not served.
    pub fn unserved(&self, record: &Map) -> Vec<Violation> {
        if !self.keeps_unserved() {
            return Vec::new();
        }
        let warn = |place| {
            let mut warning = match place {
                Unserved::Former(it) => self.conceal_former(it),
                Unserved::Unknown(it) => self.conceal(it),
            };
            warning.message += "; it is kept, but not served";
            warning
        };
        let found = shape::unserved(&self.fields, &self.former, record);
        found.into_iter().map(warn).collect()
    }

    /// A violation for each former field that a write has `supplied`, unless unknown ones are let in.
    pub(crate) fn former_among(&self, supplied: &Map) -> Vec<Violation> {
        if self.former.is_empty() || self.unknown_fields == UnknownFields::Warn {
            return Vec::new();
        }
        let refuse = |place| match place {
            Unserved::Former(it) => Some(self.conceal_former(it).with_hint("it can only be unset")),
            Unserved::Unknown(_) => None,
        };
        let found = shape::unserved(&self.fields, &self.former, supplied);
        found.into_iter().filter_map(refuse).collect()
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
    }

    /// Why a record that some schema accepted cannot be read by this one: a value of another type,
    /// or a required field that is unset. Validators bind a record only once it changes.
    pub fn unreadable(&self, key: &str, record: &Map) -> Vec<Violation> {
        let mut found = shape::check_readable(&self.fields, record, self.key_field());
        if let Some(field) = self.key_field() {
            let faults = shape::check_type(&field.field_type, &self.key_value(key));
            found.extend(faults.into_iter().map(|it| it.under(&field.name().into())));
        }
        found.into_iter().map(|fault| self.conceal(fault)).collect()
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
        if serde_json::to_writer(Budget(MAX_RECORD_BYTES), record).is_err() {
            let message =
                format!("the record is larger than the limit of {MAX_RECORD_BYTES} bytes");
            return vec![Violation::whole(message)];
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
        let mut faults = match self.program {
            Some(_) => shape::check_type(&FieldType::Any, &record.clone().into()),
            None => shape::check_record(
                &self.fields,
                record,
                implied,
                self.unknown_fields,
                &self.former,
            ),
        };
        faults.retain(|it| {
            !self.overrides.supply(&it.field_path)
                || value_at(record, it.field_path.segments()).is_some()
        });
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
        let unknown = names.into_iter().filter(is_unknown);
        unknown
            .take(shape::MAX_VIOLATIONS)
            .map(|name| shape::unknown_field(name, public()).under(&name.into()))
            .collect()
    }

    /// A violation for each deprecated field that `entries` set, nested ones included. Pass what a
    /// write supplies or changes. Unsetting a deprecated field is allowed.
    pub fn deprecated_among<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Vec<Violation> {
        shape::check_deprecated(&self.fields, entries.into_iter())
    }

    /// A violation for each secret that `entries` set to the mask, as a record copied from a
    /// command's output does. Pass what a write changes: a record that has the mask may keep it.
    pub fn masks_among<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Vec<Violation> {
        let entries = Vec::from_iter(entries);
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
            Violation::new(
                place,
                format!("`{MASK}` is what is shown in place of a secret, so it cannot be one"),
            )
            .with_hint("give the real secret; a set that merges keeps it if the field is left out")
        };
        secret_places(self, entries.iter().copied(), &[])
            .into_iter()
            .filter(is_mask)
            .map(refuse)
            .collect()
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

    /// Makes a record dense: every unset field that has a default gets it, nested ones too.
    pub fn fill_defaults(&self, record: &mut Map) {
        shape::fill_defaults(&self.fields, record);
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

/// A sink that fails once it has been given more than this many bytes.
struct Budget(usize);

impl io::Write for Budget {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let left = self.0.checked_sub(bytes.len());
        self.0 = left.ok_or(io::ErrorKind::QuotaExceeded)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
