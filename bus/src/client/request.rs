//! A request on its way out, and the body of what comes back.

use std::fmt::Display;

use mixdata::Value;
use serde::de::DeserializeOwned;

use super::ClientError;
use crate::protocol::parts::{MAX_JOINED_BYTES, MORE, too_large};
use crate::protocol::{MAX_MESSAGE_BYTES, Message, json};

/// Leaves room in a message for the headers.
const PART_BYTES: usize = MAX_MESSAGE_BYTES / 2;

/// A command with its headers and body. The client adds the `id`.
#[derive(Clone, Debug)]
pub struct Request {
    message: Message<'static>,
    /// JSON would turn an infinity or NaN into null, which unsets a field.
    all_finite: bool,
    may_split: bool,
}

impl Request {
    /// A request for a command such as `maild.props.get` or `INFO`.
    pub fn new(command: impl Into<String>) -> Self {
        Self {
            message: Message::new().with("command", command.into()),
            all_finite: true,
            may_split: false,
        }
    }

    /// Sets a header. The value may be any text.
    #[must_use]
    pub fn header(mut self, name: &'static str, value: impl Display) -> Self {
        self.message = self.message.with(name, value.to_string());
        self
    }

    /// Sets a header if there is a value for it.
    #[must_use]
    pub fn optional_header(self, name: &'static str, value: Option<impl Display>) -> Self {
        let value = value.into_iter();
        value.fold(self, |request, value| request.header(name, value))
    }

    /// Sets the body, which travels as JSON.
    #[must_use]
    pub fn body(self, body: &Value) -> Self {
        Self {
            message: self.message.with_body(json(body)),
            all_finite: is_finite(body),
            ..self
        }
    }

    /// Lets a body that is too large for one message go in parts.
    pub(super) fn in_parts(self) -> Self {
        Self {
            may_split: true,
            ..self
        }
    }

    /// The messages to send, one after another.
    pub(super) fn into_texts(self, id: u64) -> Result<Vec<String>, ClientError> {
        let mut rest = self.message.body();
        if !self.may_split || !self.all_finite || rest.len() <= PART_BYTES {
            return self.into_text(id).map(|text| vec![text]);
        }
        if rest.len() > MAX_JOINED_BYTES {
            return Err(ClientError::Invalid(too_large()));
        }
        let (mut texts, id) = (Vec::new(), id.to_string());
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            let headers = self.message.headers().filter(|_| texts.is_empty());
            let head = headers.fold(Message::new(), |head, (name, value)| head.with(name, value));
            let has_more = (!rest.is_empty()).to_string();
            texts.push(
                head.with("id", &id)
                    .with(MORE, has_more)
                    .with_body(part)
                    .text(),
            );
        }
        Ok(texts)
    }

    /// An oversized message would cost the connection, and with it other callers' requests.
    pub(super) fn into_text(self, id: u64) -> Result<String, ClientError> {
        if !self.all_finite {
            let reason = "JSON cannot carry an infinity or NaN";
            return Err(ClientError::Invalid(reason.into()));
        }
        let text = self.message.with("id", id.to_string()).text();
        if text.len() > MAX_MESSAGE_BYTES {
            let reason =
                format!("the request is larger than the limit of {MAX_MESSAGE_BYTES} bytes");
            return Err(ClientError::Invalid(reason));
        }
        Ok(text)
    }
}

fn is_finite(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().all(is_finite),
        Value::Map(map) => map.values().all(is_finite),
        scalar => scalar.as_f64().is_none_or(f64::is_finite),
    }
}

pub(super) fn parse(text: &str) -> Result<Message<'_>, ClientError> {
    Message::parse(text)
        .map_err(|malformed| ClientError::Protocol(format!("the daemon sent a {malformed}")))
}

/// The body of a reply or an event, or the refusal that it holds.
pub(super) fn outcome<T: DeserializeOwned>(message: &Message) -> Result<T, ClientError> {
    match message.header("rc") {
        None | Some("0") => decode(message.body()),
        Some(_) => Err(ClientError::Refused(decode(message.body())?)),
    }
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T, ClientError> {
    // The error's own text may quote a value.
    serde_json::from_str(json).map_err(|error| {
        let column = error.column();
        ClientError::Protocol(format!(
            "the daemon's answer has an unexpected shape, near byte {column}"
        ))
    })
}
