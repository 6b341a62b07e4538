//! A singleton's record, always up to date.

use std::fmt;
use std::sync::Arc;

use mixprops_backends::Record;
use mixprops_schema::TypedRecord;
use parking_lot::RwLock;

use super::Typed;
use crate::api::{Error, Result};

/// The settings of a daemon: ask for them whenever they are needed, and a set or a hand edit takes
/// effect at once. While the namespace is held or broken it gives the last good record.
pub struct Current<T> {
    typed: Typed<T>,
    cached: Arc<RwLock<Decoded<T>>>,
}

struct Decoded<T> {
    /// Compared by address: every change makes a new record.
    source: Option<Arc<Record>>,
    record: Arc<T>,
}

impl<T: TypedRecord> Typed<T> {
    /// A view of a singleton. It fails if the namespace has been held or broken since it was
    /// opened, or has no record and a field with no default.
    pub fn current(&self) -> Result<Current<T>> {
        if T::PRIMARY_KEY.is_some() {
            let qualified = &self.namespace.rules().qualified;
            return Err(Error::invalid(format!("{qualified} is not a singleton")));
        }
        let source = self.stored("")?;
        let record = Arc::new(self.decode_singleton(source.as_deref())?);
        Ok(Current {
            typed: self.clone(),
            cached: Arc::new(RwLock::new(Decoded { source, record })),
        })
    }

    fn decode_singleton(&self, stored: Option<&Record>) -> Result<T> {
        let (key, stored) = (
            self.namespace.stored_key("")?,
            stored.map(|it| &it.content.fields),
        );
        Ok(self.codec.decode_or_defaults(key, stored)?)
    }
}

impl<T: TypedRecord> Current<T> {
    /// The record as of the last commit. It never waits for the disk, and decodes each change once.
    ///
    /// If the record is deleted, this gives the defaults. If a field has none, or the service is
    /// closed, it gives what it gave last.
    pub fn get(&self) -> Arc<T> {
        let cached = self.cached.read();
        if self.news_since(&cached).is_none() {
            return cached.record.clone();
        }
        drop(cached);
        let mut cached = self.cached.write();
        if let Some(source) = self.news_since(&cached) {
            match self.typed.decode_singleton(source.as_deref()) {
                Ok(record) => cached.record = Arc::new(record),
                Err(error) => tracing::warn!("{error}; the earlier record stays in use"),
            }
            cached.source = source;
        }
        cached.record.clone()
    }

    /// What is stored now, if it can be read and is not what was decoded.
    fn news_since(&self, cached: &Decoded<T>) -> Option<Option<Arc<Record>>> {
        let address = |source: &Option<Arc<Record>>| source.as_ref().map(Arc::as_ptr);
        let stored = self.typed.stored("").ok();
        stored.filter(|stored| address(stored) != address(&cached.source))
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
