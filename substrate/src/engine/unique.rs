//! Finds the holders of a unique field's value without a scan.

use std::collections::HashMap;

use mixdata::Value;
use mixprops_backends::{Ledger, Record};
use mixprops_schema::{Schema, canonical_bytes};

/// For each unique field, the keys by canonical value. A value has several holders only if they
/// are older than the rule.
pub(super) struct UniqueIndex(Vec<(String, Holders)>);

type Holders = HashMap<Vec<u8>, Vec<Box<str>>>;

impl UniqueIndex {
    pub(super) fn of(schema: &Schema, ledger: &Ledger) -> Self {
        let fields = schema
            .unique_fields()
            .map(|field| (field.name().to_owned(), Holders::new()));
        let mut index = Self(fields.collect());
        for (key, record) in ledger.records_in_any_order() {
            index.replace(key, None, Some(record));
        }
        index
    }

    pub(super) fn holders(&self, field: &str, value: &Value) -> impl Iterator<Item = &str> {
        let holders = self
            .0
            .iter()
            .find(|(name, _)| name == field)
            .map(|(_, holders)| holders);
        let keys = holders.and_then(|holders| holders.get(&canonical_bytes(value)));
        keys.into_iter().flatten().map(|key| &**key)
    }

    pub(super) fn replace(&mut self, key: &str, old: Option<&Record>, new: Option<&Record>) {
        for (field, holders) in &mut self.0 {
            let [old, new] =
                [old, new].map(|record| record?.content.fields.get(field).map(canonical_bytes));
            if old == new {
                continue;
            }
            if let Some(value) = old
                && let Some(keys) = holders.get_mut(&value)
            {
                keys.retain(|holder| &**holder != key);
                if keys.is_empty() {
                    holders.remove(&value);
                }
            }
            if let Some(value) = new {
                holders
                    .entry(value)
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push(key.into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use mixdata::Map;

    use crate::{Field, FieldType, NamespaceSpec, Service, Storage};

    /// A scan, or an index that was built again, would find the holder that this index forgot.
    #[test]
    fn a_write_asks_the_index_and_scans_no_records() {
        let [id, login] = ["id", "login"].map(|name| Field::new(name, FieldType::String));
        let spec = NamespaceSpec::collection("accounts", "id", [id, login.unique()]);
        let folder = tempfile::tempdir().unwrap();
        let builder = Service::builder("maild", folder.path());
        let service = builder
            .register(spec.storage(Storage::Memory))
            .open()
            .unwrap();
        let accounts = service.namespace("accounts").unwrap();
        let claim = |key, login| accounts.set(key, Map::from([("login", login)])).is_ok();
        assert!(claim("ann", "a") && !claim("bob", "a"));

        let mut state = accounts.core.state.write();
        state.unique.get_mut().unwrap().0[0].1.clear();
        drop(state);
        assert!(claim("bob", "b") && claim("cy", "a"));
    }
}
