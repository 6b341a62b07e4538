//! A position in one log.

use std::sync::Arc;

use mixprops_backends::Event;

use super::Signal;
use crate::Error;
use crate::engine::Core;

pub(crate) enum Next<T> {
    Event(T),
    Nothing,
    /// The next event is no longer kept.
    Lost(Error),
    Closed,
}

pub(crate) trait Feed<T>: Send + Sync {
    fn next(&mut self) -> Next<T>;

    /// Raised after `next` has got something new to say.
    fn signal(&self) -> Arc<Signal>;
}

/// A namespace's events, each in the shape that `present` gives it.
pub(crate) struct LogFeed<T> {
    pub(crate) core: Arc<Core>,
    /// The last event delivered.
    pub(crate) nseq: u64,
    pub(crate) present: fn(&Event, &Core) -> T,
}

impl<T> Feed<T> for LogFeed<T> {
    fn next(&mut self) -> Next<T> {
        let state = self.core.state.read();
        match state.event_after(self.nseq) {
            Some(Ok(event)) => {
                self.nseq = event.nseq;
                Next::Event((self.present)(event, &self.core))
            }
            Some(Err(error)) => Next::Lost(error),
            None if state.closed => Next::Closed,
            None => Next::Nothing,
        }
    }

    fn signal(&self) -> Arc<Signal> {
        self.core.signal.clone()
    }
}
