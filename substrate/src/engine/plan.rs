//! What one set makes of one record. That needs nothing of the other records, so for a large
//! transaction another thread works ahead.

use std::sync::mpsc;
use std::{iter, thread};

use mixdata::{Map, Value};
use mixprops_backends::Ledger;
use mixprops_schema::{Patch, Violation, same_record};
use mixprops_text::Format;

use super::request::{Action, Step};
use super::rules::Rules;

/// With fewer steps, a thread costs more than it saves.
const WORTH_A_THREAD: usize = 1000;

/// So many plans are handed over at a time.
const HANDFUL: usize = 128;

pub(super) enum Plan {
    /// The stored form of the new record.
    Store(Map),
    /// An apply finds the record as it should be.
    Leave,
    /// With the record, if it came to one, which can still be judged for `unique`.
    Refuse(Vec<Violation>, Option<Map>),
}

impl Plan {
    pub(super) fn of_set(rules: &Rules, key: &str, patch: &Patch, old: Option<&Map>) -> Self {
        let schema = &rules.declaration.schema;
        let record = match patch.apply(schema, old) {
            Ok(record) => record,
            Err(fault) => return Self::Refuse(vec![fault], None),
        };
        let is_same = |old| {
            !schema.contradicts_key(key, &record)
                && same_record(old, &schema.stored_form(record.clone()))
        };
        if matches!(patch, Patch::Apply(_)) && old.is_some_and(is_same) {
            return Self::Leave;
        }
        let is_changed =
            |(name, value): &(&str, &Value)| old.and_then(|old| old.get(name)) != Some(value);
        let secrets = record.iter().filter(|_| schema.has_secret());
        let mut faults = patch.deprecated(schema, old);
        faults.extend(schema.masks_among(secrets.filter(is_changed)));
        Self::of_record(rules, key, record, faults)
    }

    /// For a whole `record`, which has these `faults` already.
    pub(super) fn of_record(
        rules: &Rules,
        key: &str,
        record: Map,
        mut faults: Vec<Violation>,
    ) -> Self {
        let schema = &rules.declaration.schema;
        let misfits = schema.validate(key, &record);
        let record = schema.stored_form(record);
        if misfits.is_empty() {
            let format = Format::of_storage(rules.declaration.storage);
            let unwritable = format.iter().flat_map(|it| it.unrepresentable(&record));
            faults.extend(unwritable.map(|fault| schema.conceal(fault)));
            faults.extend(rules.validators.run(schema, key, &record));
        }
        faults.extend(misfits);
        match faults.is_empty() {
            true => Self::Store(record),
            false => Self::Refuse(faults, Some(record)),
        }
    }

    /// Gives `work` an item for each of the `steps`: its plan for the record that `ledger` has, if
    /// one was made ahead.
    pub(super) fn ahead<T>(
        rules: &Rules,
        ledger: &Ledger,
        steps: &[Step],
        work: impl FnOnce(&mut dyn Iterator<Item = Option<Self>>) -> T,
    ) -> T {
        let unplanned = || iter::repeat_with(|| None);
        if steps.len() < WORTH_A_THREAD {
            return work(&mut unplanned());
        }
        let plan = |Step { key, action, .. }: &Step| match action {
            Action::Set(patch) => {
                let old = ledger.get(key).map(|old| &old.content.fields);
                Some(Self::of_set(rules, key, patch, old))
            }
            _ => None,
        };
        thread::scope(|scope| {
            let (sender, plans) = mpsc::channel();
            let mut handfuls = steps
                .chunks(HANDFUL)
                .map(|it| Vec::from_iter(it.iter().map(plan)));
            // With no thread to be had, the sender is dropped and nothing comes.
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                handfuls.try_for_each(|it| sender.send(it).ok())
            });
            work(&mut plans.into_iter().flatten().chain(unplanned()))
        })
    }
}
