//! Fields and types in the shape that `describe` gives them.

use mixdata::Value;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Field, FieldType, Validator};
use crate::SchemaVersion;

#[derive(Serialize, Deserialize)]
struct WireField {
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    aliases: Vec<String>,
    #[serde(rename = "type")]
    field_type: FieldType,
    secret: bool,
    default: Option<Value>,
    validators: Vec<String>,
    help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<SchemaVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<SchemaVersion>,
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let shown = self.without_secrets();
        let wire = WireField {
            default: shown.default_value().cloned(),
            name: shown.name,
            aliases: shown.aliases,
            field_type: shown.field_type,
            secret: self.secret,
            validators: self.validators().collect(),
            help: shown.help,
            since: self.since,
            until: self.until,
        };
        wire.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wire = WireField::deserialize(deserializer)?;
        let validators = wire.validators.into_iter();
        Ok(Self {
            aliases: wire.aliases,
            secret: wire.secret,
            help: wire.help,
            validators: validators.map(Validator::from_description).collect(),
            since: wire.since,
            until: wire.until,
            ..Self::new(wire.name, wire.field_type).default(wire.default)
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum WireType {
    Enum {
        variants: Vec<String>,
    },
    List {
        item: Box<FieldType>,
    },
    Map {
        value: Box<FieldType>,
    },
    Struct {
        fields: Vec<Field>,
    },
    Option {
        inner: Box<FieldType>,
    },
    #[serde(untagged)]
    Simple(String),
    #[serde(untagged, skip_serializing)]
    Later(de::IgnoredAny),
}

impl Serialize for FieldType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wire = match self.clone() {
            Self::Enum(variants) => WireType::Enum { variants },
            Self::List(item) => WireType::List { item },
            Self::Map(value) => WireType::Map { value },
            Self::Struct(fields) => WireType::Struct { fields },
            Self::Option(inner) => WireType::Option { inner },
            simple => WireType::Simple(simple.keyword().into()),
        };
        wire.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FieldType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match WireType::deserialize(deserializer)? {
            WireType::Enum { variants } => Self::Enum(variants),
            WireType::List { item } => Self::List(item),
            WireType::Map { value } => Self::Map(value),
            WireType::Struct { fields } => Self::Struct(fields),
            WireType::Option { inner } => Self::Option(inner),
            WireType::Simple(name) => Self::simple(&name).unwrap_or(Self::Any),
            WireType::Later(_) => Self::Any,
        })
    }
}
