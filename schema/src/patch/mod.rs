//! The body of a set, and the record that it makes of the one before.

mod secrets;
mod spelling;
mod unseen;

use mixdata::{MAX_DEPTH, Map, Path, Segment, Value};

use crate::shape::{Shape, Subscript};
use crate::{Field, Schema, Violation, bounded, parse_path, same_value};
use secrets::keep_secrets;
use spelling::keep_spellings;
use unseen::keep_unseen;

/// What a set asks for.
#[derive(Clone)]
pub enum Patch {
    /// These top-level fields; a nil unsets one.
    Merge(Map),
    /// This whole record.
    Replace(Map),
    /// This whole record, with the stored secrets that it leaves out or has the mask for.
    Apply(Map),
    /// These values, each at its place.
    At(Vec<(Path, Value)>),
    /// This whole record, from someone who has seen all that is stored.
    Migrate(Map),
}

impl Patch {
    /// Reads the body of a set: the value at `field_path` if there is one, and else a map of fields.
    pub fn new(body: Value, field_path: Option<&Path>, replace: bool) -> Result<Self, Violation> {
        let refuse = |message: String| Err(Violation::whole(message));
        match (body, field_path.filter(|path| !path.is_root())) {
            (_, Some(path)) if path.segments().len() > MAX_DEPTH => refuse(format!(
                "field_path is longer than the limit of {MAX_DEPTH} steps"
            )),
            (value, Some(path)) => Ok(Self::At(vec![(path.clone(), value)])),
            (Value::Map(fields), None) if replace => Ok(Self::Replace(fields)),
            (Value::Map(fields), None) => Ok(Self::Merge(fields)),
            (other, None) => refuse(format!(
                "the body must be a map of fields, not a {}",
                other.type_name()
            )),
        }
    }

    /// Reads a body whose keys are paths, such as `server.port`.
    pub fn of_paths(body: Value) -> Result<Self, Violation> {
        let Value::Map(entries) = body else {
            return Err(Violation::whole(
                "the body must be a map from paths to values",
            ));
        };
        let entry = |(text, value): (String, Value)| {
            let path = parse_path(&text).filter(|it| it.segments().len() <= MAX_DEPTH);
            Ok((
                path.ok_or_else(|| Violation::whole("a key of the body is not a path"))?,
                value,
            ))
        };
        entries
            .into_iter()
            .map(entry)
            .collect::<Result<_, _>>()
            .map(Self::At)
    }

    /// The whole record, not yet validated.
    pub fn apply(&self, schema: &Schema, old: Option<&Map>) -> Result<Map, Violation> {
        let whole = schema.shape();
        let mut record = match self {
            Self::Replace(fields) | Self::Apply(fields) | Self::Migrate(fields) => fields.clone(),
            _ => old.cloned().unwrap_or_default(),
        };
        match self {
            Self::Replace(_) | Self::Apply(_) | Self::Migrate(_) => {}
            Self::Merge(fields) => {
                // The body may have another name for a field than the record has.
                let is_supplied = |field: &Field| field.names().any(|it| fields.contains_key(it));
                record.retain(|name, _| {
                    fields.contains_key(name) || !schema.field(name).is_some_and(is_supplied)
                });
                record.extend(fields.iter().map(|(name, value)| (name, value.clone())));
            }
            Self::At(places) => {
                for (path, value) in places {
                    let Some((Segment::Key(name), inner)) = path.segments().split_first() else {
                        let message = "field_path must start with the name of a field";
                        return Err(Violation::whole(message));
                    };
                    let shape = whole.below(Subscript::Key(name));
                    let written = whole.key_in(&record, name);
                    set_at(entry(&mut record, written), shape, inner, value).map_err(|why| {
                        Violation::new(name, format!("field_path leads nowhere: {why}"))
                    })?;
                }
            }
        }
        if let Some(old) = old {
            if !matches!(self, Self::Migrate(_)) {
                keep_unseen(whole, &mut record, old);
            }
            if matches!(self, Self::Apply(_)) {
                keep_secrets(schema, &mut record, old)?;
            }
            keep_spellings(&mut record, old);
        }
        Ok(record)
    }

