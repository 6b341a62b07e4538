use clap::Args;
use mixprops::SetReply;

use crate::daemon::{Daemon, WriteArguments};
use crate::failure::{Exit, Failure, Outcome};
use crate::globals::Globals;
use crate::render::Output;
use crate::wait::Wait;

/// Create a record, or change some of its fields
#[derive(Args)]
#[command(after_help = r#"Examples:
  mixprops set maild.settings log_level=debug --cause 'chasing a bounce'
  mixprops set maild.accounts ann@example.org username=ann aliases='["a@example.org"]'
  mixprops set maild.accounts ann@example.org --unset quota_mb --if-version 3
  mixprops set maild.accounts ann@example.org --body - < secret.json"#)]
pub(crate) struct Set {
    #[command(flatten)]
    write: WriteArguments,

    #[command(flatten)]
    wait: Wait,
}

impl Set {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let target = &self.write.target;
        let daemon = Daemon::connect(globals, target)?;
        let (request, advice) = self.write.to_request(&daemon, "set")?;
        let reply: SetReply = daemon
            .write(request)
            .map_err(|failure| failure.hints(advice))?;
        let failure = reply
            .completion
            .as_ref()
            .and_then(|end| end.lifecycle.reason());
        for warning in &reply.warnings {
            output.warn(warning);
        }
        daemon.wait_applied(reply.nseq, self.wait.patience())?;
        if output.is_json() {
            return output
                .json(&reply)
                .map(|()| Exit::fine_if(failure.is_none()));
        }
        let what = match (reply.created, reply.changed) {
            (true, _) => "created",
            (false, true) => "updated",
            (false, false) => "unchanged",
        };
        let outcome = match &reply.completion {
            None => format!("version {}, nseq {}", reply.version, reply.nseq),
            Some(end) => format!(
                "version {}, nseq {}, {}",
                end.version,
                end.nseq,
                end.lifecycle.name()
            ),
        };
        output.line(format_args!(
            "{what} {}: {outcome}",
            target.record(&reply.key)
        ))?;
        failure.map_or(Ok(Exit::Fine), |reason| {
            Err(Failure::of_provisioning(reason))
        })
    }
}
