//! Rust types as schemas. `#[derive(Property)]` implements these traits.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;

use crate::{Field, FieldType};

/// A struct that is the record of a namespace. Only the derive implements it.
#[diagnostic::on_unimplemented(note = "add `#[derive(Property)]` to `{Self}`")]
pub trait Property {
    /// The field that keys the records, or `None` for a singleton.
    #[doc(hidden)]
    const PRIMARY_KEY: Option<&'static str>;

    /// The fields, under the names that serde gives them.
    #[doc(hidden)]
    fn fields() -> Vec<Field>;
}

/// A Rust type that a field can have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a property's field",
    label = "no field type is known for this",
    note = "derive `Property` for your own struct or enum; for another crate's type, say what it \
            serializes as, such as `#[property(type = \"string\")]`"
)]
pub trait PropertyType {
    /// Depends on that of each type inside it, so that the compiler refuses a cycle.
    #[doc(hidden)]
    const A_SCHEMA_CANNOT_BE_RECURSIVE: () = ();

    /// The type of what serde makes of a value.
    fn field_type() -> FieldType;

    /// A field of this type, with the validators that the type implies, such as the range of `u8`.
    fn field(name: &str) -> Field {
        Field::new(name, Self::field_type())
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

macro_rules! container {
    ($constructor:ident: $($rust:ident<$($parameter:ident),+>),+) => {$(
        impl<$($parameter),+> PropertyType for $rust<$($parameter),+>
        where
            T: PropertyType,
        {
            const A_SCHEMA_CANNOT_BE_RECURSIVE: () = T::A_SCHEMA_CANNOT_BE_RECURSIVE;

            fn field_type() -> FieldType {
                FieldType::$constructor(T::field_type())
            }
        }
    )+};
}
container!(list: Vec<T>, VecDeque<T>, BTreeSet<T>, HashSet<T, S>);
container!(map: BTreeMap<K, T>, HashMap<K, T, S>);

impl<T: PropertyType> PropertyType for Option<T> {
    const A_SCHEMA_CANNOT_BE_RECURSIVE: () = T::A_SCHEMA_CANNOT_BE_RECURSIVE;

    fn field_type() -> FieldType {
        FieldType::option(T::field_type())
    }

    fn field(name: &str) -> Field {
        Field {
            field_type: Self::field_type(),
            ..T::field(name)
        }
    }
}

impl<T: PropertyType> PropertyType for Box<T> {
    const A_SCHEMA_CANNOT_BE_RECURSIVE: () = T::A_SCHEMA_CANNOT_BE_RECURSIVE;

    fn field_type() -> FieldType {
        T::field_type()
    }

    fn field(name: &str) -> Field {
        T::field(name)
    }
}

/// What the code that the derive writes needs.
#[doc(hidden)]
pub mod derive_support {
    pub use mixdata::Value;
    pub use serde::{Serialize, Serializer};

    use crate::FieldType;

    /// The type of an `Option` field, whether or not the `written` one says so.
    pub fn optional(written: FieldType) -> FieldType {
        FieldType::option(written.without_option().clone())
    }

    /// A value as a default. One that cannot be serialized becomes NaN, which no type accepts, so
    /// that registration reports it at its field.
    pub fn to_value(value: &impl Serialize) -> Value {
        mixdata::to_value(value).unwrap_or_else(|_| f64::NAN.into())
    }
}
