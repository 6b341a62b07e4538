//! A record as a store knows it, with and without its secrets.

use mixdata::Map;
use mixprops_schema::{Schema, same_record};
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::digest::{AuditKey, Digest};

/// How far the provisioning of a record in a Saga namespace has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lifecycle {
    /// Its `after_set` hook has not returned yet.
    Provisioning,
    /// The hook succeeded.
    Active,
    /// The hook failed.
    Failed {
        /// What the hook reported.
        reason: String,
    },
}

impl Lifecycle {
    /// `provisioning`, `active` or `failed`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Provisioning => "provisioning",
            Self::Active => "active",
            Self::Failed { .. } => "failed",
        }
    }

    /// Why it failed, if it did.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Failed { reason } => Some(reason),
            _ => None,
        }
    }
}

/// One version of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Starts at 1 and rises with each event for the key.
    pub version: u64,
    /// The hash of the content, secrets included.
    pub hash: Digest,
    /// Present in a Saga namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lifecycle: Option<Lifecycle>,
    /// The fields.
    pub content: Content,
}

impl Record {
    /// Whether some of its values are known only by their masks.
    pub fn is_masked(&self) -> bool {
        self.content.is_masked()
    }

    /// Whether `fields` are this record's, whatever their order and spelling.
    pub fn has_fields(&self, key: &str, fields: &Map, audit_key: &AuditKey) -> bool {
        if self.is_masked() {
            audit_key.of_record(key, fields) == self.hash
        } else {
            same_record(&self.content.fields, fields)
        }
    }

    /// The reason for a failed saga was cleared only of the secrets of its time.
    pub(crate) fn withhold_reason(&mut self) {
        if let Some(Lifecycle::Failed { reason }) = &mut self.lifecycle {
            "withheld, because a field has since become secret".clone_into(reason);
        }
    }

    /// This version with other content.
    pub fn with_content(&self, content: Content) -> Self {
        Self {
            version: self.version,
            hash: self.hash,
            lifecycle: self.lifecycle.clone(),
            content,
        }
    }

    /// A copy that is fit for a history.
    pub fn masked(&self, key: &str, schema: &Schema, audit_key: &AuditKey) -> Self {
        self.with_content(self.content.masked(key, schema, audit_key))
    }
}
