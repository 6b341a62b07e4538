//! A namespace as its owner declares it: name, schema and policies.

mod describe;
mod evolution;
mod json_schema;
mod policy;
mod read;
mod stored;

use std::path::PathBuf;
use std::time::Duration;

use mixdata::Path;

pub use describe::{CardinalityKind, Description, View};
pub use policy::{
    ConformanceLevel, DeleteMode, ExternalEditPolicy, LifecycleMode, ReplayWindow, SchemaPublic,
    StaleSaves, Storage, SubscribePayload,
};
pub(crate) use read::{Source, read_declaration};
pub use stored::StoredError;

use crate::{Schema, SchemaVersion, Violation};

/// Names become file names, which must leave room for suffixes within 255 bytes.
const MAX_NAME_BYTES: usize = 128;

/// All of a namespace that is data, and so can be written in a service file and stored.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Declaration {
    /// The name within the service, such as `accounts`.
    pub name: String,
    /// What its records may hold.
    pub schema: Schema,
    /// Where its records are kept.
    pub storage: Storage,
    /// Its record file, if that is not in the state folder.
    pub file: Option<PathBuf>,
    /// What a hand edit leads to.
    pub external_edit_policy: ExternalEditPolicy,
    /// What becomes of a save from an earlier version of the file.
    pub stale_saves: StaleSaves,
    /// Whether it serves its last accepted records when it starts held or broken.
    pub start_from_last_good: bool,
    /// Whether a set is a saga.
    pub lifecycle: LifecycleMode,
    /// What a delete leaves behind.
    pub delete_mode: DeleteMode,
    /// Whether every write must say which version it expects.
    pub require_version: bool,
    /// Whether a singleton's fields also appear in the flat tree, which anyone may read.
    pub flat: bool,
    /// How long a tombstone is kept.
    pub tombstone_ttl: Duration,
    /// How far back a watch may start.
    pub replay_window: ReplayWindow,
    /// How many changes its history keeps, if not as many as the service's other namespaces.
    pub history_events: Option<usize>,
    /// What a record event carries.
    pub subscribe_payload: SubscribePayload,
    /// Whether the schema has a public view.
    pub schema_public: SchemaPublic,
    /// Which verbs are served.
    pub conformance_level: ConformanceLevel,
    /// The version of the schema.
    pub since_version: SchemaVersion,
    /// Earlier names that still reach the namespace.
    pub aliases: Vec<String>,
    /// What the namespace is for; it may be empty.
    pub help: String,
}

impl Declaration {
    /// A namespace with every policy at its default.
    pub fn new(name: impl Into<String>, schema: Schema) -> Self {
        Self {
            name: name.into(),
            schema,
            storage: Storage::default(),
            file: None,
            external_edit_policy: ExternalEditPolicy::default(),
            stale_saves: StaleSaves::default(),
            start_from_last_good: false,
            lifecycle: LifecycleMode::default(),
            delete_mode: DeleteMode::default(),
            require_version: false,
            flat: false,
            tombstone_ttl: Duration::from_hours(7 * 24),
            replay_window: ReplayWindow::default(),
            history_events: None,
            subscribe_payload: SubscribePayload::default(),
            schema_public: SchemaPublic::default(),
            conformance_level: ConformanceLevel::default(),
            since_version: SchemaVersion::default(),
            aliases: Vec::new(),
            help: String::new(),
        }
    }

    /// Keeps the records in the file at `path`, in the format that its extension gives, if any.
    pub fn set_file(&mut self, path: PathBuf) {
        match path.extension().and_then(|it| it.to_str()) {
            Some("toml") => self.storage = Storage::Toml,
            Some("mix" | "mx") => self.storage = Storage::Mix,
            _ => {}
        }
        self.file = Some(path);
    }

    /// How long a tombstone lasts, and with it a former secret. A hard delete leaves neither.
    pub fn tombstone_lifetime(&self) -> Duration {
        match self.delete_mode {
            DeleteMode::Soft => self.tombstone_ttl,
            DeleteMode::Hard => Duration::ZERO,
        }
    }

