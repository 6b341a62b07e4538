//! Crash-safe stores for mixprops.

mod format;

pub use format::{EditError, Finding, Format, RecordText, Severity, is_unprintable};
