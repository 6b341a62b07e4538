//! Warnings of the values that a store keeps, but that no reader sees.

use std::collections::BTreeMap;

use mixprops_backends::Ledger;
use mixprops_schema::{Schema, bounded, fault_count};

use super::compare::in_record;
use super::divergence::Divergence;

/// More places than this are only counted.
const LISTED: usize = 20;

/// One for each field that `schema` lacks, in the records of `divergence` and the rest of `ledger`.
pub fn unserved_warnings(
    schema: &Schema,
    ledger: Option<&Ledger>,
    divergence: &Divergence,
) -> Vec<String> {
    if !schema.keeps_unserved() {
        return Vec::new();
    }
    let known = ledger.into_iter().flat_map(Ledger::records_in_any_order);
    let mut records = BTreeMap::from_iter(known.map(|(key, it)| (key, Some(&it.content.fields))));
    records.extend(
        divergence
            .revealed
            .iter()
            .map(|(key, fields)| (&**key, Some(fields))),
    );
    records.extend(
        divergence
            .changes
            .iter()
            .map(|it| (&*it.key, it.new.as_ref())),
    );
    let found = bounded(records.into_iter().flat_map(|(key, fields)| {
        let warnings = fields.into_iter().flat_map(|it| schema.unserved(it));
        warnings.map(move |warning| in_record(schema, key, warning))
    }));
    let listed = found.iter().take_while(|it| it.omitted == 0).take(LISTED);
    let mut warnings = Vec::from_iter(listed.map(|it| it.clone().abridged().to_string()));
    let more = fault_count(&found) - warnings.len();
    warnings.extend((more > 0).then(|| format!("and {more} more that are not served")));
    warnings
}
