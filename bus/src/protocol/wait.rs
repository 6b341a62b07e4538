//! The verb that is answered once `on_change` has run.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use mixprops::{Error, Result, Service};
use serde_json::json;
use tokio::time::timeout;

use super::reply::reply;
use super::verbs::written_namespace;
use super::watches::EventStream;
use super::{Message, params};

const DEFAULT_TIMEOUT_MS: u64 = 60_000;

pub(super) fn start(service: &Service, request: &Message) -> Result<EventStream> {
    let (name, nseq) = (
        written_namespace(request)?,
        params::number(request, "nseq")?,
    );
    let patience = params::number(request, "timeout_ms")?.unwrap_or(DEFAULT_TIMEOUT_MS);
    let patience = Duration::from_millis(patience);
    let (namespace, own) = (service.namespace(name)?, service.name().to_owned());
    // Only what the reply repeats is kept meanwhile.
    let echoed = ["command", "id"]
        .iter()
        .fold(Message::new(), |echoed, &name| {
            echoed.with(name, request.header(name).unwrap_or_default().to_owned())
        });
    let answer = async move {
        let outcome = timeout(patience, namespace.wait_applied_async(nseq)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(Error::not_applied_within(patience)));
        let body = json!({"namespace": namespace.name(), "applied": true}).to_string();
        reply(&echoed, &own, outcome.map(|()| body))
    };
    Ok(answer.into_stream().boxed())
}
