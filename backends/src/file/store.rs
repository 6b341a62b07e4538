//! The owning process's access to a namespace in a file.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use mixdata::Map;
use mixprops_schema::ExternalEditPolicy;
use mixprops_text::RecordText;

use super::ancestry::{Tracer, at_a_glance, line_of};
use super::displaced::DisplacedFiles;
use super::evidence::{Chain, Evidence};
use super::live::Pages;
use super::load::{Repair, known_records, reveal_former_secrets};
use super::trust::Trusted;
use super::writing::{Loaded, Writing, accepted_text};
use crate::disk::{Appends, discard};
use crate::error::{IoContext, Result, StoreError};
use crate::journal::Journal;
use crate::model::{
    Ancestry, Descent, Digest, Ledger, Origin, Retention, Rewind, SaveReport, Transition,
};
use crate::sidecar::{
    Acknowledgement, CommitLock, CopyKind, Inventory, Owner, RecordFile, Vault, is_operators_to_fix,
};
use crate::store::{Accepted, Depth, EditableStore, History, Scope, Store, WatchedPaths};
use crate::timing::{COPY_LAG, LOCK_WAIT, SHORT_LOCK_WAIT};

/// After this many commits in a row have given way to a save, the next gives way to no append.
const MOST_YIELDS: usize = 2;

pub(crate) struct FileStore {
    file: RecordFile,
    owner: Owner,
    retention: Retention,
    phase: Phase,
    /// `None` until a history has been loaded.
    trusted: Option<Trusted>,
    pages: Pages,
    displaced: DisplacedFiles,
    vault: Vault,
    /// When the copy of the accepted text is to be rewritten, if it lags.
    copy_due: Option<Instant>,
    /// Whether a failure, or a command that was killed, may have left files behind.
    needs_sweep: bool,
    /// How many commits in a row have given way to a save.
    yields: usize,
}

enum Phase {
    Unloaded,
    /// Unloaded, with a journal that must be written anew.
    JournalFailed,
    Loaded(Box<Loaded>),
}

impl Phase {
    fn loaded(&mut self) -> Result<&mut Loaded> {
        match self {
            Self::Loaded(loaded) => Ok(loaded),
            _ => Err(StoreError::Stale),
        }
    }
}

impl FileStore {
    pub(crate) fn new(file: RecordFile, owner: Owner, retention: Retention) -> Self {
        Self {
            displaced: DisplacedFiles::new(file.clone()),
            vault: Vault::new(file.sidecar(), file.declaration()),
            file,
            owner,
            retention,
            phase: Phase::Unloaded,
            trusted: None,
            pages: Pages::Sound,
            copy_due: None,
            needs_sweep: false,
            yields: 0,
        }
    }

    fn repair<'a>(&'a mut self, lock: &'a CommitLock) -> Repair<'a> {
        Repair {
            lock,
            file: &self.file,
            displaced: &mut self.displaced,
            retention: self.retention,
        }
    }

    /// Brings the files to a sound state, and reads them.
    fn recover(&mut self) -> Result<History> {
        self.unload();
        let (lock, file) = (&self.owner.register()?, self.file.clone());
        let sidecar = file.sidecar();
        // A killed process leaves writes that can be read but are not yet durable.
        self.pages.sync(&file)?;
        sidecar
            .disk()
            .sync(sidecar.folder())
            .at("sync", sidecar.folder())?;
        let (evidence, waiting) = (
            Evidence::open(&file, self.trusted)?,
            Vec::from_iter(self.displaced.intents().cloned()),
        );
        let repaired = evidence.chain().and_then(|chain| match chain {
            Some(chain) => self.resume(lock, &chain),
            None => self
                .repair(lock)
                .begin(&evidence)
                .map(|(journal, history)| (journal, history, None)),
        });
        let (journal, history, text) = match repaired {
            Ok(repaired) => repaired,
            Err(error) => {
                self.displaced
                    .leave_to_recovery(|name| !waiting.iter().any(|it| it.staged == name));
                let history = evidence.damaged_by(error)?;
                self.trusted
                    .iter()
                    .try_for_each(|trusted| sidecar.write_note(trusted))?;
                return Ok(history);
            }
        };
        if text.is_some() {
            self.schedule_copy();
        }
        self.phase = Phase::Loaded(Box::new(Loaded::new(journal, &history, text)));
        self.trusted = Some(Trusted::of(&history));
        discard(sidecar.disk(), &sidecar.note_file::<Trusted>());
        // It is tried again, and reported, with the other work that is put off.
        self.needs_sweep = self.displaced.sweep(lock).is_err();
        Ok(history)
    }

