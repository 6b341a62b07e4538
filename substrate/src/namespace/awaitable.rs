//! Writes for async code: each commit runs on tokio's blocking pool.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use mixdata::{Map, Value};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinError;

use super::Namespace;
use crate::api::{
    ApplyOptions, ApplyReply, DeleteReply, Error, Op, Result, SetReply, TransactOptions,
    TransactReply, WriteOptions,
};

/// # Awaitable writes
///
/// With the `tokio` feature. They need a tokio runtime, of either flavour, and never block it.
///
/// A future that was never polled has done nothing. Dropping it later does not cancel the write:
/// that is committed or refused whole, its hooks and saga run to their end, and only the reply is
/// lost. Writes that are awaited together share one commit.
///
/// If the runtime has no blocking thread and the system refuses it one, the write fails as
/// [`Unavailable`](crate::ErrorCode::Unavailable).
///
/// A hook must use the synchronous writes, which can tell when it would wait for itself.
impl Namespace {
    /// As [`set`](Self::set).
    pub async fn set_async(&self, key: &str, fields: impl Into<Value>) -> Result<SetReply> {
        self.set_with_async(key, fields, &WriteOptions::default())
            .await
    }

    /// As [`set_with`](Self::set_with).
    pub async fn set_with_async(
        &self,
        key: &str,
        body: impl Into<Value>,
        options: &WriteOptions,
    ) -> Result<SetReply> {
        let (key, body, options) = (key.to_owned(), body.into(), options.clone());
        self.off_the_runtime(move |namespace| namespace.set_with(&key, body, &options))
            .await
    }

    /// As [`delete`](Self::delete).
    pub async fn delete_async(&self, key: &str) -> Result<DeleteReply> {
        self.delete_with_async(key, &WriteOptions::default()).await
    }

    /// As [`delete_with`](Self::delete_with).
    pub async fn delete_with_async(
        &self,
        key: &str,
        options: &WriteOptions,
    ) -> Result<DeleteReply> {
        let (key, options) = (key.to_owned(), options.clone());
        self.off_the_runtime(move |namespace| namespace.delete_with(&key, &options))
            .await
    }

    /// As [`transact_with`](Self::transact_with).
    pub async fn transact_async(
        &self,
        ops: impl IntoIterator<Item = Op>,
        options: &TransactOptions,
    ) -> Result<TransactReply> {
        let (ops, options) = (Vec::from_iter(ops), options.clone());
        self.off_the_runtime(move |namespace| namespace.transact_with(ops, &options))
            .await
    }

    /// As [`apply`](Self::apply).
    pub async fn apply_async(
        &self,
        entries: impl Into<Map>,
        options: &ApplyOptions,
    ) -> Result<ApplyReply> {
        let (entries, options) = (entries.into(), options.clone());
        self.off_the_runtime(move |namespace| namespace.apply(entries, &options))
            .await
    }

    pub(crate) async fn off_the_runtime<R: Send + 'static>(
        &self,
        write: impl FnOnce(&Self) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        // Tokio panics if it can start no thread, but keeps the task, which must then find no write.
        let job = Arc::new(Mutex::new(Some((self.clone(), write))));
        let (runtime, queued) = (Handle::current(), job.clone());
        let task = move || {
            let job = queued.lock().take();
            job.map(|(namespace, write)| write(&namespace))
        };
        let spawned = panic::catch_unwind(AssertUnwindSafe(|| runtime.spawn_blocking(task)));
        let Ok(spawned) = spawned else {
            return Err(Error::unavailable(match job.lock().take() {
                Some(_) => "cannot start a thread; nothing was written",
                None => "cannot start a thread; the write may have been committed",
            }));
        };
        match spawned.await.map_err(JoinError::try_into_panic) {
            Ok(Some(outcome)) => outcome,
            Err(Ok(panic)) => panic::resume_unwind(panic),
            // Only a task that has not started can be cancelled.
            _ => Err(Error::unavailable(
                "the runtime is shutting down; nothing was written",
            )),
        }
    }
}
