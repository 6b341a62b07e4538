//! Records that one schema accepted, and that the schema in force cannot read.

use std::sync::Arc;

use mixdata::Map;
use mixprops_backends::Record;
use mixprops_schema::{Schema, Violation, bounded};
use mixprops_text::Diagnostic;

use super::compare::in_record;
use super::evidence::{Evidence, RecordCheck, Vetting};
use super::reading::Reading;
use crate::problem::Problem;

impl Evidence<'_> {
    /// Looks at the records that `reading` leaves as they are. The others have been validated.
    pub(super) fn vet(&self, reading: &Reading) -> Result<(), Problem> {
        let Vetting::All(read) = self.vetting else {
            return Ok(());
        };
        let (schema, known) = (&self.declaration.schema, self.known());
        let (changes, revealed) = (&reading.divergence.changes, &reading.divergence.revealed);
        let is_changed = |key: &str| changes.binary_search_by(|it| (*it.key).cmp(key)).is_ok();
        let is_plain =
            |&(key, record): &(&str, &Arc<Record>)| !record.is_masked() && !is_changed(key);
        // As a rule all fit, and the order matters only to tell of those that do not.
        let are_fit = known.all(|key, it| {
            !is_plain(&(key, it)) || schema.unreadable(key, &it.content.fields).is_empty()
        }) && known
            .records_in_any_order()
            .filter(is_plain)
            .all(|(key, it)| read(key, &it.content.fields).is_empty());
        let plain = known.records().take_while(|_| !are_fit).filter(is_plain);
        let plain = plain.map(|(key, record)| (key, &record.content.fields));
        let records = plain.chain(revealed.iter().map(|(key, fields)| (&**key, fields)));
        let faults = records.flat_map(|(key, fields)| {
            unreadable(schema, key, fields, read)
                .into_iter()
                .map(move |fault| in_record(schema, key, fault))
        });
        let faults = bounded(faults);
        match &reading.save {
            _ if faults.is_empty() => Ok(()),
            Some(save) => Err(Problem::Unfit(save.text.place_all(faults))),
            None => Err(Problem::UnfitRows(
                faults.into_iter().map(Diagnostic::from).collect(),
            )),
        }
    }
}

/// Why a stored record does not fit the schema, or else the struct that is to `read` it.
pub fn unreadable(
    schema: &Schema,
    key: &str,
    record: &Map,
    read: RecordCheck<'_>,
) -> Vec<Violation> {
    let faults = schema.unreadable(key, record);
    if faults.is_empty() {
        read(key, record)
    } else {
        faults
    }
}
