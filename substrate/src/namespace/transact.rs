//! transact and rename.

use mixprops_schema::ConformanceLevel::L4;
use mixprops_schema::Patch;

use super::Namespace;
use crate::api::{Error, MAX_OPS, Op, OpKind, OpResult, Result, TransactOptions, TransactReply};
use crate::auth::Capability;
use crate::engine::{Action, Step, Written};

impl Namespace {
    /// Makes all of `ops` in one commit, or none. `unique` and the namespace's checks judge only the
    /// state that they leave. A refusal has the faults of every op; see [`Error::op`].
    ///
    /// Every `before_` hook runs first, and any may refuse the whole. The `after_` hooks and sagas
    /// follow the commit, in the order of the ops.
    pub fn transact(&self, ops: impl IntoIterator<Item = Op>) -> Result<TransactReply> {
        self.transact_with(ops, &TransactOptions::default())
    }

    /// As [`transact`](Self::transact), with a cause or a condition, or as a dry run.
    pub fn transact_with(
        &self,
        ops: impl IntoIterator<Item = Op>,
        options: &TransactOptions,
    ) -> Result<TransactReply> {
        self.admit_writing()?;
        let ops = Vec::from_iter(ops.into_iter().take(MAX_OPS + 1));
        if ops.len() > MAX_OPS {
            return Err(Error::invalid(format!(
                "the transaction has more than the limit of {MAX_OPS} ops"
            )));
        }
        let steps = ops.into_iter().map(|op| self.step(op)).collect();
        let mut request = self.request(steps, options.cause.as_ref())?;
        let committed = self.commit_with(&mut request, options);
        let mut committed = committed.map_err(|it| it.by_op(&request.steps))?;
        let unwritten = |(step, &version): (&Step, _)| OpResult {
            key: step.key.clone(),
            version,
            created: false,
            changed: false,
            lifecycle: None,
        };
        let mut results =
            Vec::from_iter(request.steps.iter().zip(&committed.versions).map(unwritten));
        for written in &committed.written {
            if let Some(step) = written.step {
                results[step] = result_of(written, self.shows_change(&request, written));
            }
        }
        Ok(TransactReply {
            namespace: self.name().to_owned(),
            nseq: committed.nseq,
            changed: results.iter().any(|result| result.changed),
            results,
            warnings: self.warnings(&request, &mut committed),
        })
    }

    /// Moves a record to a key that has none. In a file it keeps its place and its comments. To
    /// hooks and watchers it is a delete and a set, in one transaction.
    pub fn rename(&self, key: &str, to: &str) -> Result<TransactReply> {
        self.transact([Op::rename(key, to)])
    }

    /// Refuses a caller who may not write, before a large request of theirs is taken in.
    #[doc(hidden)]
    pub fn admit_writing(&self) -> Result<()> {
        self.admit(Capability::Write, L4)
    }

    /// An op whose form is wrong becomes a step that fails, so that it is told of with the others.
    fn step(&self, op: Op) -> Step {
        let is_singleton = self.rules().declaration.schema.canonical_key().is_some();
        let action = match op.kind {
            OpKind::Merge(fields) => Patch::new(fields, None, false)
                .map(Action::Set)
                .map_err(Error::from),
            OpKind::Replace(fields) => Patch::new(fields, None, true)
                .map(Action::Set)
                .map_err(Error::from),
            OpKind::Delete => Ok(Action::Delete),
            OpKind::Rename(_) if is_singleton => {
                Err(Error::invalid("a singleton has no key to change"))
            }
            OpKind::Rename(to) => self
                .stored_key(&to)
                .map(|to| Action::Rename { to: to.to_owned() }),
            OpKind::Check => Ok(Action::Check),
        };
        let (key, action) = match self.stored_key(&op.key) {
            Ok(key) => (key, action),
            Err(error) => (&*op.key, Err(error)),
        };
        Step {
            if_version: op.if_version,
            if_absent: op.if_absent,
            ..Step::new(key, action.unwrap_or_else(Action::Fail))
        }
    }
}

pub(super) fn result_of(written: &Written, changed: bool) -> OpResult {
    let completion = written.completion.as_ref();
    OpResult {
        key: written.key.clone(),
        version: completion.map_or(written.version, |end| end.version),
        created: written.old.is_none(),
        changed,
        lifecycle: completion.map(|end| end.lifecycle.clone()),
    }
}
