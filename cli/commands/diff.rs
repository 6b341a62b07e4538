use clap::Args;
use mixprops_admin::Health;

use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::render::report;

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
        let diff = mixprops_admin::diff(&globals.open(&self.target)?)?;
        report::diff(output, &diff)?;
        Ok(Exit::fine_if(diff.state == Health::Clean))
    }
}
