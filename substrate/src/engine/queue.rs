//! Lets writers that arrive together share one commit. There is no thread: one of them leads.

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use mixprops_backends::timing::COMMIT_GATHER;
use parking_lot::{Condvar, Mutex};

pub(crate) struct Queue<Q, A> {
    line: Mutex<Line<Q, A>>,
    gathered: Condvar,
    answered: Condvar,
}

struct Line<Q, A> {
    waiting: Vec<Q>,
    /// The ticket of the first of `waiting`.
    first_ticket: u64,
    /// Every ticket below this has been served.
    served: u64,
    answers: HashMap<u64, A>,
    has_leader: bool,
    /// How many writers were about during the last commit, and so are likely to be back.
    expected: usize,
    last_took: Duration,
}

impl<Q, A> Default for Queue<Q, A> {
    fn default() -> Self {
        let line = Line {
            waiting: Vec::new(),
            first_ticket: 0,
            served: 0,
            answers: HashMap::new(),
            has_leader: false,
            expected: 0,
            last_took: Duration::ZERO,
        };
        Self {
            line: Mutex::new(line),
            gathered: Condvar::new(),
            answered: Condvar::new(),
        }
    }
}

impl<Q, A> Queue<Q, A> {
    /// Has `request` served, by this call's `serve` or another's, which answers each in order.
    /// `None` if that panicked.
    pub(crate) fn submit(&self, request: Q, serve: impl FnOnce(&[Q]) -> Vec<A>) -> Option<A> {
        let mut line = self.line.lock();
        let ticket = line.first_ticket + line.waiting.len() as u64;
        line.waiting.push(request);
        if line.waiting.len() == line.expected {
            self.gathered.notify_one();
        }
        self.answered
            .wait_while(&mut line, |line| line.has_leader && ticket >= line.served);
        if ticket < line.served {
            return line.answers.remove(&ticket);
        }

        line.has_leader = true;
        // Without this pause, writers settle into two halves that take turns.
        let pause = (line.last_took / 2).min(COMMIT_GATHER);
        self.gathered
            .wait_while_for(&mut line, |line| line.waiting.len() < line.expected, pause);
        let requests = mem::take(&mut line.waiting);
        let first_ticket = line.first_ticket;
        line.first_ticket += requests.len() as u64;
        drop(line);

        let mut turn = Turn {
            queue: self,
            tickets: first_ticket..first_ticket + requests.len() as u64,
            answers: Vec::new(),
            started: Instant::now(),
        };
        turn.answers = serve(&requests);
        drop(turn);
        self.line.lock().answers.remove(&ticket)
    }
}

/// Hands out the answers and the lead when dropped, so also after a panic.
struct Turn<'a, Q, A> {
    queue: &'a Queue<Q, A>,
    tickets: std::ops::Range<u64>,
    answers: Vec<A>,
    started: Instant,
}

impl<Q, A> Drop for Turn<'_, Q, A> {
    fn drop(&mut self) {
        let mut line = self.queue.line.lock();
        line.served = self.tickets.end;
        line.expected = self.answers.len() + line.waiting.len();
        line.last_took = self.started.elapsed();
        line.answers
            .extend(self.tickets.clone().zip(self.answers.drain(..)));
        line.has_leader = false;
        self.queue.answered.notify_all();
    }
}
