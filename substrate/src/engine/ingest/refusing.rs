//! Puts a namespace out of service, and tells `status` why.

use mixprops_backends::{Digest, Refusal, StoreError};
use mixprops_reconcile::{Doubt, Problem};

use super::Ingest;
use crate::api::OutageKind;

impl Ingest<'_> {
    /// The namespace has this `problem`, with a file that has this `hash`.
    pub(super) fn refuse(&mut self, problem: &Problem, hash: Option<Digest>) {
        let rules = &self.published.rules;
        // Only this process can run its validators, so only it knows that the file fails them.
        let refusal = match (hash, problem) {
            (
                Some(file),
                Problem::Invalid(errors) | Problem::Unmergeable(errors) | Problem::Unfit(errors),
            ) if !rules.validators.is_empty() => Some(Refusal::Rejected {
                file,
                findings: errors.clone(),
            }),
            (Some(file), Problem::Stale(Doubt::NoChange, _)) => Some(Refusal::Idle(file)),
            _ => None,
        };
        let file = self
            .store
            .editable()
            .map(|store| store.file().path().to_owned());
        let subject = rules.subject(file.as_deref());
        let kind = if problem.is_held() {
            OutageKind::Held
        } else {
            OutageKind::Broken
        };
        let request = self.with_owner(|owner| owner.sidecar().restore_request_file());
        let cause = problem.cause(
            subject
                .file
                .or(request.as_deref())
                .unwrap_or(subject.state_dir),
        );
        self.go_out(
            kind,
            &format!("{cause}. {}", problem.remedy(subject)),
            refusal,
        );
    }

    pub(super) fn fail(&mut self, error: &StoreError) {
        let rules = &self.published.rules;
        let subject = rules.subject(None);
        let cause = format!(
            "{error}. It recovers once that is mended; check with `{}`",
            subject.command("status")
        );
        match error {
            // Nothing of a later release's is written to.
            StoreError::NewerFormat { .. } => self.published.refuse(OutageKind::Broken, &cause),
            // A reader may well succeed where the daemon's writes fail.
            _ => self.go_out(
                OutageKind::Broken,
                &cause,
                Some(Refusal::Failed(error.to_string())),
            ),
        }
    }

    fn go_out(&mut self, kind: OutageKind, cause: &str, refusal: Option<Refusal>) {
        self.with_owner(|owner| {
            owner.show_unready();
            owner.show_refusal(refusal.as_ref());
        });
        self.published.refuse(kind, cause);
        self.fall_back_on_last_good();
    }
}
