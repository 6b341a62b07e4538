//! The stored form of a record that was accepted before, and so is not validated again.

use mixdata::Map;

use crate::{Schema, record};

impl Schema {
    /// As [`normalize`](Self::normalize), without the checks.
    pub fn stored_form(&self, mut record: Map) -> Map {
        if let Some(name) = self.primary_key() {
            record.remove(name);
        }
        record::tidy(self.fields(), &mut record);
        record
    }
}
