//! A namespace's history, with old and new values.

use std::fmt;

use mixdata::{Map, Value};
use mixprops_backends::{Change, Content, Event, Verb};
use serde::Serialize;

use super::StoredNamespace;
use super::changes::{FieldDiff, masked};
use super::inspection::Trust;
use crate::{Error, ErrorCode, RecordEvent, Result};

/// An event, with its record before and after.
#[derive(Clone, Debug, Serialize)]
pub struct LogEntry {
    #[serde(flatten)]
    event: RecordEvent,
    old: Option<Map>,
    new: Option<Map>,
    #[serde(skip)]
    what: &'static str,
    #[serde(skip)]
    fields: Vec<FieldDiff>,
}

impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (event, what) = (&self.event, self.what);
        let key = Value::from(event.key.as_str());
        let (nseq, time, version) = (event.nseq, event.ts, event.version);
        write!(f, "#{nseq}  {time}  {key} v{version} {what} by ")?;
        let by_hand = event.change.is_some();
        f.write_str(if by_hand { "hand" } else { &event.actor })?;
        (event.acknowledged_by.iter()).try_for_each(|who| write!(f, ", acknowledged by {who}"))?;
        let lifecycle = event.lifecycle.as_ref();
        (lifecycle.iter()).try_for_each(|state| write!(f, "; {}", state.name()))?;
        let reason = lifecycle.and_then(|state| state.reason());
        let cause = event.cause.as_deref().filter(|_| !by_hand);
        for (label, text) in [("reason", reason), ("cause", cause)] {
            (text.iter()).try_for_each(|&text| write!(f, "; {label} {}", Value::from(text)))?;
        }
        (self.fields.iter()).try_for_each(|field| write!(f, "\n    {field}"))
    }
}

impl StoredNamespace {
    /// The events that are still kept, newest first: all of them, or those of one `key`.
    pub fn log(&self, key: Option<&str>) -> Result<Vec<LogEntry>> {
        let key = key.map(|key| self.stored_key(key));
        let known = match self.file() {
            Some(file) => {
                let (known, sighting) = self.observe(&file, usize::MAX)?;
                if let Some(why) = self.distrust(&file, &known, sighting) {
                    let name = self.name();
                    return Err(Error::unavailable(format!(
                        "{name} has no usable history\n{why}"
                    )));
                }
                known
            }
            None => self.survey_database(usize::MAX)?,
        };
        if let Trust::Lost(cause) = known.trust {
            return Err(Error::new(ErrorCode::StorageError, cause));
        }
        Ok((known.events.into_iter().rev())
            .filter(|event| key.is_none_or(|key| key == event.key))
            .map(|event| self.entry(&event))
            .collect())
    }

    fn entry(&self, event: &Event) -> LogEntry {
        let (schema, nothing) = (&self.declaration.schema, &Content::default());
        let new = event.new.as_ref().map(|record| &record.content);
        let (what, old) = match (event.verb, event.change) {
            (Verb::Complete, _) => ("completed", new),
            (_, Change::Created) => ("added", None),
            (_, Change::Deleted) => ("removed", event.old.as_ref()),
            _ => ("changed", event.old.as_ref()),
        };
        let shown = |content| schema.with_key(&event.key, &masked(schema, content));
        let (before, after) = (old.unwrap_or(nothing), new.unwrap_or(nothing));
        // The event of a removal names no fields.
        let names = match new {
            Some(_) => event.changed.clone(),
            None => masked(schema, before).keys().map(str::to_owned).collect(),
        };
        LogEntry {
            event: RecordEvent::of(event, &self.service, &self.declaration),
            old: old.map(shown),
            new: new.map(shown),
            what,
            fields: FieldDiff::all(schema, &names, before, after),
        }
    }
}
