//! export: all records at one moment.

use mixprops_admin::{ExportOptions, exported_entries};
use mixprops_schema::ConformanceLevel::L1;

use super::Namespace;
use crate::api::{ExportReply, Result};
use crate::auth::Capability;

impl Namespace {
    /// All records at one moment, in the layout of a record file.
    pub fn export(&self, options: &ExportOptions) -> Result<ExportReply> {
        self.admit(Capability::Read, L1)?;
        if options.secrets {
            self.admit(Capability::Secrets, L1)?;
        }
        let state = self.published().readable()?;
        let mut records = Vec::with_capacity(state.ledger.len());
        for (key, record) in state.ledger.records() {
            if options.secrets {
                self.published().require_secrets(record, &state)?;
            }
            records.push((key.to_owned(), record.clone()));
        }
        let (nseq, outage) = (state.ledger.nseq, state.outage.as_ref().map(|it| it.kind));
        // Writes wait only while the records are gathered, not while they are copied.
        drop(state);
        let records = records
            .iter()
            .map(|(key, record)| (key.as_str(), &record.content));
        Ok(ExportReply {
            namespace: self.name().to_owned(),
            nseq,
            records: exported_entries(&self.rules().declaration.schema, records, *options),
            outage,
        })
    }
}
