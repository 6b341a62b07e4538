//! What the watcher knows of one record file.

use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::time::Instant;

use mixprops_backends::{RecordFile, STAGED_SUFFIX};
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind};

use super::stamp::Stamp;
use crate::activity::{Activity, Sign};

/// Only inotify says when a writer closes a file.
const CLOSES_ARE_REPORTED: bool = cfg!(target_os = "linux");
/// As many symlinks as Linux follows in one path.
const MAX_LINKS: usize = 40;
/// A file of ours in the sidecar, which only a gate opens for writing.
const FENCE_FILE: &str = "owner.lock";

pub(super) struct Tracked {
    pub(super) id: usize,
    file: RecordFile,
    /// The record file as events name it, and each step from there if it is a symlink.
    names: Vec<PathBuf>,
    /// The sidecar as events name it.
    sidecar: Option<PathBuf>,
    /// Whether all of its folders are being watched.
    pub(super) notified: bool,
    pub(super) activity: Activity,
    /// Whether something has happened since the last look.
    pub(super) needs_a_look: bool,
    /// How many of a gate's fences have come through.
    pub(super) fences: u64,
    /// The record file at the last sign.
    stamp: Stamp,
    /// The sidecar's files at the last look.
    sidecar_stamps: [Stamp; 3],
    swap: Option<Swap>,
}

/// The daemon's latest exchange of a staged file with the record file.
struct Swap {
    /// Pairs the notification of the staged file's leaving with that of its arrival.
    cookie: usize,
    displaced: PathBuf,
}

impl Tracked {
    pub(super) fn new(id: usize, file: RecordFile) -> Self {
        Self {
            id,
            stamp: Stamp::of(file.path()),
            sidecar_stamps: sidecar_stamps(&file),
            file,
            names: Vec::new(),
            sidecar: None,
            notified: false,
            activity: Activity::default(),
            needs_a_look: false,
            fences: 0,
            swap: None,
        }
    }

    /// Follows symlinks afresh.
    pub(super) fn locate(&mut self) {
        let follow = |name: &PathBuf| {
            let target = fs::read_link(name).ok()?;
            in_real_folder(&name.parent()?.join(target))
        };
        let names = successors(in_real_folder(self.file.path()), follow);
        self.names = names.take(MAX_LINKS).collect();
        let sidecar = self.file.sidecar().folder();
        self.sidecar = (fs::canonicalize(sidecar).ok()).or_else(|| in_real_folder(sidecar));
    }

    /// The folders to watch for it.
    pub(super) fn folders(&self) -> impl Iterator<Item = &Path> {
        let parents = self.names.iter().filter_map(|name| name.parent());
        parents.chain(self.sidecar.as_deref())
    }

    /// A file whose closing comes back as a notification, if there is one.
    pub(super) fn fence_file(&self) -> Option<PathBuf> {
        let sidecar = self.sidecar.as_ref()?;
        (CLOSES_ARE_REPORTED && self.notified).then(|| sidecar.join(FENCE_FILE))
    }

    pub(super) fn note(&mut self, sign: Sign) {
        self.stamp = Stamp::of(self.file.path());
        (self.activity).note(sign, self.stamp.presence(), Instant::now());
        self.needs_a_look = true;
    }

    pub(super) fn take(&mut self, event: &Event, path: &Path) {
        if self.names.iter().any(|name| name == path) {
            let is_our_swap =
                (self.swap.as_ref()).is_some_and(|swap| event.tracker() == Some(swap.cookie));
            self.note(if is_our_swap {
                Sign::Touched
            } else {
                sign_of(event.kind, path)
            });
        } else if path.parent() == self.sidecar.as_deref() {
            match (path.file_name().and_then(|name| name.to_str()), event.kind) {
                (Some(FENCE_FILE), EventKind::Access(_)) => self.fences += 1,
                (Some("acknowledge.mix"), _) => self.needs_a_look = true,
                (Some("audit.key"), _) => {
                    self.activity.note_sidecar(Instant::now());
                    self.needs_a_look = true;
                }
                _ => {}
            }
        } else {
            self.follow_swap(event, path);
        }
    }

    /// A commit that displaces a save swaps it back, so its writer is still to be waited for.
    fn follow_swap(&mut self, event: &Event, path: &Path) {
        let is_displaced = (self.swap.as_ref()).is_some_and(|swap| swap.displaced == path);
        match (event.kind, event.tracker()) {
            (EventKind::Modify(ModifyKind::Name(RenameMode::From)), Some(cookie))
                if (self.names.last()).is_some_and(|target| is_staged_for(target, path)) =>
            {
                let displaced = path.to_owned();
                self.swap = Some(Swap { cookie, displaced });
            }
            (EventKind::Modify(ModifyKind::Data(_)) | EventKind::Access(_), _) if is_displaced => {
                self.note(sign_of(event.kind, path));
            }
            _ => {}
        }
    }

    /// When it will need a look, if something has happened.
    pub(super) fn due_at(&self, now: Instant) -> Option<Instant> {
        self.needs_a_look.then(|| self.activity.look_at(now))
    }

    pub(super) fn take_if_due(&mut self, now: Instant) -> bool {
        let due = self.due_at(now) == Some(now);
        if due {
            self.needs_a_look = false;
            self.activity.note_look();
            self.sidecar_stamps = sidecar_stamps(&self.file);
        }
        due
    }

    /// Notes a change of the record file whose notification is late, or will never come.
    pub(super) fn check_record_file(&mut self) -> bool {
        let changed = Stamp::of(self.file.path()) != self.stamp;
        if changed {
            self.note(Sign::Touched);
        }
        changed
    }

    pub(super) fn check_sidecar(&mut self) {
        self.needs_a_look |= sidecar_stamps(&self.file) != self.sidecar_stamps;
    }
}

/// `path` with every symlink followed but its last part.
fn in_real_folder(path: &Path) -> Option<PathBuf> {
    let folder = fs::canonicalize(path.parent()?).ok()?;
    Some(folder.join(path.file_name()?))
}

fn is_staged_for(target: &Path, path: &Path) -> bool {
    let [name, staged] = [target, path].map(|it| it.file_name().unwrap_or_default().display());
    let staged = staged.to_string();
    path.parent() == target.parent()
        && staged.starts_with(&format!(".{name}."))
        && staged.ends_with(STAGED_SUFFIX)
}

fn sidecar_stamps(file: &RecordFile) -> [Stamp; 3] {
    let sidecar = file.sidecar();
    let files = [
        sidecar.journal_file(),
        sidecar.key_file(),
        sidecar.acknowledgement_file(),
    ];
    files.map(|path| Stamp::of(&path))
}

fn sign_of(kind: EventKind, path: &Path) -> Sign {
    // A link is whole when it appears, and no close will follow.
    let is_unwritten = || fs::symlink_metadata(path).is_ok_and(|it| it.is_file() && it.len() == 0);
    match kind {
        EventKind::Modify(ModifyKind::Data(_)) if CLOSES_ARE_REPORTED => Sign::Writing,
        EventKind::Create(_) if CLOSES_ARE_REPORTED && is_unwritten() => Sign::Writing,
        EventKind::Access(AccessKind::Close(AccessMode::Write))
        | EventKind::Modify(ModifyKind::Name(RenameMode::To))
        | EventKind::Remove(_) => Sign::Released,
        // A move away is among these, as it may be the second half of our own swap.
        _ => Sign::Touched,
    }
}
