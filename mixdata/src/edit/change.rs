//! One edit inside one container: its splice, and the proof that the splice did what was meant.

use super::Splice;
use super::add::{Adder, NewEntry};
use super::context::Context;
use super::layout::{Layout, Slot};
use super::remove::remove;
use super::revise::revise;
use crate::Value;
use crate::syntax::{Form, Reader, Stop, Walker, line_end};

#[derive(Clone, Copy)]
pub(super) enum Change<'v> {
    Replace { old: &'v Value, new: &'v Value },
    Add(NewEntry<'v>),
    Remove,
}

impl Change<'_> {
    /// The splice that makes this change at the entry `index` of `layout`.
    pub(super) fn splice(
        self,
        text: &str,
        layout: &Layout,
        index: usize,
        context: Context<'_>,
    ) -> Result<Splice, Stop> {
        let context = context.with_commas_of(text, layout);
        Ok(match self {
            Self::Replace { old, new } => {
                let range = layout.value_span(text, index)?;
                let context = context.of_entry(text, layout, index);
                let revised = revise(&text[range.clone()], old, new, context)?;
                Splice::value(text, range, revised)
            }
            Self::Add(entry) => Splice::join(
                text,
                Adder {
                    text,
                    layout,
                    context,
                }
                .add(index, &[entry]),
            ),
            Self::Remove => Splice::join(text, remove(text, layout, index..index + 1)),
        })
    }

    /// What is to be proven once the splice is made.
    pub(super) fn proof(
        self,
        text: &str,
        layout: &Layout,
        index: usize,
        splice: &Splice,
    ) -> Result<Proof, Stop> {
        let next = index + usize::from(!matches!(self, Self::Add(_)));
        let (start, end) = (layout.gap_span(index).start, layout.gap_span(next).end);
        if splice.range.start < start || splice.range.end > end {
            return Err(Stop);
        }
        Ok(Proof {
            form: layout.form,
            depth: layout.depth,
            start,
            end: end.wrapping_add_signed(splice.growth()),
            first: index == 0,
            last: next == layout.slots.len(),
            after_heredoc: index > 0 && layout.is_heredoc(text, index - 1),
            key: match self {
                Self::Add((key, _)) => key.map(str::to_owned),
                _ => layout
                    .form
                    .has_keys()
                    .then(|| layout.key(text, index).into_owned()),
            },
        })
    }
}

/// The stretch of text between the two untouched neighbours of a change. If it reads as intended
/// and leads up to the later neighbour, so does the whole document.
pub(super) struct Proof {
    form: Form,
    depth: usize,
    start: usize,
    end: usize,
    first: bool,
    last: bool,
    after_heredoc: bool,
    key: Option<String>,
}

impl Proof {
    /// Reads the stretch in the spliced `text`, and returns where its entry lies, if it has one.
    pub(super) fn verify(&self, text: &str, change: Change<'_>) -> Result<Option<Slot>, Stop> {
        let holds = |condition: bool| if condition { Ok(()) } else { Err(Stop) };
        holds(
            !self.after_heredoc
                || text[self.start..line_end(text, self.start)]
                    .trim()
                    .is_empty(),
        )?;
        let mut walker = Walker::new(Reader::starting_at(text, self.start, self.depth));
        let mut slot = None;
        if let Change::Replace { new, .. } | Change::Add((_, new)) = change {
            holds(walker.reader.more(self.form, self.first)?)?;
            let start = walker.reader.at;
            holds(walker.reader.label(self.form)?.as_deref() == self.key.as_deref())?;
            holds(walker.value()? == *new)?;
            slot = Some(Slot::new(start..walker.reader.at)?);
        }
        holds(
            walker
                .reader
                .more(self.form, self.first && slot.is_none())?
                != self.last,
        )?;
        holds(walker.reader.at == self.end + usize::from(self.last && self.form != Form::Body))?;
        Ok(slot)
    }
}
