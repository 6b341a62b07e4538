//! One thing that is wrong, and where.

use std::fmt;

use mixdata::{Path, Segment};
use serde::{Deserialize, Serialize};

use crate::faults::{Fault, bounded, clipped, fault_size};

/// The most that is shown of one name in a path. Any key of a record fits.
const MAX_NAME_BYTES: usize = 1 << 10;

/// The most that is shown of a message or a hint. Any regex of a schema fits.
const MAX_TEXT_BYTES: usize = 8 << 10;

/// What is shown in place of a secret.
pub const MASK: &str = "***";

/// One thing that is wrong with a record, a filter or a declaration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    /// Where the fault is. The empty path stands for the whole, and `***` for an unknown name that
    /// may be part of a secret.
    pub field_path: Path,
    /// What is wrong. It never quotes a value, which may be a secret.
    pub message: String,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// 0, except in the last entry of a list that was too long: that one stands for this many
    /// faults, which are left out.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted: usize,
    /// Which op of a transaction has the fault, counted from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub op: Option<usize>,
    #[serde(skip)]
    masked_name: MaskedName,
    #[serde(skip)]
    accepted: Option<Box<Accepted>>,
}

/// The words that a service file may have in the place of a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Accepted(Vec<&'static str>);

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// The last step of a path, where the mask is shown for it. It only serves to find the place in a
/// file, so it is neither printed nor compared.
#[derive(Clone, Default, Eq)]
struct MaskedName(Option<Box<Segment>>);

impl PartialEq for MaskedName {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for MaskedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Violation {
    /// A violation without a hint. `message` reaches logs and callers, so keep values out of it.
    pub fn new(field_path: impl Into<Path>, message: impl Into<String>) -> Self {
        Self {
            field_path: field_path.into(),
            message: message.into(),
            hint: None,
            omitted: 0,
            op: None,
            masked_name: MaskedName::default(),
            accepted: None,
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

    pub(crate) fn accepting(mut self, words: impl IntoIterator<Item = &'static str>) -> Self {
        self.accepted = Some(Box::new(Accepted(words.into_iter().collect())));
        self
    }

    pub(crate) fn into_accepted(self) -> Vec<&'static str> {
        self.accepted.map_or_else(Vec::new, |words| words.0)
    }

    /// Shows the mask for the last name of the path.
    pub(crate) fn with_name_masked(mut self) -> Self {
        self.masked_name.0 = self.field_path.segments().last().cloned().map(Box::new);
        self.field_path = self.path_ending_in(Segment::Key(MASK.into()));
        let why = "the name is not shown, as it may be the rest of a secret that needs quotes";
        self.hint.get_or_insert_with(|| why.into());
        self
    }

    /// The path with no name masked, to find the place in a file by. Never show it.
    #[doc(hidden)]
    pub fn unmasked_path(&self) -> Path {
        match &self.masked_name.0 {
            Some(name) => self.path_ending_in(Segment::clone(name)),
            None => self.field_path.clone(),
        }
    }

    fn path_ending_in(&self, last: Segment) -> Path {
        let outer = self.field_path.segments().split_last();
        let outer = outer.into_iter().flat_map(|(_, outer)| outer);
        outer.cloned().chain([last]).collect()
    }

    /// With each very long name or text cut short, for showing. Its path may then lead nowhere.
    #[doc(hidden)]
    #[must_use]
    pub fn abridged(self) -> Self {
        let step = |step: &Segment| match step {
            Segment::Key(name) => Segment::Key(clipped(name, MAX_NAME_BYTES).into()),
            index => index.clone(),
        };
        Self {
            field_path: self.field_path.segments().iter().map(step).collect(),
            message: clipped(&self.message, MAX_TEXT_BYTES).into(),
            hint: self.hint.map(|hint| clipped(&hint, MAX_TEXT_BYTES).into()),
            ..self
        }
    }

    /// The same violation, seen from further out.
    pub(crate) fn under(mut self, outer: &Path) -> Self {
        let segments = outer.segments().iter().chain(self.field_path.segments());
        self.field_path = segments.cloned().collect();
        self
    }
}

impl Fault for Violation {
    fn tally(omitted: usize) -> Self {
        Self {
            omitted,
            ..Self::whole(format!("and {omitted} more, not listed"))
        }
    }

    fn omitted(&self) -> usize {
        self.omitted
    }

    fn size(&self) -> usize {
        fault_size(&self.field_path, &self.message, self.hint.as_deref())
    }
}

/// The first of some warnings, and then a line that says how many more there are.
pub fn bounded_lines(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines = lines
        .into_iter()
        .map(|line| Violation::whole(line).abridged());
    bounded(lines).into_iter().map(|it| it.message).collect()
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
