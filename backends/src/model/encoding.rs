//! Stored items as lines of Mix.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Result, StoreError};

/// One line of Mix.
pub(crate) fn encode(item: &impl Serialize) -> Result<String> {
    mixdata::to_string(item)
        .map_err(|error| StoreError::Unstorable(format!("the history cannot hold this: {error}")))
}

/// Reads what [`encode`] wrote to the file at `path`.
pub(crate) fn decode<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    mixdata::from_str(text)
        .map_err(|error| StoreError::damaged(path, format!("has an unreadable entry: {error}")))
}
