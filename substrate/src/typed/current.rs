//! A singleton's record, always up to date.

use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;

use super::{Property, Typed};
use crate::Result;

/// The settings of a daemon: ask for them whenever they are needed, and a set or a hand edit takes
/// effect at once. While the namespace is held or broken it gives the last good record.
pub struct Current<T> {
    typed: Typed<T>,
    /// The record, and the event that it reflects.
    cached: Arc<RwLock<(u64, Arc<T>)>>,
}

impl<T: Property> Typed<T> {
    /// A view of a singleton. It fails if the namespace has never served, or has no record and a
    /// field with no default.
    pub fn current(&self) -> Result<Current<T>> {
        let cached = Arc::new(RwLock::new(self.snapshot()?));
        Ok(Current {
            typed: self.clone(),
            cached,
        })
    }

    fn snapshot(&self) -> Result<(u64, Arc<T>)> {
        // Taken first: a record that is newer than its number is only read once more.
        let nseq = self.nseq();
        let record = self.get("")?.map_or_else(|| self.defaults(), Ok)?;
        Ok((nseq, Arc::new(record)))
    }

    fn nseq(&self) -> u64 {
        self.namespace.core.state.read().ledger.nseq
    }
}

impl<T: Property> Current<T> {
    /// The record as of the last commit. It never waits for the disk, and decodes each change once.
    ///
    /// If the record is deleted, this gives the defaults, or else the last record there was.
    pub fn get(&self) -> Arc<T> {
        let (nseq, record) = self.cached.read().clone();
        if nseq == self.typed.nseq() {
            return record;
        }
        let mut cached = self.cached.write();
        if let Ok(fresh) = self.typed.snapshot() {
            *cached = fresh;
        }
        cached.1.clone()
    }
}

impl<T> Clone for Current<T> {
    fn clone(&self) -> Self {
        Self {
            typed: self.typed.clone(),
            cached: self.cached.clone(),
        }
    }
}

impl<T> fmt::Debug for Current<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Current").field(&self.typed).finish()
    }
}
