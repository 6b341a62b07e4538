//! Judges `unique` on the state that a transaction leaves, so that two records can swap a value.

use std::collections::HashMap;

use mixdata::Map;
use mixprops_backends::Batch;
use mixprops_schema::{Field, Schema, Violation};

use super::state::State;

/// The unique values that the records of a batch have taken. Some may have been given up again, so
/// each holder that this or the state's index names is looked at.
pub(super) struct Claims<'a> {
    schema: &'a Schema,
    state: &'a State,
    /// By the field's name and the value's identity.
    holders: HashMap<(&'a str, Vec<u8>), Vec<String>>,
}

impl<'a> Claims<'a> {
    pub(super) fn new(schema: &'a Schema, state: &'a State) -> Self {
        let holders = HashMap::new();
        Self {
            schema,
            state,
            holders,
        }
    }

    /// Notes what the open transaction takes. Returns its clashes, each with the position of its
    /// event there. Of two records that take one value, the later is at fault.
    pub(super) fn settle(&mut self, batch: &Batch<'_>) -> Vec<(usize, Vec<Violation>)> {
        let (schema, pending, mut found) = (self.schema, batch.pending(), Vec::new());
        if schema.unique_fields().next().is_none() {
            return found;
        }
        self.holders.reserve(pending.len());
        for [first, position] in batch.pending_spans() {
            let (key, Some(new)) = (&*pending[position].event.key, &pending[position].record)
            else {
                continue;
            };
            let (old, mut clashes) = (pending[first].old.as_ref(), Vec::new());
            let old = old.map(|old| &old.content.fields);
            for (field, identity) in new_values(schema, key, old, &new.content.fields) {
                let claim = (field.name(), identity);
                clashes.extend(self.clash(batch, key, field, &claim));
                self.holders
                    .entry(claim)
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push(key.to_owned());
            }
            found.extend((!clashes.is_empty()).then_some((position, clashes)));
        }
        found
    }

    /// The clashes that `record` would have at `key`.
    pub(super) fn against(&self, batch: &Batch<'_>, key: &str, record: &Map) -> Vec<Violation> {
        let old = batch.get(key).map(|old| &old.content.fields);
        let clash = |(field, identity): (&'a Field, _)| {
            self.clash(batch, key, field, &(field.name(), identity))
        };
        new_values(self.schema, key, old, record)
            .filter_map(clash)
            .collect()
    }

    /// The holder is not named: a writer need not be allowed to read.
    fn clash(
        &self,
        batch: &Batch<'_>,
        key: &str,
        field: &Field,
        claim: &(&'a str, Vec<u8>),
    ) -> Option<Violation> {
        let (name, identity) = claim;
        let has_it = |holder: &str| {
            let record = batch.get(holder).filter(|_| holder != key);
            let held =
                record.and_then(|it| self.schema.identity(field, holder, &it.content.fields));
            held.as_ref() == Some(identity)
        };
        let drafted = self.holders.get(claim).into_iter().flatten();
        let mut committed = self.state.unique_index(self.schema).holders(name, identity);
        let is_taken = drafted.map(String::as_str).any(has_it) || committed.any(has_it);
        is_taken.then(|| {
            Violation::new(
                *name,
                "must be unique, but another record has the same value",
            )
        })
    }
}

/// The unique values that `new` has and `old` had not. One that is older than the rule may stay.
fn new_values<'s>(
    schema: &'s Schema,
    key: &str,
    old: Option<&Map>,
    new: &Map,
) -> impl Iterator<Item = (&'s Field, Vec<u8>)> {
    schema.unique_fields().filter_map(move |field| {
        let identity = schema.identity(field, key, new)?;
        let had = old.and_then(|old| schema.identity(field, key, old));
        (had.as_ref() != Some(&identity)).then_some((field, identity))
    })
}
