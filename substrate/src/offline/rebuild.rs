//! Makes the text of a record file from what the journal says and what the copies hold.

use std::collections::BTreeMap;

use mixdata::{Map, Value};
use mixprops_backends::{AuditKey, Content, RecordFile};
use mixprops_reconcile::merge;
use mixprops_schema::same_record;

use super::StoredNamespace;
use super::copies::{self, Copy};
use super::inspection::{Known, Trust};
use super::install::splice;
use super::repair::LostSecret;
use crate::{Error, Result};

/// The records that a file is to have, by key.
pub(super) type Wanted = BTreeMap<String, Content>;

impl Known {
    pub(super) fn accepted_records(&self) -> Wanted {
        let records = self.ledger.records();
        (records.map(|(key, record)| (key.to_owned(), record.content.clone()))).collect()
    }
}

impl StoredNamespace {
    /// The nearest thing to the file as last accepted.
    pub(super) fn last_accepted_text(&self, file: &RecordFile, known: &Known) -> Result<String> {
        let copy = (copies::accepted(file).next()).map_or_else(|| self.template(file), Ok)?;
        if !matches!(known.trust, Trust::Sound) {
            return Ok(copy.text.as_str().to_owned());
        }
        let mut wanted = known.accepted_records();
        self.unmask(file, &known.audit_key, &mut wanted);
        self.rewrite(file, copy, &wanted, None)
    }

    pub(super) fn template(&self, file: &RecordFile) -> Result<Copy> {
        let text = mixprops_text::new_file(file.format(), &self.declaration);
        Copy::parse(file, text.into_bytes())
            .ok_or_else(|| Error::invalid("the schema's defaults cannot be written"))
    }

    /// Gives each secret the value that its mask stands for, from whichever copy has it. Returns
    /// the others, which keep the value that the file has now, if any.
    pub(super) fn unmask(
        &self,
        file: &RecordFile,
        key: &AuditKey,
        wanted: &mut Wanted,
    ) -> Vec<LostSecret> {
        let is_masked = |wanted: &Wanted| wanted.values().any(|one| !one.masks.is_empty());
        let mut copies = copies::all(file, &self.declaration.schema);
        while is_masked(wanted)
            && let Some(copy) = copies.next()
        {
            for (record, Content { fields, masks }) in wanted.iter_mut() {
                masks.retain(|name, mask| {
                    let held = self
                        .record_in(&copy, record)
                        .and_then(|held| held.get(name));
                    let held = held.filter(|value| key.of_secret(record, name, value) == *mask);
                    fields.extend(held.map(|value| (name, value.clone())));
                    held.is_none()
                });
            }
        }
        let present = is_masked(wanted).then(|| Copy::read(file, file.path()));
        let mut lost = Vec::new();
        for (record, content) in wanted {
            let now =
                (present.iter().flatten()).find_map(|copy| self.record_in(&copy.entries, record));
            for name in std::mem::take(&mut content.masks).into_keys() {
                let value = now.and_then(|fields| fields.get(&name));
                (content.fields).extend(value.map(|value| (&name, value.clone())));
                lost.push(LostSecret {
                    key: record.clone(),
                    field: name,
                });
            }
        }
        lost
    }

    fn record_in<'c>(&self, entries: &'c Map, key: &str) -> Option<&'c Map> {
        match self.declaration.schema.primary_key() {
            Some(_) => entries.get(key)?.as_map(),
            None => Some(entries),
        }
    }

    pub(super) fn has_exactly(&self, copy: &Copy, wanted: &Wanted) -> bool {
        same_record(&self.stored_entries(copy), &self.wanted_entries(wanted))
    }

    /// The text of `copy` with the `wanted` records, or with `only` that one as wanted.
    pub(super) fn rewrite(
        &self,
        file: &RecordFile,
        mut copy: Copy,
        wanted: &Wanted,
        only: Option<&str>,
    ) -> Result<String> {
        // As a merge, so that a key that is spelt out, or a `nil`, stays as it was written.
        let (stored, wanted) = (self.stored_entries(&copy), self.wanted_entries(wanted));
        let mut merged = merge(self.entries(), &stored, &copy.entries, &wanted);
        let removals = merged.clashes.into_iter().filter_map(|clash| {
            let [mixdata::Segment::Key(key)] = clash.path.segments() else {
                return None;
            };
            Some((key.clone(), clash.live))
        });
        merged.edits.extend(removals);
        if self.declaration.schema.primary_key().is_some() {
            // A merge takes a nil for no entry, but it is no record.
            let is_stray =
                |&(key, value): &(&str, &Value)| value.is_nil() && !wanted.contains_key(key);
            let strays = copy.entries.iter().filter(is_stray);
            (merged.edits).extend(strays.map(|(key, _)| (key.to_owned(), None)));
            (merged.edits).retain(|(key, _)| only.is_none_or(|only| key == only));
        }
        splice(&mut copy.text, merged.edits, file.path())?;
        Ok(copy.text.as_str().to_owned())
    }

    fn stored_entries(&self, copy: &Copy) -> Map {
        let schema = &self.declaration.schema;
        let stored = |key, value: &Value| match value {
            Value::Map(fields)
                if schema.primary_key().is_some() && !schema.contradicts_key(key, fields) =>
            {
                schema.stored_form(fields.clone()).into()
            }
            other => other.clone(),
        };
        (copy
            .entries
            .iter()
            .map(|(key, value)| (key, stored(key, value))))
        .collect()
    }

    fn wanted_entries(&self, wanted: &Wanted) -> Map {
        let mut records = wanted.iter().map(|(key, one)| (key, one.fields.clone()));
        match self.declaration.schema.primary_key() {
            Some(_) => records.collect(),
            None => records.next().map(|(_, fields)| fields).unwrap_or_default(),
        }
    }
}
