use clap::Args;

use crate::args::{Globals, Qualified};
use crate::failure::{Outcome, Status};
use crate::output::Output;
use crate::report;

/// Check that the history is intact, and that the records agree with it
#[derive(Args)]
#[command(after_help = "\
Example:
  mixprops verify maild.billing")]
pub(crate) struct Verify {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,
}

impl Verify {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let result = report::open(globals, &self.target)?.verify()?;
        report::print(output, &result)?;
        Ok(Status::fine_if(result.is_sound()))
    }
}
