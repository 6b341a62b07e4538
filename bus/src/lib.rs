//! A mixprops service over a Unix socket: the server, a client, and the messages between them.

mod client;
mod message;

pub use client::{Client, ClientError, Events, Refusal, Request};
pub use message::{MAX_MESSAGE_BYTES, Malformed, Message};

/// The path of the WebSocket endpoint.
const ENDPOINT: &str = "/ws";

/// Tungstenite zeroes this much before every read, so its default of 128 KiB slows small messages.
const READ_BUFFER_BYTES: usize = 8 << 10;

type Socket = tokio_tungstenite::WebSocketStream<tokio::net::UnixStream>;
