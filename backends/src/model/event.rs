//! An entry in a namespace's history. It holds no secret.

use std::sync::Arc;

use mixdata::Path;
use mixprops_schema::Schema;
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::digest::{AuditKey, Digest};
use super::origin::Origin;
use super::record::Record;
use crate::clock::Timestamp;

/// What brought an event about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    /// A caller's set.
    Set,
    /// A caller's delete.
    Delete,
    /// The end of a saga.
    Complete,
    /// A hand edit.
    Reconcile,
}

/// What an event did to its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// It did not exist before.
    Created,
    /// It exists before and after.
    Updated,
    /// It no longer exists.
    Deleted,
}

/// One step in the history of one record.
///
/// The numbers come first so that they can be salvaged from a damaged journal. What the events of a
/// large commit have in common, they share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Its place in the namespace's history, from 1.
    pub nseq: u64,
    /// How many records have been reconciled up to and including it.
    pub audit_epoch: u64,
    /// The version of the record, or of its tombstone, afterwards.
    pub version: u64,
    /// The record's key.
    pub key: String,
    /// What brought it about.
    pub verb: Verb,
    /// What it did.
    pub change: Change,
    /// When it was committed.
    pub at: Timestamp,
    /// Who did it.
    pub actor: Arc<str>,
    /// Why, in the caller's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Arc<str>>,
    /// Who acknowledged the hand edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged_by: Option<Arc<str>>,
    /// Who ran the command that made the hand edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_by: Option<Arc<str>>,
    /// The user who had logged in, if the caller or the command ran as another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<Arc<str>>,
    /// The last event of its transaction, if that is a later one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) transaction: Option<u64>,
    /// The key that its record had until the event before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// The fields that differ, secret or not, sorted.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub changed: Arc<[String]>,
    /// The specification's digest.
    pub audit_digest: Digest,
    /// The fields before. Of an update, only what it takes to make them from those afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<Box<Content>>,
    /// The record afterwards, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<Box<Record>>,
    /// What [`public_paths`](Self::public_paths) gives, if its values do not show that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paths: Option<Arc<[Path]>>,
}

impl Event {
    /// The `nseq` of the last event of its transaction or hand edit.
    pub fn transaction(&self) -> u64 {
        self.transaction.unwrap_or(self.nseq)
    }

    /// Who did it, and why.
    pub fn origin(&self) -> Origin {
        let owned = |text: &Option<Arc<str>>| text.as_deref().map(str::to_owned);
        Origin {
            actor: self.actor.to_string(),
            cause: owned(&self.cause),
            acknowledged_by: owned(&self.acknowledged_by),
            edited_by: owned(&self.edited_by),
            login: owned(&self.login),
        }
    }

    /// The innermost places that it changed, but for the secret ones.
    pub fn public_paths(&self) -> Arc<[Path]> {
        let (Some(new), None) = (&self.new, &self.paths) else {
            return self.paths.clone().unwrap_or_default();
        };
        let nothing = &Content::default();
        let old = self.old.as_deref().unwrap_or(nothing);
        old.public_paths(&new.content, &self.changed, &[]).into()
    }

    pub(super) fn has_changed(&self, name: &str) -> bool {
        self.changed.binary_search_by(|it| (**it).cmp(name)).is_ok()
    }

    /// Masks every secret among its values, which must be [whole](super::Rewind::undo_whole).
    pub fn mask_values(&mut self, schema: &Schema, audit_key: &AuditKey) {
        let new = self.new.as_mut().map(|record| &mut record.content);
        for content in self.old.as_deref_mut().into_iter().chain(new) {
            *content = content.masked(&self.key, schema, audit_key);
        }
    }
}
