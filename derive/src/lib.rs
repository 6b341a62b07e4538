//! `#[derive(Property)]`. Use it through the `mixprops` crate, which re-exports it.

mod container;
mod conversion;
mod field;
mod literal;
mod members;
mod options;
#[cfg(test)]
mod tests;
mod types;

/// Derives a schema from a type that also derives `Serialize` and `Deserialize`.
///
/// A struct with named fields can be a namespace's record. Any struct or enum can be the type of a
/// field. Doc comments become help, narrow integers get their range, and serde's attributes are
/// honoured.
///
/// | `#[property(…)]` on a field | Meaning |
/// |---|---|
/// | `primary_key` | Keys the records. Without one the namespace is a singleton. |
/// | `default = 500` | A literal as a file would have it, or an expression of the field's type. |
/// | `secret` | Kept out of events, the journal, and replies that do not name it. |
/// | `min = 1`, `max = 9` | Bounds on a number, or on the length of a string, list or map. |
/// | `regex = "^a"` | Must match the string, or each string of a list or map. |
/// | `one_of = [1, 2]` | The values allowed. |
/// | `unique` | No two records have the same value. |
/// | `validator_secret` | Hides the validators from messages and the public schema. |
/// | `since = "1.1"`, `until = "2"` | The schema versions that added and deprecated the field. |
/// | `type = "list<email>"` | What the field serializes as, where its Rust type does not say. |
///
/// What a schema cannot describe, such as an enum with data or another crate's type, is `any`, and
/// the struct's `Deserialize` judges it. If it holds a `secret`, the whole field is secret.
#[proc_macro_derive(Property, attributes(property, serde))]
pub fn derive_property(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    container::expand(&input)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
