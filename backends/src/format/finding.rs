//! A fault at a place in a file.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// The file is refused.
    Error,
    /// The file is valid, but probably not what was meant.
    Warning,
}

/// A fault at a place in a file. Files hold secrets, so it has no source text and no values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The bytes to blame.
    pub span: Range<usize>,
    /// Whether the file is refused for it.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to type.
    pub hint: Option<String>,
}

impl From<mixdata::Error> for Finding {
    fn from(error: mixdata::Error) -> Self {
        let message = match error.path() {
            path if path.is_root() => error.message().to_owned(),
            path => format!("{path}: {}", error.message()),
        };
        Self {
            line: error.line().unwrap_or(1),
            column: error.column().unwrap_or(1),
            span: error.span().unwrap_or_default(),
            severity: if error.is_warning() {
                Severity::Warning
            } else {
                Severity::Error
            },
            message,
            hint: error.hint().map(str::to_owned),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {}, column {}: {}",
            self.line, self.column, self.message
        )?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

/// The line and column at every [`STRIDE`] bytes of a text, so that placing a finding costs the
/// same however long the text or its lines are.
#[derive(Clone)]
pub(super) struct Positions(Vec<(usize, usize)>);

const STRIDE: usize = 1024;

impl Positions {
    pub(super) fn of(text: &str) -> Self {
        // A byte order mark takes no column.
        let mut position = (1, usize::from(!text.starts_with('\u{feff}')));
        let mut marks = vec![position];
        for chunk in text.as_bytes().chunks(STRIDE) {
            position = advance(position, chunk);
            marks.push(position);
        }
        Self(marks)
    }

    pub(super) fn finding(
        &self,
        text: &str,
        span: Range<usize>,
        message: String,
        hint: Option<String>,
    ) -> Finding {
        let at = span.start.min(text.len());
        let (line, column) = advance(self.0[at / STRIDE], &text.as_bytes()[at - at % STRIDE..at]);
        Finding {
            line,
            column: column.max(1),
            span,
            severity: Severity::Error,
            message,
            hint,
        }
    }
}

fn advance(from: (usize, usize), bytes: &[u8]) -> (usize, usize) {
    bytes.iter().fold(from, |(line, column), byte| match byte {
        b'\n' => (line + 1, 1),
        // The later bytes of a character.
        0x80..0xc0 => (line, column),
        _ => (line, column + 1),
    })
}
