//! Finds the holders of a unique field's value without a scan.

use std::collections::HashMap;

use mixprops_backends::{Ledger, Record};
use mixprops_schema::{Field, Schema};

/// For each unique field, the keys by [`Schema::identity`]. A value has several holders only if they
/// are older than the rule.
pub(super) struct UniqueIndex(Vec<(Field, Holders)>);

type Holders = HashMap<Vec<u8>, Vec<Box<str>>>;

impl UniqueIndex {
    pub(super) fn of(schema: &Schema, ledger: &Ledger) -> Self {
        let fields = schema
            .unique_fields()
            .map(|field| (field.clone(), Holders::new()));
        let mut index = Self(fields.collect());
        for (key, record) in ledger.records_in_any_order() {
            index.replace(schema, key, None, Some(record));
        }
        index
    }

    pub(super) fn holders(
        &self,
        field: &str,
        identity: &[u8],
    ) -> impl Iterator<Item = &str> + use<'_> {
        let holders = self
            .0
            .iter()
            .find(|(unique, _)| unique.name() == field)
            .map(|(_, holders)| holders);
        let keys = holders.and_then(|holders| holders.get(identity));
        keys.into_iter().flatten().map(|key| &**key)
    }

    pub(super) fn replace(
        &mut self,
        schema: &Schema,
        key: &str,
        old: Option<&Record>,
        new: Option<&Record>,
    ) {
        for (field, holders) in &mut self.0 {
            let [old, new] =
                [old, new].map(|record| schema.identity(field, key, &record?.content.fields));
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
    use mixprops_backends::{Content, Digest};
    use mixprops_schema::{Cardinality, FieldType, canonical_bytes};

    use super::*;

    #[test]
    fn the_index_follows_a_value_from_holder_to_holder() {
        let [id, login] = ["id", "login"].map(|name| Field::new(name, FieldType::String));
        let schema = Schema::new(Cardinality::collection("id"), [id, login.unique()]);
        let [a, b] = ["a", "b"].map(|login| Record {
            version: 1,
            hash: Digest::default(),
            lifecycle: None,
            content: Content::of(&schema, Map::from([("login", login)])),
        });
        let mut index = UniqueIndex::of(&schema, &Ledger::default());
        index.replace(&schema, "ann", None, Some(&a));
        index.replace(&schema, "ann", Some(&a), Some(&b));
        index.replace(&schema, "bob", None, Some(&a));
        let holders = |login: &str| {
            Vec::from_iter(
                index
                    .holders("login", &canonical_bytes(&login.into()))
                    .map(str::to_owned),
            )
        };
        assert_eq!(
            [holders("a"), holders("b"), holders("c")].map(|it| it.join(" ")),
            ["bob", "ann", ""]
        );
    }
}
