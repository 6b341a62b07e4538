//! Nothing makes a type's `Serialize` the inverse of its `Deserialize`, so each typed write is read
//! back before it is sent.

use mixdata::{Map, Path, Value};

use super::{Codec, CodecError, TypedRecord, decode};
use crate::shape::first_mask;
use crate::{Violation, canonical_bytes, same_value};

/// A write, by what the struct serializes as.
pub(super) struct Intent<'a> {
    pub(super) key: &'a str,
    pub(super) stored: &'a Map,
    /// What `stored` read as, in an update.
    pub(super) before: Option<&'a Map>,
    pub(super) after: &'a Map,
}

impl<T: TypedRecord> Codec<T> {
    /// The fields of `merge` that would not read back exactly: all, if the record would not.
    pub(super) fn misread_fields(&self, intent: &Intent<'_>, merge: &Map) -> Vec<String> {
        let reread = self.reread(intent.key, &intent.merged(merge));
        let is_misread = |name: &&str| {
            let place = reread.as_ref().map(|it| intent.place(name, merge, it));
            place.is_none_or(|it| it.misread(Path::root(), Order::Matters).is_some())
        };
        merge.keys().filter(is_misread).map(str::to_owned).collect()
    }

    /// Refuses a merge that stores other values than the struct has. One that makes the record
    /// unreadable is left to the namespace, which reports all of its faults.
    pub(super) fn check_read_back(
        &self,
        intent: &Intent<'_>,
        merge: &Map,
    ) -> Result<(), CodecError> {
        let record = intent.merged(merge);
        let reread = |record: &Value| self.reread(intent.key, record);
        let Some(baseline) = reread(&record) else {
            return Ok(());
        };
        let mask = first_mask(
            self.schema.fields(),
            &record,
            &baseline,
            merge.keys(),
            reread,
        );
        let mut faults = Vec::from_iter(mask.map(|at| {
            Violation::new(
                at,
                "its `Serialize` gives a mask, which would replace the secret",
            )
        }));
        faults.extend(merge.keys().filter_map(|name| {
            let place = intent.place(name, merge, &baseline);
            place.misread(name.into(), Order::IsFree)
        }));
        if faults.is_empty() {
            return Ok(());
        }
        let faults = faults.into_iter().map(|fault| self.schema.conceal(fault));
        Err(CodecError::Unfit(UNSTORABLE.into(), faults.collect()))
    }

    fn reread(&self, key: &str, record: &Value) -> Option<Value> {
        let stored = self.schema.stored_form(record.as_map()?.clone());
        let record = decode(&self.schema, key, &stored).ok()?;
        self.encode(&record).ok().map(Value::Map)
    }
}

pub(super) const UNSTORABLE: &str = "the struct cannot be stored as it is";

impl Intent<'_> {
    fn merged(&self, merge: &Map) -> Value {
        let mut record = self.stored.clone();
        record.extend(merge.clone());
        record.into()
    }

    fn place<'p>(&'p self, name: &str, merge: &'p Map, reread: &'p Value) -> Place<'p> {
        Place {
            written: or_nil(merge.get(name)),
            before: self.before.map(|before| or_nil(before.get(name))),
            after: or_nil(self.after.get(name)),
            reread: or_nil(reread.get(name)),
        }
    }
}

/// Whether lists with the same items can differ. A type that reorders its items has the last word.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Matters,
    IsFree,
}

/// One place in each form of a record.
#[derive(Clone, Copy)]
struct Place<'a> {
    written: &'a Value,
    before: Option<&'a Value>,
    after: &'a Value,
    reread: &'a Value,
}

impl<'a> Place<'a> {
    fn misread(self, at: Path, order: Order) -> Option<Violation> {
        // A default that stays unset may be another at each reading.
        let stays_unset =
            self.written.is_nil() && self.before.is_some_and(|it| same_value(it, self.after));
        if stays_unset || same_value(self.after, self.reread) {
            return None;
        }
        match (self.after, self.reread) {
            (Value::Map(after), Value::Map(reread)) => {
                after.keys().chain(reread.keys()).find_map(|key| {
                    let part = self.below(|it| it.get(key));
                    part.misread(at.clone().key(key), order)
                })
            }
            (Value::List(after), Value::List(reread)) if after.len() == reread.len() => {
                if order == Order::IsFree && sorted(after) == sorted(reread) {
                    return None;
                }
                (0..after.len()).find_map(|index| {
                    let part = self.below(|it| it.as_list()?.get(index));
                    part.misread(at.clone().index(index), order)
                })
            }
            (Value::Nil, _) => Some(Violation::new(
                at,
                "it would be left unset, and so read back as its default",
            )),
            _ => Some(Violation::new(
                at,
                "it would read back as another value, since its `Serialize` does not undo its \
                 `Deserialize`",
            )),
        }
    }

    fn below(self, part: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self {
            written: or_nil(part(self.written)),
            before: self.before.map(|before| or_nil(part(before))),
            after: or_nil(part(self.after)),
            reread: or_nil(part(self.reread)),
        }
    }
}

fn or_nil(value: Option<&Value>) -> &Value {
    value.unwrap_or(&Value::Nil)
}

fn sorted(items: &[Value]) -> Vec<Vec<u8>> {
    let mut items = Vec::from_iter(items.iter().map(canonical_bytes));
    items.sort_unstable();
    items
}
