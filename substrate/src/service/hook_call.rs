//! What a hook is given.

use std::fmt;
use std::path::{Path, PathBuf};

use mixdata::Map;
use mixprops_schema::TypedRecord;

use super::Service;
use crate::api::Result;
use crate::hooks::Invocation;

/// The change that a hook runs for. The records have their secrets.
pub struct HookCall<'a> {
    pub(super) invocation: &'a Invocation<'a>,
    pub(super) service: Service,
}

impl HookCall<'_> {
    /// The service, for reads and for writes to other keys. A write to this key is refused.
    pub fn service(&self) -> &Service {
        &self.service
    }

    /// Where the service listens, if it does, as an absolute path.
    pub fn socket(&self) -> Option<PathBuf> {
        self.service.shared.site.socket()
    }

    /// The service's state folder, as an absolute path.
    pub fn state_dir(&self) -> &Path {
        self.service.state_dir()
    }

    /// The namespace's name.
    pub fn namespace(&self) -> &str {
        &self.invocation.declaration.name
    }

    /// The record's key.
    pub fn key(&self) -> &str {
        self.invocation.key.key()
    }

    /// Who made the change, as in its event. In a replayed saga it is the daemon itself.
    pub fn actor(&self) -> &str {
        &self.invocation.origin.actor
    }

    /// Why, if a reason was given.
    pub fn cause(&self) -> Option<&str> {
        self.invocation.origin.cause.as_deref()
    }

    /// The stored fields before, with the primary key. `None` for a new record and in a replayed
    /// saga. The secrets are missing after a hand edit that an earlier process took in, or that was
    /// made while the daemon was down.
    pub fn old_fields(&self) -> Option<&Map> {
        self.invocation.old.as_ref()
    }

    /// The stored fields afterwards, with the primary key. `None` for a removal.
    pub fn new_fields(&self) -> Option<&Map> {
        self.invocation.new.as_ref()
    }

    /// The record before as a struct, with defaults filled in. It fails if a required secret is
    /// missing; see [`old_fields`](Self::old_fields).
    pub fn old_record<T: TypedRecord>(&self) -> Result<Option<T>> {
        self.decode(self.invocation.old.as_ref())
    }

    /// The record afterwards as a struct, with defaults filled in.
    pub fn new_record<T: TypedRecord>(&self) -> Result<Option<T>> {
        self.decode(self.invocation.new.as_ref())
    }

    fn decode<T: TypedRecord>(&self, fields: Option<&Map>) -> Result<Option<T>> {
        let schema = &self.invocation.declaration.schema;
        let codec =
            mixprops_schema::Codec::unchecked(self.namespace(), schema).for_served_records()?;
        let decode = |fields| codec.decode(self.key(), fields);
        Ok(fields.map(decode).transpose()?)
    }
}

impl fmt::Debug for HookCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_struct("HookCall");
        call.field("namespace", &self.namespace())
            .field("key", &self.key())
            .finish_non_exhaustive()
    }
}
