//! A position in the flat tree's log.

use std::sync::Arc;

use super::tree::{FlatTree, is_within};
use crate::api::{Error, ErrorCode, PathEvent};
use crate::watch::{Feed, Next, Signal};

pub(crate) struct PathFeed<T> {
    tree: Arc<FlatTree>,
    prefix: String,
    /// How many events came before the next one.
    position: u64,
    present: fn(PathEvent) -> T,
}

impl<T> PathFeed<T> {
    pub(crate) fn new(tree: &Arc<FlatTree>, prefix: &str, present: fn(PathEvent) -> T) -> Self {
        let position = tree.inner.lock().events;
        Self {
            tree: tree.clone(),
            prefix: prefix.to_owned(),
            position,
            present,
        }
    }
}

impl<T> Feed<T> for PathFeed<T> {
    fn next(&mut self) -> Next<T> {
        let inner = self.tree.inner.lock();
        let Some(start) = (inner.log.len() as u64).checked_sub(inner.events - self.position) else {
            let message = "the watch fell too far behind; get the values again and watch anew";
            return Next::Lost(Error::new(ErrorCode::ReplayWindowExceeded, message));
        };
        for (event, _) in inner.log.range(start as usize..) {
            self.position += 1;
            if is_within(&event.path, &self.prefix) {
                let event = event.clone();
                drop(inner);
                return Next::Event((self.present)(PathEvent::clone(&event)));
            }
        }
        if inner.closed {
            Next::Closed
        } else {
            Next::Nothing
        }
    }

    fn signal(&self) -> Arc<Signal> {
        self.tree.signal.clone()
    }
}
