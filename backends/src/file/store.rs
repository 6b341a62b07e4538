//! The owning process's access to a namespace in a file.

use std::time::{Duration, Instant};

use mixdata::Map;
use mixprops_text::RecordText;

use super::commit::Commit;
use super::displaced::DisplacedFiles;
use super::evidence::{Chain, Evidence};
use super::live::Pages;
use super::load::{Repair, known_records};
use super::trust::Trusted;
use crate::disk::{MAX_FILE_BYTES, discard};
use crate::error::{IoContext, Result, StoreError};
use crate::journal::Journal;
use crate::model::{Content, Digest, Ledger, Origin, Retention, Transition, Verb};
use crate::sidecar::{Acknowledgement, CommitLock, Owner, RecordFile, Vault, is_operators_to_fix};
use crate::store::{Accepted, Depth, EditableStore, History, Scope, Store, WatchedPaths};
use crate::timing::{COPY_LAG, LOCK_WAIT, SHORT_LOCK_WAIT};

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
}

enum Phase {
    Unloaded,
    /// Unloaded, with a journal that must be written anew.
    JournalFailed,
    Loaded(Box<Loaded>),
}

struct Loaded {
    journal: Journal,
    /// The journal's hash of the record file; `None` if there has been no file.
    accepted_hash: Option<Digest>,
    /// The record file as last accepted, once it has been read.
    text: Option<RecordText>,
    /// The text before the commit in progress. It is a field so that its memory is reused.
    previous_text: String,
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
            file,
            owner,
            retention,
            phase: Phase::Unloaded,
            trusted: None,
            pages: Pages::Sound,
            vault: Vault::default(),
            copy_due: None,
            needs_sweep: false,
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

    fn resume(
        &mut self,
        lock: &CommitLock,
        chain: &Chain<'_>,
    ) -> Result<(Journal, History, Option<RecordText>)> {
        let (file, outline) = (self.file.clone(), &chain.outline);
        let declaration = file.declaration();
        let must_rewrite = matches!(self.phase, Phase::JournalFailed)
            || outline.has_other_secrets(&declaration.schema);
        let known = if must_rewrite || self.pages == Pages::Suspect {
            None
        } else {
            known_records(&file, chain)?
        };
        let (ledger, text) = known.unzip();
        let ledger = ledger.map_or_else(|| outline.ledger(declaration), Ok)?;
        let mut history = chain.history(ledger, declaration.replay_window.events)?;
        self.displaced.recover(lock, outline, chain.key)?;
        if outline.has_new_secret(&declaration.schema) {
            history.ledger.withhold_reasons();
            for event in &mut history.events {
                event.mask(&declaration.schema, chain.key);
            }
        }
        let journal = if must_rewrite {
            self.repair(lock).rewrite(chain, &history.ledger)?
        } else {
            let resumed = self.repair(lock).resume(chain);
            resumed.inspect_err(|_| self.phase = Phase::JournalFailed)?
        };
        Ok((journal, history, text))
    }

    /// Splices the transitions into the accepted text, and swaps that in.
    fn write(&mut self, lock: &CommitLock, transitions: &[Transition]) -> Result<()> {
        let (file, loaded) = (&self.file, self.phase.loaded()?);
        let old_hash = loaded.accepted_hash.filter(|_| loaded.text.is_some());
        let mut text = loaded
            .text
            .take()
            .map_or_else(|| first_text(file, transitions.first()), Ok)?;
        text.as_str().clone_into(&mut loaded.previous_text);
        let old = old_hash.map(|hash| (loaded.previous_text.as_bytes(), hash));
        let (journal, displaced) = (&mut loaded.journal, &mut self.displaced);
        let commit = Commit {
            lock,
            file,
            journal,
            displaced,
            transitions,
        };
        let committed =
            splice(file, &mut self.vault, &mut text, transitions).and_then(|()| {
                match (old, text.as_str().as_bytes()) {
                    (Some((old, hash)), new) if old == new => {
                        commit.append(Some(hash)).map(|()| hash)
                    }
                    (old, new) => commit
                        .replace(old, new)
                        .inspect(|_| self.pages = Pages::Sound),
                }
            });
        match committed {
            Ok(hash) => (loaded.text, loaded.accepted_hash) = (Some(text), Some(hash)),
            Err(_) => {
                let reparsed =
                    old.and_then(|(old, _)| RecordText::parse(file.format(), old.to_vec()).ok());
                loaded.text = reparsed.map(|(text, _)| text);
            }
        }
        committed.map(drop)
    }

