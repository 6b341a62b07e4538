//! The transactions of one commit, each judged on the state that those before it leave.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops_backends::{Batch, Origin, Record, Transition};

use super::claims::Claims;
use super::hook_failure::HookFailure;
use super::plan::Plan;
use super::published::Published;
use super::refusal::Refusal;
use super::request::{Action, Applied, Committed, Request, Step, Written};
use super::rules::Rules;
use super::state::State;
use crate::api::{Error, ErrorCode, Result};

pub(super) struct Draft<'a> {
    published: &'a Published,
    rules: &'a Rules,
    state: &'a State,
    batch: Batch<'a>,
    claims: Claims<'a>,
}

/// How far a request is judged.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scrutiny {
    /// Record by record, and for `unique`.
    Records,
    /// By the checks of the whole state too.
    Whole,
}

/// A record that a step made, and that is not valid.
struct Attempt {
    step: usize,
    record: Map,
}

impl<'a> Draft<'a> {
    pub(super) fn new(published: &'a Published, state: &'a State) -> Result<Self> {
        let rules = &*published.rules;
        Ok(Self {
            published,
            rules,
            state,
            batch: rules.batch(state)?,
            claims: Claims::new(&rules.declaration.schema, state),
        })
    }

    /// Adds all of a request, or none of it.
    pub(super) fn add(
        &mut self,
        request: &Request,
        scrutiny: Scrutiny,
    ) -> Result<Applied, Refusal> {
        let (rules, ledger) = (self.rules, &self.state.ledger);
        let staged = Plan::ahead(rules, ledger, &request.steps, |plans| {
            self.stage(request, plans)
        });
        let answer = staged.and_then(|committed| {
            if request
                .shown
                .as_ref()
                .is_some_and(|shown| *shown != committed.bases())
            {
                return Ok(Applied::Overtaken);
            }
            if scrutiny == Scrutiny::Whole && committed.written.iter().any(Written::is_change) {
                self.check_state(&request.origin)
                    .map_err(|it| self.published.stopped_by(it))?;
            }
            Ok(Applied::Done(committed))
        });
        match answer {
            Ok(Applied::Done(_)) => self.batch.end_transaction(),
            _ => self.batch.roll_back(),
        }
        answer
    }

    pub(super) fn finish(self) -> Vec<Transition> {
        self.batch.finish()
    }

    /// Goes on past a fault, to find the others.
    fn stage(
        &mut self,
        request: &Request,
        plans: impl Iterator<Item = Option<Plan>>,
    ) -> Result<Committed, Refusal> {
        if let Some(expected) = request.if_nseq.filter(|&it| it != self.batch.nseq()) {
            return Err(Error::moved_on(expected, self.batch.nseq()).into());
        }
        let deleted = request
            .read_at
            .map(|since| (since, self.deleted_since(since)));
        self.batch.reserve(request.steps.len());
        let (mut refusal, mut attempts) = (None, Vec::new());
        let (mut versions, mut step_of_event) =
            (Vec::with_capacity(request.steps.len()), Vec::new());
        for (position, (step, plan)) in request.steps.iter().zip(plans).enumerate() {
            let mut attempt = |record| {
                attempts.push(Attempt {
                    step: position,
                    record,
                })
            };
            let taken = self
                .require_condition(step, deleted.as_ref())
                .and_then(|()| self.take(step, plan, &request.origin, &mut attempt));
            if let Err(error) = taken {
                Refusal::of_step(Some(position), error).add_to(&mut refusal);
            }
            let pending = self.batch.pending();
            versions.push(match pending[step_of_event.len()..].last() {
                Some(last) => last.event.version,
                None => self.batch.version(&step.key),
            });
            step_of_event.resize(pending.len(), Some(position));
        }
        if request.prunes {
            self.prune(request)
                .unwrap_or_else(|error| Refusal::from(error).add_to(&mut refusal));
        }
        let step_of = |event: usize| step_of_event.get(event).copied().flatten();
        for (event, clashes) in self.claims.settle(&self.batch) {
            Refusal::of_clashes(step_of(event), clashes).add_to(&mut refusal);
        }
        for Attempt { step, record } in attempts {
            let clashes = self
                .claims
                .against(&self.batch, &request.steps[step].key, &record);
            if !clashes.is_empty() {
                Refusal::of_clashes(Some(step), clashes).add_to(&mut refusal);
            }
        }
        if let Some(refusal) = refusal {
            return Err(refusal);
        }
        let written = |(position, it): (usize, &Transition)| Written {
            step: step_of(position),
            key: it.event.key.clone(),
            nseq: it.event.nseq,
            version: it.event.version,
            old: it.old.clone(),
            new: it.record.clone(),
            completion: None,
            warning: None,
        };
        Ok(Committed {
            written: self
                .batch
                .pending()
                .iter()
                .enumerate()
                .map(written)
                .collect(),
            versions,
            nseq: self.batch.nseq(),
            warnings: Vec::new(),
        })
    }

