//! The files that swaps push aside. An operator's save may have landed in one at the last instant,
//! or may still be landing through a descriptor that was open before. So none is deleted while it has
//! a writer, and one that has changed is handed on as a late save.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::disk::{FileInfo, tag_of};
use crate::error::{IoContext, Result};
use crate::journal::{Intent, Outline};
use crate::model::AuditKey;
use crate::paths::{folder_of, name_of};
use crate::sidecar::{CommitLock, RecordFile};
use crate::store::Scope;
use crate::timing::{LINGER, LINGER_UNSEEN};

/// Under a stream of commits the oldest go early, so that disk use stays bounded.
const MOST_FILES: usize = 64;
const MOST_BYTES: usize = 32 << 20;
/// The most files to keep for a writer that cannot be seen.
const MOST_UNSEEN: usize = 8;

/// The displaced files that are still there.
pub(super) struct DisplacedFiles {
    file: RecordFile,
    /// Those that wait for their first look, in the order in which they are due.
    fresh: VecDeque<Displaced>,
    /// Those that someone has open for writing, or may have.
    in_use: Vec<Displaced>,
    /// Those that were written to, and closed.
    late: VecDeque<Displaced>,
    /// Whether an inventory has just found no staged file, so that there is no need to look.
    pub(super) is_known_clear: bool,
}

struct Displaced {
    path: PathBuf,
    intent: Intent,
    /// The content that needs no keeping, if it has had any such.
    known: Option<Checksum>,
    due: Instant,
    /// Its metadata at the last look, if the system will not say whether it has a writer.
    seen: Option<FileInfo>,
    /// When to give up on such a writer, once the file has been found to have nothing new.
    watched_until: Option<Instant>,
}

/// Enough to notice an accident, at a tenth of the cost of an HMAC.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Checksum {
    bytes: usize,
    crc: u32,
}

impl Checksum {
    pub(super) fn of(content: &[u8]) -> Self {
        let (bytes, crc) = (content.len(), crc32fast::hash(content));
        Self { bytes, crc }
    }
}

impl DisplacedFiles {
    pub(super) fn new(file: RecordFile) -> Self {
        Self {
            file,
            fresh: VecDeque::new(),
            in_use: Vec::new(),
            late: VecDeque::new(),
            is_known_clear: false,
        }
    }

    /// Adds the file at `path`. Unless it holds the `known` text, it holds a save.
    pub(super) fn add(&mut self, path: &Path, intent: &Intent, known: Option<Checksum>) {
        let now = self.file.sidecar().host().clock.now();
        let file = Displaced {
            path: path.to_owned(),
            intent: Intent {
                intake: None,
                ..intent.clone()
            },
            known,
            due: now + known.map_or(Duration::ZERO, |_| LINGER),
            seen: None,
            watched_until: None,
        };
        let position = self.fresh.partition_point(|other| other.due <= file.due);
        self.fresh.insert(position, file);
    }

    /// Adds those that the commits of a journal left, as a writer may still have one open.
    pub(super) fn recover(&mut self, outline: &Outline<'_>, key: &AuditKey) -> Result<()> {
        for path in self.strays()? {
            if let Some(intent) = outline.swaps.get(&name_of(&path))
                && let Some(content) = self.read(&path)?
            {
                let is_ours = intent.is_about(key.of_file(&content));
                self.add(&path, intent, is_ours.then(|| Checksum::of(&content)));
            }
        }
        Ok(())
    }

    /// The commits whose displaced files are still there.
    pub(super) fn intents(&self) -> impl Iterator<Item = &Intent> {
        let all = self.fresh.iter().chain(&self.in_use).chain(&self.late);
        all.map(|file| &file.intent)
    }

    /// Whether a file with this staged name is still there.
    pub(super) fn has(&self, name: &str) -> bool {
        self.intents().any(|intent| intent.staged == name)
    }

    /// Forgets the files with these staged names. Their commits may have no durable outcome, so
    /// they are the proof of it and must not be deleted.
    pub(super) fn leave_to_recovery(&mut self, is_proof: impl Fn(&str) -> bool) {
        self.fresh.retain(|file| !is_proof(&file.intent.staged));
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        let first = self.fresh.front().into_iter().chain(&self.in_use);
        first.map(|file| file.due).min()
    }

    pub(super) fn has_due(&self, scope: Scope, now: Instant) -> bool {
        self.next_due().is_some_and(|due| scope.includes(due, now))
    }

    /// Looks at the oldest files early, if one more of this many `bytes` would be too much.
    pub(super) fn make_room(&mut self, _: &CommitLock, bytes: usize) {
        let mut oldest = Vec::new();
        while !self.fresh.is_empty() && self.has_no_room_for(bytes) {
            oldest.extend(self.fresh.pop_front());
        }
        let now = self.file.sidecar().host().clock.now();
        // A failure is met again, and reported, with the work that is put off.
        let _ = self.look_at(oldest, Scope::Urgent, now);
    }

    fn has_no_room_for(&self, bytes: usize) -> bool {
        let sizes = self.fresh.iter().skip(1).filter_map(|file| file.known);
        self.fresh.len() >= MOST_FILES
            || sizes.map(|it| it.bytes).sum::<usize>() + bytes > MOST_BYTES
    }

    /// Looks at the files that are due.
    pub(super) fn release(&mut self, _: &CommitLock, scope: Scope, now: Instant) -> Result<()> {
        let is_due = |file: &Displaced| scope.includes(file.due, now);
        let mut due = Vec::from_iter(self.in_use.extract_if(.., |file| is_due(file)));
        due.extend(std::iter::from_fn(|| {
            self.fresh.pop_front_if(|file| is_due(file))
        }));
        self.look_at(due, scope, now)
    }