    fn record_edit(
        &mut self,
        lock: &CommitLock,
        edit: Option<&Accepted>,
        transitions: &[Transition],
    ) -> Result<()> {
        let (file, loaded) = (&self.file, self.phase.loaded()?);
        if let Some(edit) = edit {
            self.pages
                .secure_edit(lock, file, &edit.text, loaded.text.as_ref())?;
        }
        let (journal, displaced) = (&mut loaded.journal, &mut self.displaced);
        let commit = Commit {
            lock,
            file,
            journal,
            displaced,
            transitions,
        };
        match edit {
            // The same bytes go in afresh.
            Some(Accepted { text, hash }) if self.pages == Pages::Suspect => {
                let bytes = text.as_str().as_bytes();
                commit.replace(Some((bytes, *hash)), bytes)?;
                self.pages = Pages::Sound;
            }
            _ => commit.append(edit.map(|edit| edit.hash))?,
        }
        loaded.accepted_hash = edit.map(|edit| edit.hash);
        Ok(())
    }

    /// Takes note of how a commit of `transitions` went.
    fn conclude(&mut self, committed: Result<()>, transitions: &[Transition]) -> Result<()> {
        if self
            .phase
            .loaded()
            .is_ok_and(|loaded| loaded.journal.has_failed())
        {
            self.phase = Phase::JournalFailed;
        }
        committed.inspect_err(|_| self.needs_sweep = true)?;
        if let Some(trusted) = &mut self.trusted {
            trusted.follow(transitions);
        }
        self.schedule_copy();
        Ok(())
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
        let bytes = self.file.sidecar().read_journal()?.unwrap_or_default();
        let (outline, key) = (loaded.journal.outline(&bytes)?, loaded.journal.key());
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
            Evidence::read(&file, self.trusted)?,
            self.displaced.intents(),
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
        let (accepted_hash, previous_text) = (history.standing.accepted_hash(), String::new());
        self.phase = Phase::Loaded(Box::new(Loaded {
            journal,
            accepted_hash,
            text,
            previous_text,
        }));
        self.trusted = Some(Trusted::of(&history));
        discard(sidecar.disk(), &sidecar.note_file::<Trusted>());
        // It is tried again, and reported, with the other work that is put off.
        self.needs_sweep = self.displaced.sweep(lock).is_err();
        Ok(history)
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
        let lock = self.lock()?;
        let committed = self.write(&lock, transitions);
        self.conclude(committed, transitions)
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
        self.pages.secure_edit(lock, &file, text, None)?;
        let evidence = Evidence::read(&file, self.trusted)?;
        self.repair(lock)
            .begin_anew(&evidence, text, records, origin)
    }

