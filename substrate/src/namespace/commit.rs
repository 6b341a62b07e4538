//! The one way from a caller's steps to the engine, and what the caller may be told afterwards.

use std::collections::HashSet;

use mixdata::Value;
use mixprops_backends::Origin;
use mixprops_schema::ConformanceLevel::L1;
use mixprops_schema::{Patch, bounded_lines, secret_places};

use super::{Namespace, dropped_secrets};
use crate::api::{Error, Result, TransactOptions};
use crate::auth::Capability;
use crate::engine::{
    Action, Applied, Committed, Refusal, Request, Scrutiny, Step, Written, refuse_inside_validator,
};

const MAX_CAUSE_BYTES: usize = Origin::MAX_CAUSE_BYTES;

impl Namespace {
    pub(super) fn request(&self, steps: Vec<Step>, cause: Option<&String>) -> Result<Request> {
        refuse_inside_validator()?;
        if cause.is_some_and(|cause| cause.len() > MAX_CAUSE_BYTES) {
            let message = format!("cause is longer than the limit of {MAX_CAUSE_BYTES} bytes");
            return Err(Error::invalid(message));
        }
        let mut origin = match &self.peer {
            Some(peer) => peer.origin(),
            None => self.rules().own_origin(),
        };
        origin.cause = cause.cloned();
        Ok(Request::new(steps, origin))
    }

    /// Takes a request through its hooks and the engine.
    pub(super) fn commit(&self, request: &Request) -> Result<Committed, Refusal> {
        self.require_versions(request)?;
        self.hosted.hooks.write(request.clone(), self.peer.as_ref())
    }

    /// The same under `options`, which may make it a dry run.
    pub(super) fn commit_with(
        &self,
        request: &mut Request,
        options: &TransactOptions,
    ) -> Result<Committed, Refusal> {
        (request.if_nseq, request.read_at) = (options.if_nseq, options.read_at);
        if !options.dry_run {
            return self.commit(request);
        }
        match self
            .hosted
            .hooks
            .engine
            .rehearse(request, Scrutiny::Whole)?
        {
            Applied::Done(mut rehearsed) => {
                rehearsed.nseq -= rehearsed.written.len() as u64;
                Ok(rehearsed)
            }
            Applied::Overtaken => unreachable!("no hook has been shown the request"),
        }
    }

    /// Under `require_version`, each write needs a condition: its own, that of an earlier step on
    /// its key, or one on the whole namespace.
    pub(super) fn require_versions(&self, request: &Request) -> Result<(), Refusal> {
        let rules = self.rules();
        if !rules.declaration.require_version || request.if_nseq.is_some() {
            return Ok(());
        }
        let (mut pinned, mut refusal) = (HashSet::new(), None);
        for (position, step) in request.steps.iter().enumerate() {
            if step.if_version.is_some() || step.if_absent {
                pinned.insert(&step.key);
            }
            if !matches!(step.action, Action::Check) && !pinned.contains(&step.key) {
                let message = format!(
                    "{} requires if_version on every write; 0 creates a record",
                    rules.qualified
                );
                Refusal::of_step(Some(position), Error::invalid(message)).add_to(&mut refusal);
            }
            if let Action::Rename { to } = &step.action {
                pinned.insert(to);
            }
        }
        refusal.map_or(Ok(()), Err)
    }

    /// Whether the caller is told that `written` changed its record. That it did not would confirm a
    /// guess, so only a caller who may read what it set learns that.
    pub(super) fn shows_change(&self, request: &Request, written: &Written) -> bool {
        let sets_secret = || {
            let step = written.step.map(|step| &request.steps[step].action);
            let (Some(Action::Set(patch)), Some(new)) = (step, &written.new) else {
                return false;
            };
            let (schema, content) = (&self.rules().declaration.schema, &new.content);
            let supplied = content
                .fields
                .iter()
                .filter(|(name, _)| patch.supplies(schema, name));
            !secret_places(schema, supplied, &content.hidden).is_empty()
        };
        written.is_change()
            || !self.may(Capability::Read)
            || (!self.may(Capability::Secrets) && sets_secret())
    }

    pub(super) fn may(&self, capability: Capability) -> bool {
        self.admit(capability, L1).is_ok()
    }

    /// What went amiss in a commit. Where it has several events, a hook's failure names its record.
    pub(super) fn warnings(&self, request: &Request, committed: &mut Committed) -> Vec<String> {
        let mut warnings = std::mem::take(&mut committed.warnings);
        let is_alone = request.steps.len() == 1 && committed.written.len() == 1;
        for written in &committed.written {
            warnings.extend(written.warning.iter().map(|warning| match is_alone {
                true => warning.clone(),
                false => format!("{}: {warning}", Value::from(&written.key)),
            }));
            if let Some(Action::Set(patch)) = written.step.map(|step| &request.steps[step].action) {
                if let (Patch::Apply(fields), None) = (patch, &written.old) {
                    let deprecated = self.rules().declaration.schema.deprecated_among(fields);
                    let key = Value::from(&written.key);
                    warnings.extend(deprecated.iter().map(|it| format!("{key} has {it}")));
                }
                warnings.extend(dropped_secrets::warnings(self.rules(), patch, written));
            }
        }
        bounded_lines(warnings)
    }
}
