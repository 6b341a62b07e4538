//! How one record differs from an earlier version, with its secrets masked.

use std::collections::HashSet;
use std::{fmt, iter};

use mixdata::{Path, Segment, Value};
use mixprops_backends::{AuditKey, Change, Content, Difference};
use mixprops_reconcile::{Divergence, Evidence, RecordChange};
use mixprops_schema::{MASK, Schema, steps_into};
use serde::{Deserialize, Serialize};

/// A record that was added, changed or removed. It prints as a diff, and holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordDiff {
    key: String,
    change: Change,
    fields: Vec<FieldDiff>,
}

/// A field that was set, changed or unset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldDiff {
    field: String,
    secret: bool,
    /// Nil if it was unset.
    old: Value,
    new: Value,
    /// The innermost places that differ.
    paths: Vec<Difference>,
}

impl RecordDiff {
    /// The record's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What happened to it.
    pub fn change(&self) -> Change {
        self.change
    }

    /// How the record at `key` differs, before and after.
    #[doc(hidden)]
    pub fn between(
        schema: &Schema,
        audit_key: &AuditKey,
        key: String,
        records: [Option<&Content>; 2],
    ) -> Self {
        let change = match records {
            [None, _] => Change::Created,
            [_, None] => Change::Deleted,
            _ => Change::Updated,
        };
        let nothing = Content::default();
        let [old, new] = records.map(|it| it.unwrap_or(&nothing));
        let names = old.changed_fields(&key, &new.fields, audit_key);
        let [old, new] = [old, new].map(|it| it.masked(&key, schema, audit_key));
        let fields = FieldDiff::all(schema, &names, &old, &new);
        Self {
            key,
            change,
            fields,
        }
    }

    pub(crate) fn all(evidence: &Evidence<'_>, divergence: Divergence) -> Vec<Self> {
        let (schema, known) = (&evidence.declaration.schema, evidence.known());
        let describe = |RecordChange { key, new }| {
            let old = known.get(&key).map(|record| &record.content);
            let mut new = new.map(|fields| Content::of(schema, fields));
            if let Some(new) = new.as_mut().filter(|_| schema.is_undeclared()) {
                let fields = new.fields.clone().into();
                new.hidden = unvouched_places(old.unwrap_or(&Content::default()), &fields);
            }
            Self::between(schema, evidence.audit_key, key, [old, new.as_ref()])
        };
        divergence.changes.into_iter().map(describe).collect()
    }
}

/// Only the daemon knows which keys its struct ignores. Until it has seen an edit, a key may be shown
/// only if the history shows one in that place.
fn unvouched_places(old: &Content, fields: &Value) -> Vec<Path> {
    let (find, masked) = (
        old.finder(),
        HashSet::<_>::from_iter(old.masks().map(|(path, _)| path)),
    );
    let (mut found, mut open) = (Vec::new(), vec![(Path::root(), fields)]);
    while let Some((at, value)) = open.pop() {
        for (step, part) in steps_into(value) {
            let is_plain_item = matches!(step, Segment::Index(_))
                && part.as_map().is_none()
                && part.as_list().is_none();
            let path = Path::from_iter(at.segments().iter().cloned().chain([step]));
            match find(&path) {
                None if !is_plain_item || masked.contains(&path) => found.push(path),
                _ => open.push((path, part)),
            }
        }
    }
    found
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
            .try_for_each(|field| write!(f, "{field}"))
    }
}

impl FieldDiff {
    /// The fields with these `names`, in the schema's order. Both contents are masked.
    pub(crate) fn all(
        schema: &Schema,
        names: &[String],
        old: &Content,
        new: &Content,
    ) -> Vec<Self> {
        let mut names = names.to_vec();
        names.sort_by_key(|name| (schema.fields().iter()).position(|field| field.name() == name));
        let (mut paths, shown) = (
            old.differences(new, &names).into_iter().peekable(),
            [old, new].map(Content::shown),
        );
        let describe = |field: String| {
            let step = Segment::Key(field.clone());
            let paths = Vec::from_iter(iter::from_fn(|| {
                paths.next_if(|it| it.path.segments()[0] == step)
            }));
            let secret = paths
                .iter()
                .any(|it| it.secret && it.path.segments().len() == 1);
            let [old, new] = shown.each_ref().map(|it| {
                it.get(&field).map_or(
                    Value::Nil,
                    |it| if secret { MASK.into() } else { it.clone() },
                )
            });
            Self {
                field,
                secret,
                old,
                new,
                paths,
            }
        };
        names.into_iter().map(describe).collect()
    }
}

/// A line break and an indented line for each place.
impl fmt::Display for FieldDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.paths.iter().try_for_each(
            |Difference {
                 path,
                 secret,
                 old,
                 new,
             }| {
                let spell = |value: &Value| {
                    if *secret {
                        "(secret)".to_owned()
                    } else {
                        value.to_string()
                    }
                };
                match (old, new) {
                    (Value::Nil, new) => write!(f, "\n    + {path}: {}", spell(new)),
                    (old, Value::Nil) => write!(f, "\n    - {path}: {}", spell(old)),
                    _ if *secret => write!(f, "\n    ~ {path}: (secret) changed"),
                    (old, new) => write!(f, "\n    ~ {path}: {old} -> {new}"),
                }
            },
        )
    }
}
