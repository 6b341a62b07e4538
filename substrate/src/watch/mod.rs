//! Following changes. A watch is a position in a log, so a slow one holds up no writer and grows
//! no queue.

mod feed;
mod signal;

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures_core::Stream;

use crate::api::Result;
pub(crate) use feed::{Feed, Next};
pub(crate) use signal::Signal;
use signal::Subscription;

/// Events in order: first those replayed, then each as it is committed.
///
/// As an [`Iterator`] it blocks. It ends when the service closes, or after a
/// [`ReplayWindowExceeded`](crate::ErrorCode::ReplayWindowExceeded) error if it fell too far behind.
#[must_use]
pub struct Watch<T> {
    /// Each is made only when it is taken.
    replayed: Box<dyn ExactSizeIterator<Item = T> + Send + Sync>,
    caught_up: Option<u64>,
    feeds: VecDeque<(Box<dyn Feed<T>>, Subscription)>,
}

impl<T> Watch<T> {
    pub(crate) fn new(feeds: impl IntoIterator<Item = Box<dyn Feed<T>>>) -> Self
    where
        T: 'static,
    {
        let feeds = feeds.into_iter().map(|feed| {
            let subscription = Subscription::to(feed.signal());
            (feed, subscription)
        });
        Self {
            replayed: Box::new(std::iter::empty()),
            caught_up: None,
            feeds: feeds.collect(),
        }
    }

    pub(crate) fn after_replay(
        mut self,
        replayed: impl ExactSizeIterator<Item = T> + Send + Sync + 'static,
        caught_up: u64,
    ) -> Self {
        (self.replayed, self.caught_up) = (Box::new(replayed), Some(caught_up));
        self
    }

    /// The namespace's last event when the watch began: the replay ends there, and live events
    /// follow. `None` for a watch that is not of one namespace.
    pub fn caught_up(&self) -> Option<u64> {
        self.caught_up
    }

    /// Takes the replayed events that are left, so that only live ones follow.
    pub fn take_replayed(&mut self) -> Vec<T> {
        self.replayed().collect()
    }

    /// The same one by one, for a caller who may stop early.
    #[doc(hidden)]
    pub fn replayed(&mut self) -> impl Iterator<Item = T> {
        &mut self.replayed
    }

    /// As `next`, but `None` also if no event comes in time. With a zero timeout it never waits.
    pub fn next_timeout(&mut self, timeout: Duration) -> Option<Result<T>> {
        let deadline = Instant::now().checked_add(timeout);
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            match (self.poll(&waker), deadline) {
                (Poll::Ready(next), _) => return next,
                (Poll::Pending, None) => thread::park(),
                (Poll::Pending, Some(deadline)) => {
                    thread::park_timeout(deadline.checked_duration_since(Instant::now())?)
                }
            }
        }
    }

    /// Whether no event is left to come, which tells the end from a timeout.
    pub fn has_ended(&self) -> bool {
        self.replayed.len() == 0 && self.feeds.is_empty()
    }

    /// The same events for async code, on any runtime.
    pub fn into_stream(self) -> WatchStream<T> {
        WatchStream(self)
    }

    fn poll(&mut self, waker: &Waker) -> Poll<Option<Result<T>>> {
        if let Some(event) = self.replayed.next() {
            return Poll::Ready(Some(Ok(event)));
        }
        // Each feed takes its turn, so that a busy one starves no other.
        for _ in 0..self.feeds.len() {
            let Some((mut feed, subscription)) = self.feeds.pop_front() else {
                break;
            };
            let mut next = feed.next();
            if matches!(next, Next::Nothing) {
                subscription.wake_on_change(waker);
                next = feed.next();
            }
            match next {
                Next::Closed => {}
                Next::Nothing => self.feeds.push_back((feed, subscription)),
                Next::Event(event) => {
                    self.feeds.push_back((feed, subscription));
                    return Poll::Ready(Some(Ok(event)));
                }
                Next::Lost(error) => {
                    self.feeds.clear();
                    return Poll::Ready(Some(Err(error)));
                }
            }
        }
        if self.feeds.is_empty() {
            Poll::Ready(None)
        } else {
            Poll::Pending
        }
    }
}

impl<T> Iterator for Watch<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_timeout(Duration::MAX)
    }
}

impl<T> fmt::Debug for Watch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch")
            .field("caught_up", &self.caught_up)
            .finish_non_exhaustive()
    }
}

/// A [`Watch`] as a [`Stream`].
#[derive(Debug)]
#[must_use]
pub struct WatchStream<T>(Watch<T>);

impl<T: Unpin> WatchStream<T> {
    /// The next event. Dropping the future loses none.
    pub async fn recv(&mut self) -> Option<Result<T>> {
        std::future::poll_fn(|context| self.0.poll(context.waker())).await
    }
}

impl<T: Unpin> Stream for WatchStream<T> {
    type Item = Result<T>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll(context.waker())
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
