//! A stored record has the keys that a person wrote. Readers see each field under its own name,
//! and nothing that the schema lacks.

use std::mem;

use mixdata::{Map, Path, Value};

use super::{Field, FormerFields, MAX_VIOLATIONS, Shape, Subscript, find, unknown_field};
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
pub(crate) enum Unserved {
    /// Another schema knew it.
    Former(Violation),
    Unknown(Violation),
}

/// Each such place in `record`.
pub(crate) fn unserved(fields: &[Field], former: &FormerFields, record: &Map) -> Vec<Unserved> {
    let mut search = Search::default();
    for (name, value) in record.iter().filter(|(_, value)| !value.is_nil()) {
        search.visit(Shape::Record(fields), former, Subscript::Key(name), value);
    }
    search.found
}

#[derive(Default)]
struct Search<'a> {
    path: Vec<Subscript<'a>>,
    found: Vec<Unserved>,
}

impl<'a> Search<'a> {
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
            _ if self.found.len() >= MAX_VIOLATIONS => {}
            (Shape::Unknown, Some(fields @ [_, ..]), Subscript::Key(name)) => {
                let at = Path::from_iter(self.path.iter().map(|&step| step.into()));
                self.found.push(match former.has(name) {
                    true => Unserved::Former(Violation::new(
                        at,
                        "only another version of the schema has this field",
                    )),
                    false => Unserved::Unknown(unknown_field(name, fields.iter()).under(&at)),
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
