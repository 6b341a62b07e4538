//! What every store does, and what it says of itself.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Instant;

use mixdata::Map;
use mixprops_schema::Declaration;
use mixprops_text::{RecordText, Revision};

use crate::error::Result;
use crate::model::{
    Ancestry, AuditKey, Departures, Descent, Digest, Event, Ledger, Lineage, Origin, SaveReport,
    Transition,
};
use crate::sidecar::{FileContent, Inventory, Owner, RecordFile};

/// Keeps one namespace's records and history. The caller holds the records in a [`Ledger`], so
/// reads never reach a store.
pub trait Store: Send {
    /// Inspects what is stored, and repairs whatever a crash or a failure left. The store is then
    /// loaded, unless its history is damaged.
    fn load(&mut self) -> Result<History>;

    /// Whether the store is loaded, and its files are still as it left them.
    fn is_loaded(&mut self, depth: Depth) -> Result<bool>;

    /// Makes all of the transitions durable, or none of them. Only
    /// [`OutcomeUnknown`](crate::StoreError::OutcomeUnknown) leaves it open which.
    fn commit(&mut self, transitions: &[Transition]) -> Result<()>;

    /// Sets a damaged history aside, and begins one in which `records` are adopted, from `text` if
    /// the store has a file. The store must be loaded afterwards.
    fn begin_new_history(
        &mut self,
        text: Option<&RecordText>,
        records: Vec<(String, Map)>,
        origin: &Origin,
    ) -> Result<()>;

    /// Does work that commits put off, and says when there will be more. `ledger` is the state
    /// after the last commit. It waits for a lock only under [`Scope::All`].
    fn maintain(&mut self, ledger: &Ledger, scope: Scope, now: Instant) -> Result<Option<Instant>>;

    /// The files whose change calls for a look, if it has any.
    fn watched_paths(&self) -> Option<WatchedPaths>;

    /// Its hold on its sidecar, unless it keeps nothing on disk.
    fn owner(&mut self) -> Option<&mut Owner>;

    /// The store as one whose file a person may edit, if it is one.
    fn editable(&mut self) -> Option<&mut dyn EditableStore> {
        None
    }
}

/// A store whose records are in a file that a person may edit.
pub trait EditableStore {
    /// That file.
    fn file(&self) -> &RecordFile;

    /// Spares the next load its own listings, by an inventory that is newer than the store. `None` takes
    /// that back.
    fn heed(&mut self, inventory: Option<&Inventory>);

    /// The hash of the file as last accepted; `None` if there has been no file.
    fn accepted_hash(&self) -> Option<Digest>;

    /// Whether the file is, byte for byte, as last accepted.
    fn is_unchanged(&self) -> Result<bool>;

    /// The text as last accepted or, before it has been read, its copy.
    fn accepted_text(&self) -> Result<Cow<'_, [u8]>>;

    /// Where a `save` comes from, given the present records.
    fn trace(&self, save: &[u8], ledger: &Ledger) -> Result<Ancestry>;

    /// Takes a save in, with the events that lead to it from `ledger`, and returns the report that
    /// is kept of it. No save means that there is no file, which is fine without records.
    fn accept(
        &mut self,
        save: Option<Accepted>,
        transitions: &[Transition],
        ledger: &Ledger,
    ) -> Result<Option<SaveReport>>;

    /// Whether someone has written to a file after it was displaced, and closed it.
    fn has_late_save(&self) -> bool;

    /// The first such save, to accept or to shelve, with its ancestry if it has one.
    fn late_save(&mut self, ledger: &Ledger) -> Result<Option<(Vec<u8>, Option<Ancestry>)>>;

    /// Keeps that save as a conflict copy.
    fn shelve_late_save(&mut self) -> Result<()>;
}

/// A save that is to count.
pub struct Accepted {
    /// Its text.
    pub text: RecordText,
    /// Its hash.
    pub hash: Digest,
    /// Its line, if this history issued it.
    pub line: Option<Revision>,
    /// How it stands to the accepted text.
    pub descent: Descent,
    /// The text with the writes that it lacked, unless there are none.
    pub merged: Option<Box<Merged>>,
    /// What to tell the operator. The store names the copy.
    pub report: Option<SaveReport>,
}

