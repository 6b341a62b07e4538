//! Several typed reads and writes over the socket that count as one.

use std::fmt;

use mixprops::{ErrorCode, Property, Staged, Transacted};

use super::ClientError;
use super::typed::{RemoteTyped, unless};

/// The records of a namespace, for the closure of [`RemoteTyped::transact`]. Its reads show its own
/// writes, which reach nobody else until the closure has returned.
///
/// Each record is read when it is first used, so two may be of different moments. Whatever the
/// closure makes of such a view, success or failure, is dropped, and it runs again.
pub struct RemoteTransaction<T> {
    typed: RemoteTyped<T>,
    staged: Staged<T>,
}

impl<T: Property> RemoteTyped<T> {
    /// Makes all the writes of `work` in one commit, or none: [`mixprops::Typed::transact`] over the
    /// socket. It runs again after a clash, so it should have no other effect.
    pub async fn transact<R>(
        &self,
        work: impl AsyncFnMut(&mut RemoteTransaction<T>) -> Result<R, ClientError>,
    ) -> Result<Transacted<R>, ClientError> {
        self.try_transact(work).await
    }

    /// As [`transact`](Self::transact), for `work` that fails with an error of your own.
    pub async fn try_transact<R, E: From<ClientError>>(
        &self,
        mut work: impl AsyncFnMut(&mut RemoteTransaction<T>) -> Result<R, E>,
    ) -> Result<Transacted<R>, E> {
        loop {
            let mut transaction = RemoteTransaction {
                typed: self.clone(),
                staged: Staged::new(self.codec.clone(), self.cause.clone()),
            };
            let outcome = work(&mut transaction).await;
            let (ops, options) = match outcome {
                Ok(_) => transaction.staged.into_ops(),
                Err(_) => transaction.staged.into_checks(),
            };
            let sent = self.untyped().transact_with(ops, &options).await;
            match (
                outcome,
                unless(ErrorCode::VersionMismatch, sent).transpose(),
            ) {
                (_, None) => {}
                (Err(failure), _) => return Err(failure),
                (Ok(value), Some(reply)) => return Ok(Transacted::new(value, reply?)),
            }
        }
    }
}

impl<T: Property> RemoteTransaction<T> {
    /// The record at `key`, if there is one.
    pub async fn get(&mut self, key: &str) -> Result<Option<T>, ClientError> {
        let key = self.read(key).await?;
        Ok(self.staged.get(key)?)
    }

    /// Every record, in key order. After this, any change to the namespace is a clash.
    pub async fn list(&mut self) -> Result<Vec<T>, ClientError> {
        let (nseq, records) = self.typed.read_all().await?;
        self.staged.note_listing(nseq);
        for record in records {
            let key = own_key::<T>(&record.key).to_owned();
            self.staged
                .note_read(key, Some((record.version, record.fields)));
        }
        Ok(self.staged.list()?)
    }

    /// As [`RemoteTyped::set`].
    pub async fn set(&mut self, record: &T) -> Result<(), ClientError> {
        let (key, merge) = self.typed.codec.plan_set(record)?;
        let key = self.read(&key).await?;
        self.staged.set(key, merge);
        Ok(())
    }

    /// Stores `record` unless its key is taken, which is a [`VersionMismatch`](ErrorCode::VersionMismatch).
    pub async fn create(&mut self, record: &T) -> Result<(), ClientError> {
        let (key, merge) = self.typed.codec.plan_set(record)?;
        let key = self.read(&key).await?;
        Ok(self.staged.create(key, merge)?)
    }

    /// As [`RemoteTyped::update`].
    pub async fn update(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut T),
    ) -> Result<(), ClientError> {
        let key = self.read(key).await?;
        Ok(self.staged.update(key, change)?)
    }

    /// As [`RemoteTyped::delete`].
    pub async fn delete(&mut self, key: &str) -> Result<(), ClientError> {
        let key = self.read(key).await?;
        Ok(self.staged.delete(key)?)
    }

    /// Reads what is at `key`, unless it has been read. Returns the key to know it by.
    async fn read<'k>(&mut self, key: &'k str) -> Result<&'k str, ClientError> {
        if !self.staged.has_read(key) {
            let (fields, options) = self.typed.read(key).await?.unzip();
            let (version, nseq) = options.map_or((None, None), |it| (it.if_version, it.read_at));
            if let Some(earliest) = self.staged.options().read_at.or(nseq) {
                self.staged.note_nseq(earliest);
            }
            self.staged
                .note_read(own_key::<T>(key).to_owned(), version.zip(fields));
        }
        Ok(own_key::<T>(key))
    }
}

/// A singleton's record answers to two keys, and is known by one.
fn own_key<T: Property>(key: &str) -> &str {
    if T::PRIMARY_KEY.is_some() { key } else { "" }
}

impl<T> fmt::Debug for RemoteTransaction<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteTransaction")
            .field(&self.typed)
            .finish()
    }
}
