//! Following a path through the text.

use std::borrow::Cow;

use super::context::Context;
use super::layout::Layout;
use super::outline::Outline;
use crate::syntax::{Stop, Walker};
use crate::{Segment, Value};

/// The containers along a path, as far as it leads.
pub(super) struct Place<'a> {
    text: &'a str,
    /// The outer containers, each with the entry that was followed.
    above: Vec<(Cow<'a, Layout>, usize)>,
    /// The innermost container that was reached.
    pub(super) layout: Cow<'a, Layout>,
    /// The entry of `layout` that the next step names, if there is one.
    pub(super) index: Option<usize>,
}

impl<'a> Place<'a> {
    /// Follows `path`, which has at least one step.
    pub(super) fn find(
        text: &'a str,
        outline: &'a Outline,
        path: &[Segment],
    ) -> Result<Self, Stop> {
        let index = outline.find(text, path.first().ok_or(Stop)?);
        let mut place = Self {
            text,
            above: Vec::new(),
            layout: Cow::Borrowed(&outline.layout),
            index,
        };
        for segment in &path[1..] {
            let Some(index) = place.index else { break };
            let Some(inner) = place.layout.of_entry(text, index)? else {
                break;
            };
            place.index = inner.find(text, segment);
            let outer = std::mem::replace(&mut place.layout, Cow::Owned(inner));
            place.above.push((outer, index));
        }
        Ok(place)
    }

    /// How many steps lead to `layout`.
    pub(super) fn steps(&self) -> usize {
        self.above.len()
    }

    /// The entry at the very end of `path`, if it exists.
    pub(super) fn target(&self, path: &[Segment]) -> Option<usize> {
        self.index.filter(|_| self.steps() + 1 == path.len())
    }

    /// The top-level entry that holds `layout`, unless `layout` is the top level.
    pub(super) fn top_entry(&self) -> Option<usize> {
        self.above.first().map(|&(_, index)| index)
    }

    pub(super) fn value(&self, index: usize) -> Result<Value, Stop> {
        Walker::new(self.layout.value_reader(self.text, index)?).value()
    }

    /// The context of `layout`.
    pub(super) fn context(&self) -> Context<'a> {
        let root = self.above.first().map_or(&self.layout, |(root, _)| root);
        self.above.iter().fold(
            Context::of_root(self.text, root),
            |context, (layout, index)| {
                context
                    .with_commas_of(self.text, layout)
                    .of_entry(self.text, layout, *index)
            },
        )
    }
}
