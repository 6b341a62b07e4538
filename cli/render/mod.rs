//! All text for the terminal. What others wrote is escaped here, and colour is added here.

pub(crate) mod diagnostics;
pub(crate) mod event_line;
pub(crate) mod history;
mod output;
pub(crate) mod progress;
pub(crate) mod records;
pub(crate) mod report;
pub(crate) mod schema;
pub(crate) mod status;
mod table;

pub(crate) use output::{FAINT, GOOD, Output, escaped, paint, word};
