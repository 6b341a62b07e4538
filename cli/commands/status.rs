use std::time::Duration;

use clap::Args;
use mixprops::offline::{self, State};
use serde::Serialize;

use crate::args::{Globals, Qualified};
use crate::failure::{self, Failure, Outcome};
use crate::output::{ERROR, GOOD, Output, WARNING, escaped, paint};
use crate::table::Table;

/// Show whether each namespace is clean, edited, held or broken, and what to do about it
#[derive(Args)]
#[command(after_help = "\
It exits 1 unless all are clean.

Examples:
  mixprops status --state-dir state
  cp accounts.mix state/ && mixprops status maild.accounts --wait 5 --state-dir state")]
pub(crate) struct Status {
    /// The namespace, such as maild.accounts [default: all in the state folder]
    #[arg(value_name = "NS")]
    target: Option<Qualified>,

    /// Wait this long for all to be clean
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
}

#[derive(Serialize)]
struct Reply<'s> {
    namespaces: &'s [offline::Status],
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse().ok().map(Duration::try_from_secs_f64);
    (parsed.and_then(Result::ok)).ok_or("give a number of seconds, such as 5 or 0.5")
}

impl Status {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let of_target = |target: &Qualified| globals.state_dir_of(&target.service);
        let state_dir = (self.target.as_ref().map(of_target))
            .or(globals.state_dir.clone())
            .ok_or_else(|| {
                Failure::usage("which service?")
                    .hint("name a namespace such as maild.accounts, or give --state-dir DIR")
            })?;
        let only = self.target.filter(|target| !target.is_all());
        let only = only.map(|target| target.to_string());
        let namespaces =
            &offline::status(state_dir, only.as_deref(), self.wait.unwrap_or_default())?;
        if output.is_json() {
            output.json(&Reply { namespaces })?;
        } else {
            table(namespaces).print(output)?;
            (namespaces.iter()).try_for_each(|status| advise(status, output))?;
        }
        let is_clean = |status: &offline::Status| status.state == State::Clean;
        Ok(failure::Status::fine_if(namespaces.iter().all(is_clean)))
    }
}

fn table(namespaces: &[offline::Status]) -> Table {
    let headings = "NAMESPACE STATE DAEMON RECORDS PENDING NSEQ EPOCH CONFLICTS";
    let mut table = Table::new(headings.split(' '));
    let if_any = |count: usize| Some(count).filter(|&n| n > 0).map(|n| n.to_string());
    for status in namespaces {
        table.row([
            name(status),
            state(status),
            String::from(if status.daemon_running { "up" } else { "down" }),
            status.records.to_string(),
            if_any(status.pending).unwrap_or_default(),
            status.nseq.to_string(),
            status.audit_epoch.to_string(),
            if_any(status.conflict_copies.len()).unwrap_or_default(),
        ]);
    }
    table
}

fn advise(status: &offline::Status, output: &mut Output) -> Result<(), Failure> {
    if let Some(message) = &status.message {
        output.line(format_args!("\n{} is {}", name(status), state(status)))?;
        (message.lines()).try_for_each(|line| output.line(format_args!("  {}", escaped(line))))?;
    }
    for warning in &status.warnings {
        let (label, warning) = (paint(WARNING, "warning:"), escaped(warning));
        output.line(format_args!("\n{label} {}: {warning}", name(status)))?;
    }
    if !status.conflict_copies.is_empty() {
        output.line(format_args!(
            "\n{} has saves that a write of the daemon displaced. Take what you need from each, \
             then remove it",
            name(status)
        ))?;
    }
    (status.conflict_copies.iter())
        .try_for_each(|copy| output.line(format_args!("  {}", escaped(&copy.to_string_lossy()))))
}

fn name(status: &offline::Status) -> String {
    let name = format!("{}.{}", status.service, status.namespace);
    escaped(name.trim_start_matches('.')).into_owned()
}

fn state(status: &offline::Status) -> String {
    let style = match status.state {
        State::Clean => GOOD,
        State::Broken => ERROR,
        _ => WARNING,
    };
    paint(style, status.state).to_string()
}
