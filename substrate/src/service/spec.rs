//! Everything that a daemon says about a namespace.

use std::fmt;
use std::path::{self, Path};
use std::sync::Arc;
use std::time::Duration;

use mixdata::Map;
use mixprops_schema::{
    Cardinality, ConformanceLevel, Declaration, DeleteMode, ExternalEditPolicy, Field,
    LifecycleMode, ReplayWindow, Schema, SchemaPublic, SchemaVersion, StaleSaves, Storage,
    SubscribePayload, UnknownFields, Violation, parse_path,
};

use super::HookCall;
use crate::api::HookResult;
use crate::applier::OnChange;
use crate::auth::AuthPolicy;
use crate::engine::{Migrate, Records, Validators};
use crate::hooks::Stage;

/// A namespace to register: its schema, its policies, and the daemon's code for it.
///
/// Derive [`Property`](crate::Property) to get one from a struct, or list the fields:
///
/// ```
/// use mixprops::{Field, FieldType, NamespaceSpec, Storage};
///
/// let spec = NamespaceSpec::collection(
///     "peers",
///     "host",
///     [
///         Field::new("host", FieldType::String),
///         Field::new("weight", FieldType::U64).default(1).max(100),
///     ],
/// )
/// .storage(Storage::Toml);
/// ```
#[derive(Clone)]
#[must_use]
pub struct NamespaceSpec {
    pub(super) declaration: Declaration,
    pub(super) auth: AuthPolicy,
    /// A later one for a stage takes the place of an earlier.
    pub(super) hooks: Vec<(Stage, Hook)>,
    pub(super) on_change: Option<OnChange>,
    pub(super) validators: Validators,
    pub(super) migrate: Option<Migrate>,
}

type Hook = Arc<dyn Fn(&HookCall<'_>) -> HookResult + Send + Sync>;

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.declaration.$name = $name;
            self
        }
    )*};
}

macro_rules! hook_setters {
    ($($(#[$doc:meta])* $name:ident: $stage:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, hook: impl Fn(&HookCall<'_>) -> HookResult + Send + Sync + 'static) -> Self {
            self.hooks.push((Stage::$stage, Arc::new(hook)));
            self
        }
    )*};
}

impl NamespaceSpec {
    /// Any number of records, keyed by the field `primary_key`.
    pub fn collection(
        name: impl Into<String>,
        primary_key: impl Into<String>,
        fields: impl IntoIterator<Item = Field>,
    ) -> Self {
        Self::declared(Declaration::new(
            name,
            Schema::new(Cardinality::collection(primary_key), fields),
        ))
    }

    /// At most one record, whose key is `current`.
    pub fn singleton(name: impl Into<String>, fields: impl IntoIterator<Item = Field>) -> Self {
        Self::declared(Declaration::new(
            name,
            Schema::new(Cardinality::singleton(), fields),
        ))
    }

    pub(super) fn declared(declaration: Declaration) -> Self {
        Self {
            declaration,
            auth: AuthPolicy::default(),
            hooks: Vec::new(),
            on_change: None,
            validators: Validators::default(),
            migrate: None,
        }
    }

    /// How many changes its history keeps, in place of the
    /// [service's setting](crate::ServiceBuilder::history_events).
    pub fn history_events(mut self, events: usize) -> Self {
        self.declaration.history_events = Some(events);
        self
    }

    setters! {
        /// Where the records are kept. The default is a `.mix` file.
        storage: Storage,
        /// What a hand edit leads to. By default it takes effect.
        external_edit_policy: ExternalEditPolicy,
        /// What becomes of a save from an earlier version of the file. The default is a merge.
        stale_saves: StaleSaves,
        /// Whether a namespace that is held or broken at the start serves reads from its last
        /// accepted records, as it would had the daemon kept running. By default it refuses them.
        start_from_last_good: bool,
        /// Whether a set is a saga, which `after_set` completes.
        lifecycle: LifecycleMode,
        /// What a delete leaves behind. The default is a tombstone.
        delete_mode: DeleteMode,
        /// How long a tombstone is kept. The default is 7 days.
        tombstone_ttl: Duration,
        /// Whether every write must give `if_version`.
        require_version: bool,
        /// Whether a singleton's fields also appear in the flat tree, which anyone may read.
        flat: bool,
        /// How far back a watch may start. The default is 1024 events or an hour.
        replay_window: ReplayWindow,
        /// Whether events carry the record.
        subscribe_payload: SubscribePayload,
        /// Whether the schema has a public view.
        schema_public: SchemaPublic,
        /// Which verbs peers may use. The daemon's own handle is not limited by it.
        conformance_level: ConformanceLevel,
    }

    /// The version of the schema. Raise it when a field becomes, or stops being, secret, and
    /// to have [`migrate`](Self::migrate) see every record.
    pub fn since_version(mut self, version: impl Into<SchemaVersion>) -> Self {
        self.declaration.since_version = version.into();
        self
    }

    /// The key that a singleton's record has in replies and events. A collection ignores it.
    pub fn canonical_key(mut self, key: impl Into<String>) -> Self {
        self.declaration.schema.set_canonical_key(key.into());
        self
    }

