use clap::Args;
use mixprops_admin::Period;

use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::render::history;
use crate::when::When;

/// Show the history with old and new values, newest first
#[derive(Args)]
#[command(after_help = "\
Each event starts with its nseq, which `mixprops restore --before` takes.
A time is local, such as 2026-03-02, 14:30, yesterday, 'tuesday 9am', 2h or '3 days ago', or else
RFC 3339. Events are shown in UTC.

Examples:
  mixprops log maild.accounts | head
  mixprops log maild.accounts ann@example.org --since tuesday --until yesterday")]
pub(crate) struct Log {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Only the events of this record
    key: Option<String>,

    /// Only the events after this one, or from this time or the start of this day
    #[arg(long, value_name = "NSEQ|TIME", allow_hyphen_values = true)]
    since: Option<When>,

    /// Only the events up to this one, this time or the end of this day
    #[arg(long, value_name = "NSEQ|TIME", allow_hyphen_values = true)]
    until: Option<When>,
}

impl Log {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        if self
            .until
            .zip(self.since)
            .is_some_and(|(until, since)| until.precedes(since))
        {
            return Err(Failure::usage("--until comes before --since; swap them"));
        }
        let (since, until) = (self.since.map(|it| it.start), self.until.map(|it| it.end));
        let namespace = globals.open(&self.target)?;
        let log = mixprops_admin::log(&namespace, self.key.as_deref(), Period { since, until })?;
        log.warning.iter().for_each(|warning| output.warn(warning));
        let mut entries = log.entries().peekable();
        if entries.peek().is_none() && !output.is_json() {
            let of = self.target.record(self.key.as_deref().unwrap_or_default());
            let when = since.or(until).map_or("", |_| " in that period");
            output.line(format_args!("{of} has no events{when}"))?;
        }
        entries.try_for_each(|entry| history::entry(output, &namespace, &entry))?;
        Ok(Exit::Fine)
    }
}
