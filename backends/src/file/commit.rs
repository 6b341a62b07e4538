//! The commit protocol. `docs/storage.md` argues why a crash at each step is safe.

use mixprops_text::Revision;

use super::displaced::{Checksum, DisplacedFiles};
use crate::disk::{Appends, FileInfo, Outcome, Swap, discard, staged_path};
use crate::error::{Result, StoreError};
use crate::journal::{Head, Intent, Journal};
use crate::model::{Digest, Intake, Transition};
use crate::paths::name_of;
use crate::sidecar::{CommitLock, RecordFile};

/// Events on their way to the disk.
pub(super) struct Commit<'a> {
    pub(super) lock: &'a CommitLock,
    pub(super) file: &'a RecordFile,
    pub(super) journal: &'a mut Journal,
    pub(super) displaced: &'a mut DisplacedFiles,
    pub(super) transitions: &'a [Transition],
    /// The save that they come from, if any.
    pub(super) intake: Option<Box<Intake>>,
    pub(super) appends: Appends,
    /// The record file's metadata when it was found to hold the text that is to be replaced.
    pub(super) seen: Option<FileInfo>,
}

impl Commit<'_> {
    /// A commit that changes no text is one synced append. The record file has the hash `file`.
    pub(super) fn append(self, file: Option<Digest>) -> Result<()> {
        let appended = self.journal.append(
            self.lock,
            &Head::Commit {
                file,
                intake: self.intake,
            },
            self.transitions,
        );
        appended.map_err(|error| match self.journal.retract(self.lock) {
            Ok(()) => error,
            Err(_) => error.unknown_outcome(),
        })
    }

    /// Puts `new`, which has this `line`, in place of the `old` text with that hash, or creates the
    /// file. `events` are the transitions', encoded. Returns the new hash.
    pub(super) fn replace(
        mut self,
        old: Option<(&[u8], Digest)>,
        new: &[u8],
        line: Option<Revision>,
        events: Vec<String>,
    ) -> Result<Digest> {
        let (disk, target) = (self.file.sidecar().disk(), &self.file.writable_target()?);
        let ((old, old_hash), staged) = (old.unzip(), staged_path(target));
        let swap = Swap {
            disk,
            target,
            staged,
            old,
            seen: self.seen,
            new,
            appends: self.appends,
        };
        let (losses, (intent, entry, old_sum)) = swap.stage(self.file.initial_mode(), || {
            let intent = Intent {
                old: old_hash,
                new: self.journal.key().of_file(new),
                staged: name_of(&swap.staged),
                line,
                intake: self.intake.take(),
                left: None,
            };
            let entry = self.journal.seal_intent(intent.clone(), events);
            self.displaced
                .make_room(self.lock, old.map_or(0, <[u8]>::len));
            (intent, entry, old.map(Checksum::of))
        })?;
        let entry = entry.inspect_err(|_| discard(disk, &swap.staged))?;
        if let Err(error) = self.journal.intend(self.lock, &entry) {
            // Should the intent survive even so, recovery finds that it did not land.
            let _ = self.journal.retract(self.lock);
            discard(disk, &swap.staged);
            return Err(error);
        }
        if let Err(error) = swap.exchange() {
            if !swap.staged_holds(new).unwrap_or(false) {
                self.journal.fail();
                return Err(error.unknown_outcome());
            }
            // If this fails, so has the journal, and recovery comes to the same outcome.
            let _ = self.journal.append(self.lock, &Head::Abort, &[]);
            discard(disk, &swap.staged);
            return Err(error);
        }
        match self.conclude(&swap, &intent, old_sum) {
            Ok(Outcome::Landed) => {
                self.file.note_losses(losses);
                Ok(intent.new)
            }
            Ok(Outcome::Aborted) => Err(StoreError::Changed),
            Err(error) => {
                self.displaced
                    .leave_to_recovery(|name| name == intent.staged);
                self.journal.fail();
                Err(error.unknown_outcome())
            }
        }
    }

    /// Makes the swap and its outcome durable.
    fn conclude(
        &mut self,
        swap: &Swap<'_>,
        intent: &Intent,
        old_sum: Option<Checksum>,
    ) -> Result<Outcome> {
        let (outcome, displaced_text) = swap.confirm(|| false)?;
        if swap.old.is_some() {
            let known = match outcome {
                Outcome::Landed => displaced_text.and(old_sum),
                Outcome::Aborted => displaced_text.map(Checksum::of),
            };
            self.displaced.add(&swap.staged, intent, known);
        }
        self.journal.append(self.lock, &outcome.into(), &[])?;
        Ok(outcome)
    }
}
