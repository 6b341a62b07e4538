//! What the watcher knows of one namespace's files.

use std::path::{Path, PathBuf};
use std::time::Instant;

use mixprops_backends::{FileInfo, Host, WatchedPaths, is_staged_for};
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind};

use super::activity::{Activity, Presence, Sign};

/// Only inotify says when a writer closes a file.
const CLOSES_ARE_REPORTED: bool = cfg!(target_os = "linux");

pub(super) struct Tracked {
    pub(super) id: usize,
    host: Host,
    paths: WatchedPaths,
    /// The record file as events name it, and each step from there if it is a symlink.
    names: Vec<PathBuf>,
    /// The folder of its companions, as events name it.
    companions_folder: Option<PathBuf>,
    /// Whether all of its folders are being watched.
    pub(super) is_notified: bool,
    pub(super) activity: Activity,
    /// Whether something has happened since the last look.
    needs_a_look: bool,
    /// How many of a gate's fences have come through.
    pub(super) fences: u64,
    /// The record file at the last sign.
    seen: Option<FileInfo>,
    /// The other files at the last look.
    others_seen: Vec<Option<FileInfo>>,
    exchange: Option<Exchange>,
}

/// The latest exchange of a staged file with the record file.
struct Exchange {
    /// Pairs the notification of the staged file's leaving with that of its arrival.
    cookie: usize,
    displaced: PathBuf,
}

impl Tracked {
    pub(super) fn new(id: usize, host: Host, paths: WatchedPaths) -> Self {
        let mut tracked = Self {
            id,
            host,
            paths,
            names: Vec::new(),
            companions_folder: None,
            is_notified: false,
            activity: Activity::default(),
            needs_a_look: false,
            fences: 0,
            seen: None,
            others_seen: Vec::new(),
            exchange: None,
        };
        (tracked.seen, tracked.others_seen) = (tracked.record_file(), tracked.others());
        tracked
    }

    /// Follows symlinks afresh, and says whether they lead elsewhere now. A namespace with no record
    /// file is only polled.
    pub(super) fn locate(&mut self) -> bool {
        let Some(file) = &self.paths.file else {
            return false;
        };
        let names = self.host.disk.link_chain(file);
        let folder = self.paths.fence.parent();
        let folder = folder.and_then(|folder| self.host.disk.resolve(folder).ok());
        let has_moved = names != self.names || folder != self.companions_folder;
        (self.names, self.companions_folder) = (names, folder);
        has_moved
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &Path> {
        self.names.iter().map(PathBuf::as_path)
    }

    pub(super) fn companions_folder(&self) -> Option<&Path> {
        self.companions_folder.as_deref()
    }

    /// The folders to watch for it.
    pub(super) fn folders(&self) -> impl Iterator<Item = &Path> {
        let parents = self.names.iter().filter_map(|name| name.parent());
        parents.chain(self.companions_folder.as_deref())
    }

    /// A file whose closing comes back as a notification, if there is one.
    pub(super) fn fence(&self) -> Option<&Path> {
        let is_watched = self.is_notified && self.companions_folder.is_some();
        (CLOSES_ARE_REPORTED && is_watched).then_some(&self.paths.fence)
    }

    pub(super) fn note(&mut self, sign: Sign) {
        self.seen = self.record_file();
        self.activity
            .note(sign, Presence::of(self.seen), self.host.clock.now());
        self.needs_a_look = true;
    }

    pub(super) fn take(&mut self, event: &Event, path: &Path) {
        let is_named = |other: &PathBuf| other.file_name() == path.file_name();
        if self.names.iter().any(|name| name == path) {
            let cookie = self.exchange.as_ref().map(|exchange| exchange.cookie);
            let is_exchange = cookie.is_some() && event.tracker() == cookie;
            self.note(if is_exchange {
                Sign::Touched
            } else {
                self.sign_of(event.kind, path)
            });
        } else if path.parent() != self.companions_folder.as_deref() {
            self.follow_staged(event, path);
        } else if is_named(&self.paths.fence) && event.kind.is_access() {
            self.fences += 1;
        } else if is_named(&self.paths.fence) || self.paths.companions.iter().any(is_named) {
            self.note_companion();
        }
    }

    fn note_companion(&mut self) {
        self.activity.note_companion(self.host.clock.now());
        self.needs_a_look = true;
    }

    /// A commit that displaces a save swaps it back, so its writer is still to be waited for.
    fn follow_staged(&mut self, event: &Event, path: &Path) {
        if !self
            .names
            .last()
            .is_some_and(|target| is_staged_for(target, path))
        {
            return;
        }
        let is_displaced = self
            .exchange
            .as_ref()
            .is_some_and(|it| it.displaced == path);
        match (event.kind, event.tracker()) {
            (EventKind::Modify(ModifyKind::Name(RenameMode::From)), Some(cookie)) => {
                let displaced = path.to_owned();
                self.exchange = Some(Exchange { cookie, displaced });
            }
            (EventKind::Modify(ModifyKind::Data(_)) | EventKind::Access(_), _) if is_displaced => {
                self.note(self.sign_of(event.kind, path));
            }
            // Perhaps by a command that was killed, and left it behind.
            (EventKind::Access(_), _) if !self.needs_a_look => self.note_companion(),
            _ => {}
        }
    }

    /// When it will need a look, if something has happened.
    pub(super) fn due_at(&self, now: Instant) -> Option<Instant> {
        self.needs_a_look.then(|| self.activity.look_at(now))
    }

    pub(super) fn take_if_due(&mut self, now: Instant) -> bool {
        let is_due = self.due_at(now) == Some(now);
        if is_due {
            self.needs_a_look = false;
            self.activity.note_look();
            self.others_seen = self.others();
        }
        is_due
    }

    /// Notes a change of the record file whose notification is late, or will never come.
    pub(super) fn check_record_file(&mut self) -> bool {
        let has_changed = self.record_file() != self.seen;
        if has_changed {
            self.note(Sign::Touched);
        }
        has_changed
    }

    pub(super) fn check_others(&mut self) {
        self.needs_a_look |= self.others() != self.others_seen;
    }

    fn record_file(&self) -> Option<FileInfo> {
        self.host.disk.info(self.paths.file.as_ref()?).ok()
    }

    fn others(&self) -> Vec<Option<FileInfo>> {
        let WatchedPaths {
            companions,
            fence,
            polled,
            ..
        } = &self.paths;
        let paths = companions.iter().chain(polled).chain([fence]);
        paths.map(|path| self.host.disk.info(path).ok()).collect()
    }

    fn sign_of(&self, kind: EventKind, path: &Path) -> Sign {
        let disk = &self.host.disk;
        // A link is whole when it appears, and no close will follow.
        let is_unwritten =
            || disk.read_link(path).is_err() && disk.info(path).is_ok_and(|it| it.bytes == 0);
        match kind {
            EventKind::Modify(ModifyKind::Data(_)) if CLOSES_ARE_REPORTED => Sign::Writing,
            EventKind::Create(_) if CLOSES_ARE_REPORTED && is_unwritten() => Sign::Writing,
            EventKind::Access(AccessKind::Close(AccessMode::Write)) | EventKind::Remove(_) => {
                Sign::Released
            }
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Sign::Replaced,
            // A move away is among these, as it may be the second half of our own swap.
            _ => Sign::Touched,
        }
    }
}
