//! Rewriting the text of a value so that only what differs changes.

use super::Splice;
use super::add::{Adder, NewEntry};
use super::align::{Source, align};
use super::context::Context;
use super::layout::Layout;
use super::moved::{Belongings, hand_back};
use super::remove::remove;
use super::respell::scalar_like;
use crate::syntax::{Stop, line_end};
use crate::{Map, Value};

/// What becomes of the entries of a container, by their old positions in ascending order.
#[derive(Default)]
pub(super) struct Plan<'v> {
    pub(super) changed: Vec<(usize, &'v Value, &'v Value)>,
    pub(super) added: Vec<(usize, Vec<NewEntry<'v>>)>,
    pub(super) removed: Vec<usize>,
    /// Those that are removed and added elsewhere, in their new order.
    moved: Vec<Move<'v>>,
}

struct Move<'v> {
    from: usize,
    to: usize,
    old: &'v Value,
    new: &'v Value,
}

/// The text for `new`, given `source`, the text for `old`.
pub(super) fn revise(
    source: &str,
    old: &Value,
    new: &Value,
    context: Context<'_>,
) -> Result<String, Stop> {
    let plan = match (old, new) {
        (Value::Map(old), Value::Map(new)) => Plan::for_map(old, new),
        (Value::List(old), Value::List(new)) => Plan::for_list(old, new),
        _ => {
            let alike = scalar_like(source, new, context.style.line_ending);
            return Ok(alike.unwrap_or_else(|| context.write(None, new) + heredoc_comment(source)));
        }
    };
    carry_out(&plan, source, &Layout::of_root(source)?, context)
}

/// The text of the container `source`, which has this `layout`, after the `plan`.
pub(super) fn carry_out(
    plan: &Plan<'_>,
    source: &str,
    layout: &Layout,
    context: Context<'_>,
) -> Result<String, Stop> {
    let mut text = source.to_owned();
    let context = context.with_commas_of(source, layout);
    let respell = |index, old: &Value, new: &Value| {
        let range = layout.value_span(source, index)?;
        let text = match &source[range.clone()] {
            same if old == new => same.to_owned(),
            other => revise(other, old, new, context.of_entry(source, layout, index))?,
        };
        Ok(Splice::value(source, range, text))
    };
    let changed = plan.changed.iter();
    let mut splices: Vec<_> = (changed.map(|&(index, old, new)| respell(index, old, new)))
        .collect::<Result<_, Stop>>()?;
    let mut moved = Vec::new();
    for &Move { from, to, old, new } in &plan.moved {
        let mut item = Belongings::gather(source, layout, [from, to], &mut splices);
        if layout.is_heredoc(source, from) {
            item.comment_beside += heredoc_comment(&source[layout.value_span(source, from)?]);
        } else {
            item.spelling = Some(respell(from, old, new)?.text);
        }
        moved.push(item);
    }
    Splice::join(source, splices).apply(&mut text);
    // Adding comes before removing, so that there are neighbours to copy.
    plan.add(&mut text, context)?;
    plan.remove(&mut text)?;
    hand_back(&mut text, &moved, context)?;
    Ok(text)
}

/// The comment on the first line of a heredoc, which outlives the value.
fn heredoc_comment(source: &str) -> &str {
    let header = source
        .strip_prefix("<<")
        .map_or("", |rest| &rest[..line_end(rest, 0)]);
    let tag = header
        .split_once("--")
        .map_or(header, |(tag, _)| tag.trim_end());
    header[tag.len()..]
        .split(['\r', '\0'])
        .next()
        .unwrap_or_default()
}

impl<'v> Plan<'v> {
    fn for_map(old: &'v Map, new: &'v Map) -> Self {
        let mut plan = Self::default();
        for (index, (key, old)) in old.iter().enumerate() {
            match new.get(key) {
                Some(new) if new == old => {}
                Some(new) => plan.changed.push((index, old, new)),
                None => plan.removed.push(index),
            }
        }
        let fresh = new.iter().filter(|(key, _)| !old.contains_key(key));
        let fresh: Vec<_> = fresh.map(|(key, value)| (Some(key), value)).collect();
        plan.added
            .extend((!fresh.is_empty()).then_some((old.len(), fresh)));
        plan
    }

    fn for_list(old: &'v [Value], new: &'v [Value]) -> Self {
        let mut plan = Self::default();
        let (mut x, mut y) = (0, 0);
        let mut kept = Vec::new();
        for (to, source) in align(old, new).into_iter().enumerate() {
            match source {
                Source::Kept(from) => kept.push((from, to)),
                Source::Moved(from) => {
                    let (old, new) = (&old[from], &new[to]);
                    plan.moved.push(Move { from, to, old, new });
                }
                Source::New => {}
            }
        }
        for (kept_x, kept_y) in kept.into_iter().chain([(old.len(), new.len())]) {
            plan.removed.extend(x..kept_x);
            if y < kept_y {
                let fresh = new[y..kept_y].iter().map(|item| (None, item));
                plan.added.push((kept_x, fresh.collect()));
            }
            let pair = old.get(kept_x).zip(new.get(kept_y));
            let changed = pair.filter(|(old, new)| old != new);
            plan.changed
                .extend(changed.map(|(old, new)| (kept_x, old, new)));
            (x, y) = (kept_x + 1, kept_y + 1);
        }
        plan
    }

    fn add(&self, text: &mut String, context: Context<'_>) -> Result<(), Stop> {
        if !self.added.is_empty() {
            let adder = Adder {
                text,
                layout: &Layout::of_root(text)?,
                context,
            };
            let splices = self
                .added
                .iter()
                .flat_map(|(index, entries)| adder.add(*index, entries));
            Splice::join(text, splices.collect()).apply(text);
        }
        Ok(())
    }

    fn remove(&self, text: &mut String) -> Result<(), Stop> {
        let (mut added, mut shift) = (self.added.iter().peekable(), 0);
        let shifted = |&index: &usize| {
            while let Some((_, entries)) = added.next_if(|(before, _)| *before <= index) {
                shift += entries.len();
            }
            index + shift
        };
        let mut pending: Vec<_> = self.removed.iter().map(shifted).collect();
        while !pending.is_empty() {
            pending = remove_some(text, &pending)?;
        }
        Ok(())
    }
}

/// Removes runs of the entries `indexes`, and returns the new positions of those that must wait.
///
/// A run stops short of a comment that is to stay. The entry after it waits, so that no two runs
/// touch; at least half go in each round.
fn remove_some(text: &mut String, indexes: &[usize]) -> Result<Vec<usize>, Stop> {
    let layout = Layout::of_root(text)?;
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    let mut waiting = Vec::new();
    for (done, &index) in indexes.iter().enumerate() {
        match runs.last_mut().filter(|run| run.end == index) {
            Some(_) if layout.gap(text, index).detached_comment => {
                waiting.push(index - (done - waiting.len()))
            }
            Some(run) => run.end += 1,
            None => runs.push(index..index + 1),
        }
    }
    let splices = runs.into_iter().flat_map(|run| remove(text, &layout, run));
    Splice::join(text, splices.collect()).apply(text);
    Ok(waiting)
}
