//! Why a namespace is held or broken, and the command that helps.

use std::path::Path;

use mixprops_schema::fault_count;
use mixprops_text::Diagnostic;

use crate::advice::{Subject, counted};

/// Why a namespace does not take writes. It holds no value from a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// Held: a hand edit of this many records waits for an acknowledgement.
    Unacknowledged(usize),
    /// Held: taken whole, the file would change this many records, and may undo writes.
    Stale(Doubt, usize),
    /// Held: the file was there before the history began, so there is no edit to undo.
    Unadopted,
    /// Held: the file has records, and no daemon has begun a journal to take them into.
    NoHistory,
    /// Held: the history or its key cannot be trusted, as the text says.
    HistoryDamaged(String),
    /// Broken: the file has these errors, in order.
    Invalid(Vec<Diagnostic>),
    /// Broken: the file has these errors once the writes that it lacks are merged in.
    Unmergeable(Vec<Diagnostic>),
    /// Broken: the file has these values, which another schema accepted and this one cannot read.
    Unfit(Vec<Diagnostic>),
    /// Broken: a database has such values.
    UnfitRows(Vec<Diagnostic>),
    /// Broken: the file is the start of the accepted text, up to the middle of this line.
    Cut(usize),
    /// Broken: there is no file, though there were records.
    Missing,
    /// Broken: the file has only white space, though there were records.
    Blank,
    /// Broken: the file has only NUL bytes, as some filesystems leave after a power cut.
    Zeroed,
    /// Broken: the system refuses to read the file, as the text says.
    Unreadable(String),
}

/// Why it cannot be told whether a save is meant to undo writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// The text that it was made from is no longer kept.
    BaseForgotten,
    /// It has no revision line, and some of the writes since the last text that had none.
    SomeWrites,
    /// It was there at the start, and has no change of its own: an idle save, or a backup put back.
    NoChange,
}

impl Problem {
    /// The mistakes in the file, if that is what is wrong.
    pub fn findings(&self) -> &[Diagnostic] {
        match self {
            Self::Invalid(findings) | Self::Unmergeable(findings) | Self::Unfit(findings) => {
                findings
            }
            _ => &[],
        }
    }

    /// Whether the namespace is held, as opposed to broken.
    pub fn is_held(&self) -> bool {
        matches!(
            self,
            Self::Unacknowledged(_)
                | Self::Stale(..)
                | Self::Unadopted
                | Self::NoHistory
                | Self::HistoryDamaged(_)
        )
    }

    /// The cause, and its position in the file at `path`.
    pub fn cause(&self, path: &Path) -> String {
        let file = path.display();
        match self {
            Self::Unacknowledged(1) => format!("1 record in {file} was edited by hand"),
            Self::Unacknowledged(count) => format!("{count} records in {file} were edited by hand"),
            Self::Stale(doubt, count) => {
                let why = match doubt {
                    Doubt::BaseForgotten => "was made from a version that is too old to merge",
                    Doubt::SomeWrites => {
                        "has lost its revision line, and has only some of the daemon's writes"
                    }
                    Doubt::NoChange => "is an earlier version with no change of its own",
                };
                format!(
                    "{file} {why}, so it may undo writes; it differs in {}",
                    counted(*count, "record")
                )
            }
            Self::Cut(line) => format!(
                "{file}:{line}:1: the file was cut off in the middle of this line (if you meant that, end the line)"
            ),
            Self::Unmergeable(findings) => {
                let cause = Self::Invalid(findings.clone()).cause(path);
                format!("{cause}; that is with the writes that this save lacks merged in")
            }
            Self::Unfit(findings) => {
                let cause = Self::Invalid(findings.clone()).cause(path);
                format!("{cause}; that was stored under another schema")
            }
            Self::UnfitRows(findings) => {
                let first = findings
                    .first()
                    .map(Diagnostic::summary)
                    .unwrap_or_default();
                let more = match fault_count(findings) {
                    0 | 1 => String::new(),
                    count => format!(", and {} more", count - 1),
                };
                format!("in the database, {first}{more}; that was stored under another schema")
            }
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
                    cause += &format!(", and {} more", fault_count(findings) - 1);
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
            Self::Stale(..) => format!(
                "See what would change with {}, then take the file whole with {} or keep the writes with {}",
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
            Self::Invalid(_) | Self::Unmergeable(_) | Self::Cut(_) => format!(
                "Fix it with {}, or go back to the last accepted records with {}",
                run("edit"),
                run("restore"),
            ),
            Self::Unfit(_) => format!(
                "Change it with {}, or run the version of the daemon that stored it",
                run("edit"),
            ),
            Self::UnfitRows(_) => format!(
                "Run the version of the daemon that stored it and change it there, or see with {} what to restore",
                run("log"),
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
