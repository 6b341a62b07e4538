//! The flat tree: a service's few leaves under dotted paths, which anyone may read.

mod feed;
mod tree;

use std::fmt;

use mixdata::Value;
use serde::{Deserialize, Serialize};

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
    /// A leaf with its first value. [`Service::set_leaf`](crate::Service::set_leaf) changes that.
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