    fn resume(
        &mut self,
        lock: &CommitLock,
        chain: &Chain<'_>,
    ) -> Result<(Journal, History, Option<RecordText>)> {
        let (file, outline) = (self.file.clone(), &chain.outline);
        let declaration = file.declaration();
        let must_rewrite = matches!(self.phase, Phase::JournalFailed)
            || outline.is_outdated()
            || outline.has_new_secret(&declaration.schema)
            || outline.has_former_secret(&declaration.schema);
        let known = if must_rewrite || self.pages == Pages::Suspect {
            None
        } else {
            known_records(&file, chain)?
        };
        let (ledger, text) = known.unzip();
        let ledger = ledger.map_or_else(|| outline.ledger(declaration), Ok)?;
        let mut history = chain.history(ledger, declaration.replay_window.events)?;
        self.displaced.recover(outline, chain.key)?;
        if outline.has_new_secret(&declaration.schema) {
            history.ledger.withhold_reasons();
            let mut rewind = Rewind::new(&history.ledger);
            for event in history.events.iter_mut().rev() {
                rewind.mask(event, &declaration.schema, chain.key);
            }
        }
        if outline.has_former_secret(&declaration.schema) {
            reveal_former_secrets(&file, chain, &mut history.ledger)?;
        }
        let journal = if must_rewrite {
            self.repair(lock).rewrite(chain, &history.ledger)?
        } else {
            let resumed = self.repair(lock).resume(chain);
            resumed.inspect_err(|_| self.phase = Phase::JournalFailed)?
        };
        history.lineage = Some(outline.lineage.clone());
        Ok((journal, history, text))
    }

