//! Asks a type for what it may not implement, since a derive sees only its name.

use std::any::type_name;
use std::collections::HashSet;
use std::marker::PhantomData;

use mixdata::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Members, PropertyType};
use crate::{Field, FieldType};

/// `Probe::<T>::f` is the inherent function if `T` meets its bound, and else that of [`Unknown`].
pub struct Probe<T: ?Sized>(PhantomData<T>);

/// The answers for a type that lacks the trait in question.
pub trait Unknown<T: ?Sized> {
    /// See [`PropertyType::field`].
    fn field(name: &str) -> Field {
        Field::new(name, FieldType::Any)
    }

    /// See [`PropertyType::flattened`].
    fn flattened() -> Option<Members> {
        None
    }

    /// See [`PropertyType::holds_secret`].
    fn holds_secret(_: &mut Seen) -> bool {
        false
    }

    /// See [`MarksSecrets`].
    fn marks_secret(_: &mut Seen) -> bool {
        false
    }

    /// What the value deserializes to.
    fn read(_: &Value) -> Option<T>
    where
        T: Sized,
    {
        None
    }

    /// What the value serializes as.
    fn write(_: &T) -> Option<Value> {
        None
    }
}

impl<T: ?Sized> Unknown<T> for Probe<T> {}

#[expect(missing_docs, reason = "they are those of `Unknown`")]
mod known {
    use super::*;

    impl<T: PropertyType> Probe<T> {
        pub fn field(name: &str) -> Field {
            T::field(name)
        }

        pub fn flattened() -> Option<Members> {
            T::flattened()
        }

        pub fn holds_secret(seen: &mut Seen) -> bool {
            T::holds_secret(seen)
        }
    }

    impl<T: MarksSecrets> Probe<T> {
        pub fn marks_secret(seen: &mut Seen) -> bool {
            T::marks_secret(seen)
        }
    }

    impl<T: DeserializeOwned> Probe<T> {
        pub fn read(value: &Value) -> Option<T> {
            T::deserialize(value).ok()
        }
    }

    impl<T: Serialize> Probe<T> {
        pub fn write(value: &T) -> Option<Value> {
            mixdata::to_value(value).ok()
        }
    }
}

/// A generic type is no [`PropertyType`] if one of its arguments is none. Its secrets still count.
pub trait MarksSecrets {
    /// As [`PropertyType::holds_secret`], apart from the type's arguments.
    fn marks_secret(seen: &mut Seen) -> bool;
}

/// The types that a search for secrets has been through, so that it ends in a recursive one.
#[derive(Default)]
pub struct Seen(HashSet<&'static str>);

impl Seen {
    /// Whether this is the first visit to `T`.
    pub fn is_new<T: ?Sized>(&mut self) -> bool {
        self.0.insert(type_name::<T>())
    }
}
