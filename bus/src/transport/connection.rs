//! One client, from its handshake to its close.
//!
//! Nothing is queued for a client. While it does not read, this task waits on the socket, takes no
//! more requests, and its watches fall behind in their logs.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::SelectAll;
use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message as Frame};

use super::admission::Permit;
use super::jobs::Jobs;
use super::workers::Workers;
use super::{Socket, Stop, handshake};
use crate::protocol::{EventStream, MAX_MESSAGE_BYTES, Routed, Session};

/// How long a closing connection waits for its client to take a message.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The most events sent before requests get their turn.
const EVENT_BATCH: usize = 256;

pub(super) async fn run(
    stream: UnixStream,
    session: Session,
    permit: Permit,
    workers: Arc<Workers>,
    stop: Stop,
) {
    let socket = tokio::select! {
        socket = handshake::accept(stream) => socket,
        () = stop.requested() => None,
    };
    let Some(socket) = socket else { return };
    let session = Arc::new(session);
    let mut connection = Connection {
        socket,
        jobs: Jobs::new(permit.workers.clone(), workers),
        session,
        watches: SelectAll::new(),
        stop: stop.clone(),
    };
    let fault = tokio::select! {
        biased;
        () = stop.requested() => None,
        ended = connection.serve() => {
            connection.session.hang_up();
            ended.err()
        }
    };
    connection.close(fault).await;
}

struct Connection {
    socket: Socket,
    session: Arc<Session>,
    jobs: Jobs,
    watches: SelectAll<EventStream>,
    stop: Stop,
}

impl Connection {
    async fn serve(&mut self) -> Result<(), SocketError> {
        loop {
            tokio::select! {
                frame = self.socket.next(), if self.jobs.have_room() => match frame.transpose()? {
                    Some(frame) => self.receive(frame).await?,
                    None => return Ok(()),
                },
                Some(reply) = self.jobs.next_reply() => self.socket.send(Frame::text(reply)).await?,
                Some(event) = self.watches.next() => self.send_events(event).await?,
            }
        }
    }

    async fn receive(&mut self, frame: Frame) -> Result<(), SocketError> {
        let reply = match frame {
            Frame::Text(text) => match self.session.dispatch(&text, self.watches.len()) {
                Routed::Reply(reply) => reply,
                Routed::Watch(reply, feed) => {
                    self.watches.push(feed);
                    reply
                }
                Routed::Later(reply) => {
                    self.watches.push(reply);
                    return Ok(());
                }
                Routed::Quit(reply) => {
                    self.stop.request();
                    reply
                }
                Routed::Held => return Ok(()),
                Routed::Joined(whole) => return Box::pin(self.receive(Frame::text(whole))).await,
                Routed::Defer(verb, lane) => {
                    self.jobs.add(self.session.clone(), verb, lane, text);
                    return Ok(());
                }
            },
            Frame::Binary(_) => self.session.refuse("a request must be a text message"),
            // The library has queued its answer to a ping or a close.
            _ => return self.socket.flush().await,
        };
        self.socket.send(Frame::text(reply)).await
    }

    /// Sends `first` and the events that are ready behind it, in one write if they fit.
    async fn send_events(&mut self, first: String) -> Result<(), SocketError> {
        self.socket.feed(Frame::text(first)).await?;
        for _ in 1..EVENT_BATCH {
            let Some(Some(event)) = self.watches.next().now_or_never() else {
                break;
            };
            self.socket.feed(Frame::text(event)).await?;
        }
        self.socket.flush().await?;
        tokio::task::yield_now().await;
        Ok(())
    }

    /// Finishes the accepted requests, answers them if the client still listens, and closes.
    async fn close(mut self, fault: Option<SocketError>) {
        self.watches.clear();
        let too_large =
            format!("the message is larger than the limit of {MAX_MESSAGE_BYTES} bytes");
        let (code, refusal) = match fault {
            Some(SocketError::Capacity(_)) => (CloseCode::Size, Some(too_large.as_str())),
            Some(SocketError::Utf8(_)) => (CloseCode::Invalid, Some("the message is not UTF-8")),
            Some(_) => (CloseCode::Protocol, None),
            None => (CloseCode::Away, None),
        };
        let mut listening = true;
        if let Some(reason) = refusal {
            listening = self.offer(Frame::text(self.session.refuse(reason))).await;
        }
        while let Some(reply) = self.jobs.next_reply().await {
            listening = listening && self.offer(Frame::text(reply)).await;
        }
        let reason = "".into();
        let close = Frame::Close(Some(CloseFrame { code, reason }));
        if listening && self.offer(close).await && refusal.is_some() {
            // A client that is still sending would get a broken pipe, and never read the refusal.
            let _ = self.socket.get_mut().shutdown().await;
            let mut discard = tokio::io::sink();
            let drain = tokio::io::copy(self.socket.get_mut(), &mut discard);
            let _ = timeout(5 * CLOSE_TIMEOUT, drain).await;
        }
    }

    async fn offer(&mut self, frame: Frame) -> bool {
        let sent = timeout(CLOSE_TIMEOUT, self.socket.send(frame)).await;
        matches!(sent, Ok(Ok(())))
    }
}
