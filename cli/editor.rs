//! The operator's editor, and the private folder in which it is given a draft.

use std::cell::Cell;
use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant, SystemTime};

use mixprops_admin::{Draft, StoredNamespace};
use rustix::io::{FdFlags, fcntl_setfd};
use signal_hook::consts::{SIGINT, SIGQUIT};
use signal_hook::flag::register_conditional_default;

use crate::failure::Failure;
use crate::input::Input;

/// The editors that are known to take `+LINE`, and to return only when they are left.
const JUMPERS: [&str; 6] = ["vi", "vim", "nvim", "nano", "emacs", "micro"];

/// Sooner than this, an editor that saved nothing may have handed the draft to a window.
const AT_ONCE: Duration = Duration::from_secs(2);

const FOLDER_PREFIX: &str = "mixprops-edit-";
/// Starts the name of a file that is half written.
const UNFINISHED_PREFIX: &str = ".unfinished-";

/// A draft on disk. It outlives this process unless it is removed, so a hangup loses nothing.
pub(crate) struct Desk {
    folder: PathBuf,
    pub(crate) file: PathBuf,
    is_interruptible: Arc<AtomicBool>,
    /// Whether the editor returned at once, and so may still have the draft open.
    pub(crate) may_be_open: Cell<bool>,
    /// On the folder. The editor inherits it, as that may outlive this process.
    _lock: File,
}

impl Desk {
    pub(crate) fn new(draft: &Draft, namespace: &StoredNamespace) -> Result<Self, Failure> {
        let made = tempfile::Builder::new()
            .prefix(FOLDER_PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let folder = made.map_err(cannot_write)?.keep();
        let (file, _lock) = (
            folder.join(&draft.file_name),
            File::open(&folder).map_err(cannot_write)?,
        );
        _lock
            .lock()
            .and_then(|()| Ok(fcntl_setfd(&_lock, FdFlags::empty())?))
            .map_err(cannot_write)?;
        let is_interruptible = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGQUIT] {
            register_conditional_default(signal, is_interruptible.clone()).map_err(Failure::new)?;
        }
        let desk = Self {
            folder,
            file,
            is_interruptible,
            may_be_open: Cell::new(false),
            _lock,
        };
        desk.lay_out(draft)?;
        // By this link a language server finds the schema. The edit can do without it.
        let sidecar = namespace.sidecar_folder();
        let link = desk.folder.join(sidecar.file_name().unwrap_or_default());
        let _ = std::path::absolute(sidecar).and_then(|sidecar| symlink(sidecar, link));
        Ok(desk)
    }