    /// The keys that were deleted after the event `since`; `None` if any may have been.
    fn deleted_since(&self, since: u64) -> Option<HashSet<String>> {
        let committed = self.state.deleted_since(since, &self.rules.declaration)?;
        let drafted = self
            .batch
            .transitions()
            .iter()
            .filter(|it| it.record.is_none());
        let keys = committed.chain(drafted.map(|it| &*it.event.key));
        Some(keys.map(str::to_owned).collect())
    }

    fn require_condition(
        &self,
        step: &Step,
        deleted: Option<&(u64, Option<HashSet<String>>)>,
    ) -> Result<()> {
        let (exists, current) = (
            self.batch.get(&step.key).is_some(),
            self.batch.version(&step.key),
        );
        match (step.if_version, deleted) {
            (Some(expected), _) if expected != current => {
                Err(Error::version_mismatch(expected, current, exists))
            }
            _ if step.if_absent && exists => Err(Error::taken(current)),
            (expected, Some((since, keys)))
                if !step.if_absent && keys.as_ref().is_none_or(|it| it.contains(&step.key)) =>
            {
                Err(Error::deleted_since(*since, expected, current))
            }
            _ => Ok(()),
        }
    }

    /// `ahead` is the plan for the committed record, if there is one. `attempt` is given a record
    /// that turns out not to be valid.
    fn take(
        &mut self,
        step: &Step,
        ahead: Option<Plan>,
        origin: &Origin,
        attempt: &mut dyn FnMut(Map),
    ) -> Result<()> {
        let (rules, key) = (self.rules, step.key.as_str());
        let (schema, old) = (&rules.declaration.schema, self.batch.get(key).cloned());
        let old_fields = old.as_ref().map(fields_of).transpose()?;
        match (&step.action, old_fields) {
            (Action::Set(patch), old_fields) => {
                let is_committed =
                    old.as_ref().map(Arc::as_ptr) == self.state.ledger.get(key).map(Arc::as_ptr);
                let plan = ahead.filter(|_| is_committed);
                match plan.unwrap_or_else(|| Plan::of_set(rules, key, patch, old_fields)) {
                    Plan::Store(record) => _ = self.batch.set(key, record, origin),
                    Plan::Leave => {}
                    Plan::Refuse(faults, record) => {
                        record.into_iter().for_each(attempt);
                        return Err(faults.into());
                    }
                }
            }
            (Action::Fail(error), _) => return Err(error.clone()),
            (Action::Check, _) if step.if_version.is_some() || step.if_absent => {}
            (Action::Delete, _) if schema.is_undeclared() => {
                return Err(Error::invalid(
                    "a config cannot be deleted; unset its keys, or replace it",
                ));
            }
            // Its saga is overtaken, which the basis shows.
            (Action::Complete(_), None) => {}
            (_, None) => return Err(rules.no_record(key)),
            (Action::Check, Some(_)) => {}
            (Action::Delete, Some(_)) => _ = self.batch.delete(key, origin),
            (Action::Complete(end), Some(_)) => _ = self.batch.complete(key, end.clone(), origin),
            (Action::Rename { to }, Some(_)) if self.batch.get(to).is_some() => {
                let message = format!(
                    "{} has a record {} already",
                    rules.qualified,
                    Value::from(to)
                );
                return Err(Error::new(ErrorCode::Conflict, message));
            }
            (Action::Rename { to }, Some(old)) => {
                match Plan::of_record(rules, to, old.clone(), Vec::new()) {
                    Plan::Store(record) => self.batch.rename(key, to, record, origin),
                    Plan::Leave => {}
                    Plan::Refuse(faults, _) => return Err(faults.into()),
                }
            }
        }
        Ok(())
    }

    fn prune(&mut self, request: &Request) -> Result<()> {
        let named = HashSet::<_>::from_iter(request.written_keys());
        let drafted = self.batch.transitions().iter().map(|it| &*it.event.key);
        let keys = self
            .state
            .ledger
            .records()
            .map(|(key, _)| key)
            .chain(drafted);
        let unnamed = keys.filter(|key| !named.contains(key));
        for key in Vec::from_iter(unnamed.map(str::to_owned)) {
            if self.batch.get(&key).is_some() {
                self.take(
                    &Step::new(key, Action::Delete),
                    None,
                    &request.origin,
                    &mut drop,
                )?;
            }
        }
        Ok(())
    }

    fn check_state(&self, origin: &Origin) -> Result<(), HookFailure> {
        self.published.check_state(&self.state.ledger, origin, || {
            let changes = self.batch.transitions().iter().map(|it| {
                (
                    &*it.event.key,
                    it.record.as_ref().map(|new| &new.content.fields),
                )
            });
            let mut latest = BTreeMap::new();
            latest.extend(changes);
            latest
        })
    }
}

/// Only a fault of ours leaves a record masked here. Writing it would erase its secrets.
fn fields_of(record: &Arc<Record>) -> Result<&Map> {
    if record.is_masked() {
        let message = "the record's secrets have not been read; restart the daemon";
        return Err(Error::new(ErrorCode::StorageError, message));
    }
    Ok(&record.content.fields)
}