    /// All that makes the declaration unfit to register. Each path names a setting as a service
    /// file does, such as `fields.quota_mb.default`.
    pub fn check(&self) -> Vec<Violation> {
        let mut found = self.check_names();
        found.extend(self.schema.check());
        if self.require_version && self.delete_mode == DeleteMode::Hard {
            let message = "versions cannot be required, because a hard delete forgets them";
            found.push(Violation::new("require_version", message).with_hint("use soft deletes"));
        }
        if self.subscribe_payload == SubscribePayload::Full && self.schema.has_secret() {
            let message = "events cannot carry whole records, because a field is secret";
            found.push(Violation::new("subscribe_payload", message).with_hint("use `pointer`"));
        }
        if self.replay_window.events == 0 || self.replay_window.age.is_zero() {
            let message = "the window cannot be empty, or no watcher could keep up";
            found.push(Violation::new("replay_window", message));
        }
        if self.storage == Storage::Sqlite && self.name.starts_with("sqlite_") {
            let message = "SQLite keeps the names that start with `sqlite_` for itself";
            found.push(Violation::new("storage", message).with_hint("rename the namespace"));
        }
        if self.file.is_some() && matches!(self.storage, Storage::Sqlite | Storage::Memory) {
            found.push(Violation::new(
                "file",
                "only `mix` or `toml` storage has a file",
            ));
        }
        if self
            .file
            .as_ref()
            .is_some_and(|it| it.to_str().is_none() || it.file_name().is_none())
        {
            found.push(Violation::new("file", "must name a file, in UTF-8"));
        }
        if self.schema.is_undeclared() && (self.storage == Storage::Sqlite || self.flat) {
            let message = "a namespace with no declared fields can be neither in SQLite nor flat";
            found.push(Violation::new("storage", message).with_hint("derive `Property`"));
        }
        if self.flat {
            found.extend(self.check_flat());
        }
        found
    }

    fn check_names(&self) -> Vec<Violation> {
        let mut found = Vec::from_iter(check_name(&self.name, Path::root()));
        for (index, alias) in self.aliases.iter().enumerate() {
            let at = Path::from("aliases").index(index);
            if *alias == self.name || self.aliases[..index].contains(alias) {
                found.push(Violation::new(&at, "the namespace already has this name"));
            }
            found.extend(check_name(alias, at));
        }
        found
    }

    fn check_flat(&self) -> Vec<Violation> {
        let mut found = Vec::new();
        if self.schema.primary_key().is_some() {
            found.push(Violation::new("flat", "only a singleton can be flat"));
        }
        if self.name.split('.').next() == Some("lifecycle") {
            let message = "the flat tree keeps `lifecycle` for the daemon";
            found.push(Violation::new("flat", message));
        }
        for field in self.schema.fields() {
            if !is_path_segment(field.name()) {
                let fault =
                    Violation::new(["fields", field.name()], "a flat path cannot name this");
                found.push(fault.with_hint("use a lower-case letter, then letters, digits or `_`"));
            }
        }
        found
    }
}

fn check_name(name: &str, at: Path) -> Option<Violation> {
    let hint = format!(
        "use up to {MAX_NAME_BYTES} of a-z, 0-9, `_` and `.`, with a letter first and after each dot"
    );
    (!is_dotted_name(name) || name.len() > MAX_NAME_BYTES)
        .then(|| Violation::new(at, "not a valid name for a namespace").with_hint(hint))
}

fn is_lower_case_word(text: &str, punctuation: &[char]) -> bool {
    let allowed =
        |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || punctuation.contains(&c);
    text.starts_with(|c: char| c.is_ascii_lowercase()) && text.chars().all(allowed)
}

fn is_path_segment(text: &str) -> bool {
    is_lower_case_word(text, &['_'])
}

/// Whether `text` can name a namespace or a flat path: `[a-z][a-z0-9_]*`, repeated with dots.
pub fn is_dotted_name(text: &str) -> bool {
    text.split('.').all(is_path_segment)
}

/// Whether `text` can name a service: `[a-z][a-z0-9_-]*`, up to 128 bytes.
pub fn is_service_name(text: &str) -> bool {
    is_lower_case_word(text, &['_', '-']) && text.len() <= MAX_NAME_BYTES
}
