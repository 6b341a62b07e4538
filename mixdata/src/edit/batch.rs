//! Many edits of the top-level entries at once, with no value built for the whole document.

use super::context::Context;
use super::document::{Document, check_size, misfit, unproven};
use super::outline::Outline;
use super::revise::{Plan, carry_out};
use crate::ser::check_entries;
use crate::syntax::{Stop, Walker};
use crate::{Error, Map, Value};

impl Document {
    /// Does what [`update`](Self::update) would, given this map with the `puts` made and without
    /// the `removals`. No key may be among both.
    #[doc(hidden)]
    pub fn edit_entries(&mut self, puts: &Map, removals: &[String]) -> Result<(), Error> {
        let (text, root) = (&self.text, &self.outline.layout);
        if !root.form.has_keys() {
            return Err(misfit("a list has no keys"));
        }
        check_entries(puts, root.depth)?;
        let (mut replaced, mut added) = (Vec::new(), Vec::new());
        for (key, new) in puts {
            match self.outline.find_key(text, key) {
                Some(index) => replaced.push((index, self.value_of(index).map_err(unproven)?, new)),
                None => added.push((Some(key), new)),
            }
        }
        replaced.retain(|(_, old, new)| old != *new);
        replaced.sort_unstable_by_key(|(index, ..)| *index);
        let mut plan = Plan::default();
        plan.changed = Vec::from_iter(replaced.iter().map(|(index, old, new)| (*index, old, *new)));
        plan.added = Vec::from_iter((!added.is_empty()).then_some((root.slots.len(), added)));
        plan.removed = Vec::from_iter(
            removals
                .iter()
                .filter_map(|key| self.outline.find_key(text, key)),
        );
        plan.removed.sort_unstable();
        plan.removed.dedup();
        let text = carry_out(&plan, text, root, Context::of_root(text, root)).map_err(unproven)?;
        check_size(text.len())?;
        let outline = self.read_back(&text, &plan).map_err(unproven)?;
        *self = Self { text, outline };
        Ok(())
    }

    /// The outline of `text`, if its entries are ours after the `plan`.
    fn read_back(&self, text: &str, plan: &Plan<'_>) -> Result<Outline, Stop> {
        let holds = |condition: bool| condition.then_some(()).ok_or(Stop);
        let root = &self.outline.layout;
        let mut kept = (0..root.slots.len()).filter(|it| plan.removed.binary_search(it).is_err());
        let mut changed = plan.changed.iter().peekable();
        let mut added = plan.added.iter().flat_map(|(_, entries)| entries);
        let outline = Outline::read_with(text, |walker, form| {
            let key = walker.reader.label(form)?;
            let Some(index) = kept.next() else {
                let (new_key, new) = added.next().ok_or(Stop)?;
                return holds(key.as_deref() == *new_key && walker.value()? == **new);
            };
            holds(key == Some(root.key(&self.text, index)))?;
            if let Some((_, _, new)) = changed.next_if(|(at, ..)| *at == index) {
                return holds(walker.value()? == **new);
            }
            let start = walker.reader.at;
            walker.skip_value()?;
            holds(text[start..walker.reader.at] == self.text[root.value_span(&self.text, index)?])
        })?;
        holds(kept.next().is_none() && added.next().is_none()).map(|()| outline)
    }

    fn value_of(&self, index: usize) -> Result<Value, Stop> {
        Walker::new(self.outline.layout.value_reader(&self.text, index)?).value()
    }
}
