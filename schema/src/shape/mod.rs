//! Fields and their types, and values against them. [`Shape`] is the one way to walk a value
//! along its type.

mod conceal;
mod field;
mod field_type;
mod former;
mod habits;
mod masks;
mod reshape;
mod scalar;
mod served;
mod soundness;
mod type_expression;
mod validate;
mod validator;
mod walk;
mod wire;

pub(crate) use conceal::{conceal, conceal_name};
pub(crate) use field::{Fallback, find};
pub use field::{Field, LIFECYCLE_FIELD};
pub use field_type::FieldType;
pub(crate) use former::{FormerFields, counterpart, members_of};
pub use habits::Reread;
pub(crate) use habits::{Habits, Unset, Written};
pub(crate) use masks::first_mask;
pub(crate) use reshape::{fill_unset, tidy, unset_deprecated_defaults};
pub(crate) use served::{each_unserved, serve};
pub(crate) use soundness::check_fields;
pub use validate::UnknownFields;
pub(crate) use validate::{
    check_deprecated, check_field, check_readable, check_record, check_type, unknown_field,
};
pub(crate) use validator::{Pattern, Validator};
pub(crate) use walk::{Shape, Subscript};
