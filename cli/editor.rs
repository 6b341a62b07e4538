//! The operator's editor, and the private folder in which it is given a draft.

use std::env;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use mixprops::offline::Draft;

use crate::failure::Failure;
use crate::input::Input;

/// The editors that are known to take `+LINE`.
const JUMPERS: [&str; 6] = ["vi", "vim", "nvim", "nano", "emacs", "micro"];

/// A draft on disk. It outlives this process unless it is removed, so a hangup loses nothing.
pub(crate) struct Desk {
    folder: PathBuf,
    pub(crate) file: PathBuf,
}

impl Desk {
    pub(crate) fn new(draft: &Draft) -> Result<Self, Failure> {
        let made = tempfile::Builder::new()
            .prefix("mixprops-edit-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let folder = made.map_err(cannot_write)?.keep();
        let file = folder.join(&draft.file_name);
        let desk = Self { folder, file };
        desk.lay_out(draft).map(|()| desk)
    }

    /// Replaces each file in one step, so that a full disk leaves the earlier draft whole.
    pub(crate) fn lay_out(&self, draft: &Draft) -> Result<(), Failure> {
        let write = |path: &Path, bytes: &[u8]| {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(bytes)?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        (write(&self.file, &draft.text).and_then(|()| write(&base_of(&self.file), &draft.base)))
            .map_err(cannot_write)
    }

    /// Runs `$VISUAL` or `$EDITOR` through the shell, as git does, and returns what it saved.
    pub(crate) fn edit(&self, line: Option<usize>) -> Result<Vec<u8>, Failure> {
        let mut chosen = ["VISUAL", "EDITOR"]
            .into_iter()
            .filter_map(|name| env::var(name).ok());
        let editor = chosen.find(|editor| !editor.trim().is_empty());
        let editor = editor.unwrap_or_else(|| "vi".to_owned());
        let jumps = JUMPERS
            .iter()
            .any(|name| Path::new(&editor).ends_with(name));
        let status = Command::new("/bin/sh")
            .args(["-c", &format!("{editor} \"$@\""), "sh"])
            .args(line.filter(|_| jumps).map(|line| format!("+{line}")))
            .arg(&self.file)
            .status()
            .map_err(|error| Failure::new(format_args!("cannot run /bin/sh: {error}")))?;
        match status.code() {
            Some(0) if !self.file.exists() => Err(Failure::new(
                "the editor removed the draft, so nothing was saved",
            )),
            Some(0) => Ok(Input::read(&self.file)?.bytes),
            Some(127) => Err(
                Failure::new(format_args!("the editor `{editor}` was not found"))
                    .hint("name one in VISUAL or EDITOR"),
            ),
            _ => Err(Failure::new(format_args!(
                "the editor `{editor}` failed ({status}), so nothing was saved"
            ))),
        }
    }

    pub(crate) fn remove(self) {
        // What stays behind is private, and in a folder that the system cleans.
        let _ = fs::remove_dir_all(self.folder);
    }
}

/// Where the text that a draft started from is kept.
pub(crate) fn base_of(draft: &Path) -> PathBuf {
    draft.with_added_extension("base")
}

fn cannot_write(error: io::Error) -> Failure {
    let folder = env::temp_dir();
    Failure::new(format_args!(
        "cannot write the draft in {}: {error}",
        folder.display()
    ))
    .hint("name another folder in TMPDIR")
}
