//! Declaring and opening a namespace by a struct.

use mixprops_schema::{Codec, Declaration, Schema, TypedRecord};
use serde::de::DeserializeOwned;

use super::{NamespaceSpec, Service};
use crate::api::Result;
use crate::typed::{Current, Typed};

/// A struct that is the record of a namespace. Derive it, with `Serialize` and `Deserialize`.
pub trait Property: TypedRecord {
    /// A namespace of these records. A record that would not deserialize is invalid there, whether
    /// it comes from a caller or from a hand edit.
    fn spec(name: impl Into<String>) -> NamespaceSpec {
        let declaration = Declaration::new(name, Schema::of::<Self>());
        let codec = Codec::<Self>::unchecked(&declaration.name, &declaration.schema);
        let mut spec = NamespaceSpec::declared(declaration);
        spec.validators
            .read_with(move |_, key, stored| codec.judge(key, stored));
        spec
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
