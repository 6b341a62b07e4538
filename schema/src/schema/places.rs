//! Where the secrets of a record are, at any depth.

use mixdata::{Path, Segment, Value};

use crate::paths::{WILDCARD, agree, is_within, steps_into};
use crate::shape::{Shape, Subscript};
use crate::{Field, FieldType, Schema};

/// A place in a record, as it is written and with each field under its own name.
#[derive(Default)]
struct Cursor {
    written: Vec<Segment>,
    named: Vec<Segment>,
}

impl Cursor {
    /// Goes one step into a value of this `shape`, and returns the shape there.
    fn enter<'s>(&mut self, shape: Shape<'s>, step: Segment) -> Shape<'s> {
        let inner = shape.below(Subscript::from(&step));
        self.named.push(
            inner
                .field()
                .map_or_else(|| step.clone(), |it| Segment::Key(it.name().into())),
        );
        self.written.push(step);
        inner
    }

    /// Whether the schema makes this place secret. A name that it lacks may be a misspelt secret's.
    fn is_secret(&self, schema: &Schema, [outer, shape]: [Shape<'_>; 2]) -> bool {
        let is_unknown =
            matches!(shape, Shape::Unknown) && outer.members().is_some_and(|it| !it.is_empty());
        let is_marked = |pattern: &Path| {
            [&self.written, &self.named]
                .iter()
                .any(|it| is_within(it, pattern.segments()))
        };
        is_unknown
            || shape.field().is_some_and(Field::is_secret)
            || schema.secret_paths().iter().any(is_marked)
    }
}

/// The outermost secret places among some top-level `entries` of a record. Those that are `hidden`
/// count as well.
pub fn secret_places<'v>(
    schema: &Schema,
    entries: impl IntoIterator<Item = (&'v str, &'v Value)>,
    hidden: &[Path],
) -> Vec<Path> {
    let mut hidden = Vec::from_iter(hidden.iter().map(Path::segments));
    hidden.sort_unstable();
    let mut search = Search {
        schema,
        hidden,
        cursor: Cursor::default(),
        found: Vec::new(),
    };
    for (name, value) in entries {
        // Most fields are secret or not as a whole.
        match schema
            .field(name)
            .filter(|_| schema.secret_paths().is_empty())
        {
            Some(field) if field.is_secret() => {
                search.found.extend((!value.is_nil()).then(|| name.into()))
            }
            Some(field) if field.field_type().members().is_none() => {}
            _ => search.visit(schema.shape(), Segment::Key(name.into()), value),
        }
    }
    search.found
}

struct Search<'a> {
    schema: &'a Schema,
    /// Sorted.
    hidden: Vec<&'a [Segment]>,
    cursor: Cursor,
    found: Vec<Path>,
}

impl Search<'_> {
    fn visit(&mut self, outer: Shape<'_>, step: Segment, value: &Value) {
        let shape = self.cursor.enter(outer, step);
        let Cursor { written, named } = &self.cursor;
        let leads_on =
            |path: &Path| agree(path.segments(), written) || agree(path.segments(), named);
        let next = self.hidden.partition_point(|it| *it < &written[..]);
        let hidden_within = self.hidden.get(next).filter(|it| it.starts_with(written));
        if self.cursor.is_secret(self.schema, [outer, shape])
            || hidden_within.is_some_and(|it| it.len() == written.len())
        {
            self.found
                .extend((!value.is_nil()).then(|| written.iter().cloned().collect()));
        } else if shape.has_fields_within()
            || hidden_within.is_some()
            || self.schema.secret_paths().iter().any(leads_on)
        {
            steps_into(value).for_each(|(step, part)| self.visit(shape, step, part));
        }
        self.cursor.written.pop();
        self.cursor.named.pop();
    }
}

/// The secret that `path` leads to or into. The keys inside it are part of the secret.
pub fn enclosing_secret(schema: &Schema, path: &Path) -> Option<Path> {
    let (mut cursor, mut outer) = (Cursor::default(), schema.shape());
    for step in path.segments() {
        let shape = cursor.enter(outer, step.clone());
        if cursor.is_secret(schema, [outer, shape]) {
            return Some(cursor.written.into_iter().collect());
        }
        outer = shape;
    }
    None
}

/// A pattern for each secret that lies inside a field, but for those that only a value shows.
pub fn inner_secrets(schema: &Schema) -> Vec<Path> {
    let mut found = schema.secret_paths().to_vec();
    for field in schema.fields().iter().filter(|it| !it.is_secret()) {
        collect_members(field.field_type(), field.name().into(), &mut found);
    }
    found
}

fn collect_members(field_type: &FieldType, at: Path, found: &mut Vec<Path>) {
    match field_type.without_option() {
        FieldType::List(item) | FieldType::Map(item) => {
            collect_members(item, at.key(WILDCARD), found)
        }
        FieldType::Struct(members) => {
            for member in members {
                let at = at.clone().key(member.name());
                match member.is_secret() {
                    true => found.push(at),
                    false => collect_members(member.field_type(), at, found),
                }
            }
        }
        _ => {}
    }
}

/// Whether no record of the declared fields could have anything that `pattern` stands for.
pub(crate) fn fits_nothing(shape: Shape<'_>, pattern: &[Segment]) -> bool {
    match (pattern.split_first(), shape.members()) {
        (None, _) => matches!(shape, Shape::Unknown),
        (Some((Segment::Key(key), rest)), Some(members)) if key == WILDCARD => members
            .iter()
            .all(|member| fits_nothing(Shape::Field(member), rest)),
        (Some((step, rest)), _) => fits_nothing(shape.below(step.into()), rest),
    }
}
