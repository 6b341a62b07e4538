//! What a commit writes: the text of a daemon's write or of a merge, and what is kept beside it.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;

use mixprops_schema::StaleSaves;
use mixprops_text::{RecordText, RecordWrite, Revision};

use super::commit::Commit;
use super::displaced::DisplacedFiles;
use super::live::Pages;
use crate::disk::{Appends, FileInfo, MAX_FILE_BYTES};
use crate::error::{Result, StoreError};
use crate::journal::Journal;
use crate::model::{
    Descent, Digest, Intake, Issuer, Ledger, Mark, SaveOutcome, SaveReport, Transition, Verb,
    encode,
};
use crate::parallel::{RECORD_BYTES, both};
use crate::paths::name_of;
use crate::sidecar::{CommitLock, CopyKind, Keep, RecordFile, Vault};
use crate::store::{Accepted, History};

/// A journal that takes appends, and the record file as it knows it.
pub(super) struct Loaded {
    pub(super) journal: Journal,
    /// The journal's hash of the record file; `None` if there has been no file.
    pub(super) accepted_hash: Option<Digest>,
    /// That file's line, if this history issued it.
    pub(super) line: Option<Revision>,
    /// That file, once it has been read.
    pub(super) text: Option<RecordText>,
    /// Its metadata when it was last found to have that text, until a commit has gone by that.
    pub(super) seen: Cell<Option<FileInfo>>,
    /// The last event's number.
    nseq: u64,
    /// The text before the commit in progress. It is a field so that its memory is reused.
    previous_text: String,
}

impl Loaded {
    pub(super) fn new(journal: Journal, history: &History, text: Option<RecordText>) -> Self {
        Self {
            journal,
            accepted_hash: history.standing.accepted_hash(),
            line: history.lineage.as_ref().and_then(|it| it.line),
            text,
            seen: Cell::default(),
            nseq: history.ledger.nseq,
            previous_text: String::new(),
        }
    }
}

/// A store with its commit lock, and the transitions that it is to make durable.
pub(super) struct Writing<'a> {
    pub(super) lock: &'a CommitLock,
    pub(super) file: &'a RecordFile,
    pub(super) loaded: &'a mut Loaded,
    pub(super) displaced: &'a mut DisplacedFiles,
    pub(super) pages: &'a mut Pages,
    pub(super) vault: &'a mut Vault,
    pub(super) appends: Appends,
    pub(super) transitions: &'a [Transition],
}

