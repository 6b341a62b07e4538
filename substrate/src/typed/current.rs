//! A singleton's record, always up to date.

use std::fmt;
use std::sync::Arc;

use mixdata::Map;
use mixprops_backends::Record;
use mixprops_schema::ConformanceLevel::L1;
use mixprops_schema::{TypedRecord, decode};
use parking_lot::RwLock;
use serde::de::DeserializeOwned;

use super::Typed;
use crate::api::{Error, Result};
use crate::auth::Capability;
use crate::namespace::Namespace;

/// The settings of a daemon: ask for them whenever they are needed, and a set or a hand edit takes
/// effect at once. While the namespace is held or broken it gives the last good record.
pub struct Current<T> {
    namespace: Namespace,
    decode: Decode<T>,
    cached: Arc<RwLock<Decoded<T>>>,
}

/// From a singleton's key and its fields, if it has a record.
type Decode<T> = Arc<dyn Fn(&str, Option<&Map>) -> Result<T> + Send + Sync>;

struct Decoded<T> {
    /// Compared by address: every change makes a new record.
    source: Option<Arc<Record>>,
    record: Arc<T>,
}

impl<T: TypedRecord> Typed<T> {
    /// A view of a singleton. It fails if the namespace has been held or broken since it was
    /// opened, or has no record and a field with no default.
    pub fn current(&self) -> Result<Current<T>> {
        self.admit_reading()?;
        let codec = self.codec.clone();
        Current::new(
            self.namespace.clone(),
            Arc::new(move |key, stored| Ok(codec.decode_or_defaults(key, stored)?)),
        )
    }
}

impl<T: DeserializeOwned> Current<T> {
    /// A view through any struct that reads the singleton's fields.
    pub(crate) fn of(namespace: Namespace) -> Result<Self> {
        namespace.admit(Capability::Read, L1)?;
        let declaration = namespace.rules().declaration.clone();
        if declaration.schema.has_secret() || declaration.schema.is_undeclared() {
            namespace.admit(Capability::Secrets, L1)?;
        }
        let read = move |key: &str, stored: Option<&Map>| {
            let decoded = decode(&declaration.schema, key, stored.unwrap_or(&Map::new()))
                .map_err(Error::from);
            decoded.map_err(|error| match (stored, &declaration.file) {
                (None, Some(file)) => error.during(format_args!("{} is missing", file.display())),
                _ => error,
            })
        };
        Self::new(namespace, Arc::new(read))
    }
}

fn stored(namespace: &Namespace) -> Result<Option<Arc<Record>>> {
    let (published, key) = (namespace.published(), namespace.stored_key("")?);
    let state = published.readable()?;
    let record = state.ledger.get(key);
    record.map_or(Ok(()), |it| published.require_secrets(it, &state))?;
    Ok(record.cloned())
}

fn decode_source<T>(
    namespace: &Namespace,
    decode: &Decode<T>,
    source: Option<&Record>,
) -> Result<T> {
    let (nothing, schema) = (Map::new(), &namespace.rules().declaration.schema);
    let fields = schema.overridden(source.map_or(&nothing, |it| &it.content.fields));
    decode(
        namespace.stored_key("")?,
        Some(&*fields).filter(|it| source.is_some() || !it.is_empty()),
    )
}

impl<T> Current<T> {
    fn new(namespace: Namespace, decode: Decode<T>) -> Result<Self> {
        let rules = namespace.rules();
        if rules.declaration.schema.primary_key().is_some() {
            return Err(Error::invalid(format!(
                "{} is not a singleton",
                rules.qualified
            )));
        }
        let source = stored(&namespace)?;
        let record = Arc::new(decode_source(&namespace, &decode, source.as_deref())?);
        Ok(Self {
            namespace,
            decode,
            cached: Arc::new(RwLock::new(Decoded { source, record })),
        })
    }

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
            match decode_source(&self.namespace, &self.decode, source.as_deref()) {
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
        let stored = stored(&self.namespace).ok();
        stored.filter(|stored| address(stored) != address(&cached.source))
    }
}

impl<T> Clone for Current<T> {
    fn clone(&self) -> Self {
        Self {
            namespace: self.namespace.clone(),
            decode: self.decode.clone(),
            cached: self.cached.clone(),
        }
    }
}

impl<T> fmt::Debug for Current<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Current")
            .field(&self.namespace.rules().qualified)
            .finish()
    }
}
