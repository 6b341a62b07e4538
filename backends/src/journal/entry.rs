//! What the journal's entries say.

use mixprops_text::Revision;
use serde::{Deserialize, Serialize};

use crate::clock::Timestamp;
use crate::disk::Outcome;
use crate::error::Result;
use crate::model::{Content, Digest, Intake, Lifecycle, Lineage, Mark, Record, encode};

/// The kind of an entry. A journal is a snapshot (`Records` to `Checkpoint`), written atomically, and then appends.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Head {
    /// Its items are `[key, record]`.
    Records,
    /// Its items are [`Buried`].
    Tombstones,
    /// Its items undo events that are older than the retained ones.
    Trail,
    /// Its items are the marks of earlier texts of the record file.
    Marks,
    /// Its items are the retained events, whose effect the snapshot already has.
    History,
    Checkpoint(Box<Checkpoint>),
    /// Its items are events that needed no write to the record file, which has this hash.
    Commit {
        file: Option<Digest>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        intake: Option<Box<Intake>>,
    },
    /// Its items are events that count once `Done` follows.
    Intent(Intent),
    Done,
    Abort,
}

impl Head {
    /// One value of Mix. A lone string is no document, so it is written as the item of a list.
    pub(crate) fn encode(&self) -> Result<String> {
        let list = encode(&(self,))?;
        Ok(list[1..list.len() - 1].trim().to_owned())
    }
}

impl From<Outcome> for Head {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Landed => Self::Done,
            Outcome::Aborted => Self::Abort,
        }
    }
}

/// Closes a snapshot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) nseq: u64,
    pub(crate) audit_epoch: u64,
    /// The hash of the record file as last accepted.
    pub(crate) file: Option<Digest>,
    /// The fields that are masked throughout this journal.
    pub(crate) secrets: Vec<String>,
    /// The commits whose displaced files are still there.
    pub(crate) lingering: Vec<Intent>,
    /// The fingerprint of the key of the history that this one took over from.
    pub(crate) follows: Option<Digest>,
    /// The trail and the events reach back to the records at this `nseq`.
    #[serde(default)]
    pub(crate) horizon: u64,
    #[serde(default)]
    pub(crate) lineage: Lineage,
}

/// A swap of the record file that is about to happen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Intent {
    /// The hash of the file to displace; `None` when it is being created.
    pub(crate) old: Option<Digest>,
    pub(crate) new: Digest,
    /// The name of the staged file, beside the record file.
    pub(crate) staged: String,
    /// The revision line of the new text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<Revision>,
    /// The save that the new text is a merge of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) intake: Option<Box<Intake>>,
    /// Once it has an outcome, the records of the text that is left under the staged name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) left: Option<Box<Mark>>,
}

impl Intent {
    /// Whether `hash` is that of one of its two texts.
    pub(crate) fn is_about(&self, hash: Digest) -> bool {
        self.old == Some(hash) || self.new == hash
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Buried {
    pub(crate) version: u64,
    pub(crate) key: String,
    pub(crate) at: Timestamp,
}

/// A [`Record`] with its content passed over.
#[derive(Deserialize)]
pub(super) struct RecordHead {
    version: u64,
    hash: Digest,
    #[serde(default)]
    lifecycle: Option<Lifecycle>,
}

impl From<RecordHead> for Record {
    fn from(head: RecordHead) -> Self {
        Self {
            version: head.version,
            hash: head.hash,
            lifecycle: head.lifecycle,
            content: Content::default(),
        }
    }
}
