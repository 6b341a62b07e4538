//! The verbs of the flat tree.

use mixdata::Value;
use mixprops_schema::ConformanceLevel::{L1, L2};

use super::Service;
use crate::api::{PathEvent, Result};
use crate::flat::{PathDescription, PathFeed};
use crate::watch::{Feed, Watch};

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

    /// Changes a [`Leaf`](crate::Leaf) that the daemon registered, and tells the watchers.
    pub fn set_leaf(&self, path: &str, value: impl Into<Value>) -> Result<()> {
        self.shared.flat.set_own(path, value.into())
    }
}
