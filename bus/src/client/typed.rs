//! A daemon's namespace, with its records as the caller's structs.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use mixdata::{Map, Value};
use mixprops::{
    DeleteReply, ErrorCode, Field, GetOptions, ListOptions, Property, RecordEvent, SetReply, View,
    WriteOptions,
};
use mixprops_schema::{Schema, key_text};

use super::{ClientError, Events, RemoteNamespace};

/// A namespace whose records are `T`s, with defaults filled in: [`mixprops::Typed`] over the socket.
///
/// `T` may have just some of the namespace's top-level fields; the others are neither read nor written. If it
/// has a secret one, reading needs the capability for secrets.
pub struct RemoteTyped<T> {
    namespace: RemoteNamespace,
    /// The daemon's schema as far as it may be seen, then `T`'s own. Defaults come in that order.
    schemas: Arc<[Schema; 2]>,
    record: PhantomData<fn() -> T>,
}

impl RemoteNamespace {
    /// The same namespace with its records as `T`s. It asks the daemon for its defaults.
    pub async fn typed<T: Property>(self) -> Result<RemoteTyped<T>, ClientError> {
        let own = Schema::of::<T>();
        let described = match self.describe(View::Public).await {
            Ok(description) if description.primary_key_field.as_deref() != own.primary_key() => {
                return Err(ClientError::Invalid(
                    "the namespace and the struct have different primary keys".into(),
                ));
            }
            Ok(description) => description.fields,
            Err(error) if error.code() == Some(ErrorCode::AuthDenied) => Vec::new(),
            Err(error) => return Err(error),
        };
        let shared = described
            .into_iter()
            .filter(|field| own.field(field.name()).is_some());
        let daemons = Schema::new(own.cardinality().clone(), shared);
        if let Some(misfit) = daemons.check_members(own.fields()).first() {
            return Err(ClientError::Invalid(misfit.to_string()));
        }
        Ok(RemoteTyped {
            namespace: self,
            schemas: Arc::new([daemons, own]),
            record: PhantomData,
        })
    }
}

impl<T: Property> RemoteTyped<T> {
    /// The same namespace, with all of its verbs.
    pub fn untyped(&self) -> &RemoteNamespace {
        &self.namespace
    }

    /// The record at `key`, if there is one. A singleton's key is `""`.
    pub async fn get(&self, key: &str) -> Result<Option<T>, ClientError> {
        match self.fetch(key).await {
            Err(error) if error.code() == Some(ErrorCode::NotFound) => Ok(None),
            fetched => self.decode(fetched?.0).map(Some),
        }
    }

    /// Every record, in key order.
    pub async fn list(&self) -> Result<Vec<T>, ClientError> {
        let mut options = ListOptions::default().fields(self.names()).limit(1000);
        let mut records = Vec::new();
        loop {
            let page = self.namespace.list(&options).await?;
            for listed in page.records {
                records.push(self.decode(listed.fields)?);
            }
            match page.next_cursor {
                Some(cursor) => options = options.cursor(cursor),
                None => return Ok(records),
            }
        }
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
        (options.check_for_struct()).map_err(|error| ClientError::Invalid(error.to_string()))?;
        let fields = self
            .own()
            .merge_to_store(self.own().fields(), encode(record)?);
        let key = T::PRIMARY_KEY
            .and_then(|name| fields.get(name))
            .map(key_text);
        self.namespace
            .set_with(&key.unwrap_or_default(), fields, options)
            .await
    }

    /// Changes a record that exists, and writes only what differs. If another write or a
    /// hand edit gets in first, `change` runs again on the new record.
    pub async fn update(
        &self,
        key: &str,
        mut change: impl FnMut(&mut T),
    ) -> Result<SetReply, ClientError> {
        loop {
            let (stored, version) = self.fetch(key).await?;
            let mut record = self.decode(stored.clone())?;
            let before = encode(&record)?;
            change(&mut record);
            let merge = self
                .own()
                .merge_to_update(&stored, &before, encode(&record)?);
            match self
                .namespace
                .set_with(key, merge, &WriteOptions::default().if_version(version))
                .await
            {
                Err(error) if error.code() == Some(ErrorCode::VersionMismatch) => {}
                outcome => return outcome,
            }
        }
    }

    /// Removes a record.
    pub async fn delete(&self, key: &str) -> Result<DeleteReply, ClientError> {
        self.namespace.delete(key).await
    }

    /// Every change from now on, by a write or by hand.
    pub async fn watch(&self) -> Result<Events<RecordEvent>, ClientError> {
        self.namespace.watch(None).await
    }

    async fn fetch(&self, key: &str) -> Result<(Map, u64), ClientError> {
        let reply = self
            .namespace
            .get_with(key, &GetOptions::default().fields(self.names()))
            .await?;
        Ok((reply.fields.unwrap_or_default(), reply.version))
    }

    fn own(&self) -> &Schema {
        &self.schemas[1]
    }

    fn names(&self) -> Vec<&str> {
        self.own().fields().iter().map(Field::name).collect()
    }

    fn decode(&self, mut fields: Map) -> Result<T, ClientError> {
        fields.retain(|name, _| self.own().field(name).is_some());
        self.schemas
            .iter()
            .for_each(|schema| schema.fill_defaults(&mut fields));
        T::deserialize(&fields).map_err(|error| {
            // Deeper steps of the path, and the message of a hand-written impl, may hold a secret.
            let field: mixdata::Path = error.path().segments().iter().take(1).cloned().collect();
            ClientError::Protocol(match field.is_root() {
                true => format!("a record does not fit the struct: {}", error.message()),
                false => format!("the field {field} of a record does not fit the struct"),
            })
        })
    }
}

fn encode<T: Property>(record: &T) -> Result<Map, ClientError> {
    match mixdata::to_value(record) {
        Ok(Value::Map(fields)) => Ok(fields),
        Ok(_) => Err(ClientError::Invalid(
            "the record does not serialize as a map".into(),
        )),
        Err(error) => Err(ClientError::Invalid(format!(
            "cannot send the record: {}",
            error.message()
        ))),
    }
}

impl<T> Clone for RemoteTyped<T> {
    fn clone(&self) -> Self {
        Self {
            namespace: self.namespace.clone(),
            schemas: self.schemas.clone(),
            record: PhantomData,
        }
    }
}

impl<T> fmt::Debug for RemoteTyped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteTyped").field(&self.namespace).finish()
    }
}
