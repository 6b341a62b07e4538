//! Which code answers a request, and on which thread.

use std::sync::Arc;

use mixprops::{Error, ErrorCode, Peer, Result, Service};
use parking_lot::Mutex;

use super::parts::{Part, Parts};
use super::reply::{MAX_ECHO_BYTES, invalid, reply};
use super::watches::{self, AUDIT_TOPIC, EventStream, RECORD_TOPIC, Started, Subscription};
use super::{EventBodies, Malformed, Message, meta, params, verbs, wait};

const MAX_WATCHES: usize = 128;

/// Reading a larger body would hold up the runtime's thread.
const INLINE_BODY_BYTES: usize = 16 << 10;

/// A service as one peer sees it.
pub(crate) struct Session {
    service: Service,
    peer: Peer,
    bodies: Arc<EventBodies>,
    parts: Mutex<Parts>,
}

/// A verb that gives the body of its reply.
pub(crate) type Handler = fn(&Service, &Message) -> Result<String>;

/// What to do about a request. `String`s are the reply.
pub(crate) enum Routed {
    Reply(String),
    Watch(String, EventStream),
    /// The reply is the stream's only message. Waiting for it takes no thread.
    Later(EventStream),
    /// The verb may take long, so it runs off the runtime, through [`Session::finish`].
    Defer(Handler, Lane),
    /// It gets no answer: it is one itself, or a part of a request with more to come.
    Held,
    /// It was the last part of this request, which is to be dispatched in its place.
    Joined(String),
    /// Stop serving, too.
    Quit(String),
}

/// The requests in one lane run one after another, in the order of their arrival.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    /// The writes to one key of one namespace, which a client expects in order.
    Record(String, String),
    /// Long reads. Their replies are large, and only one should wait for a slow client.
    Reading,
}

impl Session {
    pub(crate) fn new(service: &Service, peer: Peer, bodies: Arc<EventBodies>) -> Self {
        Self {
            service: service.as_peer(peer.clone()),
            peer,
            bodies,
            parts: Mutex::default(),
        }
    }

    /// `watches` is how many the connection has already.
    pub(crate) fn dispatch(&self, text: &str, watches: usize) -> Routed {
        let (routed, request) = match Message::parse(text) {
            Ok(answer)
            | Err(Malformed {
                readable: answer, ..
            }) if answer.header("type") == Some("response") => return Routed::Held,
            Ok(request) => (self.route(&request, watches), request),
            Err(malformed) => (Err(invalid(malformed.to_string())), malformed.readable),
        };
        routed.unwrap_or_else(|error| Routed::Reply(self.reply(&request, Err(error))))
    }

    /// What a broker must grant before `request` is dispatched, if that is a watch of records.
    pub(crate) fn subscription(&self, request: &Message) -> Result<Option<Subscription>> {
        match self.verb_of(request.header("command").unwrap_or_default()) {
            "watch" => watches::subscription(&self.service, request, RECORD_TOPIC),
            "audit.watch" => watches::subscription(&self.service, request, AUDIT_TOPIC),
            _ => Ok(None),
        }
    }

    /// The reply to a deferred request, with the outcome that `verb` gives.
    pub(crate) fn finish(&self, text: &str, verb: Handler) -> String {
        let request = Message::parse(text).unwrap_or_default();
        self.reply(&request, verb(&self.service, &request))
    }

    /// Stops the reads whose replies nobody would get.
    pub(crate) fn hang_up(&self) {
        self.peer.hang_up();
    }

    /// The refusal of what cannot be read as a request at all.
    pub(crate) fn refuse(&self, reason: &str) -> String {
        self.reply(&Message::new(), Err(invalid(reason)))
    }

    pub(crate) fn reply(&self, request: &Message, outcome: Result<String>) -> String {
        reply(request, self.service.name(), outcome)
    }

