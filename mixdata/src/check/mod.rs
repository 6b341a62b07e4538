//! Saying why a text is not valid, and what in a valid one is probably a slip.
//!
//! The checker drives the same reader as everything else. Where that stops, the checker names the
//! slip, finds a place to go on from, and goes on.

mod brackets;
mod causes;
mod checker;
mod entry;
mod recovery;
mod warnings;

use crate::Error;
use crate::syntax::Stop;
use checker::Checker;
pub(crate) use warnings::is_plain_word;
pub use warnings::{first_rounded_integer, looks_like_nil};

/// The most errors, and the most warnings, that one check reports.
const MAX_FINDINGS: usize = 100;

/// Finds every independent slip in `text`, in order of position, and warns of valid text that is
/// probably not what was meant, such as `null` or `True`.
///
/// The text is valid if every finding [is a warning](Error::is_warning). At most 100 errors and
/// 100 warnings are reported.
///
/// ```
/// let findings = mixdata::check("a: [1\n 2]\nb: $port\nc: null\n");
/// let lines: Vec<_> = findings.iter().map(|f| (f.line(), f.is_warning())).collect();
/// assert_eq!(lines, [(Some(1), false), (Some(3), false), (Some(4), true)]);
/// ```
pub fn check(text: &str) -> Vec<Error> {
    Checker::run(text, MAX_FINDINGS)
}

/// Why reading `text` stopped.
#[cold]
pub(crate) fn first_error(text: &str, stop: Stop) -> Error {
    let mut findings = Checker::run(text, 1).into_iter();
    findings
        .find(|finding| !finding.is_warning())
        .unwrap_or_else(|| stop.into())
}
