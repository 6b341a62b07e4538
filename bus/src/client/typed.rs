//! A daemon's namespace, with its records as the caller's structs.

use std::fmt;
use std::sync::Arc;

use mixdata::Map;
use mixprops::{
    DeleteReply, ErrorCode, GetOptions, ListOptions, ListedRecord, Property, RecordEvent, SetReply,
    View, WriteOptions,
};
use mixprops_schema::Codec;

use super::{ClientError, Events, RemoteNamespace};

/// A namespace whose records are `T`s, with defaults filled in: [`mixprops::Typed`] over the socket.
///
/// `T` may have just some of the namespace's top-level fields; the others are neither read nor
/// written. If it has a secret one, reading needs the capability for secrets.
pub struct RemoteTyped<T> {
    namespace: RemoteNamespace,
    pub(super) codec: Arc<Codec<T>>,
    pub(super) cause: Option<String>,
}

impl RemoteNamespace {
    /// The same namespace with its records as `T`s. It asks the daemon for its schema.
    pub async fn typed<T: Property>(self) -> Result<RemoteTyped<T>, ClientError> {
        let mut shown = None;
        for view in [View::Full, View::Public] {
            if let Some(description) = unless(ErrorCode::AuthDenied, self.describe(view).await)? {
                shown = Some((view, description));
                break;
            }
        }
        Ok(RemoteTyped {
            codec: Arc::new(Codec::described(&self.qualified_name(), shown)?),
            namespace: self,
            cause: None,
        })
    }
}

impl<T: Property> RemoteTyped<T> {
    /// A handle whose writes give `cause` as their reason in the history.
    #[must_use]
    pub fn with_cause(&self, cause: impl Into<String>) -> Self {
        Self {
            cause: Some(cause.into()),
            ..self.clone()
        }
    }

    /// The same namespace, with all of its verbs.
    pub fn untyped(&self) -> &RemoteNamespace {
        &self.namespace
    }

    /// The record at `key`, if there is one. A singleton's key is `""`.
    pub async fn get(&self, key: &str) -> Result<Option<T>, ClientError> {
        let Some((stored, _)) = self.read(key).await? else {
            return Ok(None);
        };
        Ok(Some(self.codec.decode(key, &stored)?))
    }

    /// Every record, in key order.
    pub async fn list(&self) -> Result<Vec<T>, ClientError> {
        let (_, records) = self.read_all().await?;
        let decoded = records
            .iter()
            .map(|it| Ok(self.codec.decode(&it.key, &it.fields)?));
        decoded.collect()
    }

    /// Stores every field of `record` under its primary key.
    pub async fn set(&self, record: &T) -> Result<SetReply, ClientError> {
        self.set_with(record, &WriteOptions::default()).await
    }

    /// As [`set`](Self::set), with an `if_version` or a `cause`.
    pub async fn set_with(
        &self,
        record: &T,
        options: &WriteOptions,
    ) -> Result<SetReply, ClientError> {
        let options = options.for_struct(self.cause.as_ref());
        let options = options.map_err(|error| ClientError::Invalid(error.to_string()))?;
        let (key, mut merge) = self.codec.plan_set(record)?;
        if self.codec.depends_on_stored(&merge) {
            let stored = self.read(&key).await?;
            self.codec
                .fit_to_stored(&mut merge, stored.as_ref().map(|(fields, _)| fields));
        }
        self.namespace.set_with(&key, merge, &options).await
    }

    /// Changes a record, and writes only what differs. If another write or a hand edit gets in
    /// first, `change` runs again on the new record.
    ///
    /// A singleton that has no record starts from its defaults; in a collection that is
    /// [`NotFound`](ErrorCode::NotFound).
    pub async fn update(
        &self,
        key: &str,
        mut change: impl FnMut(&mut T),
    ) -> Result<SetReply, ClientError> {
        // No read gives the version of a tombstone; only the refusal of a write does.
        let mut if_vacant = self.options().if_version(0);
        loop {
            let (stored, options) = self.read(key).await?.unzip();
            let merge = self.codec.plan_update(key, stored.as_ref(), &mut change)?;
            let (options, nseq) = match options {
                Some(options) => (options, None),
                None => (if_vacant.clone(), Some(self.nseq().await?)),
            };
            match self.namespace.set_with(key, merge, &options).await {
                Err(ClientError::Refused(stale)) if stale.code() == ErrorCode::VersionMismatch => {
                    // If the version is that of a record which is then deleted, `read_at` tells.
                    if let Some((version, nseq)) = stale.current_version().zip(nseq) {
                        (if_vacant.if_version, if_vacant.read_at) = (Some(version), Some(nseq));
                    }
                }
                outcome => return outcome,
            }
        }
    }

    /// Removes a record.
    pub async fn delete(&self, key: &str) -> Result<DeleteReply, ClientError> {
        self.namespace.delete_with(key, &self.options()).await
    }

    /// Every change from now on, by a write or by hand.
    pub async fn watch(&self) -> Result<Events<RecordEvent>, ClientError> {
        self.namespace.watch(None).await
    }

    /// The record at `key`, and the options of a write that is refused once that has changed.
    pub(super) async fn read(&self, key: &str) -> Result<Option<(Map, WriteOptions)>, ClientError> {
        let own_fields = GetOptions::default().fields(self.codec.paths_to_read());
        let reply = self.namespace.get_with(key, &own_fields).await;
        // The namespace was found when the handle was made, so only the record can be missing.
        let Some(reply) = unless(ErrorCode::NotFound, reply)? else {
            return Ok(None);
        };
        let mut options = self.options().if_version(reply.version);
        options.read_at = Some(reply.nseq);
        let no_fields = || ClientError::Protocol("the daemon sent a record without fields".into());
        Ok(Some((reply.fields.ok_or_else(no_fields)?, options)))
    }

    /// Every record, and the `nseq` that the first page reflects.
    pub(super) async fn read_all(&self) -> Result<(u64, Vec<ListedRecord>), ClientError> {
        let names = self.codec.paths_to_read();
        let mut options = ListOptions::default().fields(names).limit(1000);
        let mut records = Vec::new();
        loop {
            let page = self.namespace.list(&options).await?;
            records.extend(page.records);
            match page.next_cursor {
                Some(cursor) => options = options.cursor(cursor),
                None => return Ok((page.nseq, records)),
            }
        }
    }

    async fn nseq(&self) -> Result<u64, ClientError> {
        Ok(self.namespace.list(&ListOptions::default()).await?.nseq)
    }

    fn options(&self) -> WriteOptions {
        let mut options = WriteOptions::default();
        options.cause = self.cause.clone();
        options
    }
}

/// The reply, or `None` if the refusal has this code.
pub(super) fn unless<R>(
    code: ErrorCode,
    outcome: Result<R, ClientError>,
) -> Result<Option<R>, ClientError> {
    match outcome {
        Err(error) if error.code() == Some(code) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl<T> Clone for RemoteTyped<T> {
    fn clone(&self) -> Self {
        Self {
            namespace: self.namespace.clone(),
            codec: self.codec.clone(),
            cause: self.cause.clone(),
        }
    }
}

impl<T> fmt::Debug for RemoteTyped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteTyped").field(&self.namespace).finish()
    }
}
