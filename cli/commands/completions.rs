use clap::Args;
use clap_complete::Shell;

use crate::completion;
use crate::failure::{Exit, Outcome};
use crate::render::Output;

/// Print the script that teaches a shell to complete this command
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(mixprops completions bash)
  mixprops completions fish | source")]
pub(crate) struct Completions {
    /// The shell to write for
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, output: &mut Output) -> Outcome {
        output.verbatim(&completion::script(self.shell)?)?;
        Ok(Exit::Fine)
    }
}
