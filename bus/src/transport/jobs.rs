//! The requests of one connection that run off the runtime.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use mixprops::{Error, ErrorCode, Result, Service};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::workers::Workers;
use crate::protocol::{Handler, Lane, MAX_MESSAGE_BYTES, Message, Session};

const MAX_IN_FLIGHT: usize = 64;

struct Job {
    session: Arc<Session>,
    verb: Handler,
    request: Utf8Bytes,
}

struct Finished {
    lane: Lane,
    request_bytes: usize,
    reply: String,
}

pub(super) struct Jobs {
    /// How many more the user may run at once.
    allowance: Arc<Semaphore>,
    workers: Arc<Workers>,
    running: JoinSet<Finished>,
    /// For each lane with a running job, those that wait behind it.
    lanes: HashMap<Lane, VecDeque<Job>>,
    count: usize,
    bytes: usize,
}

impl Jobs {
    pub(super) fn new(allowance: Arc<Semaphore>, workers: Arc<Workers>) -> Self {
        Self {
            allowance,
            workers,
            running: JoinSet::new(),
            lanes: HashMap::new(),
            count: 0,
            bytes: 0,
        }
    }

    /// Whether the connection may read another request.
    pub(super) fn have_room(&self) -> bool {
        self.count < MAX_IN_FLIGHT && self.bytes < MAX_MESSAGE_BYTES
    }

    pub(super) fn add(
        &mut self,
        session: Arc<Session>,
        verb: Handler,
        lane: Lane,
        request: Utf8Bytes,
    ) {
        self.count += 1;
        self.bytes += request.len();
        let job = Job {
            session,
            verb,
            request,
        };
        match self.lanes.get_mut(&lane) {
            Some(waiting) => waiting.push_back(job),
            None => {
                self.lanes.insert(lane.clone(), VecDeque::new());
                self.start(lane, job);
            }
        }
    }

    /// The reply of the next job to end; `None` if there is no job. Cancelling loses nothing.
    pub(super) async fn next_reply(&mut self) -> Option<String> {
        let done = self.running.join_next().await?.ok()?;
        self.count -= 1;
        self.bytes -= done.request_bytes;
        match self.lanes.get_mut(&done.lane).and_then(VecDeque::pop_front) {
            Some(job) => self.start(done.lane, job),
            None => drop(self.lanes.remove(&done.lane)),
        }
        Some(done.reply)
    }

    /// A task of its own, so that a stalled connection keeps no worker from the user's others.
    fn start(
        &mut self,
        lane: Lane,
        Job {
            session,
            verb,
            request,
        }: Job,
    ) {
        let workers = self.workers.clone();
        let allowance = self.allowance.clone();
        self.running.spawn(async move {
            let _turn = allowance.acquire().await;
            let (worker_session, text) = (session.clone(), request.clone());
            let ran = workers
                .run(move || worker_session.finish(&text, verb))
                .await;
            let reply = ran.unwrap_or_else(|| session.finish(&request, panicked));
            Finished {
                lane,
                request_bytes: request.len(),
                reply,
            }
        });
    }
}

fn panicked(_: &Service, _: &Message) -> Result<String> {
    let message = "the daemon failed while answering; a write may have been committed";
    Err(Error::new(ErrorCode::Unavailable, message))
}
