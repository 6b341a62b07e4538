//! Following events, for `watch` and `audit`.

use std::fmt::{self, Display};

use clap::Args;
use mixdata::{Map, Value};
use serde::Deserialize;

use super::{Daemon, typed};
use crate::args::{Globals, Qualified};
use crate::failure::{Failure, Outcome};
use crate::output::{FAINT, HEADING, Output, WARNING, escaped, paint, word};

#[derive(Args)]
pub(crate) struct StreamArguments {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// First replay the events after this nseq
    #[arg(long, value_name = "N")]
    since: Option<u64>,
}

impl StreamArguments {
    /// Prints the replayed events of `verb`, then the live ones until the daemon goes away.
    pub(crate) fn follow(&self, verb: &str, globals: &Globals, output: &mut Output) -> Outcome {
        let daemon = Daemon::connect(globals, &self.target)?;
        let request = daemon
            .request(verb)
            .optional_header("since_nseq", self.since);
        let subscribed = daemon
            .runtime
            .block_on(daemon.client.subscribe::<Value, Value>(request));
        let (reply, mut events) = subscribed.map_err(|error| daemon.explain(error))?;
        for event in reply
            .get("events")
            .and_then(Value::as_list)
            .unwrap_or_default()
        {
            self.show(event, output)?;
        }
        let mut seen = reply
            .get("observed_nseq")
            .and_then(Value::as_u64)
            .filter(|_| !self.target.is_all());
        match (reply.get("caught_up"), seen) {
            (Some(caught_up), _) if output.is_json() => output.json(caught_up)?,
            _ if output.is_json() => {}
            (_, Some(nseq)) => output.line(paint(
                FAINT,
                format_args!("caught up at nseq {nseq}; waiting for events"),
            ))?,
            (_, None) => output.line(paint(FAINT, "waiting for events"))?,
        }
        loop {
            output.flush()?;
            let event = daemon.runtime.block_on(events.recv()).map_err(|error| {
                let resume = seen.map(|nseq| format!("--since {nseq} goes on from here"));
                resume
                    .into_iter()
                    .fold(daemon.explain(error), Failure::hint)
            })?;
            seen = seen.and(event.get("nseq").and_then(Value::as_u64));
            self.show(&event, output)?;
        }
    }

    fn show(&self, event: &Value, output: &mut Output) -> Result<(), Failure> {
        if output.is_json() {
            return output.json(event);
        }
        let mut line: EventLine = typed(event)?;
        line.namespace.take_if(|_| !self.target.is_all());
        output.line(line)
    }
}

/// A record event or an audit event, which displays as one line.
#[derive(Deserialize)]
pub(crate) struct EventLine {
    /// Shown if present.
    pub(crate) namespace: Option<String>,
    #[serde(alias = "at")]
    ts: String,
    nseq: u64,
    key: String,
    version: u64,
    verb: String,
    kind: Option<String>,
    change: Option<String>,
    lifecycle: Option<String>,
    reason: Option<String>,
    actor: String,
    #[serde(default)]
    fields_changed: Vec<String>,
    #[serde(default)]
    secret_fields_changed_count: u64,
    fields: Option<Map>,
    cause: Option<String>,
    audit_epoch: u64,
    audit_digest: Option<String>,
}

impl Display for EventLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  ", paint(FAINT, escaped(&self.ts)))?;
        self.namespace
            .iter()
            .try_for_each(|namespace| write!(f, "{} ", escaped(namespace)))?;
        let what = escaped(self.kind.as_ref().unwrap_or(&self.verb));
        write!(
            f,
            "#{} {what} {} v{}",
            self.nseq,
            paint(HEADING, word(&self.key)),
            self.version
        )?;
        if let Some(change) = &self.change {
            write!(
                f,
                " ({})",
                paint(WARNING, format_args!("{} by hand", escaped(change)))
            )?;
        } else {
            write!(f, " by {}", escaped(&self.actor))?;
        }
        let mut changed: Vec<_> = self
            .fields_changed
            .iter()
            .map(|name| self.changed_field(name))
            .collect();
        changed.extend(
            (self.secret_fields_changed_count > 0)
                .then(|| format!("{} secret", self.secret_fields_changed_count)),
        );
        if !changed.is_empty() {
            write!(f, ": {}", changed.join(", "))?;
        }
        for (label, text) in [
            ("", &self.lifecycle),
            ("reason ", &self.reason),
            ("cause ", &self.cause),
        ] {
            text.iter()
                .try_for_each(|text| write!(f, "; {label}{}", word(text)))?;
        }
        self.audit_digest.iter().try_for_each(|digest| {
            write!(
                f,
                "  {}",
                paint(
                    FAINT,
                    format_args!("epoch {} digest {}", self.audit_epoch, escaped(digest))
                )
            )
        })
    }
}

impl EventLine {
    fn changed_field(&self, name: &str) -> String {
        match &self.fields {
            Some(fields) => format!("{}={}", word(name), fields.get(name).unwrap_or(&Value::Nil)),
            None => word(name).into_owned(),
        }
    }
}