impl Accepted {
    /// What the file is to hold, but for its line.
    pub fn into_text(self) -> RecordText {
        self.merged.map_or(self.text, |merged| merged.text)
    }
}

/// A save with the writes that it lacked.
pub struct Merged {
    /// What the file is to hold, but for its line.
    pub text: RecordText,
    /// Where the save differs from that.
    pub departures: Departures,
    /// Whether some change of the save's is left out, as its record had been deleted.
    pub is_partial: bool,
}

/// A namespace at one moment, seen from outside its daemon.
pub struct Inspection {
    /// What its history says.
    pub history: History,
    /// Its record file, if it is kept in one.
    pub file: Option<FileContent>,
    /// Whether someone has that file open for writing.
    pub is_open: bool,
    /// Whether a save that was written to a displaced file waits to be merged.
    pub has_late_save: bool,
    /// Where that file comes from.
    pub ancestry: Ancestry,
}

/// What a journal or a database amounts to.
pub struct History {
    /// How far it can be believed.
    pub standing: Standing,
    /// The records. A journal has their secrets masked, unless the file is as last accepted. A
    /// damaged journal has no records, and a damaged database has those that it holds now.
    pub ledger: Ledger,
    /// The last events, oldest first.
    pub events: Vec<Event>,
    /// How many events it has in all.
    pub retained: usize,
    /// The key for hashes and tokens; a stand-in if a journal is not sound.
    pub audit_key: AuditKey,
    /// Where the record file stands in it; `None` if it knows nothing of revision lines.
    pub lineage: Option<Lineage>,
}

/// How far a history can be believed.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// There is none, so the next start begins one.
    Absent,
    /// Its chain holds.
    Sound {
        /// The hash of the record file as last accepted, if there has been one.
        file: Option<Digest>,
    },
    /// It, or its key, is damaged or has been replaced, as the text says.
    Damaged(String),
}

impl Standing {
    /// The hash of the record file as last accepted, if that is known.
    pub fn accepted_hash(&self) -> Option<Digest> {
        match self {
            Self::Sound { file } => *file,
            _ => None,
        }
    }
}

impl History {
    /// How many of `events` come before the last gap, which events that changed nothing have left.
    pub fn before_last_gap(&self) -> usize {
        let is_gap = |pair: &[Event]| pair[0].nseq + 1 != pair[1].nseq;
        self.events
            .windows(2)
            .rposition(is_gap)
            .map_or(0, |at| at + 1)
    }

    /// One with no record and no event.
    pub(crate) fn empty(
        standing: Standing,
        declaration: &Declaration,
        audit_key: AuditKey,
    ) -> Self {
        Self {
            standing,
            ledger: Ledger::new(declaration),
            events: Vec::new(),
            retained: 0,
            audit_key,
            lineage: None,
        }
    }
}

/// How closely a store looks for what others have done to its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// As much as every write can afford.
    Quick,
    /// At the metadata of all of them.
    Metadata,
    /// At the whole chain of its history, whatever the metadata says.
    Chain,
}

/// How much put-off work to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Only what keeps disk use bounded; writers are waiting.
    Urgent,
    /// Also what has waited long enough.
    Due,
    /// All of it, as before closing.
    All,
}

impl Scope {
    /// Whether it takes in work that is `due` then.
    pub fn includes(self, due: Instant, now: Instant) -> bool {
        self == Self::All || (self == Self::Due && due <= now)
    }
}

/// The files of a namespace that others may change.
#[derive(Clone, Debug)]
pub struct WatchedPaths {
    /// The record file, if there is one.
    pub file: Option<PathBuf>,
    /// Files that seldom change, all in one folder.
    pub companions: Vec<PathBuf>,
    /// A file in that folder that nobody else opens for writing.
    pub fence: PathBuf,
    /// Files that each commit changes, so that it is enough to look at them now and then.
    pub polled: Vec<PathBuf>,
}
