//! The store of `.mix` and `.toml` files: the operator's file, and a journal beside it.

mod accept;
mod commit;
mod compact;
mod deleted;
mod displaced;
mod distrust;
mod known;
mod litter;
mod record_file;
mod recover;
mod sighting;
mod splice;
mod survey;
mod swap;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::digest::Digest;
use crate::disk::Lock;
use crate::error::{IoContext, Result};
use crate::event::Transition;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::sidecar::Sidecar;
use crate::store::{Loaded, PropertyStore, Retention, Tidy};
use mixprops_text::RecordText;

pub use commit::STAGED_SUFFIX;
use deleted::DeletedSecrets;
use displaced::Displaced;
pub use record_file::RecordFile;
pub use sighting::{Found, MAX_FILE_BYTES, Sighting};
pub use survey::{History, Survey};
pub(crate) use swap::rename_without_replacing;

/// How long `accepted.mix` may lag, so that a run of writes rewrites it once.
const COPY_LAG: Duration = Duration::from_secs(1);

/// The owning process's access to a namespace in a file.
pub struct FileStore {
    file: RecordFile,
    service: String,
    retention: Retention,
    owner_lock: Lock,
    /// `None` before the first load, and after a failure.
    journal: Option<Journal>,
    /// What the journal held when we last trusted it, to notice one that has been replaced.
    last_seen: Option<distrust::Trusted>,
    /// An append failed, so the page cache may hold what the disk does not.
    journal_suspect: bool,
    /// The same of the record file, until a swap has replaced it.
    file_suspect: bool,
    /// Something failed, and may also have failed to clear up.
    may_have_litter: bool,
    /// The journal's hash of the record file; `None` if there has been no file.
    accepted_hash: Option<Digest>,
    /// The record file as last accepted, once it has been read.
    text: Option<RecordText>,
    /// The text before the commit in progress. It is a field so that its memory is reused.
    previous_text: String,
    displaced: VecDeque<Displaced>,
    deleted: DeletedSecrets,
    /// Since when `accepted.mix` lags.
    copy_lags_since: Option<Instant>,
}

impl FileStore {
    /// A store that is yet to be loaded. `owner_lock` comes from
    /// [`Sidecar::claim`].
    pub fn new(file: RecordFile, service: &str, retention: Retention, owner_lock: Lock) -> Self {
        Self {
            file,
            service: service.to_owned(),
            retention,
            owner_lock,
            journal: None,
            last_seen: None,
            journal_suspect: false,
            file_suspect: false,
            may_have_litter: false,
            accepted_hash: None,
            text: None,
            previous_text: String::new(),
            displaced: VecDeque::new(),
            deleted: DeletedSecrets::default(),
            copy_lags_since: None,
        }
    }

    /// Its paths.
    pub fn file(&self) -> &RecordFile {
        &self.file
    }

    /// Whether any version of the record file has been accepted.
    pub fn has_accepted_file(&self) -> bool {
        self.accepted_hash.is_some()
    }

    /// Whether the record file is, byte for byte, as last accepted.
    pub fn is_unchanged(&self) -> Result<bool> {
        let (disk, path) = (&self.file.sidecar.disk, &self.file.path);
        match &self.text {
            Some(text) => match disk.holds(path, text.as_str().as_bytes()) {
                Err(error) if sighting::is_operators_to_fix(&error) => Ok(false),
                held => held.at("read", path),
            },
            None => Ok(false),
        }
    }

    fn copy_accepted_text(&mut self) -> Result<()> {
        if let Some(text) = &self.text {
            let path = self.file.sidecar.accepted_file(self.file.format);
            (self.file.sidecar).write_if_different(&path, text.as_str().as_bytes())?;
        }
        self.copy_lags_since = None;
        Ok(())
    }
}

impl PropertyStore for FileStore {
    fn load(&mut self) -> Result<Loaded> {
        self.journal = None;
        self.text = None;
        self.reclaim_sidecar()?;
        let _lock = self.file.sidecar.lock_commits()?;
        self.recover()
    }

    fn is_loaded(&self) -> bool {
        self.journal.is_some()
    }

    fn commit(&mut self, transitions: &[Transition]) -> Result<()> {
        let _lock = self.file.sidecar.lock_commits()?;
        self.commit_locked(transitions)
            .inspect_err(|_| self.may_have_litter = true)?;
        self.note_trusted(transitions);
        Ok(())
    }

    fn tidy(&mut self, ledger: &Ledger, scope: Tidy) -> Result<()> {
        let copy_is_due = self.copy_lags_since.is_some_and(|since| match scope {
            Tidy::Urgent => false,
            Tidy::Due => since.elapsed() >= COPY_LAG,
            Tidy::All => true,
        });
        let compaction_is_due = self.has_outgrown_snapshot(scope);
        let sweep_is_due = scope == Tidy::All || (scope == Tidy::Due && self.may_have_litter);
        // They go with the copy, which has the secrets until it is rewritten.
        let secrets_are_due = self.is_loaded()
            && (copy_is_due || (scope != Tidy::Urgent && self.copy_lags_since.is_none()))
            && self
                .deleted
                .is_stale(&self.file.sidecar, ledger)
                .unwrap_or(false);
        let has_work = self.is_loaded()
            && (copy_is_due || secrets_are_due || compaction_is_due || sweep_is_due);
        if !has_work && !self.has_displaced_due(scope) {
            return Ok(());
        }
        let _lock = self.file.sidecar.lock_commits()?;
        // Even when unloaded: on a full disk, this is what makes room.
        self.release_displaced(scope)?;
        if !has_work {
            return Ok(());
        }
        let had_litter = std::mem::replace(&mut self.may_have_litter, true);
        if sweep_is_due {
            self.sweep()?;
        }
        if secrets_are_due {
            self.deleted.write(&self.file.sidecar, ledger)?;
        }
        if copy_is_due {
            self.copy_accepted_text()?;
        }
        if compaction_is_due {
            self.compact(ledger)?;
        }
        self.may_have_litter = had_litter && !sweep_is_due;
        Ok(())
    }

    fn has_chores(&self) -> bool {
        (self.is_loaded() && self.copy_lags_since.is_some()) || !self.displaced.is_empty()
    }

    fn sidecar(&self) -> Option<&Sidecar> {
        Some(&self.file.sidecar)
    }

    fn as_file(&mut self) -> Option<&mut FileStore> {
        Some(self)
    }
}
