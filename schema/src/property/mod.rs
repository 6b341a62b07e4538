//! Rust types as schemas. `#[derive(Property)]` implements these traits.

mod field_builder;
mod members;
mod probe;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use crate::{Field, FieldType};
use members::Members;
use probe::Seen;

/// A struct that is the record of a namespace. Only the derive implements it.
#[diagnostic::on_unimplemented(
    note = "add `#[derive(Property)]` to `{Self}`, which must be a struct with named fields",
    note = "with serde's `from` or `try_from`, derive it on the source too, and mark secrets there"
)]
pub trait Property {
    /// The field that keys the records, or `None` for a singleton.
    #[doc(hidden)]
    const PRIMARY_KEY: Option<&'static str>;

    /// The fields, under the names that serde gives them.
    #[doc(hidden)]
    fn members() -> Members;
}

/// A Rust type that a schema can describe. A field of any other type is [`FieldType::Any`].
#[diagnostic::on_unimplemented(
    message = "a generic record cannot tell whether `{Self}` holds a secret",
    note = "derive `Property` for it, or for a newtype around it"
)]
pub trait PropertyType {
    /// The type of what serde makes of a value.
    fn field_type() -> FieldType;

    /// A field of this type, with the validators that the type implies, such as the range of `u8`.
    fn field(name: &str) -> Field {
        Field::new(name, Self::field_type())
    }

    /// The fields that serde's `flatten` takes from it, if they are known.
    #[doc(hidden)]
    fn flattened() -> Option<Members> {
        None
    }

    /// Whether a part of it is marked `secret`.
    #[doc(hidden)]
    fn holds_secret(_: &mut Seen) -> bool {
        false
    }
}

macro_rules! scalar {
    ($field_type:ident: $($rust:ty $(=> $($bound:ident($limit:expr)).+)?),+) => {$(
        impl PropertyType for $rust {
            fn field_type() -> FieldType {
                FieldType::$field_type
            }

            $(fn field(name: &str) -> Field {
                Field::new(name, FieldType::$field_type)$(.$bound($limit))+
            })?
        }
    )+};
}
scalar!(Bool: bool);
scalar!(F64: f32, f64);
scalar!(Path: PathBuf);
scalar!(String: String, Box<str>, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, char => min(1).max(1));
scalar!(I64: i64, isize, i32 => min(i32::MIN).max(i32::MAX));
scalar!(I64: i16 => min(i16::MIN).max(i16::MAX), i8 => min(i8::MIN).max(i8::MAX));
scalar!(U64: u64, usize, u32 => max(u32::MAX), u16 => max(u16::MAX), u8 => max(u8::MAX));
scalar!(U64: NonZero<u64> => min(1), NonZero<usize> => min(1), NonZero<u32> => min(1).max(u32::MAX));
scalar!(U64: NonZero<u16> => min(1).max(u16::MAX), NonZero<u8> => min(1).max(u8::MAX));

/// The body of `holds_secret`, for a type that holds these.
macro_rules! holds {
    ($($part:ident),+) => {
        fn holds_secret(seen: &mut Seen) -> bool {
            $($part::holds_secret(seen))||+
        }
    };
}

macro_rules! container {
    ($constructor:ident: $($rust:ident<$($parameter:ident),+>),+) => {$(
        impl<$($parameter),+> PropertyType for $rust<$($parameter),+>
        where
            T: PropertyType,
        {
            holds!(T);

            fn field_type() -> FieldType {
                FieldType::$constructor(T::field_type())
            }
        }
    )+};
}
container!(list: Vec<T>, VecDeque<T>, BTreeSet<T>, HashSet<T, S>);
container!(map: BTreeMap<K, T>, HashMap<K, T, S>);

impl<T: PropertyType, const N: usize> PropertyType for [T; N] {
    holds!(T);

    fn field_type() -> FieldType {
        FieldType::list(T::field_type())
    }
}

macro_rules! tuple {
    ($(($($part:ident),+)),+) => {$(
        impl<$($part: PropertyType),+> PropertyType for ($($part,)+) {
            holds!($($part),+);

            fn field_type() -> FieldType {
                FieldType::list(FieldType::Any)
            }
        }
    )+};
}
tuple!((A, B), (A, B, C), (A, B, C, D));

impl<T: PropertyType> PropertyType for Option<T> {
    holds!(T);

    fn field_type() -> FieldType {
        optional(T::field_type())
    }

    fn field(name: &str) -> Field {
        let field = T::field(name);
        Field {
            field_type: optional(field.field_type),
            ..field
        }
    }

    fn flattened() -> Option<Members> {
        T::flattened().map(Members::optional)
    }
}

macro_rules! pointer {
    ($($rust:ident),+) => {$(
        impl<T: PropertyType> PropertyType for $rust<T> {
            holds!(T);

            fn field_type() -> FieldType {
                T::field_type()
            }

            fn field(name: &str) -> Field {
                T::field(name)
            }

            fn flattened() -> Option<Members> {
                T::flattened()
            }
        }
    )+};
}
pointer!(Box, Rc, Arc);

/// An option of the type, unless it is one.
fn optional(field_type: FieldType) -> FieldType {
    match field_type {
        FieldType::Option(_) => field_type,
        other => FieldType::option(other),
    }
}

/// What the code that the derive writes needs.
#[doc(hidden)]
pub mod derive_support {
    pub use mixdata::Value;
    pub use serde::{Serialize, Serializer};

    pub use super::field_builder::{FieldBuilder, as_default, to_value};
    pub use super::members::{Members, unless_recursive};
    pub use super::probe::{MarksSecrets, Probe, Seen, Unknown};
    pub use crate::shape::Reread;
}
