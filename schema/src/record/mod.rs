//! Values against the fields that describe them.

mod reshape;
mod scalar;
mod validate;

pub(crate) use reshape::{fill_defaults, tidy};
pub(crate) use validate::{
    MAX_VIOLATIONS, check_deprecated, check_field, check_record, check_type, unknown_field,
};
