//! What watchers are told. Each serializes as it appears on the wire.

use std::collections::BTreeSet;

use mixdata::{Map, Segment, Value};
use mixprops_backends::{Change, Event, Lifecycle, Record, Timestamp, Verb};
use mixprops_schema::{Declaration, SubscribePayload};
use serde::{Deserialize, Serialize};

/// What happened to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A set made it.
    Created,
    /// A set wrote it, perhaps with the values that it had.
    Updated,
    /// A delete removed it.
    Deleted,
    /// Its saga ended.
    Completed,
    /// It was added, changed or removed by hand. See [`RecordEvent::change`].
    Reconciled,
    /// One that only a later release knows, as a client may be sent.
    #[serde(other)]
    Unknown,
}

/// A change to one record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RecordEvent {
    /// The namespace's name.
    pub namespace: String,
    /// The record's key.
    pub key: String,
    /// What happened.
    pub kind: EventKind,
    /// Such as `maild.props.set`.
    pub verb: String,
    /// Its place in the namespace's history. There are no gaps.
    pub nseq: u64,
    /// The `nseq` of the last event of its transaction or hand edit. Those events come in a row, and
    /// a mirror should show them together.
    #[serde(default)]
    pub transaction: u64,
    /// The key that the record had, if a rename created it. The event before removed it there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// The version of the record, or of its tombstone, afterwards.
    pub version: u64,
    /// How many records have been changed by hand so far.
    pub audit_epoch: u64,
    /// `operator:uid-<n>`, `daemon:<service>` or `daemon:reconciliation`.
    pub actor: String,
    /// When. The clock may step back, so order by `nseq`.
    pub ts: Timestamp,
    /// The fields that differ, apart from the secret ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields_changed: Vec<String>,
    /// The innermost places that changed, such as `server.port`, but for secret ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths_changed: Vec<String>,
    /// How many secret fields differ.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub secret_fields_changed_count: usize,
    /// Where the record's saga stands afterwards, in a Saga namespace.
    #[serde(flatten, with = "super::wire_lifecycle")]
    pub lifecycle: Option<Lifecycle>,
    /// Why, in the writer's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What a hand edit did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// Who let a hand edit of a held namespace through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged_by: Option<String>,
    /// Who ran the `mixprops edit` or `restore` that made a hand edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_by: Option<String>,
    /// The user who had logged in, if the writer or that command ran as another, as under sudo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<String>,
    /// The record afterwards, if the namespace has [`SubscribePayload::Full`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fields: Option<Map>,
}

/// A change to one record, as an auditor sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditEvent {
    /// The namespace's name.
    pub namespace: String,
    /// The record's key.
    pub key: String,
    /// Such as `maild.props.set`.
    pub verb: String,
    /// The version of the record, or of its tombstone, afterwards.
    pub version: u64,
    /// Its place in the namespace's history.
    pub nseq: u64,
    /// The `nseq` of the last event of its transaction or hand edit.
    #[serde(default)]
    pub transaction: u64,
    /// How many records have been changed by hand so far.
    pub audit_epoch: u64,
    /// `operator:uid-<n>`, `daemon:<service>` or `daemon:reconciliation`.
    pub actor: String,
    /// When.
    pub at: Timestamp,
    /// An HMAC of the change under the namespace's audit key, in hex.
    pub audit_digest: String,
    /// The fields that differ, apart from the secret ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields_changed: Vec<String>,
    /// Why, in the writer's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Who let a hand edit of a held namespace through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged_by: Option<String>,
    /// Who ran the `mixprops edit` or `restore` that made a hand edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_by: Option<String>,
    /// The user who had logged in, if the writer or that command ran as another, as under sudo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<String>,
}

/// A change to a leaf of the flat tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PathEvent {
    /// The leaf.
    pub path: String,
    /// Its value before, masked if it is sensitive.
    pub old: Value,
    /// Its value now, masked if it is sensitive.
    pub new: Value,
    /// When.
    pub ts: Timestamp,
    /// Why, in the writer's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

