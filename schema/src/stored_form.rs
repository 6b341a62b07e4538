//! The stored form of a record that was accepted before, and so is not validated again.

use mixdata::Map;

use crate::{Schema, record, same_value};

impl Schema {
    /// Whether a record spells out its primary key as something other than `key`.
    pub fn contradicts_key(&self, key: &str, record: &Map) -> bool {
        let written = self.primary_key().and_then(|name| record.get(name));
        written.is_some_and(|it| !it.is_nil() && !same_value(it, &self.key_value(key)))
    }

    /// As [`normalize`](Self::normalize), without the checks.
    pub fn stored_form(&self, mut record: Map) -> Map {
        if let Some(name) = self.primary_key() {
            record.remove(name);
        }
        record::tidy(self.fields(), &mut record);
        record
    }
}
