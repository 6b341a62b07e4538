//! Reads a namespace's history without changing it. Recovery and the offline commands share this,
//! so they cannot disagree about what a crash left.

use std::path::PathBuf;

use super::RecordFile;
use super::distrust::Trusted;
use super::sighting::{MAX_FILE_BYTES, Sighting, is_operators_to_fix};
use crate::digest::{AuditKey, Digest};
use crate::disk::folder_of;
use crate::error::{IoContext, Result, StoreError};
use crate::event::Event;
use crate::journal::{Head, Intent, Outline};
use crate::ledger::Ledger;
use crate::sidecar::Sidecar;

/// A namespace's files at one moment, seen from outside the daemon.
pub struct Survey {
    /// What the journal says.
    pub history: History,
    /// The key for hashes and tokens; a stand-in unless the history is sound.
    pub audit_key: AuditKey,
    /// The record file.
    pub sighting: Sighting,
}

/// What a journal amounts to.
pub enum History {
    /// There is none, so the next start begins one.
    Absent,
    /// Its chain holds.
    Sound {
        /// The last-known state, with secrets masked.
        ledger: Ledger,
        /// The last events, oldest first.
        events: Vec<Event>,
        /// How many events it has in all.
        retained: usize,
        /// The hash of the record file as last accepted.
        file: Option<Digest>,
    },
    /// It, or its key, is damaged or has been replaced.
    Untrusted(StoreError),
}

/// The sidecar's files that vouch for one another.
pub(super) struct Evidence {
    pub(super) path: PathBuf,
    pub(super) journal: Option<Vec<u8>>,
    pub(super) key: Option<AuditKey>,
    /// How far a daemon had come when it found its journal damaged or replaced.
    pub(super) trusted: Option<Trusted>,
}

/// How an intent that had no outcome is settled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Settled {
    Landed,
    Aborted,
}

impl Settled {
    pub(super) fn head(self) -> Head {
        match self {
            Self::Landed => Head::Done,
            Self::Aborted => Head::Abort,
        }
    }
}

impl Evidence {
    /// A key for the token of a history that cannot be trusted. It stays the same until the
    /// journal changes, and only who can read the sidecar can work it out.
    pub(super) fn stand_in_key(&self) -> AuditKey {
        let fingerprint = self.trusted.map(|trusted| trusted.key).unwrap_or_default();
        // Not both: the daemon may learn of the damage only from the acknowledgement.
        let journal = self.journal.as_deref().filter(|bytes| !bytes.is_empty());
        AuditKey::derived_from(journal.unwrap_or(fingerprint.as_bytes()))
    }
}

impl RecordFile {
    /// Reads the history with its last `events` events, and the record file. The caller holds the
    /// commit lock.
    pub fn survey(&self, events: usize) -> Result<Survey> {
        self.survey_then(events, || ())
    }

    /// As [`survey`](Self::survey). It calls `release` once all is read and before the parsing,
    /// which takes most of the time and needs no lock.
    pub fn survey_then(&self, events: usize, release: impl FnOnce()) -> Result<Survey> {
        let evidence = self.evidence()?;
        let (outline, content) = (self.outline(&evidence), self.content()?);
        release();
        let sound = outline.and_then(|found| {
            let Some((outline, key, _)) = found else {
                return Ok(None);
            };
            let history = History::Sound {
                ledger: outline.ledger(&self.declaration)?,
                events: outline.last_events(events)?,
                retained: outline.events.len(),
                file: outline.file,
            };
            Ok(Some((history, key.clone())))
        });
        let (history, audit_key) = match sound {
            Ok(Some(sound)) => sound,
            Ok(None) => (History::Absent, evidence.stand_in_key()),
            Err(cause @ StoreError::Damaged { .. }) => {
                (History::Untrusted(cause), evidence.stand_in_key())
            }
            Err(error) => return Err(error),
        };
        let sighting = self.sight_content(content, &audit_key);
        Ok(Survey {
            history,
            audit_key,
            sighting,
        })
    }

    pub(super) fn evidence(&self) -> Result<Evidence> {
        Ok(Evidence {
            path: self.sidecar.journal_file(),
            journal: self.sidecar.read_journal()?,
            key: self.sidecar.read_key()?,
            trusted: self.read_distrust()?,
        })
    }

    /// The journal with any open intent settled; `None` before the first start.
    pub(super) fn outline<'a>(
        &self,
        evidence: &'a Evidence,
    ) -> Result<Option<(Outline<'a>, &'a AuditKey, Option<Settled>)>> {
        let path = &evidence.path;
        let Some(bytes) = &evidence.journal else {
            return match evidence.trusted {
                Some(_) => Err(StoreError::damaged(path, "was removed under the daemon")),
                None => Ok(None),
            };
        };
        let Some(key) = &evidence.key else {
            self.sidecar.check_format()?;
            return Err(StoreError::damaged(
                &self.sidecar.key_file(),
                "is missing or damaged",
            ));
        };
        let mut outline = Outline::read(path, bytes, key)?;
        let settled = outline
            .pending()
            .map(|intent| self.settle(intent, key))
            .transpose()?;
        if settled == Some(Settled::Landed) {
            outline.count_pending();
        }
        if evidence
            .trusted
            .is_some_and(|trusted| !trusted.is_continued_by(&outline, key))
        {
            return Err(StoreError::damaged(
                path,
                "was replaced or cut short under the daemon",
            ));
        }
        Ok(Some((outline, key, settled)))
    }

    /// The swap happened if and only if something shows that it did.
    fn settle(&self, intent: &Intent, key: &AuditKey) -> Result<Settled> {
        let hash_of = |path: &std::path::Path| match self.sidecar.disk.read(path, MAX_FILE_BYTES) {
            Err(error) if is_operators_to_fix(&error) => Ok(Some(Digest::default())),
            read => Ok(read
                .if_present()
                .at("read", path)?
                .map(|bytes| key.of_file(&bytes))),
        };
        let live = hash_of(&self.path)?;
        let staged = hash_of(&folder_of(&self.target()?).join(&intent.staged))?;
        let conflict = Sidecar::conflict_name(&intent.staged, self.format);
        let landed = if intent.old == Some(intent.new) {
            // A rewrite of a hand edit leaves no sign. The edit is there to be taken in again.
            false
        } else if intent.old.is_some() && live == intent.old {
            // Swapped and put back by hand; or else a power cut undid the swap, though perhaps
            // not a save into the new file, which then lies under the staged name.
            staged == intent.old
        } else {
            live == Some(intent.new)
                || staged.is_some_and(|hash| hash != intent.new)
                || self.sidecar.copy_names()?.contains(&conflict)
        };
        Ok(if landed {
            Settled::Landed
        } else {
            Settled::Aborted
        })
    }

    /// The file that the record file's name leads to; the name itself if it leads nowhere.
    pub fn target(&self) -> Result<PathBuf> {
        let target = match self.sidecar.disk.resolve(&self.path).if_present() {
            Err(error) if is_operators_to_fix(&error) => None,
            resolved => resolved.at("resolve", &self.path)?,
        };
        Ok(target.unwrap_or_else(|| self.path.clone()))
    }
}