    /// What becomes of fields that the schema lacks. By default they are refused.
    pub fn unknown_fields(mut self, policy: UnknownFields) -> Self {
        self.declaration.schema.set_unknown_fields(policy);
        self
    }

    /// Leaves the record file at `path`. The extension `.toml` or `.mix` gives its format. If the
    /// daemon may not write it, it is served read-only.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        self.declaration
            .set_file(path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        self
    }

    /// Makes secret what `path` leads to, such as `upstreams.*.token`. A `*` stands for any key or index.
    pub fn secret(mut self, path: &str) -> Self {
        self.declaration
            .schema
            .add_secret(parse_path(path).unwrap_or_else(|| path.into()));
        self
    }

    /// Lays `values` over a singleton's own, for typed readers and validators. A key is a path, such
    /// as `server.port`. They may supply a required field, and are never written.
    pub fn overrides(mut self, values: impl Into<Map>) -> Self {
        self.declaration.schema.overrides.add(values.into());
        self
    }

    /// An earlier name that still reaches the namespace. Its files move to the new name.
    pub fn alias(mut self, name: impl Into<String>) -> Self {
        self.declaration.aliases.push(name.into());
        self
    }

    /// What the namespace is for. A new file opens with it.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.declaration.help = help.into();
        self
    }

    /// What peers may do.
    pub fn auth(mut self, policy: AuthPolicy) -> Self {
        self.auth = policy;
        self
    }

    /// Adds a check of whole records, for writes, `validate` and hand edits alike. It is given a
    /// record that fits the schema, with its primary key and defaults filled in.
    ///
    /// It must be pure, and must not call the service: it may run more than once, and other writes
    /// wait for it.
    pub fn validator(
        mut self,
        check: impl Fn(&Map) -> Vec<Violation> + Send + Sync + 'static,
    ) -> Self {
        self.validators.push(Arc::new(check));
        self
    }

    /// Adds a rule over the whole namespace, such as that the shares sum to 100. It is given the
    /// state that a write, a transaction or a hand edit would leave, and may refuse it. A
    /// [`Violation`] does so as a `validation_error`; its path starts with the record's key, in a
    /// collection. Any other error is a `hook_error`.
    ///
    /// No other change gets in between a check and its commit, so writes wait for it, and it must
    /// not write. It may run more than once for a change, and for one that is then not made.
    pub fn check(
        mut self,
        rule: impl Fn(&Records<'_>) -> HookResult + Send + Sync + 'static,
    ) -> Self {
        self.validators
            .push_state_check(Arc::new(move |records, _| rule(records)));
        self
    }

    /// Changes stored records for this schema, before the namespace is served, as one commit by
    /// `daemon:migration`. It sees every record once when [`since_version`](Self::since_version) has
    /// risen, and at any other start only those that the schema cannot read.
    ///
    /// It is given the version that the records were stored under, and a record as it is stored:
    /// with its primary key, secrets and former fields, under the keys that the file has, and with
    /// no defaults. If it fails, or leaves a record invalid, nothing is written and the namespace is
    /// broken. It must be pure, as it is then tried again.
    pub fn migrate(
        mut self,
        change: impl Fn(SchemaVersion, &mut Map) -> HookResult + Send + Sync + 'static,
    ) -> Self {
        self.migrate = Some(Arc::new(change));
        self
    }

    /// Puts the records into effect, as by writing another program's configuration. It is given
    /// them with their `nseq`, at every start and after changes, on a thread of its own and with no
    /// lock held.
    ///
    /// One runs at a time, and the changes that arrive meanwhile share the next run. A failure
    /// undoes nothing, and is retried with back-off. Make it idempotent. To wait for it, use
    /// [`Namespace::wait_applied`](crate::Namespace::wait_applied).
    pub fn on_change(
        mut self,
        hook: impl Fn(&Records<'_>, u64) -> HookResult + Send + Sync + 'static,
    ) -> Self {
        self.on_change = Some(Arc::new(move |records, nseq, _| hook(records, nseq)));
        self
    }

    hook_setters! {
        /// Runs after validation and before the commit, and may refuse the set. A [`Violation`]
        /// refuses it as a `validation_error`. It runs again if a hand edit gets in between.
        before_set: BeforeSet,
        /// Runs once the set is durable, before the reply. A failure is a warning; in a Saga
        /// namespace it makes the record failed. There it must be idempotent, as it runs again
        /// after a crash.
        after_set: AfterSet,
        /// Runs before the commit, and may refuse the delete.
        before_delete: BeforeDelete,
        /// Runs once the delete is durable, before the reply. A failure is a warning.
        after_delete: AfterDelete,
        /// Runs once for each record that a hand edit changed, before the hooks of any later write
        /// of that record. No caller waits for its result: a failure is logged.
        after_reconcile: AfterReconcile,
    }
}

impl fmt::Debug for NamespaceSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NamespaceSpec")
            .field("name", &self.declaration.name)
            .finish_non_exhaustive()
    }
}
