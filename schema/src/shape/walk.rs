//! Which part of a type describes which part of a value.

use mixdata::{Map, Segment, Value};

use super::{Field, FieldType, find};
use crate::canonical::set_entries;

/// A [`Segment`] that borrows its key, so that walking allocates nothing.
#[derive(Clone, Copy)]
pub(crate) enum Subscript<'a> {
    Key(&'a str),
    Index(usize),
}

/// What the schema says of one place in a record.
#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    Record(&'a [Field]),
    Field(&'a Field),
    /// An item of a list or map.
    Item(&'a FieldType),
    /// Nothing; validation reports such a place.
    Unknown,
}

impl<'a> Shape<'a> {
    pub(crate) fn field(self) -> Option<&'a Field> {
        match self {
            Self::Field(field) => Some(field),
            _ => None,
        }
    }

    /// The type of a value that is set here.
    pub(crate) fn value_type(self) -> Option<&'a FieldType> {
        match self {
            Self::Field(Field { field_type, .. }) | Self::Item(field_type) => {
                Some(field_type.without_option())
            }
            Self::Record(_) | Self::Unknown => None,
        }
    }

    /// The fields of a record or struct.
    pub(crate) fn members(self) -> Option<&'a [Field]> {
        match (self, self.value_type()) {
            (Self::Record(fields), _) => Some(fields),
            (_, Some(FieldType::Struct(fields))) => Some(fields),
            _ => None,
        }
    }

    /// Whether a value here is, or may hold, a record or struct.
    pub(crate) fn has_fields_within(self) -> bool {
        matches!(self, Self::Record(_)) || self.value_type().and_then(FieldType::members).is_some()
    }

    /// The key under which `map` has, or is to get, what `key` names.
    pub(crate) fn key_in<'k>(self, map: &Map, key: &'k str) -> &'k str
    where
        'a: 'k,
    {
        let field = self.below(Subscript::Key(key)).field();
        let written = field.and_then(|it| it.names().find(|name| is_set(map, name)));
        written.unwrap_or(key)
    }

    pub(crate) fn below(self, subscript: Subscript<'_>) -> Self {
        match (self.members(), self.value_type(), subscript) {
            (Some(fields), _, Subscript::Key(name)) => {
                find(fields, name).map_or(Self::Unknown, Self::Field)
            }
            (_, Some(FieldType::List(item) | FieldType::Map(item)), _) => Self::Item(item),
            (_, Some(any @ FieldType::Any), _) => Self::Item(any),
            _ => Self::Unknown,
        }
    }

    /// The items of a list, or the entries of a map that are set, each with its shape.
    pub(crate) fn parts(
        self,
        value: &Value,
    ) -> impl Iterator<Item = (Subscript<'_>, Self, &Value)> {
        let items = value.as_list().into_iter().flatten().enumerate();
        let items = items.map(|(index, item)| (Subscript::Index(index), item));
        let entries = value.as_map().into_iter().flat_map(set_entries);
        let parts = items.chain(entries.map(|(key, entry)| (Subscript::Key(key), entry)));
        parts.map(move |(subscript, part)| (subscript, self.below(subscript), part))
    }

    /// Lets `visit` change `record` and then each place in it that the schema knows, outside in.
    pub(crate) fn rewrite(fields: &[Field], record: &mut Map, visit: impl Fn(Shape, &mut Value)) {
        let mut whole = Value::Map(std::mem::take(record));
        Shape::Record(fields).descend(&mut whole, &visit);
        if let Value::Map(rewritten) = whole {
            *record = rewritten;
        }
    }

    pub(super) fn descend(self, value: &mut Value, visit: &impl Fn(Shape, &mut Value)) {
        if let Self::Unknown = self {
            return;
        }
        visit(self, value);
        match value {
            Value::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.below(Subscript::Index(index)).descend(item, visit);
                }
            }
            Value::Map(map) => {
                for (key, entry) in map.iter_mut() {
                    self.below(Subscript::Key(key)).descend(entry, visit);
                }
            }
            _ => {}
        }
    }
}

/// Whether `map` has something other than nil at `key`.
pub(super) fn is_set(map: &Map, key: &str) -> bool {
    map.get(key).is_some_and(|value| !value.is_nil())
}

impl From<Subscript<'_>> for Segment {
    fn from(subscript: Subscript<'_>) -> Self {
        match subscript {
            Subscript::Key(key) => Self::Key(key.into()),
            Subscript::Index(index) => Self::Index(index),
        }
    }
}
