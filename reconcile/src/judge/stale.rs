//! A save that was made from an earlier text: what the person changed, and the writes that they had
//! not seen.

use std::collections::{HashMap, HashSet};

use mixdata::{Map, Path, Value};
use mixprops_backends::{
    AuditKey, Base, Content, Departures, Former, Ledger, SaveOutcome, SaveReport,
};
use mixprops_schema::{Schema, Violation};
use mixprops_text::Layout;

use super::divergence::RecordChange;
use crate::merge::{Merger, same};

/// A report names no more clashes than this.
const LISTED_CLASHES: usize = 100;

/// The records of a save, with the writes since its base put back. It holds secrets.
#[derive(Default)]
pub(crate) struct Rebased {
    /// The records that are to be other than the save has them.
    pub(crate) records: Vec<(String, Option<Map>)>,
    pub(crate) departures: Departures,
    /// Whether the person changed any record that a write has touched.
    pub(crate) is_changed: bool,
    /// Whether they changed one that has been deleted.
    pub(crate) is_partial: bool,
    /// The secrets of those writes that are needed, and are in no file.
    pub(crate) lost: Vec<Violation>,
    /// How many of the values that the writes changed the save has, and how many it lacks.
    pub(crate) has_and_lacks: [usize; 2],
    /// The present keys of the records that the person removed under former ones.
    followed: HashSet<String>,
    clashes: Vec<Path>,
    /// The fields at which the person overrode a write, by key; `None` stands for a whole record.
    overridden: HashMap<String, Vec<Option<String>>>,
}

impl Rebased {
    /// Only the keys that the writes touched are looked at. Elsewhere the base is the present, so
    /// the save stands as it is.
    pub(crate) fn of(schema: &Schema, audit_key: &AuditKey, base: &Base, saved: &Map) -> Self {
        let mut rebased = Self::default();
        let was_in_base = |key: &str| base.records.get(key).is_some_and(|it| it.content.is_some());
        for (key, former) in base.renames().into_iter().filter(|(_, it)| was_in_base(it)) {
            if saved.contains_key(former) {
                rebased
                    .departures
                    .renames
                    .insert(key.to_owned(), former.to_owned());
            } else {
                rebased.followed.insert(key.to_owned());
            }
        }
        for (key, former) in &base.records {
            let ours = match saved.get(key) {
                Some(Value::Map(fields)) if !schema.contradicts_key(key, fields) => {
                    Some(schema.stored_form(fields.clone()))
                }
                // Validation refuses it.
                Some(_) => continue,
                // A singleton with no field set looks like none at all.
                None => (schema.canonical_key().and(former.content.as_ref())).map(|_| Map::new()),
            };
            rebased.add(
                schema,
                Masks { key, audit_key },
                former,
                ours,
                base.present.get(key),
            );
        }
        rebased
    }

    fn add(
        &mut self,
        schema: &Schema,
        masks: Masks<'_>,
        former: &Former,
        ours: Option<Map>,
        present: Option<&Content>,
    ) {
        let (key, layout) = (masks.key, Layout::of(schema));
        let theirs = present.map(|it| masks.resolve(it, &[ours.as_ref()]));
        let old = former
            .content
            .as_ref()
            .map(|it| masks.resolve(it, &[ours.as_ref(), theirs.as_ref()]));
        let versions = [old, ours, theirs].map(|record| record.map(Value::from));
        let versions @ [old, ours, theirs] = versions.each_ref().map(Option::as_ref);
        let is_changed = !same(old, ours);
        self.is_changed |= is_changed;
        count_written(versions, &mut self.has_and_lacks);

        let at = layout.path(key, &Path::root());
        let mut merger = Merger::at(schema, &at);
        let merged = if self.followed.contains(key) && (former.is_deleted || ours.is_none()) {
            self.overridden
                .entry(key.to_owned())
                .or_default()
                .push(None);
            self.clashes.push(Path::from(key));
            None
        } else if former.is_deleted {
            theirs.cloned()
        } else {
            merger.value(versions)
        };
        if former.is_deleted && is_changed && ours.is_some() {
            self.is_partial = true;
            self.clashes.push(Path::from(key));
        }
        for clash in merger.clashes {
            let field = layout.field_at(&clash.path).map(str::to_owned);
            self.overridden
                .entry(key.to_owned())
                .or_default()
                .push(field);
            self.clashes.push(if clash.path.is_root() {
                Path::from(key)
            } else {
                clash.path
            });
        }
        if let Some((present, merged)) = present.zip(merged.as_ref()) {
            for path in present.masks_held_by(merged) {
                let fault = Violation::new(
                    layout.path(key, &path),
                    "a write has changed this secret, and no file has the new value",
                );
                self.lost.push(fault.with_hint("type a new one"));
            }
        }
        if !same(merged.as_ref(), ours) {
            let fields = |record: Option<&Value>| record.and_then(Value::as_map).cloned();
            self.records.push((key.to_owned(), fields(merged.as_ref())));
            let content = fields(ours).map(|it| Content::of(schema, it));
            let is_deleted = content.is_some() && (former.is_deleted || merged.is_none());
            self.departures.records.insert(
                key.to_owned(),
                Former {
                    content,
                    is_deleted,
                },
            );
        }
    }