    /// Whether it gives a value to the top-level field `name`, or to a place in it.
    pub fn supplies(&self, schema: &Schema, name: &str) -> bool {
        let is_it =
            |given: &str| given == name || schema.field(name).is_some_and(|it| it.is_called(given));
        match self {
            Self::At(places) => places.iter().any(
                |(path, _)| matches!(path.segments(), [Segment::Key(first), ..] if is_it(first)),
            ),
            Self::Merge(fields) => fields.keys().any(is_it),
            Self::Replace(_) | Self::Apply(_) | Self::Migrate(_) => true,
        }
    }

    /// A violation for each deprecated or former field that the body supplies or changes.
    pub fn deprecated(&self, schema: &Schema, old: Option<&Map>) -> Vec<Violation> {
        match self {
            Self::Migrate(_) => Vec::new(),
            Self::Apply(fields) => match old {
                // What was exported must load again.
                None => schema.former_among(fields),
                Some(old) => {
                    let mut changed = fields.clone();
                    changed
                        .retain(|name, new| !old.get(name).is_some_and(|old| same_value(old, new)));
                    retired_among(schema, &changed)
                }
            },
            Self::Merge(fields) | Self::Replace(fields) => retired_among(schema, fields),
            Self::At(places) => bounded(places.iter().flat_map(|(path, value)| {
                Self::deprecated_at(schema, path.segments(), value.clone())
            })),
        }
    }

    fn deprecated_at(schema: &Schema, path: &[Segment], value: Value) -> Vec<Violation> {
        let supplied = path.iter().rfold(value, |inner, segment| match segment {
            Segment::Key(name) => Map::from([(name, inner)]).into(),
            Segment::Index(_) => vec![inner].into(),
        });
        let mut found = supplied
            .as_map()
            .map_or_else(Vec::new, |it| retired_among(schema, it));
        for violation in &mut found {
            // The lists above have one item, so the true indexes are those of the path.
            let steps = violation.field_path.segments().iter().enumerate();
            let steps = steps.map(|(depth, step)| path.get(depth).unwrap_or(step).clone());
            violation.field_path = steps.collect();
        }
        found
    }
}

fn retired_among(schema: &Schema, supplied: &Map) -> Vec<Violation> {
    [
        schema.deprecated_among(supplied),
        schema.former_among(supplied),
    ]
    .concat()
}

/// The value at `key`, which is made nil if there is none.
fn entry<'a>(map: &'a mut Map, key: &str) -> &'a mut Value {
    if !map.contains_key(key) {
        map.insert(key, Value::Nil);
    }
    map.get_mut(key).expect("the key has just been inserted")
}

/// Whatever is unset on the way starts from its default, or else empty. The index just past the
/// end of a list appends.
fn set_at(place: &mut Value, shape: Shape, path: &[Segment], value: &Value) -> Result<(), String> {
    let Some((segment, rest)) = path.split_first() else {
        place.clone_from(value);
        return Ok(());
    };
    if place.is_nil() {
        *place = match (shape.field().and_then(Field::default_value), segment) {
            (Some(default), _) => default.clone(),
            (None, _) if value.is_nil() => return Ok(()),
            (None, Segment::Key(_)) => Map::new().into(),
            (None, Segment::Index(_)) => Value::List(Vec::new()),
        };
    }
    // People type `upstream.0.host` too.
    let index = match (&place, segment) {
        (Value::List(_), Segment::Key(digits)) => digits.parse().ok().map(Segment::Index),
        _ => None,
    };
    let (inner, subscript) = match (place, index.as_ref().unwrap_or(segment)) {
        (Value::Map(map), Segment::Key(key)) => {
            let written = shape.key_in(map, key);
            (Some(entry(map, written)), Subscript::Key(key))
        }
        (Value::List(items), &Segment::Index(index)) => {
            items.extend((index == items.len()).then_some(Value::Nil));
            (items.get_mut(index), Subscript::Index(index))
        }
        (other, _) => return Err(format!("it meets a {}", other.type_name())),
    };
    let inner = inner.ok_or("an index lies past the end of its list")?;
    set_at(inner, shape.below(subscript), rest, value)
}