    /// Has `work` commit the transitions, and takes note of how that went.
    fn write<T>(
        &mut self,
        transitions: &[Transition],
        work: impl FnOnce(Writing<'_>) -> Result<T>,
    ) -> Result<T> {
        let lock = &self.lock()?;
        // A displaced append could not wait for an acknowledgement.
        let is_open = self.file.declaration().external_edit_policy
            == ExternalEditPolicy::ReconcileAndContinue;
        let loaded = self.phase.loaded()?;
        let committed = work(Writing {
            lock,
            file: &self.file,
            loaded,
            displaced: &mut self.displaced,
            pages: &mut self.pages,
            vault: &mut self.vault,
            appends: if is_open && self.yields >= MOST_YIELDS {
                Appends::Displace
            } else {
                Appends::Yield
            },
            transitions,
        });
        if loaded.journal.has_failed() {
            self.phase = Phase::JournalFailed;
        }
        self.yields += usize::from(matches!(committed, Err(StoreError::Changed)));
        let result = committed.inspect_err(|_| self.needs_sweep = true)?;
        if let Some(trusted) = &mut self.trusted {
            trusted.follow(transitions);
        }
        self.schedule_copy();
        Ok(result)
    }

    fn loaded(&self) -> Result<&Loaded> {
        match &self.phase {
            Phase::Loaded(loaded) => Ok(loaded),
            _ => Err(StoreError::Stale),
        }
    }

    /// Reads the journal for `work`.
    fn with_tracer<T>(
        &self,
        ledger: &Ledger,
        work: impl FnOnce(Tracer<'_>) -> Result<T>,
    ) -> Result<T> {
        let (file, journal) = (&self.file, &self.loaded()?.journal);
        let (source, key) = (journal.source()?, journal.key());
        let outline = &journal.outline(&source, |name| self.displaced.has(name))?;
        let traced = work(Tracer {
            file,
            outline,
            key,
            ledger,
        })?;
        source.require_unchanged().map(|()| traced)
    }

    fn schedule_copy(&mut self) {
        let clock = &self.file.sidecar().host().clock;
        self.copy_due.get_or_insert_with(|| clock.now() + COPY_LAG);
    }

    /// The commit lock. A sidecar that is no longer ours unloads the store.
    fn lock(&mut self) -> Result<CommitLock> {
        self.owner.lock_commits().inspect_err(|error| {
            if matches!(error, StoreError::Stale) {
                self.unload();
            }
        })
    }

    fn unload(&mut self) {
        if let Phase::Loaded(_) = self.phase {
            self.phase = Phase::Unloaded;
        }
    }

    /// Any failure leaves one whole journal or the other.
    fn compact(&mut self, lock: &CommitLock, ledger: &Ledger) -> Result<()> {
        let Phase::Loaded(mut loaded) = std::mem::replace(&mut self.phase, Phase::Unloaded) else {
            return Ok(());
        };
        let (source, key) = (loaded.journal.source()?, loaded.journal.key());
        let outline = loaded
            .journal
            .outline(&source, |name| self.displaced.has(name))?;
        let rewritten = self.repair(lock).rewrite(
            &Chain {
                outline,
                key,
                open_intent: None,
            },
            ledger,
        );
        let compacted = rewritten.map(|journal| loaded.journal = journal);
        // A disk with no room for a second journal may still have room for appends.
        if compacted.is_ok() || loaded.journal.is_untouched().unwrap_or(false) {
            loaded.journal.put_off_compaction();
            self.phase = Phase::Loaded(loaded);
        }
        compacted
    }
}

impl Store for FileStore {
    fn load(&mut self) -> Result<History> {
        let history = self.recover();
        self.displaced.is_known_clear = false;
        history
    }

    fn is_loaded(&mut self, depth: Depth) -> Result<bool> {
        let Phase::Loaded(loaded) = &mut self.phase else {
            return Ok(false);
        };
        let journal = &mut loaded.journal;
        let mut is_as_left =
            (depth < Depth::Chain && journal.is_untouched()?) || journal.is_intact()?;
        if depth > Depth::Quick {
            is_as_left &= self.owner.is_registered()?;
            self.needs_sweep |= self.displaced.has_commands_files()?;
        }
        if !is_as_left {
            self.unload();
        }
        Ok(is_as_left)
    }

    fn commit(&mut self, transitions: &[Transition]) -> Result<()> {
        self.write(transitions, |writing| writing.splice())
            .inspect(|()| self.yields = 0)
    }

    fn begin_new_history(
        &mut self,
        text: Option<&RecordText>,
        records: Vec<(String, Map)>,
        origin: &Origin,
    ) -> Result<()> {
        let (lock, file, text) = (
            &self.lock()?,
            self.file.clone(),
            text.ok_or(StoreError::Changed)?,
        );
        self.pages.secure_edit(&file, text)?;
        let replaced = file.accepted_copy()?;
        if !replaced.is_empty() && replaced != text.as_str().as_bytes() {
            file.sidecar()
                .keep_next(lock, CopyKind::BeforeEdit, file.format(), &replaced)?;
        }
        let evidence = Evidence::open(&file, self.trusted)?;
        self.repair(lock)
            .begin_anew(&evidence, text, records, origin)
    }

    fn maintain(&mut self, ledger: &Ledger, scope: Scope, now: Instant) -> Result<Option<Instant>> {
        let journal = self.loaded().ok().map(|loaded| &loaded.journal);
        let wants_compaction = journal.is_some_and(|it| it.has_outgrown_snapshot(self.retention));
        // A writer compacts only when that is long overdue, since its reply would wait.
        let compacts = wants_compaction
            && (scope != Scope::Urgent || journal.is_some_and(|it| it.is_overdue(self.retention)));
        let is_loaded = journal.is_some();
        let at_leisure = is_loaded && scope != Scope::Urgent;
        let copies = is_loaded && self.copy_due.is_some_and(|due| scope.includes(due, now));
        let sweeps = at_leisure && (self.needs_sweep || scope == Scope::All);
        // Until the accepted text is copied, the vault may be all that has a new secret.
        let has_text = self.loaded().is_ok_and(|it| it.text.is_some());
        let may_prune = has_text && (copies || (at_leisure && self.copy_due.is_none()));
        let prunes = may_prune && self.vault.due_in() == Some(Duration::ZERO);

        if compacts || copies || sweeps || prunes || self.displaced.has_due(scope, now) {
            let patience = if scope == Scope::All {
                LOCK_WAIT
            } else {
                Duration::ZERO
            };
            let Some(lock) = &self.owner.lock_commits_within(patience)? else {
                return Ok(Some(now + SHORT_LOCK_WAIT));
            };
            // Even when unloaded: on a full disk, this is what makes room.
            self.displaced.release(lock, scope, now)?;
            let needed_sweep = std::mem::replace(&mut self.needs_sweep, true);
            if sweeps {
                self.displaced.sweep(lock)?;
            }
            if copies {
                if let Some(text) = &self.phase.loaded()?.text {
                    let (sidecar, bytes) = (self.file.sidecar(), text.as_str().as_bytes());
                    sidecar
                        .write_if_different(&sidecar.accepted_file(self.file.format()), bytes)?;
                }
                self.copy_due = None;
            }
            if prunes {
                self.vault
                    .prune(lock, self.phase.loaded()?.journal.key(), ledger)?;
            }
            if compacts {
                self.compact(lock, ledger)?;
            }
            self.needs_sweep = needed_sweep && !sweeps;
        }
        let left_over = is_loaded && (self.needs_sweep || (wants_compaction && !compacts));
        let deadlines = [
            self.displaced.next_due(),
            self.copy_due.filter(|_| is_loaded),
            self.vault
                .due_in()
                .filter(|_| has_text && self.copy_due.is_none())
                .and_then(|it| now.checked_add(it)),
            (left_over || self.displaced.has_late_save()).then_some(now),
        ];
        Ok(deadlines.into_iter().flatten().min())
    }

    fn watched_paths(&self) -> Option<WatchedPaths> {
        let sidecar = self.file.sidecar();
        Some(WatchedPaths {
            file: Some(self.file.path().to_owned()),
            companions: vec![
                sidecar.note_file::<Acknowledgement>(),
                sidecar.key_file(),
                sidecar.declaration_file(),
            ],
            fence: sidecar.owner_lock_file(),
            polled: vec![sidecar.journal_file()],
        })
    }

    fn owner(&mut self) -> Option<&mut Owner> {
        Some(&mut self.owner)
    }

    fn editable(&mut self) -> Option<&mut dyn EditableStore> {
        Some(self)
    }
}

impl EditableStore for FileStore {
    fn file(&self) -> &RecordFile {
        &self.file
    }

    fn heed(&mut self, inventory: Option<&Inventory>) {
        self.displaced.is_known_clear =
            inventory.is_some_and(|it| it.shows_nothing_staged(&self.file));
    }

    fn accepted_hash(&self) -> Option<Digest> {
        self.loaded().ok()?.accepted_hash
    }

    fn is_unchanged(&self) -> Result<bool> {
        let (disk, path) = (self.file.sidecar().disk(), self.file.path());
        let Phase::Loaded(loaded) = &self.phase else {
            return Ok(false);
        };
        let compare = |text: &RecordText| disk.info_if_holds(path, text.as_str().as_bytes());
        loaded.seen.set(None);
        match loaded.text.as_ref().map_or(Ok(None), compare) {
            Err(error) if is_operators_to_fix(&error) => {}
            seen => loaded.seen.set(seen.at("read", path)?),
        }
        Ok(loaded.seen.get().is_some())
    }

    fn accepted_text(&self) -> Result<Cow<'_, [u8]>> {
        accepted_text(&self.file, self.loaded().ok())
    }

    fn trace(&self, save: &[u8], ledger: &Ledger) -> Result<Ancestry> {
        let (loaded, written) = (self.loaded()?, line_of(save));
        match at_a_glance(
            &self.file,
            written,
            loaded.accepted_hash.map(|_| loaded.line),
        ) {
            Some(plain) => Ok(plain),
            None => self.with_tracer(ledger, |tracer| tracer.trace(written)),
        }
    }

    fn accept(
        &mut self,
        save: Option<Accepted>,
        transitions: &[Transition],
        ledger: &Ledger,
    ) -> Result<Option<SaveReport>> {
        let is_known = save.as_ref().map(|save| save.hash) == self.accepted_hash();
        let is_late = save
            .as_ref()
            .is_some_and(|save| matches!(save.descent, Descent::Late(_)));
        if is_known && !is_late && transitions.is_empty() && self.pages == Pages::Sound {
            self.phase.loaded()?.text = save.map(|save| save.text);
            self.schedule_copy();
            return Ok(None);
        }
        self.write(transitions, |writing| writing.take_in(save, ledger))
    }

    fn has_late_save(&self) -> bool {
        self.displaced.has_late_save()
    }

    fn late_save(&mut self, ledger: &Ledger) -> Result<Option<(Vec<u8>, Option<Ancestry>)>> {
        let Some((name, save)) = self.displaced.late_save()? else {
            return Ok(None);
        };
        let ancestry =
            self.with_tracer(ledger, |tracer| tracer.trace_late(&name, line_of(&save)))?;
        Ok(Some((save, ancestry)))
    }

    fn shelve_late_save(&mut self) -> Result<()> {
        if let Some((name, save)) = self.displaced.late_save()? {
            let (lock, file) = (&self.lock()?, &self.file);
            file.warn_of_conflict(&file.sidecar().keep_conflict(
                lock,
                &name,
                file.format(),
                &save,
            )?);
            self.displaced.dismiss_late_save(&save);
        }
        Ok(())
    }
}
