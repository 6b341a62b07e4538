use clap::Args;
use serde::Deserialize;

use crate::args::Globals;
use crate::daemon::{Daemon, WriteArguments, typed, warn_of_hooks};
use crate::failure::{Failure, Outcome, Status};
use crate::output::{Output, word};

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
}

/// The reply of a simple namespace, or of a saga at its end.
#[derive(Deserialize)]
struct Written {
    key: String,
    created: bool,
    #[serde(alias = "complete_version")]
    version: u64,
    #[serde(alias = "complete_nseq")]
    nseq: u64,
    lifecycle: Option<String>,
    reason: Option<String>,
}

impl Set {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let target = &self.write.target;
        let daemon = Daemon::connect(globals, target)?;
        let reply = daemon.write(self.write.to_request(&daemon, "set")?)?;
        let written: Written = typed(&reply)?;
        let has_failed = written.lifecycle.as_deref() == Some("failed");
        if output.is_json() {
            return output.json(&reply).map(|()| Status::fine_if(!has_failed));
        }
        let Written { version, nseq, .. } = written;
        let (what, record) = (
            if written.created {
                "created"
            } else {
                "updated"
            },
            target.record(&written.key),
        );
        let state = written
            .lifecycle
            .map(|state| format!(", {}", word(&state)))
            .unwrap_or_default();
        output.line(format_args!(
            "{what} {record}: version {version}, nseq {nseq}{state}"
        ))?;
        warn_of_hooks(&reply, output);
        if has_failed {
            return Err(
                Failure::new("the record is saved, but its provisioning failed")
                    .details(written.reason.iter().flat_map(|reason| reason.lines()))
                    .hint("mend the cause, then set the record again to retry"),
            );
        }
        Ok(Status::Fine)
    }
}
