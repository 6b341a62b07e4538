//! Record by record: how the entries of a file differ from the last-known state.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_backends::{AuditKey, Ledger, Record};
use mixprops_schema::{Faults, Field, Schema, Violation, identical, same_order};
use mixprops_text::{
    Diagnostic, Layout, RecordText, Severity, in_text_order, misreads, revision_of,
};

use super::divergence::{Divergence, RecordChange};
use super::evidence::{Evidence, RecordCheck};

/// The unchecked records among a file's top-level entries, by key.
pub(crate) fn split_records(schema: &Schema, ledger: &Ledger, entries: Map) -> Map {
    // A struct must judge a file with no key too, as it would if it read the file itself.
    let is_empty = |key: &str| {
        schema.is_undeclared()
            || ledger
                .get(key)
                .is_some_and(|it| it.content.names().next().is_none())
    };
    Layout::of(schema).records(entries, is_empty)
}

/// Compares `records` with those known, and validates only what changed. A violation's path starts
/// at the top of the file.
pub(crate) fn compare(
    evidence: &Evidence<'_>,
    records: Map,
    removed: Vec<String>,
) -> Result<Divergence, Vec<Violation>> {
    let (schema, ledger) = (&evidence.declaration.schema, &*evidence.known());
    let Evidence {
        audit_key, check, ..
    } = *evidence;
    let mut divergence = Divergence::default();
    let mut violations = Faults::default();
    for (key, value) in records {
        let Value::Map(mut fields) = value else {
            violations.push(schema.not_a_record(&key, &value));
            continue;
        };
        let known = ledger.get(&key);
        // Most records of a save are just as they were.
        let is_as_known =
            |it: &Arc<Record>| !it.is_masked() && identical(&it.content.fields, &fields);
        if known.is_some_and(is_as_known) && !schema.is_undeclared() {
            continue;
        }
        drop_agreeing_key(schema, &key, &mut fields);
        if let Some(known) = known.filter(|known| known.has_fields(&key, &fields, audit_key)) {
            let is_in_order = |(name, value): (&str, &Value)| {
                known
                    .content
                    .fields
                    .get(name)
                    .is_none_or(|old| same_order(old, value))
            };
            if known.is_masked() || schema.is_undeclared() || !fields.iter().all(is_in_order) {
                divergence.revealed.push((key, schema.stored_form(fields)));
            }
            continue;
        }
        let changed = known.map(|known| known.content.changed_fields(&key, &fields, audit_key));
        let is_changed = |name: &str| {
            changed
                .as_ref()
                .is_none_or(|names| names.iter().any(|n| n == name))
        };
        let mut faults =
            schema.deprecated_among(fields.iter().filter(|(name, _)| is_changed(name)));
        faults.extend(schema.masks_among(fields.iter().filter(|(name, _)| is_changed(name))));
        let new = schema
            .normalize(&key, fields)
            .map_err(|found| faults.extend(found))
            .ok();
        faults.extend(new.iter().flat_map(|fields| check(&key, fields)));
        violations.extend(
            faults
                .into_iter()
                .map(|fault| in_record(schema, &key, fault)),
        );
        divergence.changes.push(RecordChange { key, new });
    }
    divergence.changes.extend(
        removed
            .into_iter()
            .map(|key| RecordChange { key, new: None }),
    );
    violations.extend(duplicates(schema, ledger, &divergence, audit_key));
    divergence.changes.sort_by(|a, b| a.key.cmp(&b.key));
    if violations.is_empty() && !divergence.changes.is_empty() {
        let faults = (evidence.check_state)(ledger, &divergence).into_iter();
        // A fault of the whole is shown at the record that was edited, if there is just one.
        violations.extend(faults.map(|fault| match &divergence.changes[..] {
            [RecordChange { key, new: Some(_) }]
                if fault.field_path.is_root() && fault.omitted == 0 =>
            {
                in_record(schema, key, fault)
            }
            _ => fault,
        }));
    }
    if violations.is_empty() {
        Ok(divergence)
    } else {
        Err(violations.into_vec())
    }
}

