//! The verbs whose reply is followed by live events.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use mixprops::{ConformanceLevel, Error, ErrorCode, Result, Service, ServiceEvent, Watch};
use serde::{Serialize, Serializer};

use super::params::{self, Target};
use super::reply::MAX_REPLY_BODY_BYTES;
use super::reply::{EventHead, invalid};
use super::{EventBodies, Message};

pub(crate) const FLAT_TOPIC: &str = "changed";
pub(crate) const RECORD_TOPIC: &str = "records.changed";
pub(crate) const AUDIT_TOPIC: &str = "audit";

/// The messages of one watch. Nothing is queued: each is made when the socket has room for it.
pub(crate) type EventStream = BoxStream<'static, String>;

/// The body of the reply, and what follows it.
pub(super) type Started = (String, EventStream);

#[derive(Serialize)]
#[serde(bound = "T: Serialize")]
struct Replay<'a, T> {
    namespace: &'a str,
    observed_nseq: u64,
    #[serde(serialize_with = "one_by_one")]
    events: RefCell<&'a mut Watch<T>>,
    live: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    caught_up: Option<CaughtUp<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "event_type", rename = "caught_up")]
struct CaughtUp<'a> {
    namespace: &'a str,
    nseq: u64,
}

impl<'a, T: Serialize> Replay<'a, T> {
    fn of(namespace: &'a str, watch: &'a mut Watch<T>) -> Self {
        Self {
            namespace,
            observed_nseq: watch.caught_up().unwrap_or_default(),
            events: RefCell::new(watch),
            live: true,
            caught_up: None,
        }
    }

    /// A replay is one message. One that cannot be is refused as a window that has passed, which
    /// every client answers by listing again.
    fn body(&self) -> Result<String> {
        let mut body = Limited {
            bytes: Vec::new(),
            limit: MAX_REPLY_BODY_BYTES,
        };
        let written = serde_json::to_writer(&mut body, self).ok();
        written
            .and_then(|()| String::from_utf8(body.bytes).ok())
            .ok_or_else(replay_too_large)
    }
}

pub(crate) fn replay_too_large() -> Error {
    let message =
        "the events to replay would not fit in one message; list again and watch from there";
    Error::new(ErrorCode::ReplayWindowExceeded, message)
}

/// So that no event is made once the message is too large.
fn one_by_one<T: Serialize, S: Serializer>(
    watch: &RefCell<&mut Watch<T>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(watch.borrow_mut().replayed())
}

/// A buffer that refuses to grow past its limit.
struct Limited {
    bytes: Vec<u8>,
    limit: usize,
}

impl io::Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn watch(
    service: &Service,
    request: &Message,
    bodies: Arc<EventBodies>,
) -> Result<Started> {
    let head = |topic| props_head(service, request, topic);
    match (params::target(request)?, params::since(request)?) {
        (Target::Namespace(name), since) => {
            let namespace = service.namespace(name)?;
            let (namespace, mut watch) = (namespace.name(), namespace.watch_unmade(since)?);
            let mut reply = Replay::of(namespace, &mut watch);
            let nseq = reply.observed_nseq;
            reply.caught_up = Some(CaughtUp { namespace, nseq });
            let reply = reply.body()?;
            let (head, events) = (head(RECORD_TOPIC), watch.into_stream());
            let events = feed(head, events, move |head, event| bodies.message(head, event));
            Ok((reply, events))
        }
        (_, Some(_)) => Err(no_replay()),
        (Target::Path(path), None) => Ok(live(
            head(FLAT_TOPIC),
            service.watch_path(&path)?.into_stream(),
        )),
        (Target::Everything, None) => {
            let (flat, events) = (head(FLAT_TOPIC), service.watch_all()?.into_stream());
            let present = move |records: &EventHead, event: &ServiceEvent| match event {
                ServiceEvent::Path(_) => flat.event(event),
                _ => records.event(event),
            };
            Ok((LIVE.into(), feed(head(RECORD_TOPIC), events, present)))
        }
    }
}

