//! The verbs of one namespace, with the library's own options and replies.

use std::time::Duration;

use mixdata::{Map, Path, Value};
use mixprops::{
    ApplyOptions, ApplyReply, AuditEvent, DeleteReply, Description, ExportOptions, ExportReply,
    GetOptions, GetReply, ListOptions, ListReply, Op, RecordEvent, SetReply, TransactOptions,
    TransactReply, ValidateReply, View, WriteOptions,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Client, ClientError, Events, Request};

/// A namespace of a daemon, with records as maps: [`mixprops::Namespace`] over the socket.
#[derive(Clone, Debug)]
pub struct RemoteNamespace {
    client: Client,
    service: String,
    name: String,
}

impl Client {
    /// The namespace `name` of `service`. Whether it exists shows with the first request.
    pub fn namespace(
        &self,
        service: impl Into<String>,
        name: impl Into<String>,
    ) -> RemoteNamespace {
        RemoteNamespace {
            client: self.clone(),
            service: service.into(),
            name: name.into(),
        }
    }
}

impl RemoteNamespace {
    /// A record, without its secret fields. A singleton's key is `""`.
    pub async fn get(&self, key: &str) -> Result<GetReply, ClientError> {
        self.get_with(key, &GetOptions::default()).await
    }

    /// Some fields of a record, or one value in it.
    pub async fn get_with(&self, key: &str, options: &GetOptions) -> Result<GetReply, ClientError> {
        let request = self
            .keyed("get", key, options.field_path.as_ref())
            .optional_header("defaults", options.defaults.then_some(true));
        let request = with_query(request, options.fields.clone(), None);
        self.client.request(request).await
    }

    /// One page of records.
    pub async fn list(&self, options: &ListOptions) -> Result<ListReply, ClientError> {
        let request = self
            .verb("list")
            .optional_header("cursor", options.cursor.as_ref())
            .optional_header("limit", options.limit)
            .optional_header("defaults", options.defaults.then_some(true));
        let request = with_query(request, options.fields.clone(), options.filter.clone());
        self.client.request(request).await
    }

    /// All records at one moment, in the layout of a record file. They must fit in one message.
    pub async fn export(&self, options: &ExportOptions) -> Result<ExportReply, ClientError> {
        let request = self
            .verb("export")
            .optional_header("secrets", options.secrets.then_some(true))
            .optional_header("defaults", options.defaults.then_some(true));
        self.client.request(request).await
    }

    /// Merges `fields` into the record, which it creates if need be. A nil unsets a field.
    pub async fn set(&self, key: &str, fields: impl Into<Value>) -> Result<SetReply, ClientError> {
        self.set_with(key, fields, &WriteOptions::default()).await
    }

    /// Sets a record, some of its fields or one value in it.
    pub async fn set_with(
        &self,
        key: &str,
        body: impl Into<Value>,
        options: &WriteOptions,
    ) -> Result<SetReply, ClientError> {
        let request = self.write("set", key, options).body(&body.into());
        self.client.request(request).await
    }

    /// All that [`set_with`](Self::set_with) would find wrong. It writes nothing.
    pub async fn validate(
        &self,
        key: &str,
        body: impl Into<Value>,
        options: &WriteOptions,
    ) -> Result<ValidateReply, ClientError> {
        let request = self.write("validate", key, options).body(&body.into());
        self.client.request(request).await
    }

    /// Removes a record.
    pub async fn delete(&self, key: &str) -> Result<DeleteReply, ClientError> {
        self.delete_with(key, &WriteOptions::default()).await
    }

    /// Removes a record, with an `if_version` or a `cause`.
    pub async fn delete_with(
        &self,
        key: &str,
        options: &WriteOptions,
    ) -> Result<DeleteReply, ClientError> {
        let request = self.write("delete", key, options);
        self.client.request(request).await
    }

    /// As [`mixprops::Namespace::wait_applied`].
    pub async fn wait_applied(
        &self,
        nseq: Option<u64>,
        timeout: Duration,
    ) -> Result<(), ClientError> {
        let request = self
            .verb("wait")
            .optional_header("nseq", nseq)
            .header("timeout_ms", timeout.as_millis().min(u64::MAX.into()));
        self.client.request::<Value>(request).await.map(drop)
    }

