//! The asynchronous client.

mod error;
mod events;
mod namespace;
mod request;
mod transaction;
mod typed;

use std::collections::HashMap;
use std::future::poll_fn;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message as Frame, Utf8Bytes};

pub use error::ClientError;
pub use events::Events;
pub use namespace::RemoteNamespace;
pub use request::Request;
use request::{outcome, parse};
pub use transaction::RemoteTransaction;
pub use typed::RemoteTyped;

use crate::transport::{ENDPOINT, READ_BUFFER_BYTES, Socket};

/// A stopped daemon still has its connections accepted by the kernel, and then says nothing.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A connection to a daemon. Its clones share it, and their requests overlap.
///
/// It does not reconnect: after [`ClientError::Closed`], connect again.
#[derive(Clone, Debug)]
pub struct Client {
    socket: Arc<Path>,
    calls: mpsc::Sender<Call>,
    next_id: Arc<AtomicU64>,
}

struct Call {
    id: u64,
    texts: Vec<String>,
    reply: oneshot::Sender<Utf8Bytes>,
}

impl Client {
    /// Connects to the daemon at a Unix socket.
    pub async fn connect(socket: impl AsRef<Path>) -> Result<Self, ClientError> {
        let (calls, queue) = mpsc::channel(64);
        tokio::spawn(carry(open(socket.as_ref()).await?, queue));
        Ok(Self {
            socket: socket.as_ref().into(),
            calls,
            next_id: Arc::default(),
        })
    }

    /// Sends a request and returns the body of its reply, as a [`mixdata::Value`] or any other type.
    pub async fn request<T: DeserializeOwned>(&self, request: Request) -> Result<T, ClientError> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let texts = request.into_texts(id)?;
        let (reply, replied) = oneshot::channel();
        let sent = self.calls.send(Call { id, texts, reply }).await;
        sent.map_err(|_| ClientError::Closed)?;
        let text = replied.await.map_err(|_| ClientError::Closed)?;
        outcome(&parse(&text)?)
    }

    /// Sends a watch or `topic.subscribe`, and returns the body of its reply and the live events.
    pub async fn subscribe<T: DeserializeOwned, E: DeserializeOwned>(
        &self,
        request: Request,
    ) -> Result<(T, Events<E>), ClientError> {
        let frame = Frame::text(request.into_text(0)?);
        let mut socket = open(&self.socket).await?;
        socket.send(frame).await.map_err(|_| ClientError::Closed)?;
        let reply = poll_fn(|cx| events::poll_body(&mut socket, cx)).await?;
        Ok((reply, Events::new(socket)))
    }
}

async fn open(socket: &Path) -> Result<Socket, ClientError> {
    // A watch's replay comes in one message, however long the window is.
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(None)
        .max_frame_size(None);
    let handshake = async {
        let stream = UnixStream::connect(socket).await?;
        let url = format!("ws://localhost{ENDPOINT}");
        let opened = tokio_tungstenite::client_async_with_config(url, stream, Some(config)).await;
        opened.map(|(socket, _)| socket).map_err(handshake_failure)
    };
    let opened = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await;
    opened
        .unwrap_or_else(|elapsed| Err(elapsed.into()))
        .map_err(|cause| ClientError::Connect {
            socket: socket.into(),
            cause,
        })
}

/// A daemon that has no room says so in the body of its HTTP answer.
fn handshake_failure(error: SocketError) -> io::Error {
    match &error {
        SocketError::Http(answer)
            if let Some(reason) = answer.body().as_ref().filter(|body| !body.is_empty()) =>
        {
            io::Error::other(String::from_utf8_lossy(reason).escape_debug().to_string())
        }
        _ => io::Error::other(error),
    }
}

/// Runs a connection until it ends or its last `Client` is dropped. Reading goes on while a write
/// waits, because the daemon stops reading when its replies are not taken.
async fn carry(socket: Socket, mut queue: mpsc::Receiver<Call>) {
    let (mut sink, mut frames) = socket.split();
    let waiting = Mutex::new(HashMap::new());
    let write = async {
        while let Some(call) = queue.recv().await {
            waiting.lock().insert(call.id, call.reply);
            for text in call.texts {
                if sink.send(Frame::text(text)).await.is_err() {
                    // Replies that are already on their way can still be read.
                    return std::future::pending().await;
                }
            }
        }
        let _ = sink.close().await;
    };
    let read = async {
        while let Some(Ok(frame)) = frames.next().await {
            let Frame::Text(text) = frame else { continue };
            let id = match parse(&text) {
                Ok(event) if event.header("type") == Some("event") => continue,
                reply => reply
                    .ok()
                    .and_then(|it| it.header("id")?.parse::<u64>().ok()),
            };
            // Its request would wait for ever, and there is no telling which one that is.
            let Some(id) = id else {
                return tracing::warn!("closing the connection: a reply names no request");
            };
            if let Some(reply) = waiting.lock().remove(&id) {
                let _ = reply.send(text);
            }
        }
    };
    tokio::select! {
        biased;
        () = read => {}
        () = write => {}
    }
}
