//! The flat tree: a service's few leaves under dotted paths, which anyone may read.

mod feed;
mod tree;

use std::fmt;

use mixdata::Value;
use mixprops_schema::ConformanceLevel::{L1, L2};
use serde::{Deserialize, Serialize};

use crate::watch::Feed;
use crate::{PathEvent, Result, Service, Watch};
pub(crate) use feed::PathFeed;
pub(crate) use tree::FlatTree;

/// A value that the daemon shows in the flat tree, such as `config.bind`.
#[derive(Clone)]
#[must_use]
pub struct Leaf {
    path: String,
    value: Value,
    description: String,
    sensitive: bool,
}

impl Leaf {
    /// A leaf with its first value. [`Service::set_leaf`] changes that.
    pub fn new(path: impl Into<String>, value: impl Into<Value>) -> Self {
        Self {
            path: path.into(),
            value: value.into(),
            description: String::new(),
            sensitive: false,
        }
    }

    /// What it means.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Shows a string as `"***"`, and any other value as nil.
    pub fn sensitive(mut self) -> Self {
        self.sensitive = true;
        self
    }
}

impl fmt::Debug for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Leaf")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

/// What is at a path of the flat tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PathDescription {
    /// The path.
    pub path: String,
    /// `bool`, `number`, `string`, `list`, `object` or `null`.
    #[serde(rename = "type")]
    pub value_type: String,
    /// Whether a set on its namespace can change it.
    pub mutable: bool,
    /// Whether its value is masked.
    pub sensitive: bool,
    /// What it means.
    pub description: String,
    /// The paths directly below it, unless it is a leaf.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub children: Option<Vec<String>>,
}

/// The flat tree. The empty path is its root.
impl Service {
    /// The value of a leaf, or a subtree as a map.
    pub fn get_path(&self, path: &str) -> Result<Value> {
        self.admit(L1)?;
        self.shared.flat.get(path)
    }

    /// The paths of the leaves at or below `path`, sorted.
    pub fn list_paths(&self, path: &str) -> Result<Vec<String>> {
        self.admit(L1)?;
        self.shared.flat.list(path)
    }

    /// What is at `path`.
    pub fn describe_path(&self, path: &str) -> Result<PathDescription> {
        self.admit(L1)?;
        self.shared.flat.describe(path)
    }

    /// The changes at or below `path` from now on. The uptime causes none.
    pub fn watch_path(&self, path: &str) -> Result<Watch<PathEvent>> {
        self.admit(L2)?;
        self.shared.flat.list(path)?;
        let feed: Box<dyn Feed<_>> =
            Box::new(PathFeed::new(&self.shared.flat, path, |event| event));
        Ok(Watch::new([feed]))
    }

    /// Changes a [`Leaf`] that the daemon registered, and tells the watchers.
    pub fn set_leaf(&self, path: &str, value: impl Into<Value>) -> Result<()> {
        self.shared.flat.set_own(path, value.into())
    }
}
