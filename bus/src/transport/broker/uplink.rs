//! The WebSocket to the broker. Every step has a time limit.

use std::io;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Bytes, Message as Frame, Utf8Bytes};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::address::{BrokerAddress, Place};
use super::caller::genuine;
use crate::protocol::{MAX_MESSAGE_BYTES, Message};
use crate::transport::{ENDPOINT, READ_BUFFER_BYTES};

/// How long the broker may take over anything.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// With room for the headers that it adds, so that no caller can break the connection.
const MAX_INCOMING_BYTES: usize = MAX_MESSAGE_BYTES + (1 << 20);
const MAX_EARLY_MESSAGES: usize = 16;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Uplink {
    socket: WebSocketStream<Box<dyn Stream>>,
    last_heard: Instant,
    last_id: u64,
}

impl Uplink {
    /// Also gives the uid at the other end of a Unix socket.
    pub(super) async fn open(address: &BrokerAddress) -> io::Result<(Self, Option<u32>)> {
        in_time("answer", async {
            let (stream, url, uid): (Box<dyn Stream>, _, _) = match &address.0 {
                Place::Tcp { url, host_and_port } => {
                    let stream = TcpStream::connect(host_and_port).await?;
                    stream.set_nodelay(true)?;
                    (Box::new(stream), url.to_string(), None)
                }
                Place::Unix(path) => {
                    let stream = UnixStream::connect(path).await?;
                    let (credentials, url) =
                        (stream.peer_cred()?, format!("ws://localhost{ENDPOINT}"));
                    // In a user namespace, every user who is not mapped reads as the same one.
                    let peer = mixprops::Peer::new(credentials.uid(), credentials.gid(), None);
                    (
                        Box::new(stream),
                        url,
                        Some(peer.uid()).filter(|&uid| peer.is_user(uid)),
                    )
                }
            };
            let config = WebSocketConfig::default()
                .read_buffer_size(READ_BUFFER_BYTES)
                .max_message_size(Some(MAX_INCOMING_BYTES))
                .max_frame_size(Some(MAX_INCOMING_BYTES));
            let (socket, _) = client_async_with_config(url, stream, Some(config))
                .await
                .map_err(io::Error::other)?;
            Ok((
                Self {
                    socket,
                    last_heard: Instant::now(),
                    last_id: 0,
                },
                uid,
            ))
        })
        .await
    }

    /// Claims `name`, and returns the messages that overtook the broker's answer.
    pub(super) async fn register(&mut self, name: &str) -> io::Result<Vec<Utf8Bytes>> {
        let about = json!({ "binary": "mixprops", "version": env!("CARGO_PKG_VERSION"), "pid": std::process::id() });
        let id = self
            .ask(
                name,
                Message::new()
                    .with("command", "noded.register")
                    .with_body(about.to_string()),
            )
            .await?;
        in_time("answer", async {
            let mut early = Vec::new();
            loop {
                let text = self.receive().await?;
                match genuine(&text).filter(|it| {
                    it.header("type") == Some("response") && it.header("id") == Some(&id)
                }) {
                    Some(answer) => {
                        return refusal_in(&answer).map_or(Ok(early), |why| {
                            Err(io::Error::other(format!("it refused the name: {why}")))
                        });
                    }
                    None => early.extend((early.len() < MAX_EARLY_MESSAGES).then(|| text.clone())),
                }
            }
        })
        .await
    }

    /// Sends a request of the service `name` to the broker itself, and returns its id.
    pub(super) async fn ask(&mut self, name: &str, request: Message<'_>) -> io::Result<String> {
        self.last_id += 1;
        let id = format!("{name}-{}", self.last_id);
        let text = request
            .with("type", "request")
            .with("to", "noded")
            .with("from", name)
            .with("id", &*id)
            .text();
        self.send(text).await.map(|()| id)
    }

    pub(super) async fn send(&mut self, text: String) -> io::Result<()> {
        self.write(Frame::text(text)).await
    }

    async fn write(&mut self, frame: Frame) -> io::Result<()> {
        in_time("read", async {
            self.socket.send(frame).await.map_err(io::Error::other)
        })
        .await
    }

    /// The next message. Cancelling loses nothing.
    pub(super) async fn receive(&mut self) -> io::Result<Utf8Bytes> {
        loop {
            let frame = self
                .socket
                .next()
                .await
                .transpose()
                .map_err(io::Error::other)?;
            self.last_heard = Instant::now();
            match frame {
                Some(Frame::Text(text)) => return Ok(text),
                Some(Frame::Close(_)) | None => {
                    return Err(io::Error::other("it closed the connection"));
                }
                Some(_) => {}
            }
        }
    }

    /// Finds a broker that has gone without a word. Call it only while messages are being read.
    pub(super) async fn probe(&mut self) -> io::Result<()> {
        match self.last_heard.elapsed() {
            silence if silence > 3 * PATIENCE => Err(io::Error::other("it has fallen silent")),
            silence if silence > PATIENCE => self.write(Frame::Ping(Bytes::new())).await,
            _ => Ok(()),
        }
    }

    /// Silence counts for nothing while we are not listening.
    pub(super) fn excuse_silence(&mut self) {
        self.last_heard = Instant::now();
    }
}

/// Why the broker refused, in a form that is safe to log.
pub(super) fn refusal_in(answer: &Message) -> Option<String> {
    let rc = answer.header("rc").unwrap_or("0");
    let why = answer.header("error").unwrap_or(answer.body());
    (!rc.parse::<u8>().is_ok_and(|rc| rc < 10)).then(|| {
        why[..why.floor_char_boundary(200)]
            .escape_debug()
            .to_string()
    })
}

async fn in_time<T>(verb: &str, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let late = |_| {
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("it did not {verb} within {PATIENCE:?}"),
        )
    };
    timeout(PATIENCE, step).await.map_err(late)?
}
