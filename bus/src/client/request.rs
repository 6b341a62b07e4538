//! A request on its way out, and the body of what comes back.

use std::fmt::Display;

use mixdata::Value;
use serde::de::DeserializeOwned;

use super::{ClientError, Refusal};
use crate::message::to_json;
use crate::{MAX_MESSAGE_BYTES, Message};

/// A command with its headers and body. The client adds the `id`.
#[derive(Clone, Debug)]
pub struct Request(Message<'static>);

impl Request {
    /// A request for a command such as `maild.props.get` or `INFO`.
    pub fn new(command: impl Into<String>) -> Self {
        Self(Message::new().with("command", command.into()))
    }

    /// Sets a header. The value may be any text.
    #[must_use]
    pub fn header(self, name: &'static str, value: impl Display) -> Self {
        Self(self.0.with(name, value.to_string()))
    }

    /// Sets a header if there is a value for it.
    #[must_use]
    pub fn optional_header(self, name: &'static str, value: Option<impl Display>) -> Self {
        value
            .into_iter()
            .fold(self, |request, value| request.header(name, value))
    }

    /// Sets the body, which travels as JSON.
    #[must_use]
    pub fn body(self, body: &Value) -> Self {
        Self(self.0.with_body(to_json(body)))
    }

    /// An oversized message would cost the connection, and with it other callers' requests.
    pub(super) fn into_text(self, id: u64) -> Result<String, ClientError> {
        let text = self.0.with("id", id.to_string()).to_string();
        if text.len() > MAX_MESSAGE_BYTES {
            let reason =
                format!("the request is larger than the limit of {MAX_MESSAGE_BYTES} bytes");
            return Err(ClientError::Protocol(reason));
        }
        Ok(text)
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
        Some(_) => Err(Refusal {
            body: decode(message.body())?,
        }
        .into()),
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
