//! One registered connection to the broker.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::SelectAll;
use mixdata::Value;
use mixprops::{Error, ErrorCode, Service};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::{Instant, MissedTickBehavior};
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::caller::{self, Principals};
use super::topics::{Topics, name_command};
use super::uplink::{PATIENCE, Uplink, refusal_in};
use crate::protocol::{
    EventBodies, EventStream, FLAT_TOPIC, MAX_BROKER_REPLY_BYTES, Message, Routed, Session,
    Subscription, json, replay_too_large,
};
use crate::transport::Stop;
use crate::transport::admission::WORKERS_PER_USER;
use crate::transport::jobs::Jobs;
use crate::transport::workers::Workers;

/// What the broker tells a service of its own accord.
const NOTICES: [&str; 3] = ["noded.admit.challenge", "topic.active", "topic.idle"];
/// Stands for the id of a request that has none, and so wants no answer.
const UNANSWERED: &str = "mixprops-unanswered";
const MAX_GRANTS_AWAITED: usize = 128;
const MAX_WATCH_REQUEST_BYTES: usize = 64 << 10;
/// Also the least time between two publications of the flat tree.
const TICK: Duration = Duration::from_secs(1);

/// A watch whose grant the broker has yet to confirm.
struct AwaitedGrant {
    session: Arc<Session>,
    request: Utf8Bytes,
    deadline: Instant,
}

pub(super) struct Link {
    service: Service,
    uplink: Uplink,
    principals: Principals,
    topics: Topics,
    bodies: Arc<EventBodies>,
    jobs: Jobs,
    later_replies: SelectAll<EventStream>,
    grants: HashMap<String, AwaitedGrant>,
    early: Vec<Utf8Bytes>,
    has_warned: bool,
}

impl Link {
    pub(super) fn new(
        service: &Service,
        uplink: Uplink,
        principals: Principals,
        topics: Topics,
        workers: Arc<Workers>,
        early: Vec<Utf8Bytes>,
    ) -> Self {
        Self {
            service: service.clone(),
            uplink,
            principals,
            topics,
            bodies: Arc::default(),
            jobs: Jobs::new(Arc::new(Semaphore::new(WORKERS_PER_USER)), workers),
            later_replies: SelectAll::new(),
            grants: HashMap::new(),
            early,
            has_warned: false,
        }
    }

    /// Serves until the broker is lost or `stop` is requested, and then finishes its requests.
    pub(super) async fn run(mut self, stop: &Stop) -> io::Result<()> {
        let outcome = tokio::select! {
            lost = self.serve() => lost,
            () = stop.requested() => Ok(()),
        };
        let mut is_listening = outcome.is_ok();
        while let Some(reply) = self.jobs.next_reply().await {
            is_listening = is_listening && self.answer(reply).await.is_ok();
        }
        outcome
    }