/// A change anywhere in a service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ServiceEvent {
    /// In a namespace.
    Record(Box<RecordEvent>),
    /// In the flat tree.
    Path(PathEvent),
}

impl RecordEvent {
    /// An event with its whole record, as watchers get it.
    #[doc(hidden)]
    pub fn of(event: &Event, service: &str, declaration: &Declaration) -> Self {
        let inline = declaration.subscribe_payload == SubscribePayload::Full;
        let payload = event.new.as_deref().filter(|_| inline);
        Self::with_payload(event, payload, service, declaration)
    }

    pub(crate) fn with_payload(
        event: &Event,
        payload: Option<&Record>,
        service: &str,
        declaration: &Declaration,
    ) -> Self {
        let (fields_changed, origin) = (public_changes(event, declaration), event.origin());
        Self {
            namespace: declaration.name.clone(),
            key: event.key.clone(),
            kind: match (event.verb, event.change) {
                (Verb::Reconcile, _) => EventKind::Reconciled,
                (Verb::Complete, _) => EventKind::Completed,
                (Verb::Delete, _) => EventKind::Deleted,
                (Verb::Set, Change::Created) => EventKind::Created,
                (Verb::Set, _) => EventKind::Updated,
            },
            verb: verb_name(service, event.verb),
            nseq: event.nseq,
            transaction: event.transaction(),
            renamed_from: event.renamed_from.clone(),
            version: event.version,
            audit_epoch: event.audit_epoch,
            actor: origin.actor,
            ts: event.at,
            secret_fields_changed_count: event
                .changed
                .iter()
                .filter(|name| !declaration.schema.is_public(name))
                .count(),
            fields_changed,
            paths_changed: event
                .public_paths()
                .iter()
                .map(|path| declaration.schema.served_path(path).to_string())
                .collect(),
            lifecycle: event.new.as_ref().and_then(|new| new.lifecycle.clone()),
            cause: origin.cause,
            change: (event.verb == Verb::Reconcile).then_some(event.change),
            acknowledged_by: origin.acknowledged_by,
            fields: payload.map(|new| {
                super::project(declaration, &event.key, new, super::Selection::default())
            }),
            edited_by: origin.edited_by,
            login: origin.login,
        }
    }
}

impl AuditEvent {
    pub(crate) fn of(event: &Event, service: &str, declaration: &Declaration) -> Self {
        let origin = event.origin();
        Self {
            namespace: declaration.name.clone(),
            key: event.key.clone(),
            verb: verb_name(service, event.verb),
            version: event.version,
            nseq: event.nseq,
            transaction: event.transaction(),
            audit_epoch: event.audit_epoch,
            actor: origin.actor,
            at: event.at,
            audit_digest: event.audit_digest.to_string(),
            fields_changed: public_changes(event, declaration),
            cause: origin.cause,
            acknowledged_by: origin.acknowledged_by,
            edited_by: origin.edited_by,
            login: origin.login,
        }
    }
}

fn public_changes(event: &Event, declaration: &Declaration) -> Vec<String> {
    let schema = &declaration.schema;
    // A key that the daemon's struct ignores is secret, which only the event knows.
    let paths = schema.is_undeclared().then(|| event.public_paths());
    let has_path = |name: &str| {
        paths.as_ref().is_none_or(|all| {
            all.iter()
                .any(|it| it.segments()[0] == Segment::Key(name.into()))
        })
    };
    let public = event
        .changed
        .iter()
        .filter(|name| schema.is_public(name) && has_path(name));
    let own_name = |name: &String| {
        schema
            .field(name)
            .map_or(&**name, |it| it.name())
            .to_owned()
    };
    // A hand edit that moves a value to another of its names changes both.
    BTreeSet::from_iter(public.map(own_name))
        .into_iter()
        .collect()
}

fn verb_name(service: &str, verb: Verb) -> String {
    let verb = match verb {
        Verb::Set => "set",
        Verb::Delete => "delete",
        Verb::Complete => "complete",
        Verb::Reconcile => "reconcile",
    };
    [service, ".props.", verb].concat()
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
