//! How one record differs from an earlier version, with its secrets masked.

use std::fmt;

use mixdata::{Map, Path, Value};
use mixprops_backends::{Change, Content};
use mixprops_reconcile::{Divergence, Evidence};
use mixprops_schema::{MASK, Schema};
use serde::Serialize;

/// A record that was added, changed or removed.
#[derive(Clone, Debug, Serialize)]
pub struct RecordDiff {
    key: String,
    change: Change,
    fields: Vec<FieldDiff>,
}

/// A field that was set, changed or unset.
#[derive(Clone, Debug, Serialize)]
pub struct FieldDiff {
    field: String,
    secret: bool,
    /// Nil if it was unset.
    old: Value,
    new: Value,
}

impl RecordDiff {
    pub(crate) fn all(evidence: &Evidence<'_>, divergence: Divergence) -> Vec<Self> {
        let (schema, known) = (&evidence.declaration.schema, evidence.known());
        let describe = |(key, new): (String, Option<Map>)| {
            let (nothing, old) = (Content::default(), known.get(&key));
            let change = match (old, &new) {
                (None, _) => Change::Created,
                (_, None) => Change::Deleted,
                _ => Change::Updated,
            };
            let old = old.map_or(&nothing, |record| &record.content);
            let new = Content::plain(new.unwrap_or_default());
            let names = old.changed_fields(&key, &new.fields, evidence.audit_key);
            let fields = FieldDiff::all(schema, &names, old, &new);
            Self {
                key,
                change,
                fields,
            }
        };
        let changes = divergence.changes.into_iter();
        changes.map(|one| describe((one.key, one.new))).collect()
    }
}

impl fmt::Display for RecordDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, what) = match self.change {
            Change::Created => ('+', "added"),
            Change::Deleted => ('-', "removed"),
            _ => ('~', "changed"),
        };
        write!(f, "{sign} {} {what}", Value::from(self.key.as_str()))?;
        self.fields
            .iter()
            .try_for_each(|field| write!(f, "\n    {field}"))
    }
}

impl FieldDiff {
    /// The fields with these `names`, in the schema's order.
    pub(crate) fn all(
        schema: &Schema,
        names: &[String],
        old: &Content,
        new: &Content,
    ) -> Vec<Self> {
        let mut names: Vec<_> = names.iter().collect();
        names.sort_by_key(|&name| (schema.fields().iter()).position(|field| field.name() == name));
        let describe = |name: &String| Self {
            field: name.clone(),
            secret: !schema.is_public(name)
                || [old, new].iter().any(|c| c.masks.contains_key(name)),
            old: shown(schema, old, name),
            new: shown(schema, new, name),
        };
        names.into_iter().map(describe).collect()
    }
}

impl fmt::Display for FieldDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = Path::from(&self.field);
        let spell = |value: &Value| match self.secret {
            true => "(secret)".to_owned(),
            false => value.to_string(),
        };
        match (&self.old, &self.new) {
            (Value::Nil, new) => write!(f, "+ {name}: {}", spell(new)),
            (old, Value::Nil) => write!(f, "- {name}: {}", spell(old)),
            _ if self.secret => write!(f, "~ {name}: (secret) changed"),
            (old, new) => write!(f, "~ {name}: {old} -> {new}"),
        }
    }
}

/// Every field of `content`, with [`MASK`] for a secret.
pub(crate) fn masked(schema: &Schema, content: &Content) -> Map {
    content
        .names()
        .map(|name| (name, shown(schema, content, name)))
        .collect()
}

fn shown(schema: &Schema, content: &Content, name: &str) -> Value {
    match content.fields.get(name) {
        Some(value) if schema.is_public(name) => value.clone(),
        None if !content.masks.contains_key(name) => Value::Nil,
        _ => MASK.into(),
    }
}
