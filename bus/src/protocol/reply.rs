//! The text of replies and events.

use mixprops::{Error, ErrorCode, Result};
use serde::Serialize;

use super::{MAX_MESSAGE_BYTES, Message, json};

/// The longest `id` or `command` that is echoed. Every event of a watch repeats its id.
pub(super) const MAX_ECHO_BYTES: usize = 256;

/// Leaves room in a message for the headers of a reply.
pub(super) const MAX_REPLY_BODY_BYTES: usize = MAX_MESSAGE_BYTES - (4 << 10);

/// A broker passes each message on as one frame, of at most this size less its own headers.
pub(crate) const MAX_BROKER_REPLY_BYTES: usize = (8 << 20) - (4 << 10);

/// The reply of `service` to `request`, with the body or the error in `outcome`.
pub(crate) fn reply(request: &Message, service: &str, outcome: Result<String>) -> String {
    let mut head = Message::new().with("type", "response");
    for name in ["command", "id"] {
        if let Some(value) = request.header(name).filter(|it| it.len() <= MAX_ECHO_BYTES) {
            head = head.with(name, value);
        }
    }
    let head = head.with("from", service);
    match outcome {
        Ok(body) => head.with("rc", "0").with_body(body).text(),
        Err(error) => refusal(head, &error),
    }
}

/// What comes before the body in each event of one watch on one topic.
pub(super) struct EventHead {
    message: Message<'static>,
    text: String,
}

impl EventHead {
    pub(super) fn new(topic: String, watch: &Message, service: &str) -> Self {
        let watch_id = watch.header("id").unwrap_or_default();
        let message = Message::new()
            .with("type", "event")
            .with("command", topic)
            .with("reply-to", watch_id.to_owned())
            .with("from", service.to_owned());
        let text = message.text();
        Self { message, text }
    }

    pub(super) fn event(&self, body: &impl Serialize) -> String {
        self.with_body(&json(body))
    }

    pub(super) fn with_body(&self, json: &str) -> String {
        [&self.text, json].concat()
    }

    /// The last message of the watch.
    pub(super) fn ending(&self, error: &Error) -> String {
        refusal(self.message.clone(), error)
    }
}

fn refusal(head: Message, error: &Error) -> String {
    let head = head.with("rc", error.code().rc().to_string());
    head.with_body(json(error)).text()
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::ValidationError, message)
}
