//! The usual start: the record file is as the journal last accepted it.

use std::mem;

use mixdata::Value;

use super::RecordFile;
use super::sighting::Content;
use crate::digest::AuditKey;
use crate::error::Result;
use crate::journal::Outline;
use crate::ledger::Ledger;
use crate::parallel::both;
use mixprops_text::RecordText;

impl RecordFile {
    /// The records with their secrets, and the text that they are from, if the file has the hash
    /// that the journal has. The journal's masked copies are then not worth building.
    pub(super) fn known_records(
        &self,
        outline: &Outline<'_>,
        key: &AuditKey,
    ) -> Result<Option<(Ledger, RecordText)>> {
        let schema = &self.declaration.schema;
        // A singleton is too small to gain.
        if schema.primary_key().is_none() {
            return Ok(None);
        }
        let bytes = match self.content()? {
            Content::Bytes(bytes) if outline.file == Some(key.of_file(&bytes)) => bytes,
            _ => return Ok(None),
        };
        let (ledger, parsed) = both(
            bytes.len(),
            || outline.ledger_without_fields(&self.declaration),
            || RecordText::parse(self.format, bytes),
        );
        let (mut ledger, Ok((text, mut entries))) = (ledger?, parsed) else {
            return Ok(None);
        };
        let is_whole = entries.len() == ledger.len()
            && entries
                .iter_mut()
                .all(|(key, entry)| match mem::take(entry) {
                    Value::Map(fields) => ledger.reveal(key, schema.stored_form(fields)),
                    _ => false,
                });
        Ok(is_whole.then_some((ledger, text)))
    }
}
