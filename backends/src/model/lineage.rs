//! What a history remembers of the texts of its record file, so that a save can be traced to the
//! text that it was made from. Nothing here that is stored holds a secret.

use std::collections::BTreeMap;

use mixprops_schema::Schema;
use mixprops_text::Revision;
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::digest::{AuditKey, Digest};
use super::event::Event;
use crate::clock::Timestamp;

/// The records of some text of the file: those of a place in the history, but for its departures.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// The text's revision line. It comes first, so that a search need not parse every mark.
    pub(crate) line: Option<Revision>,
    pub(crate) nseq: u64,
    #[serde(default, skip_serializing_if = "Departures::is_empty")]
    pub(crate) departures: Departures,
    /// The departures at keys where the history has a record too, by what differs from that.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) variants: BTreeMap<String, Variant>,
    /// Events that the text has, though their commit was aborted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ahead: Vec<Event>,
}

impl Mark {
    /// That of a text which has just the records that the history had at `nseq`.
    pub(crate) fn exact(line: Option<Revision>, nseq: u64) -> Self {
        Self {
            line,
            nseq,
            ..Self::default()
        }
    }

    /// That of a text with these `departures` from the records at `nseq`, which `record` gives. It
    /// is fit for a history.
    pub(crate) fn departing<'r>(
        mut self,
        departures: Departures,
        record: impl Fn(&str) -> Option<&'r Content>,
        schema: &Schema,
        audit_key: &AuditKey,
    ) -> Self {
        (self.departures.writes, self.departures.renames) = (departures.writes, departures.renames);
        for (key, mut former) in departures.records {
            if let Some((content, there)) = former.content.as_ref().zip(record(&key)) {
                let changed = there.changed_fields(&key, &content.fields, audit_key);
                let [_, part] = Content::parts([there, content], &changed, &key, schema, audit_key);
                let is_deleted = former.is_deleted;
                let variant = Variant {
                    changed,
                    part,
                    is_deleted,
                };
                self.variants.insert(key, variant);
            } else {
                former.mask(&key, schema, audit_key);
                self.departures.records.insert(key, former);
            }
        }
        self
    }
}

/// A [`Former`] that is told by how it differs from another record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Variant {
    changed: Vec<String>,
    part: Content,
    is_deleted: bool,
}

impl Variant {
    /// What it makes of that `record`.
    pub(crate) fn of(&self, mut record: Content) -> Former {
        record.take_over(&self.changed, &self.part);
        Former {
            content: Some(record),
            is_deleted: self.is_deleted,
        }
    }
}

/// Where the records of a text differ from those of the history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Departures {
    /// What the text has at each such key.
    pub records: BTreeMap<String, Former>,
    /// The present key of each record that it has under a former one, with that.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub renames: BTreeMap<String, String>,
    /// How many writes that comes to.
    pub writes: usize,
}

impl Departures {
    pub(crate) fn is_empty(&self) -> bool {
        self.records.is_empty() && self.renames.is_empty()
    }
}

/// What an earlier text has at a key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Former {
    /// The record, if it has one.
    pub content: Option<Content>,
    /// Whether that record has been deleted since. One that has its key now is another.
    pub is_deleted: bool,
}

impl Former {
    /// Makes it fit for a history.
    pub(crate) fn mask(&mut self, key: &str, schema: &Schema, audit_key: &AuditKey) {
        self.content = self
            .content
            .take()
            .map(|it| it.masked(key, schema, audit_key));
    }
}

/// A save that a commit takes in. From then on it is the base of those with the same origin.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Intake {
    pub(crate) mark: Mark,
    /// If it was found in a displaced file, that file's name and hash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) displaced: Option<(String, Digest)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) report: Option<SaveReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) orphaned_at: Option<Timestamp>,
}

/// Where the record file stands in its history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lineage {
    /// The line of the accepted text, if this history issued it.
    pub line: Option<Revision>,
    /// What became of the last hand edit, if it met writes that its author had not seen.
    pub last_save: Option<SaveReport>,
    /// If the last hand edit was the adoption of a file with another history's line, when that was.
    pub orphaned_at: Option<Timestamp>,
}

/// What became of a save that met writes which its author had not seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SaveReport {
    /// How it went in.
    pub outcome: SaveOutcome,
    /// How many of those writes still stand.
    pub kept_writes: usize,
    /// How many it overrode.
    pub undone_writes: usize,
    /// The first of the paths at which both sides had changed the value.
    pub clashes: Vec<String>,
    /// The name, among the sidecar's copies, of a merged save or of the file that a save replaced.
    pub copy: Option<String>,
    /// The number of its first event.
    pub first_nseq: u64,
}

/// How a save went in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SaveOutcome {
    /// Only what the person changed took effect.
    Merged,
    /// It was taken whole.
    Replaced,
}