    /// Removes the folders of this user's killed edits, which have the secrets, unless there is
    /// work in them. Returns the drafts among those that are like `current`.
    pub(crate) fn clear_abandoned(current: &Draft) -> Vec<PathBuf> {
        let entries = fs::read_dir(env::temp_dir())
            .into_iter()
            .flatten()
            .flatten();
        let abandoned = entries.filter(|entry| {
            let is_ours =
                |it: fs::Metadata| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw();
            entry
                .file_name()
                .to_string_lossy()
                .starts_with(FOLDER_PREFIX)
                && entry.metadata().is_ok_and(is_ours)
                && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        });
        let mut drafts = Vec::new();
        for folder in abandoned.map(|entry| entry.path()) {
            let files = Vec::from_iter(
                fs::read_dir(&folder)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|it| it.path()),
            );
            let is_work = |file: &PathBuf| {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                let (text, base) = (fs::read(file).ok(), fs::read(Draft::base_of(file)).ok());
                let is_saved =
                    text.is_some() && (text == base || text.as_ref() == Some(&current.base));
                !is_saved
                    && !file.is_symlink()
                    && !name.ends_with(".base")
                    && !name.starts_with(UNFINISHED_PREFIX)
            };
            // An empty one may be about to be locked.
            if !files.is_empty() && !files.iter().any(is_work) {
                // If it stays, the next edit tries again.
                let _ = fs::remove_dir_all(&folder);
            }
            drafts.extend(Some(folder.join(&current.file_name)).filter(|draft| draft.exists()));
        }
        drafts
    }

    /// Replaces each file in one step, so that a full disk leaves the earlier draft whole.
    pub(crate) fn lay_out(&self, draft: &Draft) -> Result<(), Failure> {
        let write = |path: &Path, bytes: &[u8]| {
            let mut file =
                tempfile::NamedTempFile::with_prefix_in(UNFINISHED_PREFIX, &self.folder)?;
            file.write_all(bytes)?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        (write(&self.file, &draft.text)
            .and_then(|()| write(&Draft::base_of(&self.file), &draft.base)))
        .map_err(cannot_write)
    }

    /// Runs `$VISUAL` or `$EDITOR` through the shell, as git does, and returns what it saved, if it
    /// did save.
    pub(crate) fn edit(&self, line: Option<usize>) -> Result<Option<Vec<u8>>, Failure> {
        let untouched = (
            self.backdate().map_err(cannot_write)?,
            Input::read(&self.file)?.bytes,
        );
        let mut chosen = ["VISUAL", "EDITOR"]
            .into_iter()
            .filter_map(|name| env::var(name).ok());
        let editor = chosen.find(|editor| !editor.trim().is_empty());
        let editor = editor.unwrap_or_else(|| "vi".to_owned());
        let jumps = JUMPERS
            .iter()
            .any(|name| Path::new(&editor).ends_with(name));
        let mut words = editor.split_whitespace();
        let program = Path::new(words.next().unwrap_or_default());
        let waits =
            JUMPERS.iter().any(|name| program.ends_with(name)) || words.any(|it| it == "--wait");
        let started = Instant::now();
        // Ctrl-C reaches the whole process group, but is the editor's to act on.
        self.is_interruptible.store(false, SeqCst);
        let status = Command::new("/bin/sh")
            .args(["-c", &format!("trap : INT QUIT; {editor} \"$@\""), "sh"])
            .args(line.filter(|_| jumps).map(|line| format!("+{line}")))
            .arg(&self.file)
            .status();
        self.is_interruptible.store(true, SeqCst);
        let status =
            status.map_err(|error| Failure::new(format_args!("cannot run /bin/sh: {error}")))?;
        match status.code() {
            Some(0) if !self.file.exists() => Err(Failure::new(
                "the editor removed the draft, so nothing was saved",
            )),
            Some(0) => {
                let left = (
                    self.modified().map_err(cannot_write)?,
                    Input::read(&self.file)?.bytes,
                );
                self.may_be_open
                    .set(left == untouched && !waits && started.elapsed() < AT_ONCE);
                Ok((left != untouched).then_some(left.1))
            }
            Some(127) => Err(
                Failure::new(format_args!("the editor `{editor}` was not found"))
                    .hint("name one in VISUAL or EDITOR"),
            ),
            _ => Err(Failure::new(format_args!(
                "the editor `{editor}` failed ({status}), so nothing was saved"
            ))),
        }
    }

    /// So that a save shows, however soon it comes and however coarse the filesystem's clock.
    fn backdate(&self) -> io::Result<SystemTime> {
        File::open(&self.file)?.set_modified(SystemTime::now() - Duration::from_secs(5))?;
        self.modified()
    }

    fn modified(&self) -> io::Result<SystemTime> {
        fs::metadata(&self.file)?.modified()
    }

    pub(crate) fn remove(self) {
        // What stays behind is private, and in a folder that the system cleans.
        if !self.may_be_open.get() {
            let _ = fs::remove_dir_all(self.folder);
        }
    }
}

fn cannot_write(error: io::Error) -> Failure {
    let folder = env::temp_dir();
    Failure::new(format_args!(
        "cannot write the draft in {}: {error}",
        folder.display()
    ))
    .hint("name another folder in TMPDIR")
}
