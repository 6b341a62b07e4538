use clap::Args;
use mixprops_schema::Violation;
use serde::Deserialize;

use crate::args::Globals;
use crate::daemon::{Daemon, WriteArguments, typed};
use crate::failure::{Outcome, Status};
use crate::output::{GOOD, Output, paint};

/// Check what set would be given, without writing or running hooks
#[derive(Args)]
#[command(after_help = "\
Example:
  mixprops validate maild.accounts bob@example.org username=bob quota_mb=0")]
pub(crate) struct Validate {
    #[command(flatten)]
    write: WriteArguments,
}

#[derive(Deserialize)]
struct Verdict {
    key: String,
    validation_errors: Vec<Violation>,
}

impl Validate {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let target = &self.write.target;
        let daemon = Daemon::connect(globals, target)?;
        let reply = daemon.ask(self.write.to_request(&daemon, "validate")?)?;
        let Verdict {
            key,
            validation_errors,
        } = typed(&reply)?;
        if !validation_errors.is_empty() {
            return Err(daemon.invalid(&validation_errors).body(reply));
        }
        if output.is_json() {
            output.json(&reply)?;
        } else {
            output.line(format_args!(
                "{}: {}; nothing was written",
                target.record(&key),
                paint(GOOD, "valid")
            ))?;
        }
        Ok(Status::Fine)
    }
}
