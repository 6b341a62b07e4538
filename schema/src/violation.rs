//! One thing that is wrong, and where.

use std::fmt;

use mixdata::Path;
use serde::{Deserialize, Serialize};

/// One thing that is wrong with a record, a filter or a declaration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    /// Where the fault is. The empty path stands for the whole.
    pub field_path: Path,
    /// What is wrong. It never quotes a value, which may be a secret.
    pub message: String,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Violation {
    /// A violation without a hint. `message` reaches logs and callers, so keep values out of it.
    pub fn new(field_path: impl Into<Path>, message: impl Into<String>) -> Self {
        Self {
            field_path: field_path.into(),
            message: message.into(),
            hint: None,
        }
    }

    /// A fault of the whole value, until [`under`](Self::under) places it.
    pub(crate) fn whole(message: impl Into<String>) -> Self {
        Self::new(Path::root(), message)
    }

    /// Adds advice on what to do.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds the hint, if there is one.
    pub(crate) fn hinting(mut self, hint: Option<String>) -> Self {
        self.hint = hint;
        self
    }

    /// The same violation, seen from further out.
    pub(crate) fn under(mut self, outer: &Path) -> Self {
        let segments = outer.segments().iter().chain(self.field_path.segments());
        self.field_path = segments.cloned().collect();
        self
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.field_path.is_root() {
            write!(f, "{}: ", self.field_path)?;
        }
        f.write_str(&self.message)?;
        match &self.hint {
            Some(hint) => write!(f, " ({hint})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Violation {}
