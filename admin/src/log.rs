//! A namespace's history, with old and new values.

use std::collections::{HashMap, HashSet};

use mixdata::Map;
use mixprops_backends::{AuditKey, Change, Content, Event, History, Rewind, Undo};
use mixprops_schema::Schema;

use crate::changes::FieldDiff;
use crate::error::Result;
use crate::namespace::StoredNamespace;
use crate::period::{Period, beginning};
use crate::view::View;

/// An event, with its record before and after. Secrets are masked.
#[derive(Clone, Debug)]
pub struct LogEntry {
    /// The event.
    pub event: Event,
    /// The record before, with its key.
    pub old: Option<Map>,
    /// The record afterwards.
    pub new: Option<Map>,
    /// The fields that differ.
    pub fields: Vec<FieldDiff>,
    /// The record's new key, if it was removed by a rename.
    pub renamed_to: Option<String>,
}

/// Some of a history.
pub struct Log<'n> {
    schema: &'n Schema,
    history: History,
    period: Period,
    trail: Option<Trail>,
    /// The new key of each record that a rename removed, by the `nseq` of that removal.
    new_keys: HashMap<u64, String>,
    /// Says so if the period reaches back further than the events that are kept.
    pub warning: Option<String>,
}

impl Log<'_> {
    /// Newest first. Each is made as it is asked for, since it has its whole record twice.
    pub fn entries(&self) -> impl Iterator<Item = LogEntry> {
        let History {
            ledger,
            events,
            audit_key,
            ..
        } = &self.history;
        let mut rewind = Rewind::new(ledger);
        events.iter().rev().filter_map(move |event| {
            let is_asked_for = self
                .trail
                .as_ref()
                .is_none_or(|it| it.events.contains(&event.nseq));
            if !(is_asked_for && self.period.contains(event)) {
                rewind.undo(&mut Undo::from(event));
                return None;
            }
            let mut event = event.clone();
            rewind.undo_whole(&mut event);
            let renamed_to = self.new_keys.get(&event.nseq).cloned();
            Some(entry(self.schema, audit_key, event, renamed_to))
        })
    }
}

/// The events of a `period` that are still kept: all of them, or those of one `key`, back through
/// any rename.
pub fn log<'n>(
    namespace: &'n StoredNamespace,
    key: Option<&str>,
    period: Period,
) -> Result<Log<'n>> {
    let (key, view) = (
        key.map(|key| namespace.stored_key(key)),
        View::read(namespace, usize::MAX)?,
    );
    view.require_history()?;
    let mut ends = [period.since, period.until].into_iter().flatten();
    ends.clone().try_for_each(|end| end.require_past(&view))?;
    let is_cut = ends.any(|end| end.is_forgotten(&view.history));
    let warning =
        is_cut.then(|| format!("earlier events are no longer kept: {}", beginning(&view)));
    let (schema, mut history) = (&namespace.declaration.schema, view.history);
    let renames = history.events.iter().filter(|it| it.renamed_from.is_some());
    let new_keys = renames.map(|it| (it.nseq - 1, it.key.clone())).collect();
    let trail = key.map(|key| Trail::of(key, &history.events));
    if let Some(Trail { keys, .. }) = &trail {
        history.events.retain(|event| keys.contains(&event.key));
    }
    Ok(Log {
        schema,
        history,
        period,
        trail,
        new_keys,
        warning,
    })
}

/// The events of a key, and those that its records had under former keys.
#[derive(Default)]
struct Trail {
    keys: HashSet<String>,
    events: HashSet<u64>,
}

impl Trail {
    fn of(key: &str, history: &[Event]) -> Self {
        // Each former key, with the event that took the record from it.
        let (mut trail, mut former) = (Self::default(), HashMap::new());
        for event in history.iter().rev() {
            let left_at = former.get(&*event.key).copied();
            if left_at == Some(event.nseq) || (left_at.is_none() && event.key != key) {
                continue;
            }
            trail.keys.insert(event.key.clone());
            trail.events.insert(event.nseq);
            if event.change == Change::Created {
                former.remove(&*event.key);
                former.extend(
                    event
                        .renamed_from
                        .as_deref()
                        .map(|from| (from, event.nseq - 1)),
                );
            }
        }
        trail
    }
}

fn entry(
    schema: &Schema,
    audit_key: &AuditKey,
    mut event: Event,
    renamed_to: Option<String>,
) -> LogEntry {
    // A database has its secrets in the clear, and the fields that did not change are from there.
    event.mask_values(schema, audit_key);
    let (nothing, new) = (
        &Content::default(),
        event.new.as_ref().map(|record| &record.content),
    );
    let old = event.old.as_deref();
    let shown = |content: &Content| schema.with_key(&event.key, &content.shown());
    let (before, after) = (old.unwrap_or(nothing), new.unwrap_or(nothing));
    // The event of a removal names no fields.
    let names = match new {
        _ if renamed_to.is_some() || event.renamed_from.is_some() => Vec::new(),
        Some(_) => event.changed.to_vec(),
        None => before.names().map(str::to_owned).collect(),
    };
    let fields = FieldDiff::all(schema, &names, before, after);
    LogEntry {
        old: old.map(shown),
        new: new.map(shown),
        fields,
        renamed_to,
        event,
    }
}
