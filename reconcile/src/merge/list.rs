//! Merges lists. Items are paired as an edit of the text pairs them.

use std::collections::HashMap;

use mixdata::{Segment, Source, Value, align};
use mixprops_schema::canonical_bytes;

use super::Merger;

/// One side's list, and how it stands to the base.
struct Side<'v> {
    items: &'v [Value],
    sources: Vec<Source>,
    /// Where each item of the base is now.
    places: Vec<Option<usize>>,
}

/// An item of the merged list.
#[derive(Clone, Copy)]
enum Item<'v> {
    /// The one at this position of the base.
    Old(usize),
    New(&'v Value),
}

impl<'v> Side<'v> {
    fn of(base: &[Value], items: &'v [Value]) -> Self {
        let (sources, mut places) = (align(base, items), vec![None; base.len()]);
        for (place, source) in sources.iter().enumerate() {
            if let Source::Kept(from) | Source::Moved(from) = *source {
                places[from] = Some(place);
            }
        }
        Self {
            items,
            sources,
            places,
        }
    }

    fn is_reordered(&self) -> bool {
        self.sources
            .iter()
            .any(|source| matches!(source, Source::Moved(_)))
    }

    fn in_order(&self) -> impl Iterator<Item = Item<'v>> {
        self.sources
            .iter()
            .zip(self.items)
            .map(|(source, value)| match *source {
                Source::Kept(from) | Source::Moved(from) => Item::Old(from),
                Source::New => Item::New(value),
            })
    }

    fn version_of(&self, old: usize) -> Option<&'v Value> {
        self.places[old].map(|place| &self.items[place])
    }
}

impl Merger<'_> {
    pub(super) fn list(&mut self, [base, ours, theirs]: [&[Value]; 3]) -> Value {
        let (ours, theirs) = (Side::of(base, ours), Side::of(base, theirs));
        let order = match theirs.is_reordered() && !ours.is_reordered() {
            true => interleaved(&theirs, &ours),
            false => interleaved(&ours, &theirs),
        };
        let mut merged = Vec::new();
        for item in order {
            merged.extend(match item {
                Item::New(value) => Some(value.clone()),
                Item::Old(at) => {
                    let versions = [Some(&base[at]), ours.version_of(at), theirs.version_of(at)];
                    self.inner(Segment::Index(merged.len()), versions)
                }
            });
        }
        Value::List(merged)
    }
}

/// The items of `lead`, and each that only `other` has after the item that it follows there. What
/// both sides added is there once.
fn interleaved<'v>(lead: &Side<'v>, other: &Side<'v>) -> Vec<Item<'v>> {
    let mut added: HashMap<_, Vec<_>> = HashMap::new();
    for (place, item) in lead.in_order().enumerate() {
        if let Item::New(value) = item {
            added.entry(canonical_bytes(value)).or_default().push(place);
        }
    }
    // What goes before each item of `lead`, and last what goes after them all.
    let (mut before, mut gap) = (vec![Vec::new(); lead.items.len() + 1], 0);
    for item in other.in_order() {
        let place = match item {
            Item::Old(at) => lead.places[at],
            Item::New(value) => added.get_mut(&canonical_bytes(value)).and_then(Vec::pop),
        };
        match place {
            Some(place) => gap = place + 1,
            None => before[gap].push(item),
        }
    }
    let leading = lead.in_order().map(Some).chain([None]);
    before
        .into_iter()
        .zip(leading)
        .flat_map(|(before, item)| before.into_iter().chain(item))
        .collect()
}
