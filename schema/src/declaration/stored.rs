//! The copy of a declaration that a namespace keeps beside its records.

use std::fmt;
use std::time::Duration;

use mixdata::{Map, Path, Value};

use super::read::{DEFAULT_WITHHELD, FORMER_FIELDS};
use super::{Declaration, Source, read_declaration};
use crate::settings::Settings;
use crate::shape::{Fallback, Validator};
use crate::{Cardinality, Field};

const FORMAT_VERSION: u64 = 2;

/// Why a stored declaration cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoredError {
    /// It has this format version, which is newer than any known here.
    #[error(
        "the stored schema has format version {0}, and this mixprops knows only {FORMAT_VERSION}; \
         use a newer one"
    )]
    Newer(u64),
    /// It is not what was written, for this reason.
    #[error("the stored schema is damaged: {0}")]
    Damaged(String),
}

impl Declaration {
    /// The declaration as a Mix document, with the settings of a service file. The default of a
    /// secret field is left out. Equal declarations give equal text.
    pub fn to_stored(&self, service: &str) -> String {
        let head = Map::from([
            ("format_version", Value::from(FORMAT_VERSION)),
            ("service", service.into()),
            ("namespace", (&self.name).into()),
        ]);
        let mut text =
            String::from("# The schema as last registered. The daemon rewrites this file.\n");
        for (name, value) in head.iter().chain(&self.settings()) {
            text += &format!("{name}: {value}\n");
        }
        if !self.schema.former.is_empty()
            && let Ok(former) = mixdata::to_value(&self.schema.former)
        {
            text += &format!("{FORMER_FIELDS}: {former}\n");
        }
        text += "fields: {\n";
        for field in self.schema.fields() {
            let settings = field_settings(&field.without_secrets());
            text += &format!("  {}: {settings},\n", Value::from(field.name()));
        }
        text + "}\n"
    }

    /// Reads [`to_stored`](Self::to_stored)'s text back as the service's name and the declaration.
    pub fn from_stored(text: &str) -> Result<(String, Self), StoredError> {
        let damaged = |reason: &dyn fmt::Display| StoredError::Damaged(reason.to_string());
        let document: Value = text.parse().map_err(|error| damaged(&error))?;
        match document.get("format_version").and_then(Value::as_u64) {
            Some(1..=FORMAT_VERSION) => {}
            Some(newer) if newer > FORMAT_VERSION => return Err(StoredError::Newer(newer)),
            _ => return Err(damaged(&"it has no format version")),
        }
        let (stored, faults) = Settings::read(&document, |settings| {
            settings.get::<usize>("format_version");
            let service = settings.get::<String>("service");
            let name = settings.get::<String>("namespace")?;
            Some((service?, read_declaration(&name, settings, Source::Stored)))
        });
        match (stored, faults.first()) {
            (None, _) => Err(damaged(&"it does not name its service and namespace")),
            (_, Some(fault)) => Err(damaged(fault)),
            (Some(stored), None) => Ok(stored),
        }
    }

    fn settings(&self) -> Map {
        let word = |choice: &dyn fmt::Display| Value::from(choice.to_string());
        let window = Map::from([
            ("events", self.replay_window.events.into()),
            ("seconds", seconds(self.replay_window.age)),
        ]);
        let paths = |paths: Vec<&Path>| {
            Value::from(
                (!paths.is_empty()).then(|| Vec::from_iter(paths.iter().map(ToString::to_string))),
            )
        };
        let mut settings = Map::from([
            match self.schema.cardinality() {
                Cardinality::Collection { primary_key } => ("key", primary_key.into()),
                Cardinality::Singleton { canonical_key } => ("canonical_key", canonical_key.into()),
            },
            ("help", (&self.help).into()),
            ("storage", word(&self.storage)),
            ("external_edit_policy", word(&self.external_edit_policy)),
            ("stale_saves", word(&self.stale_saves)),
            (
                "start_from_last_good",
                self.start_from_last_good.then_some(true).into(),
            ),
            ("unknown_fields", word(&self.schema.unknown_fields())),
            ("lifecycle", word(&self.lifecycle)),
            ("delete_mode", word(&self.delete_mode)),
            ("require_version", self.require_version.into()),
            ("flat", self.flat.into()),
            ("tombstone_ttl_s", seconds(self.tombstone_ttl)),
            ("replay_window", window.into()),
            ("history_events", self.history_events.into()),
            ("subscribe_payload", word(&self.subscribe_payload)),
            ("schema_public", word(&self.schema_public)),
            ("conformance_level", word(&self.conformance_level)),
            ("since_version", word(&self.since_version)),
            ("aliases", self.aliases.clone().into()),
            ("file", self.file.as_ref().and_then(|it| it.to_str()).into()),
            (
                "undeclared",
                self.schema.is_undeclared().then_some(true).into(),
            ),
            (
                "secrets",
                paths(self.schema.secret_paths().iter().collect()),
            ),
            ("overridden", paths(self.schema.overrides.paths().collect())),
        ]);
        settings.retain(|_, value| !value.is_nil());
        settings
    }
}

fn seconds(duration: Duration) -> Value {
    match duration.subsec_nanos() {
        0 => duration.as_secs().into(),
        _ => duration.as_secs_f64().into(),
    }
}

fn field_settings(field: &Field) -> Map {
    let by_name =
        |members: &[Field]| Map::from_iter(members.iter().map(|m| (m.name(), field_settings(m))));
    let flag = |is_set: bool| Value::from(is_set.then_some(true));
    let help = Some(field.help_text()).filter(|help| !help.is_empty());
    let aliases = Some(field.aliases.clone()).filter(|aliases| !aliases.is_empty());
    let mut settings = Map::from([
        ("type", Value::from(format!("{:#}", field.field_type))),
        ("fields", field.field_type.members().map(by_name).into()),
        ("aliases", aliases.into()),
        ("default", field.default_value().cloned().into()),
        (DEFAULT_WITHHELD, flag(field.fallback == Fallback::Withheld)),
        ("secret", flag(field.secret)),
        ("validator_secret", flag(field.validator_secret)),
        ("since", field.since.map(String::from).into()),
        ("until", field.until.map(String::from).into()),
        ("help", help.into()),
    ]);
    for validator in &field.validators {
        let operand = match validator {
            Validator::Min(bound) | Validator::Max(bound) => Value::from(*bound),
            Validator::Regex(pattern) => (&pattern.source).into(),
            Validator::OneOf(values) => values.clone().into(),
            Validator::Unique => true.into(),
            Validator::Opaque(_) => Value::Nil,
        };
        settings.insert(validator.name(), operand);
    }
    settings.retain(|_, value| !value.is_nil());
    settings
}
