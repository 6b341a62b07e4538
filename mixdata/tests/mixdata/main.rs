//! The behaviour of `mixdata`, through its public interface.

mod comments;
mod conveniences;
mod diagnostics;
mod editing;
mod formatting;
mod grammar;
mod invariants;
mod limits;
mod manual;
mod messy;
mod properties;
mod saved_files;
mod serde_shapes;
mod type_errors;
mod writing;
