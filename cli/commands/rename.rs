use clap::Args;
use mixprops::{Op, TransactOptions};

use crate::daemon::Daemon;
use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::{Output, word};
use crate::wait::Wait;

/// Give a record another key
#[derive(Args)]
#[command(after_help = "\
The record keeps its fields, its place in the file and its comments. `mixprops log NS NEW` follows
it back. To hooks and watchers it is a delete and a set, in one transaction.

Example:
  mixprops rename maild.accounts ann@example.org anna@example.org --cause 'ticket 4711'")]
pub(crate) struct Rename {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// The record's key
    #[arg(allow_negative_numbers = true)]
    old: String,

    /// A key that has no record
    #[arg(allow_negative_numbers = true)]
    new: String,

    /// Rename only if the record is at this version
    #[arg(long, value_name = "N")]
    if_version: Option<u64>,

    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,

    #[command(flatten)]
    wait: Wait,
}

impl Rename {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let daemon = Daemon::connect(globals, &self.target)?;
        let op = self
            .if_version
            .into_iter()
            .fold(Op::rename(&self.old, &self.new), Op::if_version);
        let mut options = TransactOptions::default();
        options.cause = self.cause;
        let reply = daemon.call(async |namespace| namespace.transact_with([op], &options).await);
        let reply = reply.map_err(|error| daemon.explain_write(error))?;
        reply
            .warnings
            .iter()
            .for_each(|warning| output.warn(warning));
        daemon.wait_applied(reply.nseq, self.wait.patience())?;
        let result = reply
            .results
            .first()
            .ok_or_else(|| Failure::new("the daemon's reply has no result"))?;
        let failure = result.lifecycle.as_ref().and_then(|end| end.reason());
        if output.is_json() {
            return output
                .json(&reply)
                .map(|()| Exit::fine_if(failure.is_none()));
        }
        output.line(format_args!(
            "renamed {} to {}: version {}, nseq {}",
            self.target.record(&self.old),
            word(&result.key),
            result.version,
            reply.nseq
        ))?;
        failure.map_or(Ok(Exit::Fine), |reason| {
            Err(Failure::of_provisioning(reason))
        })
    }
}
