//! A stored record has the keys that a person wrote. Readers see each field under its own name,
//! and nothing that the schema lacks.

use std::mem;

use mixdata::{Map, Path, Value};

use super::{Field, MAX_VIOLATIONS, Shape, Subscript, find, unknown_field};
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

/// A warning for each place in `record` that none of the fields describes.
pub(crate) fn unserved(fields: &[Field], record: &Map) -> Vec<Violation> {
    let (shape, mut found) = (Shape::Record(fields), Vec::new());
    for (name, value) in record.iter().filter(|(_, value)| !value.is_nil()) {
        find_unserved(shape, &mut vec![Subscript::Key(name)], value, &mut found);
    }
    found
}

/// `value` is at `path`, whose last step is a part of `outer`.
fn find_unserved<'a>(
    outer: Shape<'a>,
    path: &mut Vec<Subscript<'a>>,
    value: &'a Value,
    found: &mut Vec<Violation>,
) {
    let Some(&last) = path.last().filter(|_| found.len() < MAX_VIOLATIONS) else {
        return;
    };
    match (outer.below(last), outer.members(), last) {
        (Shape::Unknown, Some(fields @ [_, ..]), Subscript::Key(name)) => {
            let at = Path::from_iter(path.iter().map(|&step| step.into()));
            let mut warning = unknown_field(name, fields.iter()).under(&at);
            warning.message += "; it is kept, but not served";
            found.push(warning);
        }
        (shape, ..) if shape.has_fields_within() => {
            for (step, _, part) in shape.parts(value) {
                path.push(step);
                find_unserved(shape, path, part, found);
                path.pop();
            }
        }
        _ => {}
    }
}
