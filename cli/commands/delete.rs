use clap::Args;
use mixprops::DeleteReply;

use crate::daemon::Daemon;
use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::Output;
use crate::wait::Wait;

/// Remove a record
#[derive(Args)]
#[command(after_help = "\
`mixprops restore` can undo it. For that, a namespace in a file keeps the record's secrets as long
as its tombstone.

Example:
  mixprops delete maild.accounts ann@example.org --if-version 3 --cause 'left the company'")]
pub(crate) struct Delete {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// The record's key; for a singleton, the key that get shows
    #[arg(allow_negative_numbers = true)]
    key: String,

    /// Delete only if the record is at this version
    #[arg(long, value_name = "N")]
    if_version: Option<u64>,

    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,

    #[command(flatten)]
    wait: Wait,
}

impl Delete {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let daemon = Daemon::connect(globals, &self.target)?;
        let request = (daemon.request("delete").header("key", &self.key))
            .optional_header("if_version", self.if_version)
            .optional_header("cause", self.cause);
        let reply: DeleteReply = daemon.write(request)?;
        for warning in &reply.warnings {
            output.warn(warning);
        }
        daemon.wait_applied(reply.nseq, self.wait.patience())?;
        if output.is_json() {
            return output.json(&reply).map(|()| Exit::Fine);
        }
        let (record, version) = (self.target.record(&reply.key), reply.tombstone_version);
        output.line(format_args!(
            "deleted {record}: version {version}, nseq {}",
            reply.nseq
        ))?;
        Ok(Exit::Fine)
    }
}
