//! Several typed reads and writes that count as one.

use std::fmt;
use std::sync::Arc;

use mixprops_backends::Record;
use mixprops_schema::TypedRecord;

use super::Typed;
use super::staged::{Staged, Transacted};
use super::write::was_overtaken;
use crate::api::{Error, ErrorCode, Op, Result, TransactOptions};
use crate::engine::State;

/// The records of a namespace, for the closure of [`Typed::transact`]. Its reads are all of one
/// moment, and show its own writes. Those reach nobody else until the closure has returned.
pub struct Transaction<'a, T> {
    typed: &'a Typed<T>,
    staged: Staged<T>,
    /// Compared by address: every change makes a new record.
    reads: Vec<(String, Option<Arc<Record>>)>,
    is_overtaken: bool,
}

/// One run of a closure whose reads held together.
pub(super) struct Run<R> {
    pub(super) value: R,
    pub(super) ops: Vec<Op>,
    pub(super) options: TransactOptions,
}

impl<T: TypedRecord> Typed<T> {
    /// Makes all the writes of `work` in one commit, or none. `unique` and the namespace's checks
    /// judge only the state that they leave.
    ///
    /// If a write or a hand edit changes anything that `work` has read or written, it runs again, so
    /// it should have no other effect. If it fails, nothing is written.
    pub fn transact<R>(
        &self,
        work: impl FnMut(&mut Transaction<'_, T>) -> Result<R>,
    ) -> Result<Transacted<R>> {
        self.try_transact(work)
    }

    /// As [`transact`](Self::transact), for `work` that fails with an error of your own.
    pub fn try_transact<R, E: From<Error>>(
        &self,
        mut work: impl FnMut(&mut Transaction<'_, T>) -> Result<R, E>,
    ) -> Result<Transacted<R>, E> {
        loop {
            let Run {
                value,
                ops,
                options,
            } = self.run(&mut work)?;
            let outcome = self.namespace.transact_with(ops, &options);
            if !was_overtaken(&outcome) {
                return Ok(Transacted::new(value, outcome?));
            }
        }
    }

    /// Runs `work` until no change comes between its reads.
    pub(super) fn run<R, E: From<Error>>(
        &self,
        work: &mut impl FnMut(&mut Transaction<'_, T>) -> Result<R, E>,
    ) -> Result<Run<R>, E> {
        self.admit_reading()?;
        loop {
            let mut transaction = Transaction {
                typed: self,
                staged: Staged::new(self.codec.clone(), self.cause.clone()),
                reads: Vec::new(),
                is_overtaken: false,
            };
            let outcome = work(&mut transaction);
            if !transaction.is_overtaken {
                let (ops, options) = transaction.staged.into_ops();
                return outcome.map(|value| Run {
                    value,
                    ops,
                    options,
                });
            }
        }
    }
}

impl<T: TypedRecord> Transaction<'_, T> {
    /// The record at `key`, if there is one.
    pub fn get(&mut self, key: &str) -> Result<Option<T>> {
        let key = self.read(key)?;
        self.staged.get(&key)
    }

    /// Every record, in key order. After this, any change to the namespace is a clash.
    pub fn list(&mut self) -> Result<Vec<T>> {
        let published = self.typed.namespace.published();
        let state = published.readable()?;
        self.catch_up(&state)?;
        let records = state.ledger.records().map(|(key, stored)| {
            published.require_secrets(stored, &state)?;
            Ok((key.to_owned(), stored.clone()))
        });
        let records: Vec<_> = records.collect::<Result<_>>()?;
        self.staged.note_listing(state.ledger.nseq);
        drop(state);
        for (key, stored) in records {
            self.staged
                .note_read(key, Some((stored.version, stored.content.fields.clone())));
        }
        self.staged.list()
    }

    /// As [`Typed::set`].
    pub fn set(&mut self, record: &T) -> Result<()> {
        let (key, merge) = self.typed.codec.plan_set(record)?;
        let key = self.read(&key)?;
        self.staged.set(&key, merge);
        Ok(())
    }

    /// As [`Typed::create`].
    pub fn create(&mut self, record: &T) -> Result<()> {
        let (key, merge) = self.typed.codec.plan_set(record)?;
        let key = self.read(&key)?;
        self.staged.create(&key, merge)
    }

    /// As [`Typed::update`].
    pub fn update(&mut self, key: &str, change: impl FnOnce(&mut T)) -> Result<()> {
        let key = self.read(key)?;
        self.staged.update(&key, change)
    }

    /// As [`Typed::delete`].
    pub fn delete(&mut self, key: &str) -> Result<()> {
        let key = self.read(key)?;
        self.staged.delete(&key)
    }

    /// Reads what is at `key`, unless it has been read. Returns the key as it is stored.
    fn read(&mut self, key: &str) -> Result<String> {
        let (namespace, key) = (&self.typed.namespace, self.typed.key_as_stored(key));
        let key = namespace.stored_key(&key)?.to_owned();
        if self.staged.has_read(&key) {
            return Ok(key);
        }
        let state = namespace.published().readable()?;
        self.catch_up(&state)?;
        let stored = state.ledger.get(&key).cloned();
        stored
            .iter()
            .try_for_each(|it| namespace.published().require_secrets(it, &state))?;
        drop(state);
        let found = stored
            .as_ref()
            .map(|it| (it.version, it.content.fields.clone()));
        self.staged.note_read(key.clone(), found);
        self.reads.push((key.clone(), stored));
        Ok(key)
    }

    /// Moves on to `state`, unless something that was read is no longer so.
    fn catch_up(&mut self, state: &State) -> Result<()> {
        let (options, nseq) = (self.staged.options(), state.ledger.nseq);
        let holds = |(key, read): &(String, Option<Arc<Record>>)| {
            read.as_ref().map(Arc::as_ptr) == state.ledger.get(key).map(Arc::as_ptr)
        };
        if options.read_at != Some(nseq)
            && (options.if_nseq.is_some() || !self.reads.iter().all(holds))
        {
            self.is_overtaken = true;
            let message =
                "a record that the transaction has read has changed, so it will run again";
            return Err(Error::new(ErrorCode::VersionMismatch, message));
        }
        self.staged.note_nseq(nseq);
        Ok(())
    }
}

impl<T> fmt::Debug for Transaction<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transaction").field(self.typed).finish()
    }
}
