//! The reply to `describe`.

use serde::{Deserialize, Serialize};

use super::{Declaration, LifecycleMode};
use crate::choice::choice;
use crate::redact::make_public;
use crate::{
    Cardinality, Field, FieldType, LIFECYCLE_FIELD, Program, Schema, SchemaVersion, parse_path,
};

choice! {
    /// How much of a schema `describe` shows.
    #[derive(Default)]
    View {
        /// No secret fields, and secret validators as `<redacted>`.
        #[default]
        Public = "public",
        /// Every field and validator, but not the default of a secret field.
        Full = "full",
    }
}

choice! {
    /// Whether a described namespace holds one record or many.
    CardinalityKind {
        /// At most one record.
        Singleton = "singleton",
        /// Any number of records.
        Collection = "collection",
    }
}

/// A namespace's schema, as `describe` gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// The namespace's name within its service.
    pub namespace: String,
    /// The version of the schema.
    pub schema_version: SchemaVersion,
    /// Whether there is one record or many.
    pub cardinality: CardinalityKind,
    /// The field that keys a collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub primary_key_field: Option<String>,
    /// The fields that the view shows, in declared order.
    pub fields: Vec<Field>,
    /// Whether the daemon's own struct stands in for the fields, so that any value may be `any`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undeclared: bool,
    /// Patterns of secret places that no field marks, such as `upstreams.*.token`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secret_paths: Vec<String>,
}

impl Description {
    /// As much of the schema as it shows.
    #[doc(hidden)]
    pub fn into_schema(self) -> Schema {
        let key = self.primary_key_field;
        let cardinality = key.map_or_else(Cardinality::singleton, Cardinality::collection);
        let mut schema = match self.undeclared {
            true => Schema::undeclared(Program::default()),
            false => Schema::new(cardinality, self.fields),
        };
        let patterns = self.secret_paths.iter().filter_map(|it| parse_path(it));
        patterns.for_each(|it| schema.add_secret(it));
        schema
    }
}

impl Declaration {
    /// The schema in one view. Whether the caller may have that view is not decided here.
    pub fn describe(&self, view: View) -> Description {
        let fields = self.schema.fields().iter();
        let mut fields = fields.map(Field::without_secrets).collect();
        if view == View::Public {
            make_public(&mut fields);
        } else if self.lifecycle == LifecycleMode::Saga {
            fields.push(lifecycle_field());
        }
        let primary_key_field = self.schema.primary_key().map(str::to_owned);
        Description {
            namespace: self.name.clone(),
            schema_version: self.since_version,
            cardinality: match primary_key_field {
                Some(_) => CardinalityKind::Collection,
                None => CardinalityKind::Singleton,
            },
            primary_key_field,
            fields,
            undeclared: self.schema.is_undeclared(),
            secret_paths: self
                .schema
                .secret_paths()
                .iter()
                .map(ToString::to_string)
                .collect(),
        }
    }
}

fn lifecycle_field() -> Field {
    let states = FieldType::enumeration(["provisioning", "active", "failed"]);
    let members = vec![
        Field::new("state", states),
        Field::new("reason", FieldType::option(FieldType::String)),
    ];
    Field::new(LIFECYCLE_FIELD, FieldType::Struct(members))
        .help("The state of the record's saga; only the daemon writes it")
}
