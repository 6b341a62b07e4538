//! A position in one log.

use std::sync::Arc;

use super::Signal;
use crate::api::Error;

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