    fn maintain(&mut self, ledger: &Ledger, scope: Scope, now: Instant) -> Result<Option<Instant>> {
        let time = self.file.sidecar().host().clock.timestamp();
        let journal = self.phase.loaded().ok().map(|loaded| &loaded.journal);
        // A writer compacts only when that is long overdue. Its reply would wait, and the allocator
        // keeps large buffers for each thread that has used some.
        let outgrown =
            |times| journal.is_some_and(|it| it.has_outgrown_snapshot(self.retention, times));
        let (wants_compaction, compacts) = (
            outgrown(1),
            outgrown(if scope == Scope::Urgent { 2 } else { 1 }),
        );
        let is_loaded = journal.is_some();
        let at_leisure = is_loaded && scope != Scope::Urgent;
        let copies = is_loaded && self.copy_due.is_some_and(|due| scope.includes(due, now));
        let sweeps = at_leisure && (self.needs_sweep || scope == Scope::All);
        // Until it is rewritten, the copy of the accepted text has the secrets.
        let writes_vault = (copies || (at_leisure && self.copy_due.is_none()))
            && self.vault.is_stale(ledger, time);

        if compacts || copies || sweeps || writes_vault || self.displaced.has_due(scope, now) {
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
            if writes_vault {
                self.vault.write(lock, &self.file, ledger, time)?;
            }
            if copies {
                if let Some(text) = &self.phase.loaded()?.text {
                    let (sidecar, bytes) = (self.file.sidecar(), text.as_str().as_bytes());
                    sidecar
                        .write_if_different(&sidecar.accepted_file(self.file.format()), bytes)?;
                }
                self.copy_due = None;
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
            left_over.then_some(now),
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

    fn accepted_hash(&self) -> Option<Digest> {
        match &self.phase {
            Phase::Loaded(loaded) => loaded.accepted_hash,
            _ => None,
        }
    }

    fn is_unchanged(&self) -> Result<bool> {
        let (disk, path) = (self.file.sidecar().disk(), self.file.path());
        let Phase::Loaded(loaded) = &self.phase else {
            return Ok(false);
        };
        match loaded
            .text
            .as_ref()
            .map(|text| disk.holds(path, text.as_str().as_bytes()))
        {
            Some(Err(error)) if is_operators_to_fix(&error) => Ok(false),
            held => held.unwrap_or(Ok(false)).at("read", path),
        }
    }

    fn accept(&mut self, edit: Option<Accepted>, transitions: &[Transition]) -> Result<()> {
        let is_news = edit.as_ref().map(|edit| edit.hash) != self.accepted_hash();
        let mut recorded = Ok(());
        if is_news || !transitions.is_empty() || self.pages == Pages::Suspect {
            let lock = self.lock()?;
            recorded = self.record_edit(&lock, edit.as_ref(), transitions);
        }
        self.conclude(recorded, transitions)?;
        self.phase.loaded()?.text = edit.map(|edit| edit.text);
        Ok(())
    }
}

/// Brings `text` in line with the transitions, touching nothing else.
fn splice(
    file: &RecordFile,
    vault: &mut Vault,
    text: &mut RecordText,
    transitions: &[Transition],
) -> Result<()> {
    let unstorable =
        |why| StoreError::Unstorable(format!("cannot write to {}: {why}", file.path().display()));
    for Transition { event, record } in transitions
        .iter()
        .filter(|it| it.event.verb != Verb::Complete)
    {
        vault.capture(file.layout(), text, event);
        let old_names = event.old.iter().flat_map(Content::names);
        let new = record.as_ref().map(|new| &new.content.fields);
        let written = file.layout().write(text, &event.key, old_names, new);
        written.map_err(|error| unstorable(error.summary()))?;
    }
    if text.as_str().len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(unstorable(format!(
            "it would grow past the limit of {limit} MiB"
        )));
    }
    Ok(())
}

/// A new file, keeping only those of its defaults that the `first` transition sets.
fn first_text(file: &RecordFile, first: Option<&Transition>) -> Result<RecordText> {
    let (mut text, defaults) = file.template()?;
    let record = first.and_then(|first| first.record.as_ref());
    let is_set =
        |name: &&str| record.is_some_and(|record| record.content.fields.contains_key(name));
    for name in defaults.keys().filter(|name| !is_set(name)) {
        text.remove(name)
            .map_err(|error| StoreError::Unstorable(error.summary()))?;
    }
    Ok(text)
}
