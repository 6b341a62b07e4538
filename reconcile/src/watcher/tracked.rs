//! What the watcher knows of one record file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use mixprops_backends::RecordFile;
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind};

use crate::activity::{Activity, Sign};

/// Metadata that changes whenever a file does. The change time cannot be set back.
type Stamp = Option<(u64, u64, i64, i64)>;

pub(super) struct Tracked {
    pub(super) id: usize,
    file: RecordFile,
    /// The record file as events name it, and where it leads.
    names: Vec<PathBuf>,
    /// The sidecar as events name it.
    sidecar: PathBuf,
    /// The watched folders and their inodes.
    folders: Vec<(PathBuf, u64)>,
    /// Whether every folder is being watched.
    pub(super) notified: bool,
    pub(super) activity: Activity,
    /// Whether something has happened since the last look.
    pub(super) needs_a_look: bool,
    /// How many of a gate's fences have come through.
    pub(super) fences: u64,
    stamps: [Stamp; 4],
}

impl Tracked {
    pub(super) fn new(id: usize, file: RecordFile) -> Self {
        Self {
            id,
            stamps: stamps(&file),
            file,
            names: Vec::new(),
            sidecar: PathBuf::new(),
            folders: Vec::new(),
            notified: false,
            activity: Activity::default(),
            needs_a_look: false,
            fences: 0,
        }
    }

    /// Follows symlinks afresh, and returns the folders to watch if they have changed.
    pub(super) fn locate(&mut self) -> Option<Vec<PathBuf>> {
        let state_dir = fs::canonicalize(self.file.sidecar().state_dir()).ok()?;
        self.sidecar = fs::canonicalize(self.file.sidecar().folder()).unwrap_or_default();
        self.names = vec![
            state_dir.join(self.file.path().file_name()?),
            self.file.target().ok()?,
        ];
        self.names.dedup();
        let parents = self.names.iter().filter_map(|name| name.parent());
        let folders = parents.chain([self.sidecar.as_path()]);
        let folders = folders
            .filter_map(|folder| Some((folder.to_owned(), fs::metadata(folder).ok()?.ino())));
        let folders: Vec<_> = folders.collect();
        (folders != self.folders).then(|| {
            self.folders = folders;
            self.folders
                .iter()
                .map(|(folder, _)| folder.clone())
                .collect()
        })
    }

    /// A file of ours in a watched folder, which only a gate opens for writing.
    pub(super) fn fence_file(&self) -> PathBuf {
        self.sidecar.join("owner.lock")
    }

    pub(super) fn note(&mut self, sign: Sign, now: Instant) {
        self.activity.note(sign, now);
        self.needs_a_look = true;
    }

    pub(super) fn take(&mut self, event: &Event, now: Instant) {
        // An event with two paths repeats a rename's two halves.
        let [path] = event.paths.as_slice() else {
            return;
        };
        if self.names.contains(path) {
            if let Some(sign) = sign_of(event.kind, path) {
                self.note(sign, now);
            }
        } else if self.folders.iter().any(|(folder, _)| folder == path) {
            // Its successor may get the same inode.
            self.folders.clear();
            self.note(Sign::Touched, now);
        } else if path.parent() == Some(&self.sidecar) {
            match (path.file_name().and_then(|name| name.to_str()), event.kind) {
                (Some("owner.lock"), EventKind::Access(_)) => self.fences += 1,
                (Some("acknowledge.mix" | "audit.key"), _) => self.needs_a_look = true,
                _ => {}
            }
        }
    }

    /// When it will need a look, if something has happened.
    pub(super) fn due_at(&self, now: Instant) -> Option<Instant> {
        self.needs_a_look
            .then(|| self.activity.settles_at(now).unwrap_or(now))
    }

    pub(super) fn take_if_due(&mut self, now: Instant) -> bool {
        let due = self.due_at(now) == Some(now);
        if due {
            self.needs_a_look = false;
            self.stamps = stamps(&self.file);
        }
        due
    }

    pub(super) fn compare_stamps(&mut self) {
        let stamps = stamps(&self.file);
        if stamps[0] != self.stamps[0] {
            self.note(Sign::Touched, Instant::now());
        }
        self.needs_a_look |= stamps != self.stamps;
        self.stamps = stamps;
    }
}

fn stamps(file: &RecordFile) -> [Stamp; 4] {
    let sidecar = file.sidecar();
    let (journal, key, acknowledgement) = (
        sidecar.journal_file(),
        sidecar.key_file(),
        sidecar.acknowledgement_file(),
    );
    [file.path(), &journal, &key, &acknowledgement].map(|path| {
        let metadata = fs::metadata(path).ok()?;
        Some((
            metadata.ino(),
            metadata.len(),
            metadata.ctime(),
            metadata.ctime_nsec(),
        ))
    })
}

fn sign_of(kind: EventKind, path: &Path) -> Option<Sign> {
    Some(match kind {
        EventKind::Modify(ModifyKind::Data(_)) => Sign::Writing,
        // A new link has no writer, so no close will follow.
        EventKind::Create(_) => match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_file() && metadata.len() == 0 => Sign::Writing,
            _ => Sign::Saved,
        },
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => Sign::Saved,
        EventKind::Access(_) => return None,
        EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Sign::Saved,
        // An exchange reports both halves, in either order.
        EventKind::Modify(ModifyKind::Name(RenameMode::From)) | EventKind::Remove(_)
            if !path.exists() =>
        {
            Sign::Gone
        }
        _ => Sign::Touched,
    })
}
