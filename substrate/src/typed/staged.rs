//! What a typed transaction has read and means to write. The local and the remote handle both keep
//! one, and differ only in how they read and commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_schema::{Codec, TypedRecord};

use crate::api::{Error, ErrorCode, Op, Result, TransactOptions, TransactReply};

/// A typed transaction that is durable.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transacted<R> {
    /// What the closure returned.
    pub value: R,
    /// A result for each write, in order, and then one for each record that was only read.
    pub reply: TransactReply,
}

impl<R> Transacted<R> {
    #[doc(hidden)]
    pub fn new(value: R, reply: TransactReply) -> Self {
        Self { value, reply }
    }
}

/// Every method that takes a key needs that key to have been [read](Self::note_read).
pub struct Staged<T> {
    codec: Arc<Codec<T>>,
    slots: BTreeMap<String, Slot>,
    writes: Vec<Op>,
    options: TransactOptions,
}

struct Slot {
    /// The version of the record that was read, if there was one.
    version: Option<u64>,
    /// The record as the writes so far leave it.
    fields: Option<Map>,
    is_written: bool,
    /// Whether the condition on the whole namespace stands for its check.
    is_listed: bool,
}

impl Slot {
    fn as_condition(&self, op: Op) -> Op {
        match self.version {
            Some(version) => op.if_version(version),
            None => op.if_absent(),
        }
    }
}

#[allow(missing_docs)]
impl<T: TypedRecord> Staged<T> {
    pub fn new(codec: Arc<Codec<T>>, cause: Option<String>) -> Self {
        let options = TransactOptions {
            cause,
            ..TransactOptions::default()
        };
        Self {
            codec,
            slots: BTreeMap::new(),
            writes: Vec::new(),
            options,
        }
    }

    /// Whether it is known what was at `key`.
    pub fn has_read(&self, key: &str) -> bool {
        self.slots.contains_key(key)
    }

    /// Notes what is at `key`, with its version, unless that has been read before.
    pub fn note_read(&mut self, key: String, found: Option<(u64, Map)>) {
        let (version, fields) = found.unzip();
        self.slots.entry(key).or_insert(Slot {
            version,
            fields,
            is_written: false,
            is_listed: self.options.if_nseq.is_some(),
        });
    }

    /// Notes an `nseq` as of which every read so far holds.
    pub fn note_nseq(&mut self, nseq: u64) {
        self.options.read_at = Some(nseq);
    }

    /// Notes that every record is about to be noted as read, as of `nseq`.
    pub fn note_listing(&mut self, nseq: u64) {
        self.options.if_nseq.get_or_insert(nseq);
    }

    pub fn options(&self) -> &TransactOptions {
        &self.options
    }

    pub fn get(&self, key: &str) -> Result<Option<T>> {
        Ok(self
            .fields(key)
            .map(|fields| self.codec.decode(key, fields))
            .transpose()?)
    }

    pub fn list(&self) -> Result<Vec<T>> {
        self.slots
            .keys()
            .filter_map(|key| self.get(key).transpose())
            .collect()
    }

    /// Takes the `merge` that the codec planned for a set.
    pub fn set(&mut self, key: &str, mut merge: Map) {
        self.codec.fit_to_stored(&mut merge, self.fields(key));
        self.merge(key, merge);
    }

    pub fn create(&mut self, key: &str, merge: Map) -> Result<()> {
        if self.fields(key).is_some() {
            return Err(Error::new(
                ErrorCode::VersionMismatch,
                format!("{} is taken", Value::from(key)),
            ));
        }
        self.set(key, merge);
        Ok(())
    }

    pub fn update(&mut self, key: &str, change: impl FnOnce(&mut T)) -> Result<()> {
        let merge = self.codec.plan_update(key, self.fields(key), change)?;
        self.merge(key, merge);
        Ok(())
    }

    pub fn delete(&mut self, key: &str) -> Result<()> {
        if self.fields(key).is_none() {
            return Err(self.codec.no_record(key).into());
        }
        self.write(key, Op::delete(key), None);
        Ok(())
    }

    /// The writes, and a check for each record that was only read.
    pub fn into_ops(mut self) -> (Vec<Op>, TransactOptions) {
        let unwritten = self
            .slots
            .iter()
            .filter(|(_, it)| !it.is_written && !it.is_listed);
        self.writes
            .extend(unwritten.map(|(key, slot)| slot.as_condition(Op::check(key))));
        (self.writes, self.options)
    }

    /// The same without the writes, to learn whether what was read still holds.
    pub fn into_checks(mut self) -> (Vec<Op>, TransactOptions) {
        self.writes.clear();
        self.slots
            .values_mut()
            .for_each(|slot| slot.is_written = false);
        self.into_ops()
    }

    fn fields(&self, key: &str) -> Option<&Map> {
        self.slots[key].fields.as_ref()
    }

    fn merge(&mut self, key: &str, merge: Map) {
        let merged = self.codec.merged(self.fields(key), &merge);
        self.write(key, Op::set(key, merge), Some(merged));
    }

    fn write(&mut self, key: &str, op: Op, fields: Option<Map>) {
        let slot = self.slots.get_mut(key).expect("the key has been read");
        self.writes.push(if slot.is_written {
            op
        } else {
            slot.as_condition(op)
        });
        (slot.fields, slot.is_written) = (fields, true);
    }
}