/// What is wrong with the records of a file, whatever was accepted before. A deprecated field, or
/// the mask as a secret, is only a warning, since a record that already has it may keep it.
pub fn check_records(
    schema: &Schema,
    text: &RecordText,
    entries: Map,
    check: RecordCheck<'_>,
) -> Vec<Diagnostic> {
    let records = split_records(schema, &Ledger::default(), entries);
    let (mut errors, mut deprecated, mut maps) = (Faults::default(), Faults::default(), Vec::new());
    for (key, value) in &records {
        let Value::Map(fields) = value else {
            errors.push(schema.not_a_record(key, value));
            continue;
        };
        let place = |fault| in_record(schema, key, fault);
        let faults = schema
            .normalize(key, fields.clone())
            .map_or_else(|faults| faults, |it| check(key, &it));
        let mut unserved = schema.unserved(fields);
        let is_refused =
            |it: &Violation| faults.iter().any(|fault| fault.field_path == it.field_path);
        unserved.retain(|it| it.omitted > 0 || !is_refused(it));
        errors.extend(faults.into_iter().map(place));
        deprecated.extend(schema.deprecated_among(fields).into_iter().map(place));
        deprecated.extend(schema.masks_among(fields).into_iter().map(place));
        deprecated.extend(unserved.into_iter().map(place));
        maps.push((key, fields));
    }
    for field in schema.unique_fields() {
        errors.extend(repeats(schema, field, [], maps.iter().copied()));
    }
    let as_warning = |found| Diagnostic {
        severity: Severity::Warning,
        ..found
    };
    let warnings = text
        .place_all(deprecated.into_vec())
        .into_iter()
        .map(as_warning);
    let errors = place(text, errors.into_vec(), misreads(text, schema, &[]));
    warnings
        .chain(errors)
        .chain(revision_of(text.as_str()).err())
        .collect()
}

/// One that disagrees stays, for validation to find.
fn drop_agreeing_key(schema: &Schema, key: &str, fields: &mut Map) {
    if !schema.contradicts_key(key, fields) {
        schema.remove_key(fields);
    }
}

pub(super) fn in_record(schema: &Schema, key: &str, mut violation: Violation) -> Violation {
    violation.field_path = Layout::of(schema).path(key, &violation.field_path);
    violation
}

/// The violations as errors in `text`, in its order. A value that is `misread` has no other fault
/// worth telling.
pub(crate) fn place(
    text: &RecordText,
    mut violations: Vec<Violation>,
    misread: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    let paths: HashSet<_> = misread
        .iter()
        .filter(|it| it.omitted == 0)
        .map(|it| &it.path)
        .collect();
    violations.retain(|it| it.omitted > 0 || !paths.contains(&it.field_path));
    in_text_order(text.place_all(violations).into_iter().chain(misread))
}

/// The newly written values of unique fields that another record has too.
fn duplicates(
    schema: &Schema,
    ledger: &Ledger,
    divergence: &Divergence,
    audit_key: &AuditKey,
) -> Vec<Violation> {
    let edited = || {
        (divergence.changes.iter())
            .filter_map(|change| Some((change.key.as_str(), change.new.as_ref()?)))
    };
    let mut violations = Vec::new();
    for field in schema.unique_fields() {
        let is_new = |&(key, fields): &(&str, &Map)| {
            let old = ledger
                .get(key)
                .map(|old| old.content.changed_fields(key, fields, audit_key));
            schema.identity(field, key, fields).is_some()
                && old.is_none_or(|changed| changed.iter().any(|name| field.is_called(name)))
        };
        let (new, kept): (Vec<_>, Vec<_>) = edited().partition(is_new);
        if new.is_empty() {
            continue;
        }
        let touched: HashSet<&str> = divergence
            .changes
            .iter()
            .map(|change| change.key.as_str())
            .collect();
        let untouched = (ledger.records_in_any_order())
            .filter(|(key, _)| !touched.contains(key))
            .map(|(key, record)| (key, &record.content.fields));
        let revealed = divergence
            .revealed
            .iter()
            .map(|(key, fields)| (key.as_str(), fields));
        let others = untouched.chain(revealed).chain(kept);
        violations.extend(repeats(schema, field, others, new));
    }
    violations
}

/// The `new` records whose `field` has the value of one of the `others`, or of an earlier one.
fn repeats<'r>(
    schema: &Schema,
    field: &Field,
    others: impl IntoIterator<Item = (&'r str, &'r Map)>,
    new: impl IntoIterator<Item = (&'r str, &'r Map)>,
) -> Vec<Violation> {
    let by_value =
        |(key, fields): (&'r str, &Map)| Some((schema.identity(field, key, fields)?, key));
    let mut holders: HashMap<_, _> = others.into_iter().filter_map(by_value).collect();
    let mut violations = Faults::default();
    for (value, key) in new.into_iter().filter_map(by_value) {
        let holder = *holders.entry(value).or_insert(key);
        if holder != key {
            violations.report(|| {
                let holder = Value::from(holder);
                let message = format!("must be unique, but {holder} has the same value");
                in_record(schema, key, Violation::new(field.name(), message))
            });
        }
    }
    violations.into_vec()
}