    /// Deletes those of the `files` that nobody has used.
    fn look_at(&mut self, files: Vec<Displaced>, scope: Scope, now: Instant) -> Result<()> {
        let mut outcome = Ok(());
        for mut file in files {
            file.due = now + LINGER;
            match self.fate(&mut file, scope, now) {
                Ok(Fate::Gone) => {}
                Ok(Fate::Late) => self.late.push_back(file),
                fate => {
                    self.in_use.push(file);
                    outcome = outcome.and(fate.map(drop));
                }
            }
        }
        outcome
    }

    fn fate(&self, file: &mut Displaced, scope: Scope, now: Instant) -> Result<Fate> {
        let (disk, path) = (self.file.sidecar().disk(), &file.path);
        let has_writer = disk.has_writer(path);
        // It is another user's, if the system does tell of the file that we made.
        let is_unseen =
            has_writer.is_none() && scope != Scope::All && self.file.has_writer().is_some();
        let is_moving = is_unseen && {
            let Some(info) = disk.info_if_present(path)? else {
                return Ok(Fate::Gone);
            };
            file.seen.replace(info) != Some(info)
        };
        if has_writer == Some(true) || is_moving {
            file.watched_until = None;
            return Ok(Fate::InUse);
        }
        if file.watched_until.is_none() || !is_unseen {
            if self.has_save(file)? {
                return Ok(Fate::Late);
            }
            file.watched_until = Some(now + LINGER_UNSEEN);
        }
        let has_room = self.in_use.iter().filter(|it| it.seen.is_some()).count() < MOST_UNSEEN;
        if is_unseen && has_room && Some(now) < file.watched_until {
            return Ok(Fate::InUse);
        }
        self.file.sidecar().remove(path).map(|()| Fate::Gone)
    }

    fn has_save(&self, file: &Displaced) -> Result<bool> {
        // In pieces first, as fresh memory for a large file costs more than reading it.
        if let Some(known) = file.known {
            let (disk, mut crc) = (self.file.sidecar().disk(), crc32fast::Hasher::new());
            let scanned = disk.scan(&file.path, known.bytes, &mut |piece| {
                crc.update(piece);
                true
            });
            if scanned.at("read", &file.path)?.is_some() {
                return Ok(crc.finalize() != known.crc);
            }
        }
        let content = self.read(&file.path)?;
        Ok(content.is_some_and(|it| Some(Checksum::of(&it)) != file.known))
    }

    pub(super) fn has_late_save(&self) -> bool {
        !self.late.is_empty()
    }

    /// The name and the content of the first file that holds a late save.
    pub(super) fn late_save(&mut self) -> Result<Option<(String, Vec<u8>)>> {
        while let Some(file) = self.late.front() {
            match self.read(&file.path)? {
                Some(content) => return Ok(Some((file.intent.staged.clone(), content))),
                None => drop(self.late.pop_front()),
            }
        }
        Ok(None)
    }

    /// That save is safe elsewhere. Its writer may have more to add, if it cannot be seen.
    pub(super) fn dismiss_late_save(&mut self, content: &[u8]) {
        if let Some(mut file) = self.late.pop_front() {
            (file.known, file.due) = (
                Some(Checksum::of(content)),
                self.file.sidecar().host().clock.now(),
            );
            self.in_use.push(file);
        }
    }

    /// Removes what crashes and failures left. Every intent must have a durable outcome, since
    /// until then these files are the proof of it.
    pub(super) fn sweep(&self, lock: &CommitLock) -> Result<()> {
        let sidecar = self.file.sidecar();
        // Most often there is none, and then one listing is enough.
        if !self.staged_where(|_| true)?.is_empty() {
            self.strays()?
                .iter()
                .try_for_each(|path| sidecar.remove(path))?;
            for copy in self.file.clear_abandoned(lock)? {
                self.file.warn_of_conflict(&copy);
            }
        }
        sidecar.sweep(lock)
    }

    /// With no history to say what they are, any of the strays may hold an operator's save.
    pub(super) fn set_strays_aside(&self, lock: &CommitLock) -> Result<()> {
        for path in self.strays()? {
            if let Some(content) = self.read(&path)? {
                let name = name_of(&path);
                self.file
                    .sidecar()
                    .set_aside(lock, name.trim_start_matches('.'), &content)?;
            }
        }
        Ok(())
    }

    /// Whether a command, which may have been killed, has staged files beside the record file.
    pub(super) fn has_commands_files(&self) -> Result<bool> {
        Ok(!self.staged_where(|tag| tag.contains('.'))?.is_empty())
    }

    /// Only names of exactly a daemon's making: an editor's dotfile is not ours to delete.
    fn strays(&self) -> Result<Vec<PathBuf>> {
        self.staged_where(|tag| tag.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    }

    /// The staged files beside the record file, but for those that are listed here.
    fn staged_where(&self, has_tag: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
        if self.is_known_clear {
            return Ok(Vec::new());
        }
        let target = self.file.target()?;
        let folder = folder_of(&target);
        let mut names = self.file.sidecar().list(folder)?;
        names.retain(|name| {
            tag_of(&target, name).is_some_and(&has_tag)
                && !self.intents().any(|it| it.staged == *name)
        });
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        self.file.sidecar().disk().read_if_present(path)
    }
}

enum Fate {
    Gone,
    InUse,
    Late,
}
