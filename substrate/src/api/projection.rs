//! A stored record as a reader sees it.

use mixdata::Map;
use mixprops_backends::{Lifecycle, Record};
use mixprops_schema::{Declaration, LIFECYCLE_FIELD, LifecycleMode};

/// The primary key, the fields `named` (or else all that are not secret), and a saga's state.
pub(crate) fn project(
    declaration: &Declaration,
    key: &str,
    record: &Record,
    named: Option<&[String]>,
) -> Map {
    let schema = &declaration.schema;
    let mut stored = schema.served(&record.content.fields);
    let is_wanted = |name: &str| match named {
        Some(named) => named.iter().any(|wanted| wanted == name),
        None => schema.is_public(name),
    };
    let mut fields = Map::with_capacity(stored.len() + 2);
    if let Some(name) = schema.primary_key() {
        fields.insert(name, schema.key_value(key));
    }
    let wanted = stored.iter_mut().filter(|(name, _)| is_wanted(name));
    fields.extend(wanted.map(|(name, value)| (name, std::mem::take(value))));
    if declaration.lifecycle == LifecycleMode::Saga {
        // A record from before the namespace had sagas was in use already.
        let lifecycle = record.lifecycle.as_ref().unwrap_or(&Lifecycle::Active);
        let mut state = Map::from([("state", lifecycle.name())]);
        state.extend(lifecycle.reason().map(|reason| ("reason", reason)));
        fields.insert(LIFECYCLE_FIELD, state);
    }
    fields
}
