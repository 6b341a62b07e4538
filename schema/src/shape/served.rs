//! A stored record has the keys that a person wrote. Readers see each field under its own name,
//! and nothing that the schema lacks.

use std::mem;

use mixdata::{Map, Value};

use super::validate::to_path;
use super::{Field, FormerFields, Shape, Subscript, find, unknown_field};
use crate::Violation;

/// Makes a stored value what readers see, at every depth.
pub(crate) fn serve(shape: Shape<'_>, value: &mut Value) {
    if shape.has_fields_within() {
        shape.descend(value, &serve_place);
    }
}

/// The same for the keys of one record or struct.
pub(super) fn serve_place(shape: Shape<'_>, value: &mut Value) {
    let (Some(fields @ [_, ..]), Value::Map(map)) = (shape.members(), value) else {
        return;
    };
    let is_own_name = |name: &str| fields.iter().any(|field| field.name == name);
    if !map.keys().all(is_own_name) {
        let mut written = mem::take(map);
        let set = written.iter_mut().filter(|(_, value)| !value.is_nil());
        map.extend(set.filter_map(|(name, it)| Some((find(fields, name)?.name(), mem::take(it)))));
    }
}

/// A place that no field describes.
pub(crate) struct Unserved<'a> {
    /// Whether another schema knew it.
    pub(crate) is_former: bool,
    path: &'a [Subscript<'a>],
    name: &'a str,
    /// The fields that are known there.
    known: &'a [Field],
}

impl Unserved<'_> {
    pub(crate) fn violation(&self) -> Violation {
        let at = to_path(self.path);
        match self.is_former {
            true => Violation::new(at, "only another version of the schema has this field"),
            false => unknown_field(self.name, self.known.iter()).under(&at),
        }
    }
}

/// Shows `found` each such place in `record`.
pub(crate) fn each_unserved(
    fields: &[Field],
    former: &FormerFields,
    record: &Map,
    found: impl FnMut(Unserved<'_>),
) {
    let mut search = Search {
        path: Vec::new(),
        found,
    };
    for (name, value) in record.iter().filter(|(_, value)| !value.is_nil()) {
        search.visit(Shape::Record(fields), former, Subscript::Key(name), value);
    }
}

struct Search<'a, F> {
    path: Vec<Subscript<'a>>,
    found: F,
}

impl<'a, F: FnMut(Unserved<'_>)> Search<'a, F> {
    /// `value` is the part of `outer` at `step`.
    fn visit(
        &mut self,
        outer: Shape<'a>,
        former: &FormerFields,
        step: Subscript<'a>,
        value: &'a Value,
    ) {
        self.path.push(step);
        match (outer.below(step), outer.members(), step) {
            (Shape::Unknown, Some(known @ [_, ..]), Subscript::Key(name)) => {
                (self.found)(Unserved {
                    is_former: former.has(name),
                    path: &self.path,
                    name,
                    known,
                });
            }
            (shape, ..) if shape.has_fields_within() => {
                let former = shape.field().map_or(former, |it| former.within(it.name()));
                for (step, _, part) in shape.parts(value) {
                    self.visit(shape, former, step, part);
                }
            }
            _ => {}
        }
        self.path.pop();
    }
}
