//! Typed writes for async code.

use mixprops_schema::TypedRecord;

use super::Typed;
use super::staged::Transacted;
use super::transaction::{Run, Transaction};
use super::write::{Planned, was_overtaken};
use crate::api::{DeleteReply, Error, Result, SetReply, WriteOptions};

/// # Awaitable writes
///
/// With the `tokio` feature. Dropping a future does what it does for
/// [`Namespace`](crate::Namespace#awaitable-writes), and a `create`, `update` or transaction that another write then
/// overtakes is not tried again.
impl<T: TypedRecord> Typed<T> {
    /// As [`set`](Self::set).
    pub async fn set_async(&self, record: &T) -> Result<SetReply> {
        self.set_with_async(record, &WriteOptions::default()).await
    }

    /// As [`set_with`](Self::set_with).
    pub async fn set_with_async(&self, record: &T, options: &WriteOptions) -> Result<SetReply> {
        self.commit_async(self.plan_set(record, options)?).await
    }

    /// As [`create`](Self::create).
    pub async fn create_async(&self, record: &T) -> Result<SetReply> {
        self.commit_afresh_async(|| self.plan_create(record)).await
    }

    /// As [`update`](Self::update). `change` runs in the calling task, so it may borrow.
    pub async fn update_async(
        &self,
        key: &str,
        mut change: impl FnMut(&mut T),
    ) -> Result<SetReply> {
        self.commit_afresh_async(|| self.plan_update(key, &mut change))
            .await
    }

    /// As [`delete`](Self::delete).
    pub async fn delete_async(&self, key: &str) -> Result<DeleteReply> {
        let key = self.key_as_stored(key);
        self.namespace
            .delete_with_async(&key, &self.options())
            .await
    }

    /// As [`transact`](Self::transact). `work` runs in the calling task, so it may borrow.
    pub async fn transact_async<R>(
        &self,
        work: impl FnMut(&mut Transaction<'_, T>) -> Result<R>,
    ) -> Result<Transacted<R>> {
        self.try_transact_async(work).await
    }

    /// As [`try_transact`](Self::try_transact).
    pub async fn try_transact_async<R, E: From<Error>>(
        &self,
        mut work: impl FnMut(&mut Transaction<'_, T>) -> Result<R, E>,
    ) -> Result<Transacted<R>, E> {
        loop {
            let Run {
                value,
                ops,
                options,
            } = self.run(&mut work)?;
            let outcome = self.namespace.transact_async(ops, &options).await;
            if !was_overtaken(&outcome) {
                return Ok(Transacted::new(value, outcome?));
            }
        }
    }

    async fn commit_afresh_async(
        &self,
        mut plan: impl FnMut() -> Result<Planned>,
    ) -> Result<SetReply> {
        loop {
            let planned = plan()?;
            let outcome = self.commit_async(planned).await;
            if !was_overtaken(&outcome) {
                return outcome;
            }
        }
    }

    async fn commit_async(&self, planned: Planned) -> Result<SetReply> {
        let commit = |namespace: &_| planned.commit(namespace);
        self.namespace.off_the_runtime(commit).await
    }
}
