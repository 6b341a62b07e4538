//! An event on its way into a store.

use std::sync::Arc;

use mixprops_schema::Schema;

use super::content::Content;
use super::digest::AuditKey;
use super::event::Event;
use super::record::Record;

/// An event, with its record before and after.
#[derive(Clone, Debug)]
pub struct Transition {
    /// It has no values. A commit may have a great many events, so each gets them only as it is
    /// [told](Self::told).
    pub event: Event,
    /// The record before, with the secrets that are known.
    pub old: Option<Arc<Record>>,
    /// The record with its secrets; `None` after a removal.
    pub record: Option<Arc<Record>>,
}

impl Transition {
    /// The event as a history holds it. It costs what changed, however large its record is.
    pub fn told(&self, schema: &Schema, audit_key: &AuditKey) -> Event {
        let Event { key, changed, .. } = &self.event;
        let [old, new] = match self.versions() {
            [Some(old), Some(new)] => {
                Content::parts([old, new], changed, key, schema, audit_key).map(Some)
            }
            versions => versions.map(|it| Some(it?.masked(key, schema, audit_key))),
        };
        let mut event = self.event.clone();
        event
            .paths
            .take_if(|_| !old.as_ref().is_some_and(Content::has_edits));
        event.old = old.map(Box::new);
        let new = self.record.as_ref().zip(new);
        event.new = new.map(|(record, content)| Box::new(record.with_content(content)));
        event
    }

    /// Whether what it replaces or removes has a secret.
    pub(crate) fn has_former_secret(&self, schema: &Schema) -> bool {
        self.has_secret_in(self.old.as_deref(), schema)
    }

    /// Whether what it sets has one.
    pub(crate) fn has_new_secret(&self, schema: &Schema) -> bool {
        self.has_secret_in(self.record.as_deref(), schema)
    }

    fn has_secret_in(&self, version: Option<&Record>, schema: &Schema) -> bool {
        let is_touched = |name: &str| self.record.is_none() || self.event.has_changed(name);
        version.is_some_and(|it| it.content.has_secret_among(is_touched, schema))
    }

    fn versions(&self) -> [Option<&Content>; 2] {
        [&self.old, &self.record].map(|it| Some(&it.as_ref()?.content))
    }
}
