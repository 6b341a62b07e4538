//! A record file as a JSON Schema, in draft 7, which TOML's language servers know best.

use mixdata::Path;
use serde_json::{Map, Value as Json, json};

use super::{Declaration, Storage};
use crate::paths::WILDCARD;
use crate::shape::{FormerFields, LIFECYCLE_FIELD, Validator};
use crate::{Field, FieldType, MAX_KEY_BYTES, Schema, UnknownFields};

/// Each class says what a part lacks, so that letters of any script pass.
const EMAIL: &str = concat!(
    r#"^[^\x00-\x20\x7f"(),.:;<>@\[\\\]]+(\.[^\x00-\x20\x7f"(),.:;<>@\[\\\]]+)*@"#,
    r"[^\x00-\x2c./\x3a-\x40\x5b-\x60\x7b-\x7f]+(\.[^\x00-\x2c./\x3a-\x40\x5b-\x60\x7b-\x7f]+)*$"
);
const URL: &str = r#"^[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20"<>\\^`{|}]+$"#;
const BASE64: &str =
    "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?$";

impl Declaration {
    /// The schema of its record file. It has no secret, and no secret rule.
    pub fn json_schema(&self, title: &str) -> Json {
        let schema = &self.schema.for_showing();
        let writer = Writer {
            schema,
            has_nil: self.storage != Storage::Toml,
        };
        let mut record = match schema.is_undeclared() {
            true => json!({ "type": "object" }),
            false => writer.members(schema.fields(), &schema.former, &Path::root()),
        };
        let mut file = match schema.key_field() {
            Some(key) => json!({
                "type": "object",
                "propertyNames": writer.key(key),
                "additionalProperties": record,
            }),
            None => {
                // A singleton's file may hold no record.
                let take = |keyword: &str| {
                    Some((keyword.to_owned(), record.as_object_mut()?.remove(keyword)?))
                };
                let demands = Map::from_iter(["required", "allOf"].into_iter().filter_map(take));
                if !demands.is_empty() {
                    record["if"] = json!({ "minProperties": 1 });
                    record["then"] = demands.into();
                }
                record
            }
        };
        file["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        file["title"] = title.into();
        file
    }
}

struct Writer<'s> {
    schema: &'s Schema,
    /// Whether the file can spell out that a field is unset.
    has_nil: bool,
}

