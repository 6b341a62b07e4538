use clap::Args;
use mixprops::ValidateReply;

use crate::daemon::{Daemon, WriteArguments};
use crate::failure::{Exit, Outcome};
use crate::globals::Globals;
use crate::render::{GOOD, Output, paint};

/// Check what set would be given, without writing or running hooks
#[derive(Args)]
#[command(after_help = "\
Example:
  mixprops validate maild.accounts bob@example.org username=bob quota_mb=0")]
pub(crate) struct Validate {
    #[command(flatten)]
    write: WriteArguments,
}

impl Validate {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let target = &self.write.target;
        let daemon = Daemon::connect(globals, target)?;
        let (request, advice) = self.write.to_request(&daemon, "validate")?;
        let reply: ValidateReply = daemon.ask(request)?;
        let is_valid = reply.validation_errors.is_empty();
        if output.is_json() {
            return output.json(&reply).map(|()| Exit::fine_if(is_valid));
        }
        if !is_valid {
            return Err(daemon.invalid(&reply.validation_errors).hints(advice));
        }
        let record = target.record(&reply.key);
        output.line(format_args!(
            "{record}: {}; nothing was written",
            paint(GOOD, "valid")
        ))?;
        Ok(Exit::Fine)
    }
}
