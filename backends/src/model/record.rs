//! A record as a store knows it, with and without its secrets.

use std::collections::BTreeMap;
use std::fmt;

use mixdata::Map;
use mixprops_schema::{Schema, same_record, same_value};
use serde::{Deserialize, Serialize};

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

/// The fields of a record, without its primary key. A secret may be known only by its mask.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// The fields whose values are known.
    pub fields: Map,
    /// The masks of the others.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub masks: BTreeMap<String, Digest>,
}

impl Content {
    /// Content with every value known.
    pub fn plain(fields: Map) -> Self {
        let masks = BTreeMap::new();
        Self { fields, masks }
    }

    /// The names of all its fields, masked or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields
            .keys()
            .chain(self.masks.keys().map(String::as_str))
    }

    /// A copy that is fit for a history: each secret gives way to its mask.
    pub fn masked(&self, key: &str, schema: &Schema, audit_key: &AuditKey) -> Self {
        self.masked_part(|_| true, key, schema, audit_key)
    }

    /// The same of only the fields that are `wanted`.
    pub(super) fn masked_part(
        &self,
        wanted: impl Fn(&str) -> bool,
        key: &str,
        schema: &Schema,
        audit_key: &AuditKey,
    ) -> Self {
        let mut masks = self.masks.clone();
        masks.retain(|name, _| wanted(name));
        let mut fields = Map::with_capacity(self.fields.len());
        for (name, value) in self.fields.iter().filter(|(name, _)| wanted(name)) {
            if schema.is_public(name) {
                fields.insert(name, value.clone());
            } else {
                masks.insert(name.to_owned(), audit_key.of_secret(key, name, value));
            }
        }
        Self { fields, masks }
    }

    /// Makes the fields with these `names` as `other` has them, or unset.
    pub(crate) fn take_over(&mut self, names: &[String], other: &Self) {
        for name in names {
            match other.fields.get(name) {
                Some(value) => self.fields.insert(name, value.clone()),
                None => self.fields.remove(name),
            };
            match other.masks.get(name) {
                Some(mask) => self.masks.insert(name.clone(), *mask),
                None => self.masks.remove(name),
            };
        }
    }

    /// The names of the fields that differ in `new`, sorted.
    pub fn changed_fields(&self, key: &str, new: &Map, audit_key: &AuditKey) -> Vec<String> {
        let differs = |&(name, value): &(&str, _)| match self.fields.get(name) {
            Some(old) => !same_value(old, value),
            None => self.masks.get(name) != Some(&audit_key.of_secret(key, name, value)),
        };
        let removed = self.names().filter(|name| !new.contains_key(name));
        let set = new.iter().filter(differs).map(|(name, _)| name);
        let mut names: Vec<String> = set.chain(removed).map(str::to_owned).collect();
        names.sort_unstable();
        names
    }
}

/// Names only, since a value may be a secret.
impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = f.debug_set().entries(self.fields.keys()).finish();
        names.and_then(|()| write!(f, " and {} masked", self.masks.len()))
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
        !self.content.masks.is_empty()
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
