//! Tells the log and the writers what a commit cost the record file.

use mixprops_backends::Store;

use super::refusal::Refusal;
use super::request::Applied;

/// The `answers` of a commit that `store` has just made, each with its warnings.
pub(super) fn with_losses(
    mut answers: Vec<Result<Applied, Refusal>>,
    store: &mut dyn Store,
    namespace: &str,
) -> Vec<Result<Applied, Refusal>> {
    let warnings = store.editable().map(|store| store.file().take_warnings());
    for warning in warnings.into_iter().flatten() {
        tracing::warn!("{namespace}: {warning}");
        for answer in &mut answers {
            if let Ok(Applied::Done(committed)) = answer {
                committed.warnings.push(warning.clone());
            }
        }
    }
    answers
}
