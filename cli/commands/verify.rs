use clap::Args;

use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::render::report;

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
        let result = mixprops_admin::verify(&globals.open(&self.target)?)?;
        report::verification(output, &result)?;
        Ok(Exit::fine_if(result.sound))
    }
}
