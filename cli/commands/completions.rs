use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Arguments;
use crate::failure::{Exit, Outcome};
use crate::render::Output;

/// Print the script that teaches a shell to complete this command
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(mixprops completions bash)
  mixprops completions fish > ~/.config/fish/completions/mixprops.fish")]
pub(crate) struct Completions {
    /// The shell to write for
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, output: &mut Output) -> Outcome {
        // The generator panics on a failed write, so it is not given standard output.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut Arguments::command(),
            "mixprops",
            &mut script,
        );
        output.verbatim(&script)?;
        Ok(Exit::Fine)
    }
}
