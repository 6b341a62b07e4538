//! Why a namespace is held or broken, and the command that helps.

use std::path::Path;

use mixprops_backends::{RecordFile, StoreError, quoted};
use mixprops_text::Diagnostic;

/// Why a namespace does not take writes. It holds no value from a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// Held: a hand edit of this many records waits for an acknowledgement.
    Unacknowledged(usize),
    /// Held: the file was there before the history began, so there is no edit to undo.
    Unadopted,
    /// Held: the file has records, and no daemon has begun a journal to take them into.
    NoHistory,
    /// Held: the history or its key cannot be trusted, as the text says.
    HistoryDamaged(String),
    /// Broken: the file has these errors, in order.
    Invalid(Vec<Diagnostic>),
    /// Broken: there is no file, though there were records.
    Missing,
    /// Broken: the file has only white space, though there were records.
    Blank,
    /// Broken: the file has only NUL bytes, as some filesystems leave after a power cut.
    Zeroed,
    /// Broken: the system refuses to read the file, as the text says.
    Unreadable(String),
}

impl Problem {
    /// Whether the namespace is held, as opposed to broken.
    pub fn is_held(&self) -> bool {
        matches!(
            self,
            Self::Unacknowledged(_) | Self::Unadopted | Self::NoHistory | Self::HistoryDamaged(_)
        )
    }

    /// The cause, and its position in `file`.
    pub fn cause(&self, file: &Path) -> String {
        let file = file.display();
        match self {
            Self::Unacknowledged(1) => format!("1 record in {file} was edited by hand"),
            Self::Unacknowledged(count) => format!("{count} records in {file} were edited by hand"),
            Self::Unadopted => format!("{file} has records that the daemon has never accepted"),
            Self::NoHistory => format!("{file} has records, but there is no journal"),
            Self::HistoryDamaged(cause) => cause.clone(),
            Self::Missing => format!("{file} is missing"),
            Self::Blank => format!("{file}:1:1: the file is empty, but it had records"),
            Self::Zeroed => format!("{file}:1:1: the file holds only NUL bytes"),
            Self::Unreadable(cause) => format!("{file} cannot be read: {cause}"),
            Self::Invalid(findings) => {
                let Some(first) = findings.first() else {
                    return format!("{file} is not valid");
                };
                let mut cause = format!(
                    "{file}:{}:{}: {}",
                    first.line,
                    first.column,
                    first.summary()
                );
                cause.extend(first.hint.iter().map(|hint| format!(" ({hint})")));
                if findings.len() > 1 {
                    cause += &format!(", and {} more", findings.len() - 1);
                }
                cause
            }
        }
    }

    /// What to run.
    pub fn remedy(&self, subject: Subject<'_>) -> String {
        let run = |words: &str| format!("`{}`", subject.command(words));
        match self {
            Self::Unacknowledged(_) => format!(
                "See the edit with {}, then accept it with {} or undo it with {}",
                run("diff"),
                run("--acknowledge-reconcile"),
                run("restore"),
            ),
            Self::Unadopted => format!(
                "See them with {}, then accept them with {}",
                run("diff"),
                run("--acknowledge-reconcile"),
            ),
            Self::NoHistory => format!(
                "Put the sidecar back from a backup, or start the daemon, which begins a journal, and then run {}",
                run("--acknowledge-reconcile"),
            ),
            Self::HistoryDamaged(_) => format!(
                "Put the {} back from a backup, or keep the records and begin a new history with {}",
                if subject.file.is_some() {
                    "sidecar"
                } else {
                    "database"
                },
                run("--new-history --acknowledge-reconcile"),
            ),
            Self::Invalid(_) => format!(
                "Fix it with {}, or go back to the last accepted records with {}",
                run("edit"),
                run("restore"),
            ),
            Self::Missing | Self::Blank | Self::Zeroed => format!(
                "Bring the records back with {}, or leave only a comment in the file to remove them all",
                run("restore"),
            ),
            Self::Unreadable(_) => format!(
                "Make it a file that the daemon's user can read, then look again with {}",
                run("status"),
            ),
        }
    }
}

/// The namespace that advice is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// Such as `maild.accounts`.
    pub name: &'a str,
    /// Its state folder.
    pub state_dir: &'a Path,
    /// Its record file, if it has one.
    pub file: Option<&'a Path>,
}

impl Subject<'_> {
    /// A `mixprops` command on it, quoted so that it can be pasted into a shell.
    pub fn command(self, words: &str) -> String {
        format!(
            "mixprops {words} {} --state-dir {}",
            self.name,
            quoted(self.state_dir)
        )
    }
}

/// A warning for each file that no namespace reads, and that may have been meant for `file`.
pub fn lookalike_warnings(file: &RecordFile) -> Result<Vec<String>, StoreError> {
    let ours = file.path().display();
    let warn = |path: std::path::PathBuf| {
        format!("{} is not read; this namespace uses {ours}", path.display())
    };
    Ok(file.lookalikes()?.into_iter().map(warn).collect())
}
