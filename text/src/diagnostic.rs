//! A fault at a place in a file.

use std::fmt;
use std::ops::Range;

use mixdata::Path;
use mixprops_schema::{Fault, Violation, bounded, fault_size};
use serde::{Deserialize, Serialize};

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The file is refused.
    Error,
    /// The file is valid, but probably not what was meant.
    Warning,
}

/// A fault in a file, or in an edit of it. Files hold secrets, so it has no source text and no
/// values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The bytes to blame.
    pub span: Range<usize>,
    /// Whether the file is refused for it.
    pub severity: Severity,
    /// The value at fault, from the top of the file. It is empty for a fault of syntax.
    #[serde(default)]
    pub path: Path,
    /// What is wrong.
    pub message: String,
    /// What to type.
    pub hint: Option<String>,
    /// As [`Violation::omitted`].
    #[serde(default)]
    pub omitted: usize,
}

impl From<Violation> for Diagnostic {
    /// An error that has no place in a text yet.
    fn from(violation: Violation) -> Self {
        let violation = violation.abridged();
        Self {
            omitted: violation.omitted,
            path: violation.field_path,
            hint: violation.hint,
            ..Self::new(violation.message)
        }
    }
}

impl Fault for Diagnostic {
    fn tally(omitted: usize) -> Self {
        Violation::tally(omitted).into()
    }

    fn omitted(&self) -> usize {
        self.omitted
    }

    fn size(&self) -> usize {
        fault_size(&self.path, &self.message, self.hint.as_deref())
    }
}

/// The first of `faults` in the order of their text. A tally comes last, at the place of the last.
pub fn in_text_order(faults: impl IntoIterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut faults = Vec::from_iter(faults);
    faults.sort_by_key(|fault| fault.span.start);
    let mut faults = bounded(faults);
    if let [.., last, tally] = &mut faults[..]
        && tally.omitted > 0
    {
        (tally.line, tally.column, tally.span) = (last.line, last.column, last.span.clone());
    }
    faults
}

impl Diagnostic {
    /// An error of the whole file.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            line: 1,
            column: 1,
            span: 0..0,
            severity: Severity::Error,
            path: Path::root(),
            message: message.into(),
            hint: None,
            omitted: 0,
        }
    }

    /// Adds what to type.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        let hint = Some(hint.into());
        Self { hint, ..self }
    }

    /// Blames these bytes. [`Positions::place`] then finds their line and column.
    pub(crate) fn at(self, span: Range<usize>) -> Self {
        Self { span, ..self }
    }

    /// Whether the file is refused for it.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message, after the path if there is one.
    pub fn summary(&self) -> String {
        match &self.path {
            path if path.is_root() => self.message.clone(),
            path => format!("{path}: {}", self.message),
        }
    }
}

impl From<mixdata::Error> for Diagnostic {
    fn from(error: mixdata::Error) -> Self {
        Self {
            line: error.line().unwrap_or(1),
            column: error.column().unwrap_or(1),
            span: error.span().unwrap_or_default(),
            severity: if error.is_warning() {
                Severity::Warning
            } else {
                Severity::Error
            },
            path: error.path().clone(),
            message: error.message().to_owned(),
            hint: error.hint().map(str::to_owned),
            omitted: 0,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, column, .. } = self;
        write!(f, "line {line}, column {column}: {}", self.summary())?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

/// The line and column at every [`STRIDE`] bytes of a text, so that placing a diagnostic costs the
/// same however long the text or its lines are.
#[derive(Clone)]
pub(crate) struct Positions(Vec<(usize, usize)>);

const STRIDE: usize = 1024;

impl Positions {
    pub(crate) fn of(text: &str) -> Self {
        // A byte order mark takes no column.
        let mut position = (1, usize::from(!text.starts_with('\u{feff}')));
        let mut marks = vec![position];
        for chunk in text.as_bytes().chunks(STRIDE) {
            position = advance(position, chunk);
            marks.push(position);
        }
        Self(marks)
    }

    /// Gives `diagnostic` the line and column of its span.
    pub(crate) fn place(&self, text: &str, diagnostic: Diagnostic) -> Diagnostic {
        let at = diagnostic.span.start.min(text.len());
        let (line, column) = advance(self.0[at / STRIDE], &text.as_bytes()[at - at % STRIDE..at]);
        Diagnostic {
            line,
            column: column.max(1),
            ..diagnostic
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
