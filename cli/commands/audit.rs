use clap::Args;
use mixprops::AuditEvent;

use crate::daemon::StreamArguments;
use crate::failure::Outcome;
use crate::globals::Globals;
use crate::render::Output;

/// Follow the audit trail of a namespace, or of all, with its digests
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops audit maild.billing --since 0
  mixprops audit 'maild.*' --json >> audit.jsonl")]
pub(crate) struct Audit {
    #[command(flatten)]
    stream: StreamArguments,
}

impl Audit {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        self.stream
            .follow::<AuditEvent>("audit.watch", globals, output)
    }
}
