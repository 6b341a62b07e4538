//! The one bound on every list of faults, so that a report never dwarfs what it is about.

use std::borrow::Cow;

use mixdata::{Path, Segment};

/// The most faults that a list names.
pub const MAX_LISTED: usize = 100;

/// A list names no further fault once its texts and paths come to this.
const MAX_LISTED_BYTES: usize = 64 << 10;

/// What a [`Faults`] lists.
pub trait Fault: Sized {
    /// The entry that ends a list, and stands for the faults that it leaves out.
    fn tally(omitted: usize) -> Self;

    /// How many faults this stands for if it is a tally, and otherwise 0.
    fn omitted(&self) -> usize;

    /// About how many bytes it takes to tell.
    fn size(&self) -> usize;
}

/// Keeps the first faults that it is given, and only counts the rest.
///
/// It takes in the tally of another list too, so lists can be joined and the count stays true.
#[derive(Clone, Debug)]
pub struct Faults<F> {
    listed: Vec<F>,
    listed_bytes: usize,
    omitted: usize,
}

impl<F> Default for Faults<F> {
    fn default() -> Self {
        Self {
            listed: Vec::new(),
            listed_bytes: 0,
            omitted: 0,
        }
    }
}

impl<F: Fault> Faults<F> {
    /// Counts a fault, and has it made only if there is room to list it.
    pub fn report(&mut self, fault: impl FnOnce() -> F) {
        match self.has_room() {
            true => self.push(fault()),
            false => self.omitted += 1,
        }
    }

    /// Adds a fault, or a tally.
    pub fn push(&mut self, fault: F) {
        if fault.omitted() == 0 && self.has_room() {
            self.listed_bytes += fault.size();
            self.listed.push(fault);
        } else {
            self.omitted = self.omitted.saturating_add(fault.omitted().max(1));
        }
    }

    fn has_room(&self) -> bool {
        self.listed.len() < MAX_LISTED && self.listed_bytes < MAX_LISTED_BYTES
    }

    /// Whether there is no fault at all.
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.omitted == 0
    }

    /// The faults that are listed, and then a tally if any were left out.
    pub fn into_vec(mut self) -> Vec<F> {
        if self.omitted > 0 {
            self.listed.push(F::tally(self.omitted));
        }
        self.listed
    }
}

impl<F: Fault> Extend<F> for Faults<F> {
    fn extend<I: IntoIterator<Item = F>>(&mut self, faults: I) {
        faults.into_iter().for_each(|fault| self.push(fault));
    }
}

/// The first of `faults`, and a tally of the rest.
pub fn bounded<F: Fault>(faults: impl IntoIterator<Item = F>) -> Vec<F> {
    let mut list = Faults::default();
    list.extend(faults);
    list.into_vec()
}

/// How many faults a list stands for, those that it leaves out included.
pub fn fault_count<F: Fault>(list: &[F]) -> usize {
    let each = list.iter().map(|fault| fault.omitted().max(1));
    each.fold(0, usize::saturating_add)
}

/// The [size](Fault::size) of a fault with these parts.
pub fn fault_size(path: &Path, message: &str, hint: Option<&str>) -> usize {
    let steps = path.segments().iter().map(|step| match step {
        Segment::Key(key) => key.len() + 1,
        Segment::Index(_) => 1,
    });
    steps.sum::<usize>() + message.len() + hint.map_or(0, str::len)
}

/// `text`, or its first `limit` bytes and an ellipsis.
pub(crate) fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(limit)) {
        (whole, "") => whole.into(),
        (start, _) => format!("{start}…").into(),
    }
}
