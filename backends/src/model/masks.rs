//! The masks of a record's secret fields, by name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use super::digest::Digest;

/// Sorted by name. Most records have one, for which a tree would take ten times the memory.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<String, Digest>")]
pub(super) struct Masks(Vec<(String, Digest)>);

impl Masks {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Digest)> {
        self.0.iter().map(|(name, mask)| (name.as_str(), *mask))
    }

    pub(super) fn get(&self, name: &str) -> Option<Digest> {
        self.position(name).ok().map(|at| self.0[at].1)
    }

    /// Gives the field `name` this `mask`, or none.
    pub(super) fn set(&mut self, name: &str, mask: Option<Digest>) {
        match (self.position(name), mask) {
            (Ok(at), Some(mask)) => self.0[at].1 = mask,
            (Ok(at), None) => drop(self.0.remove(at)),
            (Err(at), Some(mask)) => {
                self.0.reserve_exact(1);
                self.0.insert(at, (name.to_owned(), mask));
            }
            (Err(_), None) => {}
        }
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&str, Digest) -> bool) {
        self.0.retain(|(name, mask)| keep(name, *mask));
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0
            .binary_search_by(|(other, _)| other.as_str().cmp(name))
    }
}

impl From<BTreeMap<String, Digest>> for Masks {
    fn from(by_name: BTreeMap<String, Digest>) -> Self {
        let mut masks = Vec::with_capacity(by_name.len());
        masks.extend(by_name);
        Self(masks)
    }
}

impl Serialize for Masks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