    pub(crate) fn has_clash(&self) -> bool {
        !self.clashes.is_empty()
    }

    /// What to tell of the merge, if there were any writes to keep.
    pub(crate) fn report(&self, base: &Base, ledger: &Ledger) -> Option<SaveReport> {
        let (all, undone) = (
            base.writes.len() + base.earlier_writes,
            count_undone(base, &self.overridden),
        );
        (all > 0).then(|| SaveReport {
            outcome: SaveOutcome::Merged,
            kept_writes: all - undone,
            undone_writes: undone,
            clashes: self
                .clashes
                .iter()
                .take(LISTED_CLASHES)
                .map(ToString::to_string)
                .collect(),
            copy: None,
            first_nseq: ledger.nseq + 1,
        })
    }
}

/// What to tell of a save that is taken whole, with these `changes`, if it undoes any write.
pub(crate) fn report_replacement(
    base: &Base,
    ledger: &Ledger,
    audit_key: &AuditKey,
    changes: &[RecordChange],
) -> Option<SaveReport> {
    let fields_of =
        |RecordChange { key, new }: &RecordChange| match ledger.get(key).zip(new.as_ref()) {
            Some((old, new)) => old
                .content
                .changed_fields(key, new, audit_key)
                .into_iter()
                .map(Some)
                .collect(),
            None => vec![None],
        };
    let changes = changes.iter().filter(|_| !base.writes.is_empty());
    let undone = count_undone(
        base,
        &changes.map(|it| (it.key.clone(), fields_of(it))).collect(),
    );
    (undone > 0).then(|| SaveReport {
        outcome: SaveOutcome::Replaced,
        kept_writes: base.writes.len() - undone,
        undone_writes: undone,
        clashes: Vec::new(),
        copy: None,
        first_nseq: ledger.nseq + 1,
    })
}

fn count_undone(base: &Base, overridden: &HashMap<String, Vec<Option<String>>>) -> usize {
    let undone = base.writes.iter().filter(|write| {
        let mut fields = overridden.get(&write.key).into_iter().flatten();
        fields.any(|field| {
            field
                .as_ref()
                .is_none_or(|name| write.changed.contains(name))
        })
    });
    undone.count()
}

/// Counts the values that `theirs` has changed, by whether `ours` has them or lacks them.
fn count_written(versions @ [base, ours, theirs]: [Option<&Value>; 3], counts: &mut [usize; 2]) {
    match (base.map(Value::as_map), theirs) {
        _ if same(base, theirs) => {}
        (old @ (None | Some(Some(_))), Some(Value::Map(new)))
            if old.is_some() || !new.is_empty() =>
        {
            let removed = old
                .flatten()
                .into_iter()
                .flat_map(Map::keys)
                .filter(|name| !new.contains_key(name));
            for name in new.keys().chain(removed) {
                count_written(versions.map(|map| map?.get(name)), counts);
            }
        }
        _ => counts[usize::from(!same(ours, theirs))] += 1,
    }
}

/// The masks of one record.
#[derive(Clone, Copy)]
struct Masks<'a> {
    key: &'a str,
    audit_key: &'a AuditKey,
}

impl Masks<'_> {
    /// The fields of `content`. A secret is the value of one of the `others` that has its mask, or
    /// else a value that only the same mask gives.
    fn resolve(self, content: &Content, others: &[Option<&Map>]) -> Map {
        let mut content = content.clone();
        for other in others.iter().flatten() {
            content.reveal_from(self.key, self.audit_key, other);
        }
        content.with_stand_ins()
    }
}
