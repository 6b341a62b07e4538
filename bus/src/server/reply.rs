//! The text of replies and events.

use mixprops::{Error, ErrorCode};
use serde::Serialize;

use crate::Message;

/// The longest `id` or `command` that is echoed. Every event of a watch repeats its id.
pub(super) const MAX_ECHO_BYTES: usize = 256;

/// The headers of the reply to one request.
pub(super) struct Reply<'a>(Message<'a>);

impl<'a> Reply<'a> {
    pub(super) fn to(request: &'a Message, service: &'a str) -> Self {
        let mut head = Message::new().with("type", "response");
        for name in ["command", "id"] {
            if let Some(value) = request
                .header(name)
                .filter(|value| value.len() <= MAX_ECHO_BYTES)
            {
                head = head.with(name, value);
            }
        }
        Self(head.with("from", service))
    }

    pub(super) fn of(self, outcome: Result<String, Error>) -> String {
        match outcome {
            Ok(body) => join(&head_text(&self.0.with("rc", "0")), &body),
            Err(error) => refusal(self.0, &error),
        }
    }
}

/// What comes before the body in each event of one watch on one topic.
pub(super) struct EventHead {
    message: Message<'static>,
    text: String,
}

impl EventHead {
    pub(super) fn new(topic: String, watch_id: &str, service: &str) -> Self {
        let message = Message::new()
            .with("type", "event")
            .with("command", topic)
            .with("reply-to", watch_id.to_owned())
            .with("from", service.to_owned());
        let text = head_text(&message);
        Self { message, text }
    }

    pub(super) fn event(&self, body: &impl Serialize) -> String {
        self.with_body(&json(body))
    }

    pub(super) fn with_body(&self, json: &str) -> String {
        join(&self.text, json)
    }

    /// The last message of the watch.
    pub(super) fn ending(&self, error: &Error) -> String {
        refusal(self.message.clone(), error)
    }
}

fn refusal(head: Message, error: &Error) -> String {
    let head = head.with("rc", error.code().rc().to_string());
    join(&head_text(&head), &json(error))
}

fn head_text(head: &Message) -> String {
    let mut text = String::with_capacity(128);
    // Writing to a string cannot fail.
    let _ = head.write_head(&mut text);
    text
}

fn join(head: &str, body: &str) -> String {
    [head, body].concat()
}

pub(super) fn json(body: &impl Serialize) -> String {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, body).expect("replies have string keys");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::ValidationError, message)
}
