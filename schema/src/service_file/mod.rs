//! The Mix file that declares a service.

mod grants;
mod hooks;
mod vocabulary;

use std::collections::HashSet;

use mixdata::{Document, Path, Segment, Value};

pub use grants::{Grant, Grantee, Id, PEER_NAME_RULE, Permission, is_peer_name};
pub use hooks::CommandHooks;
pub use vocabulary::{setting_names, setting_values};

use crate::declaration::{Source, read_declaration};
use crate::settings::{Read, Settings, named};
use crate::{Declaration, Violation, is_service_name};

/// A service file that has passed every check.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ServiceFile {
    /// The service's name.
    pub service: String,
    /// How many changes the history of each namespace keeps, unless that has its own setting.
    pub history_events: Option<usize>,
    /// Its namespaces, in the file's order.
    pub namespaces: Vec<NamespaceFile>,
}

/// What a service file says of one namespace.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamespaceFile {
    /// Its name, schema and policies.
    pub declaration: Declaration,
    /// The commands to run around writes.
    pub hooks: CommandHooks,
    /// Who else may use it.
    pub grants: Vec<Grant>,
}

impl ServiceFile {
    /// Reads and checks a service file. The errors are in the file's order, each with a position.
    pub fn parse(text: &str) -> Result<Self, Vec<mixdata::Error>> {
        let (document, value) =
            Document::parse_with_value(text).map_err(|_| syntax_errors(text))?;
        match Settings::read(&value, read_service) {
            (Some(file), faults) if faults.is_empty() => Ok(file),
            (_, faults) => {
                let has_tally = faults.last().is_some_and(|last| last.omitted > 0);
                let located = faults.into_iter().map(|fault| locate(fault, &document));
                let mut errors = Vec::from_iter(located);
                // The tally, if there is one, stays last.
                let listed = errors.len() - usize::from(has_tally);
                errors[..listed].sort_by_key(|error| error.span().map(|span| span.start));
                Err(errors)
            }
        }
    }
}

fn syntax_errors(text: &str) -> Vec<mixdata::Error> {
    let mut errors = mixdata::check(text);
    errors.retain(|error| !error.is_warning());
    errors
}

/// Points at the setting's name, or at the nearest thing around it that is written.
fn locate(fault: Violation, document: &Document) -> mixdata::Error {
    let segments = fault.field_path.segments();
    let span = (1..=segments.len()).rev().find_map(|depth| {
        let path: Path = segments[..depth].iter().cloned().collect();
        document.key_span(&path).or_else(|| document.span(&path))
    });
    let fault = fault.abridged();
    let error = mixdata::Error::new(fault.message)
        .with_path(fault.field_path)
        .at(document.as_str(), span.unwrap_or(0..0));
    let hint = fault.hint.into_iter();
    hint.fold(error, mixdata::Error::with_hint)
}

fn read_service(settings: &mut Settings) -> Option<ServiceFile> {
    settings.require("service", r#"name the service, as in `service: "maild"`"#);
    settings.require("namespaces", "add `namespaces: { … }`");
    let service = settings.get::<String>("service");
    if service.as_ref().is_some_and(|it| !is_service_name(it)) {
        let fault = Violation::new("service", "not a valid name for a service");
        settings.report(fault.with_hint("use a-z, 0-9, `_` and `-`, with a letter first"));
    }
    let history_events = settings.get("history_events");
    let namespaces = settings.nested("namespaces", |value| named(value, read_namespace))?;
    let declarations = || namespaces.iter().map(|namespace| &namespace.declaration);
    let mut taken: HashSet<_> = declarations().map(|declared| &declared.name).collect();
    let mut files = HashSet::new();
    for declared in declarations() {
        if declared
            .file
            .as_ref()
            .is_some_and(|file| !files.insert(file))
        {
            let at = ["namespaces", &declared.name, "file"];
            settings.report(Violation::new(at, "another namespace has this file"));
        }
        for (index, alias) in declared.aliases.iter().enumerate() {
            if !taken.insert(alias) && *alias != declared.name {
                let at = Path::from(["namespaces", &declared.name, "aliases"]).index(index);
                settings.report(Violation::new(at, "this name is already taken"));
            }
        }
    }
    Some(ServiceFile {
        service: service?,
        history_events,
        namespaces,
    })
}

fn read_namespace(name: &str, value: &Value) -> Read<Option<NamespaceFile>> {
    let (namespace, mut faults) = Settings::read(value, |settings| {
        let declaration = read_declaration(name, settings, Source::ServiceFile);
        let hooks = settings.nested("hooks", hooks::read_hooks);
        let grants = settings.nested("grants", grants::read_grants);
        Some(NamespaceFile {
            declaration,
            hooks: hooks.unwrap_or_default(),
            grants: grants.unwrap_or_default(),
        })
    });
    if let Some(NamespaceFile { declaration, .. }) = &namespace {
        let mut unsound = declaration.check();
        unsound.retain(|fault| !follows_from_unread_field(fault, &faults, value, declaration));
        faults.extend(unsound);
    }
    (namespace, faults)
}

/// A field that could not be read is missing from the declaration. That is no second fault.
fn follows_from_unread_field(
    fault: &Violation,
    unread: &[Violation],
    written: &Value,
    declared: &Declaration,
) -> bool {
    let written_fields = written.get("fields").and_then(Value::as_map);
    match fault.field_path.segments() {
        [Segment::Key(setting)] if setting == "key" => {
            let key = declared.schema.primary_key().unwrap_or_default();
            written_fields.is_none_or(|fields| fields.contains_key(key))
        }
        [Segment::Key(setting)] if setting == "fields" => {
            written_fields.is_none_or(|fields| !fields.is_empty())
        }
        [fields, name, ..] => {
            let members = [fields.clone(), name.clone(), Segment::Key("fields".into())];
            let mut paths = unread.iter().map(|fault| fault.field_path.segments());
            paths.any(|path| path.starts_with(&members))
        }
        _ => false,
    }
}
