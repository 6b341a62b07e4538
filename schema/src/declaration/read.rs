//! Reading the settings that make a [`Declaration`].

use mixdata::{Number, Path, Value};
use serde::Deserialize;

use super::{Declaration, ReplayWindow};
use crate::settings::{Read, Settings, named};
use crate::shape::{Fallback, FormerFields};
use crate::{
    Cardinality, Field, FieldType, Overrides, Program, Schema, SchemaVersion, Violation, parse_path,
};

/// The setting that stands for a secret's default in the stored copy of a schema.
pub(super) const DEFAULT_WITHHELD: &str = "default_withheld";

/// The setting in which that copy lists the fields that other schemas knew.
pub(super) const FORMER_FIELDS: &str = "former_fields";

/// Who wrote the settings.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    ServiceFile,
    Stored,
}

pub(crate) fn read_declaration(name: &str, settings: &mut Settings, source: Source) -> Declaration {
    settings.require("fields", r#"add `fields: { name: { type: "string" } }`"#);
    let fields = read_fields(settings, source).unwrap_or_default();
    let mut declared = Declaration::new(name, Schema::new(read_cardinality(settings), fields));
    if source == Source::Stored {
        if settings.get("undeclared") == Some(true) {
            let key = declared
                .schema
                .canonical_key()
                .unwrap_or_default()
                .to_owned();
            declared.schema = Schema::undeclared(Program::default());
            declared.schema.set_canonical_key(key);
        }
        declared.schema.overrides = Overrides::of_places(read_paths(settings, "overridden"));
    }
    for pattern in read_paths(settings, "secrets") {
        declared.schema.add_secret(pattern);
    }
    let unknown_fields = settings.get("unknown_fields").unwrap_or_default();
    declared.schema.set_unknown_fields(unknown_fields);
    if source == Source::Stored {
        declared.schema.former = settings
            .nested(FORMER_FIELDS, read_former)
            .unwrap_or_default();
    }
    settings.fill("storage", &mut declared.storage);
    if let Some(path) = settings.get::<String>("file") {
        let (stated, is_given) = (declared.storage, settings.get::<Value>("storage").is_some());
        declared.set_file(path.into());
        if is_given && declared.storage != stated && source == Source::ServiceFile {
            settings.report(Violation::new(
                "storage",
                "the extension of `file` gives another",
            ));
        }
        declared.storage = if is_given { stated } else { declared.storage };
    }
    settings.fill("external_edit_policy", &mut declared.external_edit_policy);
    settings.fill("stale_saves", &mut declared.stale_saves);
    settings.fill("start_from_last_good", &mut declared.start_from_last_good);
    settings.fill("lifecycle", &mut declared.lifecycle);
    settings.fill("delete_mode", &mut declared.delete_mode);
    settings.fill("require_version", &mut declared.require_version);
    settings.fill("flat", &mut declared.flat);
    settings.fill("tombstone_ttl_s", &mut declared.tombstone_ttl);
    settings.fill("subscribe_payload", &mut declared.subscribe_payload);
    settings.fill("schema_public", &mut declared.schema_public);
    settings.fill("conformance_level", &mut declared.conformance_level);
    settings.fill("since_version", &mut declared.since_version);
    settings.fill("aliases", &mut declared.aliases);
    settings.fill("help", &mut declared.help);
    declared.history_events = settings.get("history_events");
    let window = settings.nested("replay_window", read_window);
    declared.replay_window = window.unwrap_or_default();
    declared
}

fn read_paths(settings: &mut Settings, name: &'static str) -> Vec<Path> {
    let texts = settings.get::<Vec<String>>(name).unwrap_or_default();
    let paths = texts.iter().enumerate().filter_map(|(index, text)| {
        let fault = Violation::new(Path::from(name).index(index), "not a path")
            .with_hint("write it as `upstreams.*.token`");
        parse_path(text).ok_or_else(|| settings.report(fault)).ok()
    });
    paths.collect()
}

fn read_cardinality(settings: &mut Settings) -> Cardinality {
    match (settings.get("key"), settings.get("canonical_key")) {
        (None, None) => Cardinality::singleton(),
        (None, Some(canonical_key)) => Cardinality::Singleton { canonical_key },
        (Some(primary_key), canonical_key) => {
            if canonical_key.is_some() {
                let message = "only a singleton has a canonical key, and this namespace has `key`";
                settings.report(Violation::new("canonical_key", message));
            }
            Cardinality::Collection { primary_key }
        }
    }
}

fn read_former(value: &Value) -> Read<Option<FormerFields>> {
    match FormerFields::deserialize(value) {
        Ok(former) => (Some(former), Vec::new()),
        Err(error) => (None, vec![Violation::whole(error.message())]),
    }
}

fn read_window(value: &Value) -> Read<Option<ReplayWindow>> {
    Settings::read(value, |settings| {
        let mut window = ReplayWindow::default();
        settings.fill("events", &mut window.events);
        settings.fill("seconds", &mut window.age);
        Some(window)
    })
}

fn read_fields(settings: &mut Settings, source: Source) -> Option<Vec<Field>> {
    let read = |name, value: &Value| {
        let (field, mut faults) =
            Settings::read(value, |settings| read_field(name, settings, source));
        if let (Value::String(_), [fault]) = (value, &mut faults[..]) {
            fault.hint = Some("write it as `{ type: \"…\" }`".into());
        }
        (field, faults)
    };
    settings.nested("fields", |fields| named(fields, read))
}

fn read_field(name: &str, settings: &mut Settings, source: Source) -> Option<Field> {
    let field_type = read_type(settings, source);
    let typed = field_type.is_some();
    // Without a type the other settings are still read, for their faults.
    let mut field = Field::new(name, field_type.unwrap_or(FieldType::String));
    field = apply(field, settings.get::<Value>("default"), Field::default);
    field = apply(field, settings.get::<Number>("min"), Field::min);
    field = apply(field, settings.get::<Number>("max"), Field::max);
    field = apply(field, settings.get::<String>("regex"), Field::regex);
    field = apply(field, settings.get::<Vec<Value>>("one_of"), Field::one_of);
    field = apply(field, settings.get::<SchemaVersion>("since"), Field::since);
    field = apply(field, settings.get::<SchemaVersion>("until"), Field::until);
    if settings.get("unique") == Some(true) {
        field = field.unique();
    }
    settings.fill("aliases", &mut field.aliases);
    settings.fill("secret", &mut field.secret);
    settings.fill("validator_secret", &mut field.validator_secret);
    settings.fill("help", &mut field.help);
    if source == Source::Stored && settings.get(DEFAULT_WITHHELD) == Some(true) {
        field.fallback = Fallback::Withheld;
    }
    typed.then_some(field)
}

fn apply<T>(field: Field, setting: Option<T>, set: impl FnOnce(Field, T) -> Field) -> Field {
    match setting {
        Some(setting) => set(field, setting),
        None => field,
    }
}

/// The `type` setting, with the members that `fields` gives to a bare `struct` in it.
fn read_type(settings: &mut Settings, source: Source) -> Option<FieldType> {
    settings.require("type", r#"add one, such as `type: "string"`"#);
    let field_type: Option<FieldType> = settings.get("type");
    let declared = read_fields(settings, source);
    let mut field_type = field_type?;
    match (field_type.members_mut(), declared) {
        (_, None) => {}
        (Some(members), Some(declared)) if members.is_empty() => *members = declared,
        _ => settings.report(
            Violation::new("fields", "these fields belong to no struct")
                .with_hint("use a type with a bare `struct`, such as `list<struct>`"),
        ),
    }
    Some(field_type)
}
