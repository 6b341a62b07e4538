//! From a Unix stream to a WebSocket.

use std::time::Duration;

use tokio::net::UnixStream;
use tokio::time::timeout;
use tokio_tungstenite::accept_hdr_async_with_config;
use tokio_tungstenite::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use tokio_tungstenite::tungstenite::http::StatusCode;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::protocol::MAX_MESSAGE_BYTES;

/// The path of the WebSocket endpoint.
pub(crate) const ENDPOINT: &str = "/ws";

/// Tungstenite zeroes this much before every read, so its default of 128 KiB slows small messages.
pub(crate) const READ_BUFFER_BYTES: usize = 8 << 10;

pub(crate) type Socket = tokio_tungstenite::WebSocketStream<UnixStream>;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

/// Completes the handshake, unless the client is too slow or asks for something else.
pub(super) async fn accept(stream: UnixStream) -> Option<Socket> {
    shake(stream, Answer::Accept, HANDSHAKE_TIMEOUT).await
}

/// Tells a client that `limit` connections are in use.
pub(super) async fn turn_away(stream: UnixStream, limit: usize) {
    shake(stream, Answer::AtLimit(limit), HANDSHAKE_TIMEOUT / 5).await;
}

async fn shake(stream: UnixStream, answer: Answer, patience: Duration) -> Option<Socket> {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    let handshake = accept_hdr_async_with_config(stream, answer, Some(config));
    timeout(patience, handshake).await.ok()?.ok()
}

enum Answer {
    Accept,
    AtLimit(usize),
}

impl Callback for Answer {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let (status, reason) = match self {
            Self::Accept if request.uri().path() == ENDPOINT => return Ok(response),
            Self::Accept => (StatusCode::NOT_FOUND, format!("the endpoint is {ENDPOINT}")),
            Self::AtLimit(limit) => (
                StatusCode::SERVICE_UNAVAILABLE,
                format!("the daemon is at its limit of {limit} connections"),
            ),
        };
        let length = reason.len();
        let mut refusal = ErrorResponse::new(Some(reason));
        *refusal.status_mut() = status;
        let headers = refusal.headers_mut();
        headers.insert("content-length", length.into());
        Err(refusal)
    }
}
