//! The live events of one watch.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, StreamExt};
use mixdata::Value;
use serde::de::DeserializeOwned;
use tokio_tungstenite::tungstenite::Message as Frame;

use super::ClientError;
use super::request::{outcome, parse};
use crate::transport::Socket;

/// A watch's events, as a `Stream`. Dropping it ends the watch.
///
/// It has a connection of its own, so reading it slowly delays no request. It ends only after an
/// error: the daemon went away, or the watch fell out of the replay window.
#[must_use]
pub struct Events<T = Value> {
    socket: Option<Socket>,
    pub(super) replayed: VecDeque<T>,
    pub(super) caught_up: Option<u64>,
}

// No `T` is ever pinned.
impl<T> Unpin for Events<T> {}

impl<T: DeserializeOwned> Events<T> {
    pub(super) fn new(socket: Socket) -> Self {
        Self {
            socket: Some(socket),
            replayed: VecDeque::new(),
            caught_up: None,
        }
    }

    /// For a watch from a [`RemoteNamespace`](super::RemoteNamespace), the namespace's last event
    /// when it began: the replay ends there, and live events follow.
    pub fn caught_up(&self) -> Option<u64> {
        self.caught_up
    }

    /// Waits for the next event. If the wait is cancelled, no event is lost.
    pub async fn recv(&mut self) -> Result<T, ClientError> {
        self.next().await.unwrap_or(Err(ClientError::Closed))
    }
}

impl<T: DeserializeOwned> Stream for Events<T> {
    type Item = Result<T, ClientError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(event) = self.replayed.pop_front() {
            return Poll::Ready(Some(Ok(event)));
        }
        let Some(socket) = &mut self.socket else {
            return Poll::Ready(None);
        };
        let event = ready!(poll_body(socket, cx));
        self.socket.take_if(|_| event.is_err());
        Poll::Ready(Some(event))
    }
}

impl<T> fmt::Debug for Events<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// The body of the next message.
pub(super) fn poll_body<T: DeserializeOwned>(
    socket: &mut Socket,
    cx: &mut Context<'_>,
) -> Poll<Result<T, ClientError>> {
    loop {
        match ready!(socket.poll_next_unpin(cx)) {
            Some(Ok(Frame::Text(text))) => return Poll::Ready(outcome(&parse(&text)?)),
            Some(Ok(_)) => {}
            Some(Err(_)) | None => return Poll::Ready(Err(ClientError::Closed)),
        }
    }
}
