//! Lets writers that arrive together share one commit. There is no thread: one of them leads.

use std::mem;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use mixprops_backends::timing::COMMIT_GATHER;
use parking_lot::{Mutex, MutexGuard};

pub(crate) struct Queue<Q, A> {
    line: Mutex<Line<Q, A>>,
}

struct Line<Q, A> {
    waiting: Vec<Q>,
    /// Who waits for each. They are woken side by side, where a shared lock would wake them in turn.
    writers: Vec<SyncSender<Call<A>>>,
    /// How many commits have begun.
    round: u64,
    is_serving: bool,
    /// How many writers were about during the last commit, and so are likely to be back.
    expected: usize,
    last_took: Duration,
}

/// What a waiting writer is told.
enum Call<A> {
    /// The commit ahead is over, and this writer is the first in line.
    First,
    Answer(A),
}

impl<Q, A> Default for Queue<Q, A> {
    fn default() -> Self {
        let line = Line {
            waiting: Vec::new(),
            writers: Vec::new(),
            round: 0,
            is_serving: false,
            expected: 0,
            last_took: Duration::ZERO,
        };
        Self {
            line: Mutex::new(line),
        }
    }
}

impl<Q, A> Queue<Q, A> {
    /// Has `request` served, by this call's `serve` or another's, which answers each in order.
    /// `None` if that panicked.
    ///
    /// The writer who completes the expected number leads. If none does, the first in line leads
    /// after a pause. Without that pause, writers settle into two halves that take turns.
    pub(crate) fn submit(&self, request: Q, serve: impl FnOnce(&[Q]) -> Vec<A>) -> Option<A> {
        let (writer, calls) = sync_channel(2);
        let mut line = self.line.lock();
        line.waiting.push(request);
        line.writers.push(writer);
        let (round, mut is_first) = (line.round, line.waiting.len() == 1);
        while line.round == round {
            if !line.is_serving && line.waiting.len() >= line.expected {
                return self.lead(line, serve, &calls);
            }
            let pause = (line.last_took / 2).min(COMMIT_GATHER);
            let keeps_time = is_first && !line.is_serving;
            drop(line);
            let call = match keeps_time {
                true => calls.recv_timeout(pause),
                false => calls.recv().map_err(RecvTimeoutError::from),
            };
            let has_paused = match call {
                Ok(Call::Answer(answer)) => return Some(answer),
                Err(RecvTimeoutError::Disconnected) => return None,
                Ok(Call::First) => false,
                Err(RecvTimeoutError::Timeout) => true,
            };
            (line, is_first) = (self.line.lock(), true);
            if has_paused && line.round == round {
                return self.lead(line, serve, &calls);
            }
        }
        drop(line);
        answer_among(&calls)
    }

    fn lead(
        &self,
        mut line: MutexGuard<'_, Line<Q, A>>,
        serve: impl FnOnce(&[Q]) -> Vec<A>,
        calls: &Receiver<Call<A>>,
    ) -> Option<A> {
        let (requests, writers) = (mem::take(&mut line.waiting), mem::take(&mut line.writers));
        (line.round, line.is_serving) = (line.round + 1, true);
        drop(line);
        let turn = Turn {
            queue: self,
            served: requests.len(),
            started: Instant::now(),
        };
        let answers = serve(&requests);
        drop(turn);
        for (writer, answer) in writers.into_iter().zip(answers) {
            // A writer leaves only with its answer, so it is there to take it.
            let _ = writer.send(Call::Answer(answer));
        }
        answer_among(calls)
    }
}

fn answer_among<A>(calls: &Receiver<Call<A>>) -> Option<A> {
    calls.iter().find_map(|call| match call {
        Call::First => None,
        Call::Answer(answer) => Some(answer),
    })
}

/// Lets the next commit begin when dropped, so also after a panic.
struct Turn<'a, Q, A> {
    queue: &'a Queue<Q, A>,
    served: usize,
    started: Instant,
}

impl<Q, A> Drop for Turn<'_, Q, A> {
    fn drop(&mut self) {
        let mut line = self.queue.line.lock();
        line.is_serving = false;
        line.expected = self.served + line.waiting.len();
        line.last_took = self.started.elapsed();
        if let Some(first) = line.writers.first() {
            let _ = first.send(Call::First);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::thread;

    use super::*;

    #[test]
    fn writers_that_come_and_go_get_their_own_answers_from_one_leader_at_a_time() {
        let (queue, is_led) = (Queue::default(), AtomicBool::new(false));
        let serve = |requests: &[(usize, usize)]| {
            assert!(!is_led.swap(true, Ordering::SeqCst));
            thread::yield_now();
            is_led.store(false, Ordering::SeqCst);
            requests.to_vec()
        };
        thread::scope(|scope| {
            for writer in 1..=8 {
                let queue = &queue;
                scope.spawn(move || {
                    for request in (0..writer * 10).map(|turn| (writer, turn)) {
                        assert_eq!(queue.submit(request, serve), Some(request));
                    }
                });
            }
        });
    }

    #[test]
    fn a_panic_fails_its_own_commit_and_not_the_next() {
        let queue = Queue::<u8, u8>::default();
        let waiting = || queue.line.lock().waiting.len();
        let mut outcomes = thread::scope(|scope| {
            let mut writers = Vec::new();
            queue.submit(0, |requests| {
                let doomed = || queue.submit(1, |_| panic!("on purpose"));
                writers.extend([scope.spawn(doomed), scope.spawn(doomed)]);
                while waiting() < 2 {
                    thread::yield_now();
                }
                requests.to_vec()
            });
            Vec::from_iter(writers.into_iter().map(|it| it.join().ok()))
        });
        outcomes.sort();
        assert_eq!(outcomes, [None, Some(None)]);
        assert_eq!(queue.submit(2, <[u8]>::to_vec), Some(2));
    }
}
