//! Reads a namespace's history without changing it. A daemon that loads and a command that inspects
//! both go through this, so they cannot disagree about what a crash left.

use std::path::{Path, PathBuf};

use super::ancestry::{Tracer, at_a_glance, line_of};
use super::recovery::{self, Found};
use super::trust::Trusted;
use crate::disk::{MAX_FILE_BYTES, Outcome};
use crate::error::{IoContext, Result, StoreError};
use crate::journal::{Intent, Outline, Source, format_of};
use crate::model::{Ancestry, AuditKey, Digest, Event, Ledger};
use crate::paths::{folder_of, name_of};
use crate::sidecar::{CommitLock, RecordFile, is_operators_to_fix};
use crate::store::{History, Inspection, Standing};

/// The sidecar's files that vouch for one another.
pub(super) struct Evidence<'f> {
    file: &'f RecordFile,
    path: PathBuf,
    journal: Option<Source>,
    pub(super) key: Option<AuditKey>,
    /// How far a daemon had come when it found its journal damaged or replaced.
    pub(super) trusted: Option<Trusted>,
    /// The note that would say so, if it cannot be read.
    pub(super) damaged_note: Option<PathBuf>,
}

/// A journal whose chain holds.
pub(super) struct Chain<'e> {
    /// With its open intent concluded.
    pub(super) outline: Outline<'e>,
    pub(super) key: &'e AuditKey,
    /// What became of that intent, if there is one.
    pub(super) open_intent: Option<Outcome>,
}

/// Reads the history with its last `events` events, and the record file. It calls `has_read` before
/// the parsing, which takes most of the time.
pub(crate) fn inspect(
    file: &RecordFile,
    events: usize,
    has_read: impl FnOnce(),
) -> Result<Inspection> {
    let evidence = Evidence::read(file)?;
    let (chain, was_open, content) = (evidence.chain(), file.has_writer(), file.read()?);
    let is_open = [was_open, file.has_writer()].contains(&Some(true));
    has_read();
    let has_late_save = match &chain {
        Ok(Some(chain)) => chain.has_late_save(file)?,
        _ => false,
    };
    let traced = chain.and_then(|chain| {
        let Some(chain) = chain else {
            let history = evidence.unusable(Standing::Absent)?;
            return Ok((
                history,
                at_a_glance(file, content.bytes().and_then(line_of), None),
            ));
        };
        let history = chain.history(chain.outline.ledger(file.declaration())?, events)?;
        let edit = content
            .bytes()
            .filter(|it| chain.outline.file != Some(chain.key.of_file(it)));
        let ancestry = edit.map(|it| chain.tracer(file, &history.ledger).trace(line_of(it)));
        Ok((history, ancestry.transpose()?))
    });
    let (history, ancestry) =
        traced.or_else(|error| evidence.damaged_by(error).map(|it| (it, None)))?;
    Ok(Inspection {
        history,
        file: Some(content),
        is_open,
        has_late_save,
        ancestry: ancestry.unwrap_or_default(),
    })
}

/// The events that are kept, read with no lock. A commit at that moment may make it fail.
pub fn glance_at_events(file: &RecordFile) -> Result<Vec<Event>> {
    let evidence = Evidence::read(file)?;
    let Some(chain) = evidence.chain()? else {
        return Ok(Vec::new());
    };
    let ledger = chain.outline.ledger(file.declaration())?;
    Ok(chain.history(ledger, usize::MAX)?.events)
}

/// The ancestry that `text` would have if it were saved now. `ledger` is the history's.
pub fn trace(_: &CommitLock, file: &RecordFile, ledger: &Ledger, text: &[u8]) -> Result<Ancestry> {
    match Evidence::read(file)?.chain() {
        Ok(Some(chain)) => chain.tracer(file, ledger).trace(line_of(text)),
        Ok(None) | Err(StoreError::Damaged { .. }) => Ok(Ancestry::default()),
        Err(error) => Err(error),
    }
}

/// The displaced files that hold nothing but a text that the history had, and have no writer.
pub(crate) fn spent_files(_: &CommitLock, file: &RecordFile) -> Result<Vec<PathBuf>> {
    let evidence = Evidence::read(file)?;
    let chain = evidence
        .chain()?
        .filter(|chain| chain.open_intent.is_none());
    Ok(chain
        .map(|chain| chain.closed_displaced_files(file))
        .transpose()?
        .unwrap_or_default()
        .0)
}

impl<'f> Evidence<'f> {
    /// For a command.
    fn read(file: &'f RecordFile) -> Result<Self> {
        Self::of(file, Source::read(file.sidecar())?, None)
    }

    /// For the daemon. What it has `trusted` goes before what an earlier one noted.
    pub(super) fn open(file: &'f RecordFile, trusted: Option<Trusted>) -> Result<Self> {
        Self::of(file, Source::open(file.sidecar())?, trusted)
    }

    /// All the bytes of the journal, for when it is damaged.
    pub(super) fn journal_bytes(&self) -> Result<Option<Vec<u8>>> {
        let bytes = |source: &Source| Ok(source.get(0..source.len())?.to_vec());
        self.journal.as_ref().map(bytes).transpose()
    }

    fn of(file: &'f RecordFile, journal: Option<Source>, trusted: Option<Trusted>) -> Result<Self> {
        let sidecar = file.sidecar();
        let key = sidecar.read_key()?;
        let (trusted, damaged_note) = match sidecar.note() {
            _ if trusted.is_some() => (trusted, None),
            Err(StoreError::Damaged { path, .. }) => (None, Some(path)),
            noted => (noted?, None),
        };
        Ok(Self {
            file,
            path: sidecar.journal_file(),
            journal,
            key,
            trusted,
            damaged_note,
        })
    }