    /// Such as `get`; empty for a command that is not of this service's properties.
    fn verb_of<'c>(&self, command: &'c str) -> &'c str {
        let own = command.strip_prefix(self.service.name());
        own.and_then(|rest| rest.strip_prefix(".props."))
            .unwrap_or_default()
    }

    fn admit_parts(&self, first: &Message) -> Result<()> {
        required(first, "id")?;
        if self.peer.is_through_broker() {
            return Err(invalid("through the broker, a request must be one message"));
        }
        if !matches!(
            self.verb_of(required(first, "command")?),
            "transact" | "apply"
        ) {
            return Err(invalid("only `transact` and `apply` may come in parts"));
        }
        self.admit_writing(first)
    }

    fn admit_writing(&self, request: &Message) -> Result<()> {
        let name = verbs::written_namespace(request)?;
        self.service.namespace(name)?.admit_writing()
    }

    fn route(&self, request: &Message, watches: usize) -> Result<Routed> {
        match self
            .parts
            .lock()
            .add(request, || self.admit_parts(request))?
        {
            Part::Unrelated => {}
            Part::Held => return Ok(Routed::Held),
            Part::Last(whole) => return Ok(Routed::Joined(whole)),
        }
        let service = &self.service;
        let command = required(request, "command")?;
        required(request, "id")?;
        let reply = |body| self.reply(request, Ok(body));
        let answer = |body| Routed::Reply(reply(body));
        let write = |verb| {
            // A broker's callers share one queue, in which a stranger must take no place.
            if self.peer.is_through_broker() {
                self.admit_writing(request)?;
            }
            let namespace = request.header("namespace").unwrap_or_default();
            let lane = Lane::Record(namespace.into(), params::key(request).into());
            Ok(Routed::Defer(verb, lane))
        };
        let require_room = || {
            if watches >= MAX_WATCHES {
                let message = format!("the connection is at its limit of {MAX_WATCHES} watches");
                return Err(Error::new(ErrorCode::Unavailable, message));
            }
            Ok(())
        };
        let watch = |start: &dyn Fn(&Service, &Message) -> Result<Started>| {
            require_room()?;
            start(service, request).map(|(body, feed)| Routed::Watch(reply(body), feed))
        };
        match (command, self.verb_of(command)) {
            (_, "get") if request.body().len() > INLINE_BODY_BYTES => {
                Ok(Routed::Defer(verbs::get, Lane::Reading))
            }
            (_, "get") => verbs::get(service, request).map(answer),
            (_, "describe") => verbs::describe(service, request).map(answer),
            (_, "list") if self.peer.is_through_broker() => {
                Ok(Routed::Defer(verbs::list_whole, Lane::Reading))
            }
            (_, "list") => Ok(Routed::Defer(verbs::list, Lane::Reading)),
            (_, "export") => Ok(Routed::Defer(verbs::export, Lane::Reading)),
            (_, "set") => write(verbs::set),
            (_, "delete") => write(verbs::delete),
            (_, "validate") => write(verbs::validate),
            (_, "wait") => {
                require_room()?;
                wait::start(service, request).map(Routed::Later)
            }
            (_, "transact") => write(verbs::transact),
            (_, "apply") => write(verbs::apply),
            (_, "watch") => {
                watch(&|service, request| watches::watch(service, request, self.bodies.clone()))
            }
            (_, "audit.watch") => watch(&watches::audit),
            ("topic.subscribe", _) if self.peer.is_through_broker() => {
                Err(invalid("send `topic.subscribe` to the broker"))
            }
            ("topic.subscribe", _) => watch(&watches::subscribe),
            ("HELP", _) => Ok(answer(meta::help(service))),
            ("INFO", _) => Ok(answer(meta::info(service))),
            ("QUIT", _) => meta::quit(&self.peer).map(reply).map(Routed::Quit),
            _ => {
                let own = service.name();
                let message =
                    format!("this is the service {own}, which has no command {command:?}");
                Err(Error::new(ErrorCode::NotFound, message))
            }
        }
    }
}

fn required<'a>(request: &'a Message, name: &str) -> Result<&'a str> {
    match request.header(name) {
        Some(value) if (1..=MAX_ECHO_BYTES).contains(&value.len()) => Ok(value),
        _ => Err(invalid(format!(
            "the request needs the header `{name}`, of 1 to {MAX_ECHO_BYTES} bytes"
        ))),
    }
}
