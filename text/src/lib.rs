//! Record files as text. This crate is part of `mixprops` and has no stable API of its own.
//!
//! A [`RecordText`] is a Mix or TOML document that is edited without loss, one top-level entry at
//! a time. A [`Layout`] says how those entries make up records, and a [`Diagnostic`] says what is
//! wrong, and where. Nothing here does I/O.

mod batch;
mod carry;
mod check;
mod diagnostic;
mod format;
mod layout;
mod limits;
mod misread;
mod new_file;
mod opening;
mod record_text;
mod revision;
#[cfg(test)]
mod tests;
mod toml;
mod writes;

pub use carry::{carry_comments, translate_comments};
pub use check::check;
pub use diagnostic::{Diagnostic, Severity, in_text_order};
pub use format::Format;
pub use layout::Layout;
pub use limits::unrepresentable_in_json;
pub use misread::{Argument, argument_misreads, misreads};
pub use new_file::new_file;
pub use record_text::RecordText;
pub use revision::{Revision, revision_of};
pub use writes::RecordWrite;