    /// Makes all of `ops` in one commit, or none. See [`mixprops::Namespace::transact`].
    pub async fn transact(
        &self,
        ops: impl IntoIterator<Item = Op>,
    ) -> Result<TransactReply, ClientError> {
        self.transact_with(ops, &TransactOptions::default()).await
    }

    /// As [`transact`](Self::transact), with a cause or a condition, or as a dry run.
    pub async fn transact_with(
        &self,
        ops: impl IntoIterator<Item = Op>,
        options: &TransactOptions,
    ) -> Result<TransactReply, ClientError> {
        let request = self
            .transaction("transact", options)
            .body(&Op::to_body(ops));
        self.client.request(request).await
    }

    /// Moves a record to a key that has none. In a file it keeps its place and its comments.
    pub async fn rename(&self, key: &str, to: &str) -> Result<TransactReply, ClientError> {
        self.transact([Op::rename(key, to)]).await
    }

    /// Makes the records as `entries` have them. See [`mixprops::Namespace::apply`].
    pub async fn apply(
        &self,
        entries: impl Into<Map>,
        options: &ApplyOptions,
    ) -> Result<ApplyReply, ClientError> {
        let request = self
            .transaction("apply", &options.transaction)
            .optional_header("prune", options.prune.then_some(true))
            .optional_header("diff", options.diff.then_some(true))
            .body(&entries.into().into());
        self.client.request(request).await
    }

    /// The schema.
    pub async fn describe(&self, view: View) -> Result<Description, ClientError> {
        let request = self.verb("describe").header("view", view);
        self.client.request(request).await
    }

    /// Every change from now on; with `since`, every one after that `nseq`.
    pub async fn watch(&self, since: Option<u64>) -> Result<Events<RecordEvent>, ClientError> {
        self.follow("watch", since).await
    }

    /// As [`watch`](Self::watch), with the digest of each change.
    pub async fn audit(&self, since: Option<u64>) -> Result<Events<AuditEvent>, ClientError> {
        self.follow("audit.watch", since).await
    }

    async fn follow<E: DeserializeOwned>(
        &self,
        verb: &str,
        since: Option<u64>,
    ) -> Result<Events<E>, ClientError> {
        #[derive(Deserialize)]
        struct Replay<E> {
            observed_nseq: u64,
            events: Vec<E>,
        }
        let request = self.verb(verb).optional_header("since_nseq", since);
        let (replay, mut live): (Replay<E>, _) = self.client.subscribe(request).await?;
        (live.replayed, live.caught_up) = (replay.events.into(), Some(replay.observed_nseq));
        Ok(live)
    }

    pub(super) fn qualified_name(&self) -> String {
        format!("{}.{}", self.service, self.name)
    }

    fn verb(&self, verb: &str) -> Request {
        Request::new([&self.service, ".props.", verb].concat()).header("namespace", &self.name)
    }

    fn keyed(&self, verb: &str, key: &str, field_path: Option<&Path>) -> Request {
        let field_path = field_path.map(|path| serde_json::json!(path));
        self.verb(verb)
            .header("key", key)
            .optional_header("field_path", field_path)
    }

    fn transaction(&self, verb: &str, options: &TransactOptions) -> Request {
        self.verb(verb)
            .optional_header("if_nseq", options.if_nseq)
            .optional_header("read_at", options.read_at)
            .optional_header("dry_run", options.dry_run.then_some(true))
            .optional_header("cause", options.cause.as_ref())
            .in_parts()
    }

    fn write(&self, verb: &str, key: &str, options: &WriteOptions) -> Request {
        self.keyed(verb, key, options.field_path.as_ref())
            .optional_header("if_version", options.if_version)
            .optional_header("read_at", options.read_at)
            .optional_header("merge", options.replace.then_some(false))
            .optional_header("by_path", options.by_path.then_some(true))
            .optional_header("cause", options.cause.as_ref())
    }
}

fn with_query(request: Request, fields: Option<Vec<String>>, filter: Option<Map>) -> Request {
    let mut query = Map::from([("fields", Value::from(fields)), ("filter", filter.into())]);
    query.retain(|_, value| !value.is_nil());
    match query.is_empty() {
        true => request,
        false => request.body(&query.into()),
    }
}