impl Writer<'_> {
    fn key(&self, field: &Field) -> Json {
        let mut key = match field.field_type {
            FieldType::U64 => json!({ "pattern": "^(0|[1-9][0-9]*)$" }),
            FieldType::I64 => json!({ "pattern": "^(0|-?[1-9][0-9]*)$" }),
            _ => self.field(field, Default::default(), &Path::root()),
        };
        require(
            &mut key,
            json!({ "minLength": 1, "maxLength": MAX_KEY_BYTES }),
        );
        key
    }

    fn members(&self, fields: &[Field], former: &FormerFields, at: &Path) -> Json {
        let retired = former
            .names()
            .map(|name| (name.to_owned(), json!({ "deprecated": true })));
        let (mut properties, mut required) = (Map::from_iter(retired), Vec::new());
        let keeps_others = self.schema.unknown_fields() == UnknownFields::Warn;
        let mut object = json!({ "type": "object", "additionalProperties": keeps_others });
        for field in fields {
            let is_key = at.is_root() && self.schema.primary_key() == Some(field.name());
            let at = at.clone().key(field.name());
            let is_required = field.is_required() && !is_key && !self.schema.overrides.supply(&at);
            let mut value = self.field(field, former.within(field.name()), &at);
            if !is_required || !field.aliases.is_empty() {
                value = self.or_nil(value);
            } else if field.field_type == FieldType::Any {
                value["not"] = json!({ "type": "null" });
            }
            properties.extend(field.names().map(|name| (name.to_owned(), value.clone())));
            if field.aliases.is_empty() {
                required.extend(is_required.then(|| field.name()));
            } else {
                require(&mut object, under_one_name(field, is_required));
            }
        }
        if keeps_others && at.is_root() {
            properties.insert(LIFECYCLE_FIELD.to_owned(), false.into());
        }
        object["properties"] = properties.into();
        if !required.is_empty() {
            object["required"] = required.into();
        }
        object
    }

    fn field(&self, field: &Field, former: &FormerFields, at: &Path) -> Json {
        let field_type = field.field_type.without_option();
        let mut value = self.value(field_type, field, former, at);
        let bounds = match field_type {
            // JSON Schema would count the letters of the base64.
            FieldType::Bytes => None,
            FieldType::List(_) => Some(["minItems", "maxItems"]),
            FieldType::Map(_) => Some(["minProperties", "maxProperties"]),
            text if text.is_text() => Some(["minLength", "maxLength"]),
            _ => Some(["minimum", "maximum"]),
        };
        for validator in &field.validators {
            match (validator, bounds) {
                (Validator::Min(bound), Some([least, _])) => value[least] = json!(bound),
                (Validator::Max(bound), Some([_, most])) => value[most] = json!(bound),
                _ => {}
            }
        }
        let notes = [
            (
                "description",
                (!field.help.is_empty()).then(|| json!(field.help)),
            ),
            (
                "default",
                field.default_value().map(|default| json!(default)),
            ),
            ("writeOnly", field.secret.then_some(true.into())),
            ("deprecated", field.is_deprecated().then_some(true.into())),
        ];
        for (keyword, note) in notes {
            note.into_iter().for_each(|note| value[keyword] = note);
        }
        value
    }

    /// The `regex` and `one_of` of the `owner` bind each scalar in it.
    fn value(
        &self,
        field_type: &FieldType,
        owner: &Field,
        former: &FormerFields,
        at: &Path,
    ) -> Json {
        let inner = |item| self.value(item, owner, former, &at.clone().key(WILDCARD));
        let mut scalar = match field_type {
            FieldType::Option(set) => return self.or_nil(self.value(set, owner, former, at)),
            FieldType::Struct(fields) => return self.members(fields, former, at),
            FieldType::List(item) => return json!({ "type": "array", "items": inner(item) }),
            FieldType::Map(item) => {
                return json!({ "type": "object", "additionalProperties": self.or_nil(inner(item)) });
            }
            FieldType::Any => json!({}),
            FieldType::Bool => json!({ "type": "boolean" }),
            FieldType::I64 => {
                json!({ "type": "integer", "minimum": i64::MIN, "maximum": i64::MAX })
            }
            FieldType::U64 => json!({ "type": "integer", "minimum": 0 }),
            FieldType::F64 => json!({ "type": "number" }),
            FieldType::String => json!({ "type": "string" }),
            FieldType::Bytes => json!({ "type": "string", "pattern": BASE64 }),
            FieldType::Path => json!({ "type": "string", "pattern": r"^[^\x00]+$" }),
            FieldType::Email => json!({ "type": "string", "pattern": EMAIL }),
            FieldType::Url => json!({ "type": "string", "pattern": URL }),
            FieldType::Enum(variants) => json!({ "type": "string", "enum": variants }),
        };
        for validator in &owner.validators {
            match validator {
                Validator::Regex(pattern) => {
                    require(&mut scalar, json!({ "pattern": pattern.source }))
                }
                Validator::OneOf(values) => scalar["enum"] = json!(values),
                _ => {}
            }
        }
        scalar
    }

    fn or_nil(&self, mut value: Json) -> Json {
        if self.has_nil && value["type"].is_string() {
            value["type"] = json!([value["type"], "null"]);
            if let Some(Json::Array(values)) = value.get_mut("enum") {
                values.push(Json::Null);
            }
        }
        value
    }
}

/// Adds a rule whose keywords `schema` may have already.
fn require(schema: &mut Json, rule: Json) {
    match &mut schema["allOf"] {
        Json::Array(rules) => rules.push(rule),
        none => *none = json!([rule]),
    }
}

fn under_one_name(field: &Field, is_required: bool) -> Json {
    let set = json!({ "not": { "type": "null" } });
    let is_set = |name: &str| json!({ "required": [name], "properties": { name: set } });
    let mut ways = Vec::from_iter(field.names().map(is_set));
    if !is_required {
        ways.push(json!({ "not": { "anyOf": ways } }));
    }
    json!({ "oneOf": ways })
}
