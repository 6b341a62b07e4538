//! Which code answers a request, and on which thread.

use std::sync::Arc;

use mixprops::{Error, ErrorCode, Peer, Result, Service};

use super::bodies::EventBodies;
use super::jobs::Lane;
use super::reply::{MAX_ECHO_BYTES, Reply, invalid};
use super::watches::{self, Feed, Started};
use super::{Stop, meta, params, verbs};
use crate::Message;

const MAX_WATCHES: usize = 128;

/// Reading a larger body would hold up the runtime's thread.
const INLINE_BODY_BYTES: usize = 16 << 10;

/// A service as one peer sees it.
pub(super) struct Session {
    pub(super) service: Service,
    pub(super) peer: Peer,
    pub(super) stop: Stop,
    pub(super) bodies: Arc<EventBodies>,
}

/// A verb that gives the body of its reply.
pub(super) type Verb = fn(&Service, &Message) -> Result<String>;

/// What to do about a request. `String`s are the reply.
pub(super) enum Action {
    Reply(String),
    Watch(String, Feed),
    /// The verb may take long, so it runs off the runtime.
    Defer(Verb, Lane),
}

impl Session {
    /// `watches` is how many the connection has already.
    pub(super) fn dispatch(&self, text: &str, watches: usize) -> Action {
        let request = match Message::parse(text) {
            Ok(request) => request,
            Err(malformed) => {
                return Action::Reply(
                    self.reply(&malformed.readable, Err(invalid(malformed.to_string()))),
                );
            }
        };
        match self.route(&request, watches) {
            Ok(Action::Reply(body)) => Action::Reply(self.reply(&request, Ok(body))),
            Ok(Action::Watch(body, feed)) => Action::Watch(self.reply(&request, Ok(body)), feed),
            Ok(deferred) => deferred,
            Err(error) => Action::Reply(self.reply(&request, Err(error))),
        }
    }

    /// The reply to a deferred request, with the outcome that `verb` gives.
    pub(super) fn finish(
        &self,
        text: &str,
        verb: impl FnOnce(&Service, &Message) -> Result<String>,
    ) -> String {
        let request = Message::parse(text).unwrap_or_default();
        self.reply(&request, verb(&self.service, &request))
    }

    /// The refusal of what cannot be read as a request at all.
    pub(super) fn refuse(&self, reason: String) -> String {
        self.reply(&Message::new(), Err(invalid(reason)))
    }

    fn reply(&self, request: &Message, outcome: Result<String>) -> String {
        Reply::to(request, self.service.name()).of(outcome)
    }

    /// As `dispatch`, with a body in place of each reply.
    fn route(&self, request: &Message, watches: usize) -> Result<Action> {
        let service = &self.service;
        let command = required(request, "command")?;
        required(request, "id")?;
        let write = |verb| {
            let namespace = request.header("namespace").unwrap_or_default();
            Ok(Action::Defer(
                verb,
                Lane::Record(namespace.into(), params::key(request).into()),
            ))
        };
        let watch = |start: &dyn Fn(&Service, &Message) -> Result<Started>| {
            if watches >= MAX_WATCHES {
                let message = format!("the connection is at its limit of {MAX_WATCHES} watches");
                return Err(Error::new(ErrorCode::Unavailable, message));
            }
            start(service, request).map(|(body, feed)| Action::Watch(body, feed))
        };
        let verb = command
            .strip_prefix(service.name())
            .and_then(|rest| rest.strip_prefix(".props."));
        match (command, verb.unwrap_or_default()) {
            (_, "get") if request.body().len() > INLINE_BODY_BYTES => {
                Ok(Action::Defer(verbs::get, Lane::Reading))
            }
            (_, "get") => verbs::get(service, request).map(Action::Reply),
            (_, "describe") => verbs::describe(service, request).map(Action::Reply),
            (_, "list") => Ok(Action::Defer(verbs::list, Lane::Reading)),
            (_, "set") => write(verbs::set),
            (_, "delete") => write(verbs::delete),
            (_, "validate") => write(verbs::validate),
            (_, "watch") => {
                watch(&|service, request| watches::watch(service, request, self.bodies.clone()))
            }
            (_, "audit.watch") => watch(&watches::audit),
            ("topic.subscribe", _) => watch(&watches::subscribe),
            ("HELP", _) => Ok(Action::Reply(meta::help(service))),
            ("INFO", _) => Ok(Action::Reply(meta::info(service))),
            ("QUIT", _) => meta::quit(self).map(Action::Reply),
            _ => {
                let message = format!(
                    "this is the service {}, which has no command {command:?}",
                    service.name()
                );
                Err(Error::new(ErrorCode::NotFound, message))
            }
        }
    }
}

fn required<'a>(request: &'a Message, name: &str) -> Result<&'a str> {
    let value = request
        .header(name)
        .filter(|value| (1..=MAX_ECHO_BYTES).contains(&value.len()));
    value.ok_or_else(|| {
        invalid(format!(
            "the request needs the header `{name}`, of 1 to {MAX_ECHO_BYTES} bytes"
        ))
    })
}
