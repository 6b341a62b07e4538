//! What the verbs return. Each serializes as it appears on the wire.

use mixdata::{Map, Value};
use mixprops_backends::Lifecycle;
use mixprops_schema::Violation;
use serde::{Deserialize, Deserializer, Serialize};

use super::OutageKind;

/// One record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GetReply {
    /// The namespace's name.
    pub namespace: String,
    /// The record's key.
    pub key: String,
    /// The record's version.
    pub version: u64,
    /// The last event that the read reflects.
    pub nseq: u64,
    /// The fields that are set, with defaults only if asked for; `None` if a `field_path` was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fields: Option<Map>,
    /// The value at the `field_path`, if one was given.
    #[serde(
        default,
        deserialize_with = "even_nil",
        skip_serializing_if = "Option::is_none"
    )]
    pub value: Option<Value>,
    /// Present if this comes from the last good state of a held or broken namespace.
    #[serde(rename = "state", default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<OutageKind>,
}

fn even_nil<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// One page of records, in key order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListReply {
    /// The namespace's name.
    pub namespace: String,
    /// The last event that the first page reflects. Watch from here to miss nothing.
    pub nseq: u64,
    /// The records.
    pub records: Vec<ListedRecord>,
    /// Where the next page starts; `None` on the last.
    pub next_cursor: Option<String>,
    /// Present if this comes from the last good state of a held or broken namespace.
    #[serde(rename = "state", default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<OutageKind>,
}

/// All records of a namespace at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExportReply {
    /// The namespace's name.
    pub namespace: String,
    /// The last event that it reflects.
    pub nseq: u64,
    /// As in a record file: a collection's records under their keys, or a singleton's fields.
    pub records: Map,
    /// Present if this comes from the last good state of a held or broken namespace.
    #[serde(rename = "state", default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<OutageKind>,
}

/// A record on a page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedRecord {
    /// Its key.
    pub key: String,
    /// Its version.
    pub version: u64,
    /// The fields that are set, with defaults only if asked for.
    pub fields: Map,
}

/// A set that is durable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "SetBody", try_from = "SetBody")]
#[non_exhaustive]
pub struct SetReply {
    /// The namespace's name.
    pub namespace: String,
    /// The record's key.
    pub key: String,
    /// The version that the set made. A saga's completion makes a later one.
    pub version: u64,
    /// The set's event.
    pub nseq: u64,
    /// Whether the record is new.
    pub created: bool,
    /// Whether it is new, or any field differs. A caller who may not read what it set is always told
    /// that it does.
    pub changed: bool,
    /// How the saga ended, in a Saga namespace.
    pub completion: Option<Completion>,
    /// What the record file could not keep, what an `after_set` hook reported in a Simple
    /// namespace, and the secrets that a replacing set dropped.
    pub warnings: Vec<String>,
}

/// The end of a saga.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Completion {
    /// The record's version afterwards.
    pub version: u64,
    /// The completion's event.
    pub nseq: u64,
    /// Active or failed.
    pub lifecycle: Lifecycle,
}

/// Both of the wire's shapes of a set's reply: the simple one, and a saga's.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SetBody {
    namespace: String,
    key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nseq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set_version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set_nseq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    complete_version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    complete_nseq: Option<u64>,
    #[serde(flatten, with = "super::wire_lifecycle")]
    lifecycle: Option<Lifecycle>,
    created: bool,
    changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl From<SetReply> for SetBody {
    fn from(reply: SetReply) -> Self {
        let (version, nseq) = (Some(reply.version), Some(reply.nseq));
        let common = Self {
            namespace: reply.namespace,
            key: reply.key,
            created: reply.created,
            changed: reply.changed,
            warnings: reply.warnings,
            ..Self::default()
        };
        match reply.completion {
            None => Self {
                version,
                nseq,
                ..common
            },
            Some(completion) => Self {
                set_version: version,
                set_nseq: nseq,
                complete_version: Some(completion.version),
                complete_nseq: Some(completion.nseq),
                lifecycle: Some(completion.lifecycle),
                ..common
            },
        }
    }
}

impl TryFrom<SetBody> for SetReply {
    type Error = &'static str;

    fn try_from(body: SetBody) -> Result<Self, Self::Error> {
        let completion = body
            .complete_version
            .zip(body.complete_nseq)
            .zip(body.lifecycle);
        Ok(Self {
            namespace: body.namespace,
            key: body.key,
            version: body.version.or(body.set_version).ok_or("no version")?,
            nseq: body.nseq.or(body.set_nseq).ok_or("no nseq")?,
            created: body.created,
            changed: body.changed,
            completion: completion.map(|((version, nseq), lifecycle)| Completion {
                version,
                nseq,
                lifecycle,
            }),
            warnings: body.warnings,
        })
    }
}

/// A delete that is durable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeleteReply {
    /// The namespace's name.
    pub namespace: String,
    /// The record's key.
    pub key: String,
    /// The wire has it, and it is always true.
    pub(crate) deleted: bool,
    /// The version that a set would have made.
    pub tombstone_version: u64,
    /// The delete's event.
    pub nseq: u64,
    /// What the record file could not keep, and what an `after_delete` hook reported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What a set would run into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ValidateReply {
    /// The namespace's name.
    pub namespace: String,
    /// The record's key.
    pub key: String,
    /// Empty if only a hook or a later write could stop the set.
    pub validation_errors: Vec<Violation>,
}