pub(super) fn audit(service: &Service, request: &Message) -> Result<Started> {
    let head = props_head(service, request, AUDIT_TOPIC);
    match (params::target(request)?, params::since(request)?) {
        (Target::Namespace("*"), None) => Ok(live(head, service.audit_all()?.into_stream())),
        (Target::Namespace("*"), Some(_)) => Err(no_replay()),
        (Target::Namespace(name), since) => {
            let namespace = service.namespace(name)?;
            let mut watch = namespace.audit(since)?;
            let reply = Replay::of(namespace.name(), &mut watch).body()?;
            Ok((reply, feed(head, watch.into_stream(), EventHead::event)))
        }
        _ => Err(invalid(
            "the request needs a `namespace` header, which may be `*`",
        )),
    }
}

/// What a broker must pass to the caller of a watch.
pub(crate) struct Subscription {
    pub(crate) topic: &'static str,
    pub(crate) namespace: String,
}

/// Checks the caller's rights. `None` for the flat tree, whose topic is open to all.
pub(super) fn subscription(
    service: &Service,
    request: &Message,
    topic: &'static str,
) -> Result<Option<Subscription>> {
    params::since(request)?;
    let namespace = match params::target(request)? {
        Target::Namespace("*") => {
            return Err(invalid(
                "through the broker, watch each namespace by its name",
            ));
        }
        Target::Namespace(name) => service.namespace(name)?,
        _ => return Ok(None),
    };
    match topic {
        AUDIT_TOPIC => drop(namespace.audit(None)?),
        _ => drop(namespace.watch(None)?),
    }
    Ok(Some(Subscription {
        topic,
        namespace: namespace.name().into(),
    }))
}

pub(super) fn subscribe(service: &Service, request: &Message) -> Result<Started> {
    let missing = || invalid("the request needs a `name` header");
    let topic = request.header("name").ok_or_else(missing)?;
    let own = service.name();
    let head = EventHead::new(topic.into(), request, own);
    if topic.strip_prefix("world.") == Some(own) {
        return Ok(live(head, world(service)?));
    }
    let reserved = |verb| {
        let message = format!("the topic is reserved; use {own}.props.{verb}");
        Err(Error::new(ErrorCode::AuthDenied, message))
    };
    match topic.split_once(".props.") {
        Some((name, FLAT_TOPIC)) if name == own => {
            Ok(live(head, service.watch_path("")?.into_stream()))
        }
        Some((_, RECORD_TOPIC)) => reserved("watch"),
        Some((_, AUDIT_TOPIC)) => reserved("audit.watch"),
        _ => {
            let message = format!("the topics here are {own}.props.changed and world.{own}");
            Err(Error::new(ErrorCode::NotFound, message))
        }
    }
}

/// The whole flat tree now, and again after each run of changes.
fn world(service: &Service) -> Result<impl Stream<Item = Result<mixdata::Value>> + use<>> {
    let (service, level) = (service.clone(), service.conformance_level());
    if level < ConformanceLevel::L3 {
        let own = service.name();
        let message = format!("{own} is served at conformance level {level}, and this needs L3");
        return Err(Error::new(ErrorCode::AuthDenied, message));
    }
    let changes = service.watch_path("")?.into_stream().ready_chunks(64);
    let changes = changes.map(|run| run.into_iter().try_for_each(|change| change.map(drop)));
    let occasions = stream::iter([Ok(())]).chain(changes);
    Ok(occasions.map(move |occasion| occasion.and_then(|()| service.get_path(""))))
}

const LIVE: &str = r#"{"live":true}"#;

fn live<T: Serialize + 'static>(
    head: EventHead,
    events: impl Stream<Item = Result<T>> + Send + 'static,
) -> Started {
    (LIVE.into(), feed(head, events, EventHead::event))
}

/// A watch never just falls silent: its last message is an error.
fn feed<T>(
    head: EventHead,
    events: impl Stream<Item = Result<T>> + Send + 'static,
    present: impl Fn(&EventHead, &T) -> String + Send + 'static,
) -> EventStream {
    let closed =
        stream::once(async { Err(Error::new(ErrorCode::Unavailable, "the service has closed")) });
    let messages = events.chain(closed).scan(false, move |ended, event| {
        std::future::ready((!*ended).then(|| {
            *ended = event.is_err();
            event.map_or_else(|error| head.ending(&error), |event| present(&head, &event))
        }))
    });
    messages.boxed()
}

fn props_head(service: &Service, request: &Message, topic: &str) -> EventHead {
    let own = service.name();
    EventHead::new(format!("{own}.props.{topic}"), request, own)
}

fn no_replay() -> Error {
    invalid("`since_nseq` counts the events of one namespace, so the request must name one")
}
