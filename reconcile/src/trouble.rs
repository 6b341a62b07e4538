//! Why a namespace is held or broken, and the command that helps.

use std::path::Path;

use mixprops_text::Diagnostic;

/// How a file that should hold records fails to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// There is no file.
    Missing,
    /// It is empty, or has only white space.
    Blank,
    /// It has only NUL bytes.
    Zeroed,
}

/// Why a namespace does not take writes. It holds no value from a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// Held: a hand edit of this many records waits for an acknowledgement.
    Unacknowledged(usize),
    /// Held: the file was there before the history began, so there is no edit to undo.
    Unadopted,
    /// Held: the file has records, and no daemon has begun a journal to take them into.
    NoHistory,
    /// Held: the journal or its key cannot be trusted, as the text says.
    HistoryUntrusted(String),
    /// Broken: the file has these errors, in order.
    Invalid(Vec<Diagnostic>),
    /// Broken: the records are not in the file.
    Lost(Loss),
    /// Broken: the system refuses to read the file, as the text says.
    Unreadable(String),
}

impl Trouble {
    /// Whether the namespace is held, as opposed to broken.
    pub fn is_held(&self) -> bool {
        matches!(
            self,
            Self::Unacknowledged(_) | Self::Unadopted | Self::NoHistory | Self::HistoryUntrusted(_)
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
            Self::HistoryUntrusted(cause) => cause.clone(),
            Self::Lost(Loss::Missing) => format!("{file} is missing"),
            Self::Lost(Loss::Blank) => format!("{file}:1:1: the file is empty, but it had records"),
            Self::Lost(Loss::Zeroed) => format!("{file}:1:1: the file holds only NUL bytes"),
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

    /// What to run, for the namespace with this `qualified` name.
    pub fn remedy(&self, qualified: &str, state_dir: &Path) -> String {
        let run = |words: &str| format!("`{}`", command_line(words, qualified, state_dir));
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
            Self::HistoryUntrusted(_) => format!(
                "Put the sidecar back from a backup, or keep the records and begin a new history with {}",
                run("--new-history --acknowledge-reconcile"),
            ),
            Self::Invalid(_) => format!(
                "Fix it with {}, or go back to the last accepted records with {}",
                run("edit"),
                run("restore"),
            ),
            Self::Lost(_) => format!(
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

/// A `mixprops` command on a state folder, quoted so that it can be pasted into a shell.
pub fn command_line(words: &str, qualified: &str, state_dir: &Path) -> String {
    let folder = quoted(state_dir);
    format!("mixprops {words} {qualified} --state-dir {folder}")
}

/// A path as one word for a shell.
pub fn quoted(path: &Path) -> String {
    let (quoter, path) = (shlex::Quoter::new().allow_nul(true), path.to_string_lossy());
    quoter.quote(&path).unwrap_or_default().into_owned()
}
