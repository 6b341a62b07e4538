//! A namespace's history, with old and new values.

use mixdata::Map;
use mixprops_backends::{AuditKey, Content, Event, History, Rewind, Undo};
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
}

/// Some of a history.
pub struct Log<'n> {
    schema: &'n Schema,
    history: History,
    period: Period,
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
            if !self.period.contains(event) {
                rewind.undo(&mut Undo::from(event));
                return None;
            }
            let mut event = event.clone();
            rewind.undo_whole(&mut event);
            Some(entry(self.schema, audit_key, event))
        })
    }
}

/// The events of a `period` that are still kept: all of them, or those of one `key`.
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
    history
        .events
        .retain(|event| key.is_none_or(|key| key == event.key));
    Ok(Log {
        schema,
        history,
        period,
        warning,
    })
}

fn entry(schema: &Schema, audit_key: &AuditKey, mut event: Event) -> LogEntry {
    // A database has its secrets in the clear, and the fields that did not change are from there.
    event.mask_values(schema, audit_key);
    let (nothing, new) = (
        &Content::default(),
        event.new.as_ref().map(|record| &record.content),
    );
    let old = event.old.as_ref();
    let shown = |content: &Content| schema.with_key(&event.key, &content.shown());
    let (before, after) = (old.unwrap_or(nothing), new.unwrap_or(nothing));
    // The event of a removal names no fields.
    let names = match new {
        Some(_) => event.changed.clone(),
        None => before.names().map(str::to_owned).collect(),
    };
    let fields = FieldDiff::all(schema, &names, before, after);
    LogEntry {
        old: old.map(shown),
        new: new.map(shown),
        fields,
        event,
    }
}
