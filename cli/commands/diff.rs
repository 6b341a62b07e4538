use clap::Args;
use mixprops::offline::State;

use crate::args::{Globals, Qualified};
use crate::failure::{Outcome, Status};
use crate::output::Output;
use crate::report;

/// Show the hand edits that the daemon has not taken in
#[derive(Args)]
#[command(after_help = "\
It exits 1 if there are any. For those already taken in, see `mixprops log`.

Example:
  mixprops diff maild.billing")]
pub(crate) struct Diff {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,
}

impl Diff {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let diff = report::open(globals, &self.target)?.diff()?;
        report::print(output, &diff)?;
        Ok(Status::fine_if(diff.state() == State::Clean))
    }
}
