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
        self.require_listener()?;
        let all = self
            .published()
            .snapshot(None, usize::MAX, options.secrets)?;
        let records = all.records.iter().map(|(key, it)| (&**key, &it.content));
        Ok(ExportReply {
            namespace: self.name().to_owned(),
            nseq: all.nseq,
            records: exported_entries(&self.rules().declaration.schema, records, *options),
            outage: all.outage,
        })
    }
}