    async fn serve(&mut self) -> io::Result<()> {
        for text in std::mem::take(&mut self.early) {
            self.receive(text).await?;
        }
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                text = self.uplink.receive(), if self.jobs.have_room() => self.receive(text?).await?,
                Some(reply) = self.jobs.next_reply() => self.answer(reply).await?,
                Some(reply) = self.later_replies.next() => self.answer(reply).await?,
                event = self.topics.next() => drop(self.uplink.ask(self.service.name(), event).await?),
                _ = ticks.tick() => self.tend().await?,
            }
        }
    }

    async fn tend(&mut self) -> io::Result<()> {
        if let Some(world) = self.topics.world() {
            self.uplink.ask(self.service.name(), world).await?;
        }
        if !self.jobs.have_room() {
            self.uplink.excuse_silence();
            self.grants
                .values_mut()
                .for_each(|grant| grant.deadline = Instant::now() + PATIENCE);
        }
        let overdue = Vec::from_iter(
            self.grants
                .extract_if(|_, grant| grant.deadline < Instant::now()),
        );
        for (_, grant) in overdue {
            self.conclude(grant, Some("it did not answer".into()))
                .await?;
        }
        self.uplink.probe().await
    }

    async fn receive(&mut self, text: Utf8Bytes) -> io::Result<()> {
        let Some(message) = caller::genuine(&text) else {
            return Ok(());
        };
        if message.header("type") == Some("response") {
            return match message.header("id").and_then(|id| self.grants.remove(id)) {
                Some(grant) => self.conclude(grant, refusal_in(&message)).await,
                None => {
                    if let Some(why) = refusal_in(&message).filter(|_| !self.has_warned) {
                        self.has_warned = true;
                        tracing::warn!("the broker refused to publish an event: {why}");
                    }
                    Ok(())
                }
            };
        }
        if message.header("topic").is_some()
            || message
                .header("command")
                .is_none_or(|it| NOTICES.contains(&it))
        {
            return Ok(());
        }
        let peer = caller::peer(&text, self.principals);
        let session = Arc::new(Session::new(&self.service, peer, self.bodies.clone()));
        let request = match message.header("id") {
            Some(_) => text.clone(),
            None => text
                .replacen('\n', &format!("\nid: {UNANSWERED}\n"), 1)
                .into(),
        };
        let refusal = match (session.subscription(&message), caller::name(&text)) {
            (Ok(None), _) => return self.dispatch(session, request).await,
            (Err(error), _) => error,
            (Ok(Some(_)), None) => Error::new(
                ErrorCode::AuthDenied,
                "only a caller with a registered name can watch",
            ),
            _ if self.grants.len() >= MAX_GRANTS_AWAITED
                || request.len() > MAX_WATCH_REQUEST_BYTES =>
            {
                Error::new(
                    ErrorCode::Unavailable,
                    "too many or too large watches are waiting for the broker",
                )
            }
            (Ok(Some(wanted)), Some(name)) => {
                return self.ask_for_grant(session, request, wanted, name).await;
            }
        };
        self.answer(self.refusal(&message, refusal)).await
    }

    async fn dispatch(&mut self, session: Arc<Session>, request: Utf8Bytes) -> io::Result<()> {
        match session.dispatch(&request, self.later_replies.len()) {
            Routed::Reply(reply) => return self.answer(reply).await,
            Routed::Watch(reply, _) => return self.answer(self.as_watch_reply(reply)).await,
            Routed::Later(reply) => self.later_replies.push(reply),
            Routed::Defer(verb, lane) => self.jobs.add(session, verb, lane, request),
            // The session refuses a broker's callers both parts and `QUIT`.
            Routed::Held | Routed::Joined(_) | Routed::Quit(_) => {}
        }
        Ok(())
    }

    async fn ask_for_grant(
        &mut self,
        session: Arc<Session>,
        request: Utf8Bytes,
        wanted: Subscription,
        caller: &str,
    ) -> io::Result<()> {
        let own = self.service.name();
        let grant = Message::new()
            .with("command", "noded.props.subscribe_grant")
            .with("topic", format!("{own}.props.{}", wanted.topic))
            .with("target_peer", caller)
            .with("namespace", wanted.namespace);
        let id = self.uplink.ask(own, grant).await?;
        self.grants.insert(
            id,
            AwaitedGrant {
                session,
                request,
                deadline: Instant::now() + PATIENCE,
            },
        );
        Ok(())
    }

    /// Only now is the replay read, so that it meets the live events with no gap.
    async fn conclude(
        &mut self,
        AwaitedGrant {
            session, request, ..
        }: AwaitedGrant,
        refusal: Option<String>,
    ) -> io::Result<()> {
        let Some(why) = refusal else {
            return self.dispatch(session, request).await;
        };
        let body = json!({ "error_code": "grant_failed", "message": format!("the broker did not grant the watch: {why}") });
        let reply = session.reply(
            &Message::parse(&request).unwrap_or_default(),
            Ok(body.to_string()),
        );
        self.answer(
            Message::parse(&reply)
                .unwrap_or_default()
                .with("rc", "10")
                .text(),
        )
        .await
    }

    /// No events follow a reply here: they come on a topic.
    fn as_watch_reply(&self, reply: String) -> String {
        let message = Message::parse(&reply).unwrap_or_default();
        let mut body: Value = serde_json::from_str(message.body()).unwrap_or_default();
        match body.get_mut("events").and_then(Value::as_list_mut) {
            Some(events) => events.iter_mut().for_each(name_command),
            None => {
                body["live"] = false.into();
                body["topic"] = format!("{}.props.{FLAT_TOPIC}", self.service.name()).into();
            }
        }
        let named = message.clone().with_body(json(&body)).text();
        if named.len() <= MAX_BROKER_REPLY_BYTES {
            return named;
        }
        self.refusal(&message, replay_too_large())
    }

    fn refusal(&self, request: &Message, error: Error) -> String {
        crate::protocol::reply(request, self.service.name(), Err(error))
    }

    async fn answer(&mut self, reply: String) -> io::Result<()> {
        let message = Message::parse(&reply).unwrap_or_default();
        let reply = match message.header("id") {
            None | Some(UNANSWERED) => return Ok(()),
            _ if reply.len() <= MAX_BROKER_REPLY_BYTES => reply,
            _ => {
                let why = "the request was carried out, but its reply is larger than the broker's limit of 8 MiB";
                self.refusal(&message, Error::new(ErrorCode::ValidationError, why))
            }
        };
        self.uplink.send(reply).await
    }
}
