//! The store that keeps nothing beyond the process.

use mixprops_schema::Declaration;

use crate::digest::AuditKey;
use crate::error::Result;
use crate::event::Transition;
use crate::ledger::Ledger;
use crate::store::{Loaded, PropertyStore, Tidy};

/// A store whose only copy of the records is its caller's ledger.
#[derive(Debug)]
pub struct MemoryStore {
    /// The ledger to start from, until it is handed over.
    empty: Option<Ledger>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new(declaration: &Declaration) -> Self {
        let empty = Some(Ledger::new(declaration));
        Self { empty }
    }
}

impl PropertyStore for MemoryStore {
    fn load(&mut self) -> Result<Loaded> {
        Ok(Loaded {
            audit_key: AuditKey::generate()?,
            ledger: self.empty.take().unwrap_or_default(),
            recent: Vec::new(),
        })
    }

    fn is_loaded(&self) -> bool {
        self.empty.is_none()
    }

    fn commit(&mut self, _: &[Transition]) -> Result<()> {
        Ok(())
    }

    fn tidy(&mut self, _: &Ledger, _: Tidy) -> Result<()> {
        Ok(())
    }
}
