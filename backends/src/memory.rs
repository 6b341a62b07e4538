//! The store that keeps nothing beyond the process.

use std::time::Instant;

use mixdata::Map;
use mixprops_schema::Declaration;
use mixprops_text::RecordText;

use crate::error::{Result, StoreError};
use crate::model::{AuditKey, Ledger, Origin, Transition};
use crate::sidecar::Owner;
use crate::store::{Depth, History, Scope, Standing, Store, WatchedPaths};

/// A store whose only copy of the records is its caller's ledger. It holds the history to start
/// from, until that is handed over.
pub(crate) struct MemoryStore(Option<History>);

impl MemoryStore {
    pub(crate) fn new(declaration: &Declaration) -> Result<Self> {
        let (standing, key) = (Standing::Sound { file: None }, AuditKey::generate()?);
        Ok(Self(Some(History::empty(standing, declaration, key))))
    }
}

impl Store for MemoryStore {
    fn load(&mut self) -> Result<History> {
        self.0.take().ok_or(StoreError::Stale)
    }

    fn is_loaded(&mut self, _: Depth) -> Result<bool> {
        Ok(self.0.is_none())
    }

    fn commit(&mut self, _: &[Transition]) -> Result<()> {
        Ok(())
    }

    fn begin_new_history(
        &mut self,
        _: Option<&RecordText>,
        _: Vec<(String, Map)>,
        _: &Origin,
    ) -> Result<()> {
        Err(StoreError::Unstorable(
            "a history in memory is never damaged".into(),
        ))
    }

    fn maintain(&mut self, _: &Ledger, _: Scope, _: Instant) -> Result<Option<Instant>> {
        Ok(None)
    }

    fn watched_paths(&self) -> Option<WatchedPaths> {
        None
    }

    fn owner(&mut self) -> Option<&mut Owner> {
        None
    }
}
