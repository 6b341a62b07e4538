//! What the bytes of a record file come to: the records that would change, and the text to keep.

use std::collections::HashSet;

use mixdata::{Map, Value};
use mixprops_backends::{Accepted, Descent, Digest, Merged, SaveReport, Verb};
use mixprops_text::{Diagnostic, Format, Layout, RecordText, misreads, revision_of};

use super::compare::{compare, place, split_records};
use super::divergence::Divergence;
use super::evidence::Evidence;
use super::stale::{Rebased, report_replacement};
use crate::merge::apply;
use crate::problem::{Doubt, Problem};

/// A file that can be used.
#[derive(Default)]
pub struct Reading {
    /// Its text, if there is a file.
    pub save: Option<Accepted>,
    /// How the records would change.
    pub divergence: Divergence,
    /// Why only a person can say whether it is to be taken whole, if that is so.
    pub doubt: Option<Doubt>,
}

/// How a save is to go in.
enum Way {
    Edit,
    Merge(Box<Rebased>),
    Whole(Option<Doubt>),
}

impl Evidence<'_> {
    pub(crate) fn read_save(
        &self,
        format: Format,
        bytes: Vec<u8>,
        hash: Digest,
    ) -> Result<Reading, Problem> {
        let (schema, known) = (&self.declaration.schema, self.known());
        if !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return Err(Problem::Zeroed);
        }
        let is_accepted = self.standing.accepted_hash() == Some(hash)
            && !matches!(self.ancestry.descent, Descent::Late(_));
        if !is_accepted && is_cut(&bytes, self.accepted_text) {
            return Err(Problem::Cut(
                bytes.iter().filter(|&&byte| byte == b'\n').count() + 1,
            ));
        }
        let (text, entries) = RecordText::parse(format, bytes).map_err(Problem::Invalid)?;
        if text.is_blank() && !self.may_be_empty() {
            return Err(Problem::Blank);
        }
        revision_of(text.as_str()).map_err(|error| Problem::Invalid(vec![error]))?;
        let mut records = split_records(schema, &known, entries);
        let way = self.way(&records, hash);
        let (mut faults, mut edits) = (Vec::new(), Vec::new());
        if let Way::Merge(rebased) = &way {
            edits = edits_for(Layout::of(schema), &records, rebased);
            let merged = rebased
                .records
                .iter()
                .map(|(key, fields)| (key.clone(), fields.clone().map(Value::from)));
            apply(&mut records, merged.collect());
            faults.clone_from(&rebased.lost);
        }
        let removed = known
            .records_in_any_order()
            .map(|(key, _)| key)
            .filter(|key| !records.contains_key(key));
        let removed = removed.map(str::to_owned).collect();
        let divergence = compare(self, records, removed).unwrap_or_else(|found| {
            // A lost secret is also a wrong value.
            faults.extend(
                found
                    .into_iter()
                    .filter(|_| !matches!(&way, Way::Merge(it) if !it.lost.is_empty())),
            );
            Divergence::default()
        });
        let misread = if is_accepted {
            Vec::new()
        } else {
            misreads(&text, schema, self.accepted_text)
        };
        if !faults.is_empty() || !misread.is_empty() {
            let errors = place(&text, faults, misread);
            return Err(if edits.is_empty() {
                Problem::Invalid(errors)
            } else {
                Problem::Unmergeable(errors)
            });
        }
        let (mut merged, mut doubt) = (None, None);
        let report = match way {
            Way::Edit => None,
            Way::Whole(cause) => {
                doubt = cause.filter(|_| !divergence.changes.is_empty());
                report_replacement(
                    &self.ancestry.base,
                    self.ledger,
                    self.audit_key,
                    &divergence.changes,
                )
            }
            Way::Merge(rebased) => {
                let report = rebased.report(&self.ancestry.base, self.ledger);
                merged = splice(&text, edits, *rebased, report.as_ref())
                    .map_err(|error| Problem::Unmergeable(vec![error]))?;
                report
            }
        };
        let (line, descent) = (self.ancestry.line, self.ancestry.descent.clone());
        let save = Some(Accepted {
            text,
            hash,
            line,
            descent,
            merged,
            report,
        });
        Ok(Reading {
            save,
            divergence,
            doubt,
        })
    }

    /// The table of `docs/stale-saves.md`.
    fn way(&self, saved: &Map, hash: Digest) -> Way {
        let (descent, base) = (&self.ancestry.descent, &self.ancestry.base);
        let rebased = match descent {
            Descent::Current | Descent::Orphan => return Way::Edit,
            Descent::Replacement => return Way::Whole(None),
            Descent::Forgotten => return Way::Whole(Some(Doubt::BaseForgotten)),
            _ => Box::new(Rebased::of(
                &self.declaration.schema,
                self.audit_key,
                base,
                saved,
            )),
        };
        match (descent, rebased.has_and_lacks) {
            (Descent::Unlined, [_, 0]) => Way::Edit,
            (Descent::Unlined, [has, _]) if has > 0 => Way::Whole(Some(Doubt::SomeWrites)),
            // The other hand edit may be the later of the two.
            (Descent::Late(_), _)
                if rebased.has_clash()
                    && base.writes.iter().any(|it| it.verb == Verb::Reconcile) =>
            {
                Way::Whole(Some(Doubt::SomeWrites))
            }
            (Descent::Late(_), _) => Way::Merge(rebased),
            _ if self.was_found_at_start(hash) && self.only_undoes(&rebased, saved) => {
                Way::Whole(Some(Doubt::NoChange))
            }
            _ => Way::Merge(rebased),
        }
    }

    /// Whether the save has just the records of its base, and that lacks some write.
    fn only_undoes(&self, rebased: &Rebased, saved: &Map) -> bool {
        let (schema, base) = (&self.declaration.schema, &self.ancestry.base.records);
        let is_as_known = |key: &str| {
            let both = self
                .ledger
                .get(key)
                .zip(saved.get(key).and_then(Value::as_map));
            both.is_some_and(|(known, fields)| {
                known.has_fields(key, &schema.stored_form(fields.clone()), self.audit_key)
            })
        };
        let mut keys = saved
            .keys()
            .chain(self.ledger.records_in_any_order().map(|(key, _)| key));
        !rebased.is_changed
            && !rebased.records.is_empty()
            && keys.all(|key| base.contains_key(key) || is_as_known(key))
    }
}

