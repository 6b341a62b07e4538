//! The address of a value inside a document.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde::ser::{Serialize, Serializer};

use crate::spell;

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    /// The entry of a map that has this key.
    Key(String),
    /// The item of a list at this position, counted from 0.
    Index(usize),
}

/// The keys and indexes that lead from the top of a document to one value.
///
/// A string converts to a path of one key and is never split, because keys may hold dots.
/// Serde sees a path as an array of strings and integers.
///
/// ```
/// let path = mixdata::Path::from(["accounts", "ann@example.org", "aliases"]).index(0);
/// assert_eq!(path.to_string(), r#"accounts["ann@example.org"].aliases[0]"#);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(Vec<Segment>);

impl Path {
    /// The path of the whole document. It displays as the empty string.
    pub const fn root() -> Self {
        Self(Vec::new())
    }

    /// This path, then a map key.
    #[must_use]
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.0.push(Segment::Key(key.into()));
        self
    }

    /// This path, then a list index.
    #[must_use]
    pub fn index(mut self, index: usize) -> Self {
        self.0.push(Segment::Index(index));
        self
    }

    /// The steps, outermost first.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// Whether there are no steps.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if !spell::is_word(key) => {
                    f.write_str("[")?;
                    spell::string(f, key)?;
                    f.write_str("]")?;
                }
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

impl From<&str> for Path {
    fn from(key: &str) -> Self {
        Self::root().key(key)
    }
}

impl From<String> for Path {
    fn from(key: String) -> Self {
        Self::root().key(key)
    }
}

impl From<&String> for Path {
    fn from(key: &String) -> Self {
        Self::root().key(key)
    }
}

impl<const N: usize> From<[&str; N]> for Path {
    fn from(keys: [&str; N]) -> Self {
        keys.into_iter().fold(Self::root(), Self::key)
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Self {
        path.clone()
    }
}

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self)
    }
}

impl Serialize for Segment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Key(key) => key.serialize(serializer),
            Self::Index(index) => index.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Segment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SegmentVisitor)
    }
}

struct SegmentVisitor;

impl Visitor<'_> for SegmentVisitor {
    type Value = Segment;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key or an index")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Segment, E> {
        Ok(Segment::Key(key.to_owned()))
    }

    fn visit_u64<E: de::Error>(self, index: u64) -> Result<Segment, E> {
        usize::try_from(index)
            .map(Segment::Index)
            .map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, index: i64) -> Result<Segment, E> {
        usize::try_from(index)
            .map(Segment::Index)
            .map_err(E::custom)
    }
}
