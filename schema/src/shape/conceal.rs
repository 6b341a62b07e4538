//! Keeps secrets out of the paths of violations.

use mixdata::Segment;

use super::{Field, LIFECYCLE_FIELD, Shape};
use crate::Violation;
use crate::suggest::plainly_misspells;

/// Ends the path at a secret field, whose keys are part of the secret, or at an unknown name.
pub(crate) fn conceal(fields: &[Field], mut violation: Violation) -> Violation {
    let (segments, mut shape) = (violation.field_path.segments(), Shape::Record(fields));
    for (depth, segment) in segments.iter().enumerate() {
        shape = shape.below(segment.into());
        if matches!(shape, Shape::Unknown) || shape.field().is_some_and(Field::is_secret) {
            violation.field_path = segments[..=depth].iter().cloned().collect();
            return conceal_name(fields, violation);
        }
    }
    violation
}

/// A secret without quotes falls apart at a comma or a space, and the rest of it is read as a name.
pub(crate) fn conceal_name(fields: &[Field], violation: Violation) -> Violation {
    let has_secret = fields.iter().any(Field::holds_secret);
    match violation.field_path.segments().last() {
        Some(Segment::Key(name))
            if has_secret && name != LIFECYCLE_FIELD && !is_meant_for(fields, name) =>
        {
            violation.with_name_masked()
        }
        _ => violation,
    }
}

fn is_meant_for(fields: &[Field], name: &str) -> bool {
    fields.iter().any(|field| {
        let members = field.field_type.members();
        field.names().any(|known| plainly_misspells(name, known))
            || members.is_some_and(|it| is_meant_for(it, name))
    })
}
