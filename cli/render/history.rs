//! An event of `mixprops log`.

use std::fmt;

use mixdata::{Map, Value};
use mixprops::{Change, EventKind, RecordEvent};
use mixprops_admin::{LogEntry, StoredNamespace};
use serde::Serialize;

use super::event_line::stated_cause;
use super::output::{Output, word};
use super::report::print;
use crate::failure::Failure;

/// The event as watchers get it, with its record before and after.
#[derive(Serialize)]
struct JsonEntry<'e> {
    #[serde(flatten)]
    event: &'e RecordEvent,
    old: &'e Option<Map>,
    new: &'e Option<Map>,
}

pub(crate) fn entry(
    output: &mut Output,
    namespace: &StoredNamespace,
    entry: &LogEntry,
) -> Result<(), Failure> {
    let event = &RecordEvent::of(&entry.event, &namespace.service, &namespace.declaration);
    let what = match (event.kind, entry.event.change) {
        (EventKind::Completed, _) => "completed".into(),
        _ if let Some(from) = &event.renamed_from => format!("renamed from {}", Value::from(from)),
        _ if let Some(to) = &entry.renamed_to => format!("renamed to {}", Value::from(to)),
        (_, Change::Created) => "added".into(),
        (_, Change::Deleted) => "removed".into(),
        _ if entry.event.changed.is_empty() => "set, unchanged,".into(),
        _ => "changed".into(),
    };
    let text = fmt::from_fn(|f| {
        let (key, is_by_hand) = (Value::from(&event.key), event.kind == EventKind::Reconciled);
        let who = if is_by_hand { "hand" } else { &event.actor };
        write!(
            f,
            "#{}  {}  {key} v{} {what} by {who}",
            event.nseq, event.ts, event.version
        )?;
        if let Some(who) = &event.edited_by {
            write!(f, ", edited by {}", word(who))?;
        }
        if let Some(user) = &event.login {
            write!(f, "; login {}", word(user))?;
        }
        if let Some(who) = &event.acknowledged_by {
            write!(f, ", acknowledged by {who}")?;
        }
        if let Some(lifecycle) = &event.lifecycle {
            write!(f, "; {}", lifecycle.name())?;
        }
        let reason = event.lifecycle.as_ref().and_then(|state| state.reason());
        let cause = stated_cause(event);
        for (label, text) in [("reason", reason), ("cause", cause.as_deref())] {
            text.iter()
                .try_for_each(|&text| write!(f, "; {label} {}", Value::from(text)))?;
        }
        entry
            .fields
            .iter()
            .try_for_each(|field| write!(f, "{field}"))
    });
    print(
        output,
        &JsonEntry {
            event,
            old: &entry.old,
            new: &entry.new,
        },
        text,
    )
}