/// Whether `bytes` are the start of the `accepted` text, and stop short of the end of a line.
fn is_cut(bytes: &[u8], accepted: &[u8]) -> bool {
    let rest = accepted.strip_prefix(bytes).unwrap_or_default();
    let rest_of_line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let last_line = bytes
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let is_blank = |text: &[u8]| {
        text.strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(text)
            .trim_ascii()
            .is_empty()
    };
    !is_blank(rest_of_line) && !last_line.is_empty() && !is_blank(bytes)
}

/// The edits that give the file with these `saved` records the writes that it lacks.
fn edits_for(layout: Layout<'_>, saved: &Map, rebased: &Rebased) -> Vec<(String, Option<Value>)> {
    let edits = rebased
        .records
        .iter()
        .map(|(key, fields)| layout.edits_among(saved, key, fields.as_ref()));
    edits.flatten().collect()
}

fn splice(
    text: &RecordText,
    edits: Vec<(String, Option<Value>)>,
    rebased: Rebased,
    report: Option<&SaveReport>,
) -> Result<Option<Box<Merged>>, Diagnostic> {
    if rebased.records.is_empty() {
        return Ok(None);
    }
    let Rebased {
        mut departures,
        is_partial,
        ..
    } = rebased;
    departures.writes = report.map_or(0, |it| it.kept_writes);
    // An entry moves to its new key, comments and all, where the edits then put both keys right.
    let edited = HashSet::<_>::from_iter(edits.iter().map(|(key, _)| key));
    let movable = departures.renames.iter().filter(|(key, former)| {
        edited.contains(key) && edited.contains(former) && text.get(key).is_none()
    });
    let new_keys = Vec::from_iter(movable.map(|(key, former)| (&**former, &**key)));
    let mut text = text.clone();
    text.rename_all(&new_keys)?;
    text.edit_all(edits)?;
    Ok(Some(Box::new(Merged {
        text,
        departures,
        is_partial,
    })))
}
