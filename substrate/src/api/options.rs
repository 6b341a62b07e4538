//! The optional parts of a request.

use std::fmt;

use mixdata::{Map, Path};

use super::{Error, Result};

/// Which part of a record to get.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GetOptions {
    /// Only these fields. Without it, all that are not secret.
    pub fields: Option<Vec<String>>,
    /// Only the value here.
    pub field_path: Option<Path>,
    /// Whether an unset field that has a default reads as that, at every depth.
    pub defaults: bool,
}

impl GetOptions {
    /// Asks for these fields, which may be secret.
    #[must_use]
    pub fn fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.fields = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Fills in the defaults of unset fields.
    #[must_use]
    pub fn defaults(mut self) -> Self {
        self.defaults = true;
        self
    }

    /// Asks for one value.
    #[must_use]
    pub fn field_path(mut self, path: impl Into<Path>) -> Self {
        self.field_path = Some(path.into());
        self
    }
}

/// Which records to list, and which of their fields.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ListOptions {
    /// For each field a value to equal, or a map of `regex`, `in`, `gt` and `lt`.
    pub filter: Option<Map>,
    /// Only these fields. Without it, all that are not secret.
    pub fields: Option<Vec<String>>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    /// The most records on a page: 1 to 1000, and 100 by default.
    pub limit: Option<usize>,
    /// Whether an unset field that has a default reads as that, at every depth.
    pub defaults: bool,
}

impl ListOptions {
    /// Lists only the records that match.
    #[must_use]
    pub fn filter(mut self, filter: impl Into<Map>) -> Self {
        self.filter = Some(filter.into());
        self
    }

    /// Asks for these fields, which may be secret.
    #[must_use]
    pub fn fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.fields = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Fills in the defaults of unset fields.
    #[must_use]
    pub fn defaults(mut self) -> Self {
        self.defaults = true;
        self
    }

    /// Goes on after an earlier page.
    #[must_use]
    pub fn cursor(mut self, cursor: impl Into<String>) -> Self {
        self.cursor = Some(cursor.into());
        self
    }

    /// Sets the size of a page.
    #[must_use]
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }
}

impl fmt::Debug for ListOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // What a filter compares with may be a secret.
        let filtered = self.filter.as_ref().map(|it| Vec::from_iter(it.keys()));
        f.debug_struct("ListOptions")
            .field("filter", &filtered)
            .field("fields", &self.fields)
            .field("cursor", &self.cursor)
            .field("limit", &self.limit)
            .field("defaults", &self.defaults)
            .finish()
    }
}

/// How to set, validate or delete.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// Write only if the record, or its tombstone, is at this version; 0 if there must be neither.
    pub if_version: Option<u64>,
    /// The body is the whole record, not fields to merge into it.
    pub replace: bool,
    /// The body is the value for this place in the record.
    pub field_path: Option<Path>,
    /// The keys of the body are paths, such as `server.port`.
    pub by_path: bool,
    /// Why, for the history. At most 1 KiB.
    pub cause: Option<String>,
    /// The namespace's `nseq` when `if_version` was read. The write is refused if the key has been
    /// deleted since: after a hard delete, another record may have that version.
    #[doc(hidden)]
    pub read_at: Option<u64>,
}

impl WriteOptions {
    /// Makes the write depend on a version.
    #[must_use]
    pub fn if_version(mut self, version: u64) -> Self {
        self.if_version = Some(version);
        self
    }

    /// Unsets the fields that the body leaves out.
    #[must_use]
    pub fn replace(mut self) -> Self {
        self.replace = true;
        self
    }

    /// Sets one value.
    #[must_use]
    pub fn field_path(mut self, path: impl Into<Path>) -> Self {
        self.field_path = Some(path.into());
        self
    }

    /// Sets several values at once, each under its path.
    #[must_use]
    pub fn by_path(mut self) -> Self {
        self.by_path = true;
        self
    }

    /// The options of a typed set whose handle has `cause`. Those that say how to read a body are
    /// refused, since a struct has no need of them.
    #[doc(hidden)]
    pub fn for_struct(&self, cause: Option<&String>) -> Result<Self> {
        if self.replace || self.by_path || self.field_path.is_some() {
            let message = "a typed set takes neither `replace` nor a `field_path`";
            return Err(Error::invalid(message));
        }
        let mut options = self.clone();
        options.cause = options.cause.or_else(|| cause.cloned());
        Ok(options)
    }

    /// Records why.
    #[must_use]
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.cause = Some(cause.into());
        self
    }
}
