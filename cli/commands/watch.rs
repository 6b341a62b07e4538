use clap::Args;
use mixprops::RecordEvent;

use crate::daemon::StreamArguments;
use crate::failure::Outcome;
use crate::globals::Globals;
use crate::render::Output;

/// Follow the changes to a namespace, by the daemon and by hand
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops watch maild.accounts
  mixprops watch maild.accounts --since 41 --json")]
pub(crate) struct Watch {
    #[command(flatten)]
    stream: StreamArguments,
}

impl Watch {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        self.stream.follow::<RecordEvent>("watch", globals, output)
    }
}
