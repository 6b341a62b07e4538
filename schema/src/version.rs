//! The version of a namespace's schema.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Violation;

/// A version such as `1.2.0`. Parts left out are zero, so `2` is `2.0.0`. The default is `0.1.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct SchemaVersion([u32; 3]);

impl SchemaVersion {
    /// The version `major.minor.patch`.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self([major, minor, patch])
    }
}

impl Default for SchemaVersion {
    fn default() -> Self {
        Self::new(0, 1, 0)
    }
}

impl From<u32> for SchemaVersion {
    fn from(major: u32) -> Self {
        Self::new(major, 0, 0)
    }
}

impl FromStr for SchemaVersion {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        let malformed = || {
            Violation::whole("expected a version")
                .with_hint(r#"write up to three numbers in quotes, such as "1.2.0""#)
        };
        let mut numbers = [0; 3];
        for (position, part) in text.split('.').enumerate() {
            *numbers.get_mut(position).ok_or_else(malformed)? =
                part.parse().map_err(|_| malformed())?;
        }
        Ok(Self(numbers))
    }
}

impl TryFrom<String> for SchemaVersion {
    type Error = Violation;

    fn try_from(text: String) -> Result<Self, Violation> {
        text.parse()
    }
}

impl fmt::Display for SchemaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

impl From<SchemaVersion> for String {
    fn from(version: SchemaVersion) -> Self {
        version.to_string()
    }
}
