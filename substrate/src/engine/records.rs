//! The whole state of a namespace, as a hook is shown it.

use std::collections::BTreeMap;
use std::fmt;

use mixdata::Map;
use mixprops_backends::Ledger;
use mixprops_schema::{Codec, Declaration, TypedRecord};
use serde::{Serialize, Serializer};

use crate::api::Result;

/// All the records of a namespace at one moment, in key order. Each has its primary key, its
/// defaults and its secrets.
pub struct Records<'a> {
    declaration: &'a Declaration,
    stored: Vec<(&'a str, &'a Map)>,
}

impl<'a> Records<'a> {
    /// These `stored` records, which are in key order.
    pub(crate) fn new(declaration: &'a Declaration, stored: Vec<(&'a str, &'a Map)>) -> Self {
        Self {
            declaration,
            stored,
        }
    }

    /// The records of `ledger` after some `changes`, in which `None` removes one.
    pub(super) fn after(
        declaration: &'a Declaration,
        ledger: &'a Ledger,
        changes: &BTreeMap<&'a str, Option<&'a Map>>,
    ) -> Self {
        let untouched = ledger
            .records()
            .filter(|(key, _)| !changes.contains_key(key));
        let mut stored = Vec::from_iter(untouched.map(|(key, it)| (key, &it.content.fields)));
        stored.extend(changes.iter().filter_map(|(&key, &new)| Some((key, new?))));
        // This sort merges the two runs in linear time.
        stored.sort_by_key(|&(key, _)| key);
        Self::new(declaration, stored)
    }

    /// The namespace's name.
    pub fn namespace(&self) -> &str {
        &self.declaration.name
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.stored.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.stored.is_empty()
    }

    /// The fields of the record at `key`. A singleton's key is `""`.
    pub fn get(&self, key: &str) -> Option<Map> {
        let canonical = self.declaration.schema.canonical_key();
        let key = canonical.filter(|_| key.is_empty()).unwrap_or(key);
        let position = self
            .stored
            .binary_search_by_key(&key, |&(key, _)| key)
            .ok()?;
        Some(self.dense(self.stored[position]))
    }

    /// Each key, with the fields of its record.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Map)> {
        self.stored
            .iter()
            .map(|&record| (record.0, self.dense(record)))
    }

    /// Each record as a struct, which may have just some of the top-level fields.
    pub fn list<T: TypedRecord>(&self) -> Result<Vec<T>> {
        let codec = Codec::<T>::new(self.namespace(), &self.declaration.schema)?;
        let decoded = self
            .stored
            .iter()
            .map(|(key, stored)| Ok(codec.decode(key, stored)?));
        decoded.collect()
    }

    /// What a command hook is given, with the `nseq` of a state that is committed.
    pub(crate) fn as_input(&self, nseq: Option<u64>) -> impl Serialize {
        #[derive(Serialize)]
        struct Input<'r> {
            namespace: &'r str,
            #[serde(skip_serializing_if = "Option::is_none")]
            nseq: Option<u64>,
            #[serde(serialize_with = "entries")]
            records: &'r Records<'r>,
        }
        #[derive(Serialize)]
        struct Entry<'r> {
            key: &'r str,
            fields: Map,
        }
        fn entries<S: Serializer>(records: &Records<'_>, to: S) -> Result<S::Ok, S::Error> {
            to.collect_seq(records.iter().map(|(key, fields)| Entry { key, fields }))
        }
        Input {
            namespace: self.namespace(),
            nseq,
            records: self,
        }
    }

    fn dense(&self, (key, stored): (&str, &Map)) -> Map {
        let schema = &self.declaration.schema;
        let mut dense = schema.with_key(key, &schema.served(&schema.overridden(stored)));
        schema.fill_defaults(&mut dense);
        dense
    }
}

impl fmt::Debug for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Records({} of {})", self.len(), self.namespace())
    }
}
