//! Declaring and opening a namespace by a struct.

use mixprops_schema::{Declaration, Schema, TypedRecord, Violation};
use serde::de::DeserializeOwned;

use super::{NamespaceSpec, Service};
use crate::api::Result;
use crate::typed::{Current, Typed};

/// A struct that is the record of a namespace. Derive it, with `Serialize` and `Deserialize`.
pub trait Property: TypedRecord {
    /// A namespace of these records. A record that would not deserialize is invalid there, whether
    /// it comes from a caller or from a hand edit.
    fn spec(name: impl Into<String>) -> NamespaceSpec {
        NamespaceSpec::declared(Declaration::new(name, Schema::of::<Self>())).validator(|record| {
            let error = Self::deserialize(record).err();
            Vec::from_iter(error.map(|error| Violation::new(error.path(), error.message())))
        })
    }
}

impl<T: TypedRecord> Property for T {}

impl Service {
    /// The namespace `name`, with its records as `T`s. `T` must have the namespace's primary key,
    /// and may have just some of its top-level fields; the others are neither read nor written.
    pub fn typed<T: Property>(&self, name: &str) -> Result<Typed<T>> {
        Typed::new(self.namespace(name)?)
    }

    /// The singleton `name` as a `T`, always up to date. It fails if the file has a mistake.
    pub fn current<T: DeserializeOwned>(&self, name: &str) -> Result<Current<T>> {
        Current::of(self.namespace(name)?)
    }
}

/// ```compile_fail,E0391
/// #[derive(serde::Serialize, serde::Deserialize, mixprops::Property)]
/// struct Folder { entries: Vec<Entry> }
/// #[derive(serde::Serialize, serde::Deserialize, mixprops::Property)]
/// struct Entry { folder: Option<Box<Folder>> }
/// ```
#[cfg(doctest)]
struct TypesThatContainEachOtherAreRefused;
