//! A namespace that has no file of its own.

use mixprops_schema::Storage;

use super::StoredNamespace;
use super::inspection::Known;
use crate::{Error, ErrorCode, Result};

impl StoredNamespace {
    /// A SQLite namespace, with its last `events` events.
    #[cfg(feature = "sqlite")]
    pub(super) fn survey_database(&self, events: usize) -> Result<Known> {
        if self.declaration.storage != Storage::Sqlite {
            return Err(self.out_of_reach());
        }
        // A transaction gives it a steady view, so it needs no lock.
        let survey = super::owner::as_owner_of(self.sidecar.folder(), || {
            mixprops_backends::survey_database(&self.sidecar, &self.declaration, events)
                .map_err(super::explain)
        })?;
        Ok(Known {
            trust: (survey.damage).map_or(super::inspection::Trust::Sound, |cause| {
                super::inspection::Trust::Lost(cause.to_string())
            }),
            ledger: survey.ledger,
            audit_key: survey.audit_key,
            events: survey.events,
            retained: survey.retained,
            accepted_hash: None,
            acknowledgement: None,
            verdict: None,
            is_served: false,
        })
    }

    #[cfg(not(feature = "sqlite"))]
    pub(super) fn survey_database(&self, _events: usize) -> Result<Known> {
        Err(self.out_of_reach())
    }

    fn out_of_reach(&self) -> Error {
        let why = match self.declaration.storage {
            Storage::Sqlite => "mixprops was built without its `sqlite` feature",
            _ => "it lives in the daemon's memory",
        };
        let message = format!("{} cannot be read from here: {why}", self.name());
        Error::new(ErrorCode::StorageError, message)
    }
}