impl Writing<'_> {
    /// Splices the transitions into the accepted text, and swaps that in.
    pub(super) fn splice(mut self) -> Result<()> {
        let old_hash = self
            .loaded
            .accepted_hash
            .filter(|_| self.loaded.text.is_some());
        let mut text = self
            .loaded
            .text
            .take()
            .map_or_else(|| self.first_text(), Ok)?;
        let mut previous = std::mem::take(&mut self.loaded.previous_text);
        text.as_str().clone_into(&mut previous);
        let old = old_hash.map(|hash| (previous.as_bytes(), hash));
        let (file, transitions, keep) = (self.file, self.transitions, self.secrets_to_keep());
        let (vault, key) = (&*self.vault, self.loaded.journal.key());
        let tell = || {
            let mut events = Vec::with_capacity(transitions.len());
            let told = transitions.iter().map(|transition| {
                let event = transition.told(&file.declaration().schema, key);
                events.push(encode(&event)?);
                Ok((transition, event))
            });
            vault
                .lines_of(keep, key, told)
                .map(|secrets| (events, secrets))
        };
        let (told, edited) = both(transitions.len() * RECORD_BYTES, tell, || {
            self.edit(&mut text)
        });
        let committed = edited.and(told).and_then(|(events, secrets)| match old {
            Some((_, hash)) if previous == text.as_str() => self.commit(None).append(Some(hash)),
            _ => {
                self.vault.add(self.lock, &secrets)?;
                self.swap(old, &mut text, events, None)
            }
        });
        self.loaded.text = match committed {
            Ok(()) => {
                self.loaded.nseq = self.nseq();
                Some(text)
            }
            Err(_) => old.and_then(|(old, _)| {
                Some(RecordText::parse(self.file.format(), old.to_vec()).ok()?.0)
            }),
        };
        self.loaded.previous_text = previous;
        committed
    }

    /// Makes `save` the accepted text or, if it was merged, puts that in its place.
    pub(super) fn take_in(
        mut self,
        save: Option<Accepted>,
        ledger: &Ledger,
    ) -> Result<Option<SaveReport>> {
        let Some(mut save) = save else {
            self.commit(None).append(None)?;
            (self.loaded.accepted_hash, self.loaded.text) = (None, None);
            return Ok(None);
        };
        let displaced = match &save.descent {
            Descent::Late(name) => Some((name.clone(), save.hash)),
            _ => self
                .pages
                .secure_edit(self.file, &save.text)
                .map(|()| None)?,
        };
        self.keep_copies(&mut save)?;
        let secrets = self.vault.lines(
            self.secrets_to_keep(),
            self.loaded.journal.key(),
            self.transitions,
        )?;
        self.vault.add(self.lock, &secrets)?;
        drop(secrets);
        let Accepted {
            text,
            hash,
            line,
            descent,
            merged,
            report,
        } = save;
        let (merged, departures) = merged.map(|it| (it.text, it.departures)).unzip();
        let mut mark = Mark::exact(line, self.nseq());
        if let Some(departures) = departures {
            let steps = self.transitions.iter();
            let steps = steps.filter(|it| departures.records.contains_key(&*it.event.key));
            let changed: HashMap<_, _> = steps
                .map(|it| (&*it.event.key, it.record.as_ref()))
                .collect();
            let record = |key: &str| {
                let record = changed.get(key).copied().unwrap_or_else(|| ledger.get(key));
                record.map(|it| &it.content)
            };
            let (schema, key) = (&self.file.declaration().schema, self.loaded.journal.key());
            mark = mark.departing(departures, record, schema, key);
        }
        let orphaned_at =
            (descent == Descent::Orphan).then(|| self.file.sidecar().host().clock.timestamp());
        let is_late = displaced.is_some();
        let intake = Some(Box::new(Intake {
            mark,
            displaced,
            report: report.clone(),
            orphaned_at,
        }));
        let bytes = text.as_str().as_bytes();
        self.loaded.text = Some(match merged {
            merged if is_late => {
                let (mut merged, live) = (
                    merged.unwrap_or_else(|| text.clone()),
                    self.accepted()?.into_owned(),
                );
                let old = self.loaded.accepted_hash.map(|hash| (&*live, hash));
                self.swap(old, &mut merged, self.events()?, intake)?;
                self.displaced.dismiss_late_save(bytes);
                merged
            }
            Some(mut merged) => self
                .swap(Some((bytes, hash)), &mut merged, self.events()?, intake)
                .map(|()| merged)?,
            None => {
                match *self.pages {
                    Pages::Sound => self.commit(intake).append(Some(hash))?,
                    // The same bytes go in afresh.
                    Pages::Suspect => {
                        let events = self.events()?;
                        self.commit(intake)
                            .replace(Some((bytes, hash)), bytes, line, events)?;
                    }
                }
                (*self.pages, self.loaded.accepted_hash, self.loaded.line) =
                    (Pages::Sound, Some(hash), line);
                text
            }
        });
        self.loaded.nseq = self.nseq();
        Ok(report)
    }

    /// Keeps the text that `save` replaces, and the save itself if it does not go in as it is.
    fn keep_copies(&self, save: &mut Accepted) -> Result<()> {
        let (lock, sidecar, format) = (self.lock, self.file.sidecar(), self.file.format());
        let (saved, replaced) = (save.text.as_str().as_bytes(), self.accepted()?);
        let mut copy = None;
        if !replaced.is_empty() && *replaced != *saved {
            copy = Some(sidecar.keep_next(lock, CopyKind::BeforeEdit, format, &replaced)?);
        }
        if save.merged.as_ref().is_some_and(|it| it.is_partial) {
            copy = Some(sidecar.keep_conflict(
                lock,
                &format!("save-{:.10}", save.hash),
                format,
                saved,
            )?);
        } else if save
            .report
            .as_ref()
            .is_some_and(|it| it.outcome == SaveOutcome::Merged)
        {
            copy = Some(sidecar.keep_next(lock, CopyKind::Merged, format, saved)?);
        }
        if let Some(report) = &mut save.report {
            report.copy = copy.as_deref().map(name_of);
        }
        Ok(())
    }

    fn secrets_to_keep(&self) -> Keep {
        // A file that is adopted has overwritten nothing, and no editor has an older text.
        match self.loaded.accepted_hash {
            None => Keep::Former,
            Some(_) => Keep::FormerAndNew,
        }
    }

    /// The events, encoded.
    fn events(&self) -> Result<Vec<String>> {
        let (schema, key) = (&self.file.declaration().schema, self.loaded.journal.key());
        self.transitions
            .iter()
            .map(|it| encode(&it.told(schema, key)))
            .collect()
    }

    /// Gives `text` a new line, and puts it in place of `old`.
    fn swap(
        &mut self,
        old: Option<(&[u8], Digest)>,
        text: &mut RecordText,
        events: Vec<String>,
        intake: Option<Box<Intake>>,
    ) -> Result<()> {
        let line = match self.file.declaration().stale_saves {
            StaleSaves::Merge => Some(
                self.loaded
                    .journal
                    .key()
                    .issue(Issuer::Daemon, self.nseq())?,
            ),
            _ => None,
        };
        text.set_revision(line);
        if text.as_str().len() as u64 > MAX_FILE_BYTES {
            return Err(self.unstorable(&format!(
                "it would grow past the limit of {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        let hash = self
            .commit(intake)
            .replace(old, text.as_str().as_bytes(), line, events)?;
        (*self.pages, self.loaded.accepted_hash, self.loaded.line) =
            (Pages::Sound, Some(hash), line);
        Ok(())
    }

    fn commit(&mut self, intake: Option<Box<Intake>>) -> Commit<'_> {
        Commit {
            lock: self.lock,
            file: self.file,
            seen: self.loaded.seen.take(),
            journal: &mut self.loaded.journal,
            displaced: self.displaced,
            transitions: self.transitions,
            intake,
            appends: self.appends,
        }
    }

    /// Brings `text` in line with the transitions, touching nothing else.
    fn edit(&self, text: &mut RecordText) -> Result<()> {
        let transitions = self.transitions.iter();
        let writes = transitions.filter(|it| it.event.verb != Verb::Complete);
        let writes = writes.map(|Transition { event, old, record }| RecordWrite {
            key: &event.key,
            renamed_from: event.renamed_from.as_deref(),
            old: old.as_ref().map(|old| &old.content.fields),
            new: record.as_ref().map(|new| &new.content.fields),
        });
        let written = self.file.layout().write(text, writes);
        written.map_err(|error| self.unstorable(&error.summary()))
    }

    /// A new file, keeping only those of its defaults that the first transition sets.
    fn first_text(&self) -> Result<RecordText> {
        let (mut text, defaults) = self.file.template()?;
        let record = self
            .transitions
            .first()
            .and_then(|first| first.record.as_ref());
        let is_set =
            |name: &&str| record.is_some_and(|record| record.content.fields.contains_key(name));
        for name in defaults.keys().filter(|name| !is_set(name)) {
            text.remove(name)
                .map_err(|error| self.unstorable(&error.summary()))?;
        }
        Ok(text)
    }

    fn accepted(&self) -> Result<Cow<'_, [u8]>> {
        accepted_text(self.file, Some(self.loaded))
    }

    /// Where the history will be after the commit.
    fn nseq(&self) -> u64 {
        self.transitions
            .last()
            .map_or(self.loaded.nseq, |last| last.event.nseq)
    }

    fn unstorable(&self, why: &str) -> StoreError {
        StoreError::Unstorable(format!(
            "cannot write to {}: {why}",
            self.file.path().display()
        ))
    }
}

/// The text as last accepted or, before it has been read, its copy.
pub(super) fn accepted_text<'a>(
    file: &RecordFile,
    loaded: Option<&'a Loaded>,
) -> Result<Cow<'a, [u8]>> {
    match loaded.and_then(|it| it.text.as_ref()) {
        Some(text) => Ok(text.as_str().as_bytes().into()),
        None => file.accepted_copy().map(Cow::from),
    }
}
