//! The body of a set, and the record that it makes of the one before.

use mixdata::{MAX_DEPTH, Map, Path, Segment, Value};
use mixprops_schema::{Field, FieldType, Schema, Violation};

use super::spelling::keep_spellings;
use crate::{Error, Result, WriteOptions};

#[derive(Clone)]
pub(crate) enum Patch {
    Merge(Map),
    Replace(Map),
    At(Path, Value),
}

impl Patch {
    pub(crate) fn new(body: Value, options: &WriteOptions) -> Result<Self> {
        let path = options.field_path.as_ref().filter(|path| !path.is_root());
        match (body, path) {
            (_, Some(path)) if path.segments().len() > MAX_DEPTH => Err(Error::invalid(format!(
                "field_path is longer than the limit of {MAX_DEPTH} steps"
            ))),
            (value, Some(path)) => Ok(Self::At(path.clone(), value)),
            (Value::Map(fields), None) if options.replace => Ok(Self::Replace(fields)),
            (Value::Map(fields), None) => Ok(Self::Merge(fields)),
            (other, None) => Err(Error::invalid(format!(
                "the body must be a map of fields, not a {}",
                other.type_name()
            ))),
        }
    }

    /// The whole record, not yet validated.
    pub(super) fn apply(&self, schema: &Schema, old: Option<&Map>) -> Result<Map, Violation> {
        let mut record = match self {
            Self::Replace(_) => Map::new(),
            _ => old.cloned().unwrap_or_default(),
        };
        match self {
            Self::Merge(fields) | Self::Replace(fields) => {
                record.extend(fields.iter().map(|(name, value)| (name, value.clone())));
            }
            Self::At(path, value) => {
                let Some((Segment::Key(name), inner)) = path.segments().split_first() else {
                    let message = "field_path must start with the name of a field";
                    return Err(Violation::new(Path::root(), message));
                };
                let shape = Shape::of(schema.field(name));
                set_entry(&mut record, name, shape, inner, value).map_err(|why| {
                    Violation::new(name, format!("field_path leads nowhere: {why}"))
                })?;
            }
        }
        if let Some(old) = old {
            keep_spellings(&mut record, old);
        }
        Ok(record)
    }

    /// A violation for each deprecated field that the body supplies or changes.
    pub(super) fn deprecated(&self, schema: &Schema) -> Vec<Violation> {
        let (path, value) = match self {
            Self::Merge(fields) | Self::Replace(fields) => return schema.deprecated_among(fields),
            Self::At(path, value) => (path.segments(), value.clone()),
        };
        let supplied = path.iter().rfold(value, |inner, segment| match segment {
            Segment::Key(name) => Map::from([(name, inner)]).into(),
            Segment::Index(_) => vec![inner].into(),
        });
        let mut found = schema.deprecated_among(supplied.as_map().into_iter().flatten());
        for violation in &mut found {
            // The lists above have one item, so the true indexes are those of the path.
            let steps = violation.field_path.segments().iter().enumerate();
            let steps = steps.map(|(depth, step)| path.get(depth).unwrap_or(step).clone());
            violation.field_path = steps.collect();
        }
        found
    }
}

/// What the schema says of a place in a record. Validation reports a place that it does not know.
#[derive(Clone, Copy, Default)]
struct Shape<'a> {
    field_type: Option<&'a FieldType>,
    default: Option<&'a Value>,
}

impl<'a> Shape<'a> {
    fn of(field: Option<&'a Field>) -> Self {
        Self {
            field_type: field.map(Field::field_type),
            default: field.and_then(Field::default_value),
        }
    }

    fn below(self, step: &Segment) -> Self {
        match (self.field_type.map(FieldType::without_option), step) {
            (Some(FieldType::Struct(members)), Segment::Key(name)) => {
                Self::of(members.iter().find(|member| member.name() == name))
            }
            (Some(FieldType::List(item) | FieldType::Map(item)), _) => Self {
                field_type: Some(item),
                default: None,
            },
            _ => Self::default(),
        }
    }
}

fn set_entry(
    map: &mut Map,
    key: &str,
    shape: Shape<'_>,
    path: &[Segment],
    value: &Value,
) -> Result<(), String> {
    let old = map.get_mut(key).map(std::mem::take).unwrap_or_default();
    map.insert(key, with_value_at(old, shape, path, value)?);
    Ok(())
}

/// Whatever is unset on the way starts from its default, or else empty. The index just past the
/// end of a list appends.
fn with_value_at(
    place: Value,
    shape: Shape<'_>,
    path: &[Segment],
    value: &Value,
) -> Result<Value, String> {
    let Some((step, rest)) = path.split_first() else {
        return Ok(value.clone());
    };
    let mut place = match (place, shape.default, step) {
        (Value::Nil, Some(default), _) => default.clone(),
        (Value::Nil, None, _) if value.is_nil() => return Ok(Value::Nil),
        (Value::Nil, None, Segment::Key(_)) => Map::new().into(),
        (Value::Nil, None, Segment::Index(_)) => Value::List(Vec::new()),
        (place, ..) => place,
    };
    match (&mut place, step) {
        (Value::Map(map), Segment::Key(key)) => {
            set_entry(map, key, shape.below(step), rest, value)?;
        }
        (Value::List(items), &Segment::Index(index)) => {
            if index == items.len() {
                items.push(Value::Nil);
            }
            let item = (items.get_mut(index)).ok_or("an index lies past the end of its list")?;
            *item = with_value_at(std::mem::take(item), shape.below(step), rest, value)?;
        }
        (other, _) => return Err(format!("it meets a {}", other.type_name())),
    }
    Ok(place)
}
