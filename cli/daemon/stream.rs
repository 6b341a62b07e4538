//! Following events, for `watch` and `audit`.

use clap::Args;
use mixdata::Value;
use mixprops::ErrorCode;
use serde::Deserialize;

use super::Daemon;
use crate::failure::{Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::event_line::EventLine;
use crate::render::{FAINT, Output, paint};

#[derive(Args)]
pub(crate) struct StreamArguments {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// First replay the events after this nseq
    #[arg(long, value_name = "N")]
    since: Option<u64>,
}

#[derive(Deserialize)]
struct Replay<E> {
    #[serde(default = "Vec::new")]
    events: Vec<E>,
    /// A stream of all namespaces has none.
    observed_nseq: Option<u64>,
    caught_up: Option<Value>,
}

impl StreamArguments {
    /// Prints the replayed events of `verb`, then the live ones until the daemon goes away.
    pub(crate) fn follow<E: EventLine>(
        &self,
        verb: &str,
        globals: &Globals,
        output: &mut Output,
    ) -> Outcome {
        let daemon = Daemon::connect(globals, &self.target)?;
        let request = daemon
            .request(verb)
            .optional_header("since_nseq", self.since);
        let subscribed = daemon
            .runtime
            .block_on(daemon.client.subscribe::<Replay<E>, E>(request));
        let (replay, mut live) = subscribed.map_err(|error| daemon.explain(error))?;
        replay
            .events
            .iter()
            .try_for_each(|event| self.show(event, output))?;
        let mut seen = replay.observed_nseq.filter(|_| !self.target.is_all());
        if output.is_json() {
            replay
                .caught_up
                .iter()
                .try_for_each(|marker| output.json(marker))?;
        } else {
            let caught_up = seen
                .map(|nseq| format!("caught up at nseq {nseq}; "))
                .unwrap_or_default();
            output.line(paint(FAINT, caught_up + "waiting for events"))?;
        }
        loop {
            output.flush()?;
            let event = daemon.runtime.block_on(live.recv()).map_err(|error| {
                let is_resumable = error.code() != Some(ErrorCode::ReplayWindowExceeded);
                let resume = seen
                    .filter(|_| is_resumable)
                    .map(|nseq| format!("--since {nseq} goes on from here"));
                daemon.explain(error).hints(resume)
            })?;
            seen = seen.and(Some(event.nseq()));
            self.show(&event, output)?;
        }
    }

    fn show(&self, event: &impl EventLine, output: &mut Output) -> Result<(), Failure> {
        if output.is_json() {
            output.json(event)
        } else {
            output.line(event.line(self.target.is_all()))
        }
    }
}
