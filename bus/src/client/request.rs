//! A request on its way out, and the body of what comes back.

use std::fmt::Display;

use mixdata::Value;
use serde::de::DeserializeOwned;

use super::ClientError;
use crate::protocol::{MAX_MESSAGE_BYTES, Message, json};

/// A command with its headers and body. The client adds the `id`.
#[derive(Clone, Debug)]
pub struct Request {
    message: Message<'static>,
    /// JSON would turn an infinity or NaN into null, which unsets a field.
    all_finite: bool,
}

impl Request {
    /// A request for a command such as `maild.props.get` or `INFO`.
    pub fn new(command: impl Into<String>) -> Self {
        Self {
            message: Message::new().with("command", command.into()),
            all_finite: true,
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
        }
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