    /// `None` before the first start.
    pub(super) fn chain(&self) -> Result<Option<Chain<'_>>> {
        let (path, sidecar) = (&self.path, self.file.sidecar());
        self.journal.as_ref().map(format_of).transpose()?;
        if let Some(note) = &self.damaged_note {
            return Err(StoreError::damaged(
                note,
                "is damaged, so the journal may be an old one",
            ));
        }
        let (source, key) = match (&self.journal, &self.key) {
            (Some(source), Some(key)) => (source, key),
            (Some(_), None) => {
                return Err(StoreError::damaged(
                    &sidecar.key_file(),
                    "is missing or damaged",
                ));
            }
            (None, _) if self.trusted.is_none() => return Ok(None),
            (None, _) => return Err(StoreError::damaged(path, "was removed under the daemon")),
        };
        let mut outline = Outline::read(source, key, |_| true)?;
        let open_intent = outline
            .pending()
            .map(|intent| self.outcome_of(intent, key))
            .transpose()?;
        if let Some(outcome) = open_intent {
            outline.conclude(outcome)?;
        }
        if let Some(trusted) = self.trusted
            && !trusted.is_continued_by(&outline, key)?
        {
            return Err(StoreError::damaged(
                path,
                "was replaced or cut short under the daemon",
            ));
        }
        Ok(Some(Chain {
            outline,
            key,
            open_intent,
        }))
    }

    /// The history that `error` leaves, if that is damage; else the error.
    pub(super) fn damaged_by(&self, error: StoreError) -> Result<History> {
        match error {
            StoreError::Damaged { .. } => self.unusable(Standing::Damaged(error.to_string())),
            error => Err(error),
        }
    }

    /// Its key serves for tokens. That stays the same until the journal changes, and only who can
    /// read the sidecar can work it out.
    fn unusable(&self, standing: Standing) -> Result<History> {
        let fingerprint = self.trusted.map(|trusted| trusted.key).unwrap_or_default();
        // Not both: the daemon may note its distrust only after the operator has seen the token.
        let journal = self.journal_bytes()?.filter(|bytes| !bytes.is_empty());
        let stand_in = AuditKey::derived_from(journal.as_deref().unwrap_or(fingerprint.as_bytes()));
        Ok(History::empty(standing, self.file.declaration(), stand_in))
    }

    fn outcome_of(&self, intent: &Intent, key: &AuditKey) -> Result<Outcome> {
        if intent.old == Some(intent.new) {
            // A rewrite of a hand edit leaves no sign. The edit is there to be taken in again.
            return Ok(Outcome::Aborted);
        }
        let (file, disk) = (self.file, self.file.sidecar().disk());
        let find = |path: &Path| {
            let hash = match disk.read(path, MAX_FILE_BYTES) {
                Err(error) if is_operators_to_fix(&error) => Some(Digest::default()),
                read => read
                    .if_present()
                    .at("read", path)?
                    .map(|bytes| key.of_file(&bytes)),
            };
            Ok(Found::of(hash, intent))
        };
        let live = find(file.path())?;
        let staged = find(&folder_of(&file.target()?).join(&intent.staged))?;
        Ok(recovery::outcome(live, staged))
    }
}

/// To look for so many files is quicker than to list a large folder.
const FEW_SWAPS: usize = 32;

impl Chain<'_> {
    /// The displaced files with no writer: those that hold a text of the history's, and those that
    /// hold a save.
    fn closed_displaced_files(&self, file: &RecordFile) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let (disk, target, mut found) = (
            file.sidecar().disk(),
            file.target()?,
            (Vec::new(), Vec::new()),
        );
        // The folder is as large as the service, and the swaps are as many as its writes.
        let names = match self.outline.swaps.len() {
            0..=FEW_SWAPS => self.outline.swaps.keys().cloned().collect(),
            _ => file.sidecar().list(folder_of(&target))?,
        };
        for name in names {
            let path = folder_of(&target).join(&name);
            if let Some(intent) = self.outline.swaps.get(&name)
                && disk.has_writer(&path) != Some(true)
                && let Some(content) = disk.read_if_present(&path)?
            {
                let is_spent = intent.is_about(self.key.of_file(&content));
                if is_spent { &mut found.0 } else { &mut found.1 }.push(path);
            }
        }
        Ok(found)
    }

    /// Whether a displaced file holds a save that is neither merged nor kept as a conflict copy.
    fn has_late_save(&self, file: &RecordFile) -> Result<bool> {
        let copies = file.sidecar().conflict_copies()?;
        let is_kept = |save: &PathBuf| {
            copies
                .iter()
                .any(|copy| name_of(copy).contains(&name_of(save)[1..]))
        };
        Ok(!self.closed_displaced_files(file)?.1.iter().all(is_kept))
    }

    fn tracer<'a>(&'a self, file: &'a RecordFile, ledger: &'a Ledger) -> Tracer<'a> {
        Tracer {
            file,
            outline: &self.outline,
            key: self.key,
            ledger,
        }
    }

    /// The history whose state is `ledger`, with its last `events` events.
    pub(super) fn history(&self, ledger: Ledger, events: usize) -> Result<History> {
        Ok(History {
            standing: Standing::Sound {
                file: self.outline.file,
            },
            ledger,
            events: self.outline.last_events(events)?,
            retained: self.outline.events.len(),
            audit_key: self.key.clone(),
            lineage: (!self.outline.is_outdated()).then(|| self.outline.lineage.clone()),
        })
    }
}
