use std::path::PathBuf;

use clap::Args;
use mixprops::{ApplyOptions, ApplyReply, Error, MAX_OPS, View};
use mixprops_admin::counted;
use mixprops_bus::ClientError;
use mixprops_schema::{Program, Schema, fault_count};
use mixprops_text::{Diagnostic, in_text_order};
use serde::Serialize;

use crate::daemon::Daemon;
use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::input::{FileFormat, Input};
use crate::records_file::RecordsFile;
use crate::render::Output;
use crate::render::diagnostics::{self, Role};
use crate::render::progress::Progress;
use crate::wait::Wait;

/// Make the records as a file has them, in one transaction
#[derive(Args)]
#[command(after_help = "\
The file is Mix, TOML or JSON, laid out as a record file is. Records that are so already are left
alone, and so are the secrets that it does not mention. With any fault, nothing changes.

Examples:
  mixprops apply maild.accounts accounts.toml --prune --dry-run
  mixprops apply maild.accounts accounts.toml --prune --cause \"$(git rev-parse HEAD)\"
  generate-accounts | mixprops apply maild.accounts - --from json")]
pub(crate) struct Apply {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// The file, or - for standard input
    file: PathBuf,

    /// The file's format [default: by the extension, else mix]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<FileFormat>,

    /// Also delete the records that the file lacks
    #[arg(long)]
    prune: bool,

    /// Check the file and show what would change, but change nothing
    #[arg(long)]
    dry_run: bool,

    /// Apply only if this is still the last event, as a dry run showed it
    #[arg(long, value_name = "N")]
    if_nseq: Option<u64>,

    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,

    #[command(flatten)]
    wait: Wait,
}

#[derive(Serialize)]
struct JsonReply<'r> {
    #[serde(flatten)]
    reply: &'r ApplyReply,
    dry_run: bool,
}

/// Why nothing was applied.
enum Obstacle {
    /// In the file, with the daemon's refusal if it was asked.
    Faults(Vec<Diagnostic>, Option<Error>),
    Other(Failure),
}

impl Apply {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let input = Input::read(&self.file)?;
        let (daemon, reply) = match self.send(globals, &input) {
            Ok(sent) => sent,
            Err(Obstacle::Other(failure)) => return Err(failure),
            Err(Obstacle::Faults(faults, refusal)) => {
                let count = counted(fault_count(&faults), "fault");
                let failure = Failure::new(format_args!(
                    "{} has {count}, so nothing was applied",
                    input.name
                ));
                if output.is_json() {
                    let failure = refusal.iter().fold(failure, Failure::body);
                    return Err(
                        failure.field("errors", diagnostics::as_value(&input.name, &faults))
                    );
                }
                diagnostics::show(output, Role::Obstacle, &input, &faults)?;
                return Err(failure);
            }
        };
        reply
            .warnings
            .iter()
            .for_each(|warning| output.warn(warning));
        daemon.wait_applied(reply.nseq, self.wait.patience().filter(|_| !self.dry_run))?;
        if output.is_json() {
            output.json(&JsonReply {
                reply: &reply,
                dry_run: self.dry_run,
            })?;
            return Ok(Exit::fine_if(reply.failed.is_empty()));
        }
        reply
            .changes
            .iter()
            .try_for_each(|change| output.line(change))?;
        output.line(self.summary(&reply))?;
        if reply.failed.is_empty() {
            return Ok(Exit::Fine);
        }
        let reasons = reply.failed.iter().map(|it| {
            let reason = it.lifecycle.as_ref().and_then(|end| end.reason());
            format!(
                "{}: {}",
                self.target.record(&it.key),
                reason.unwrap_or_default()
            )
        });
        let failed = counted(reply.failed.len(), "record");
        Err(Failure::new(format_args!(
            "the records are saved, but the provisioning of {failed} failed"
        ))
        .details(reasons)
        .hint("mend the cause, then set each of them again to retry"))
    }

    fn send<'a>(
        &'a self,
        globals: &'a Globals,
        input: &Input,
    ) -> Result<(Daemon<'a>, ApplyReply), Obstacle> {
        let progress = Progress::start("Reading the file");
        let format = self.from.unwrap_or(FileFormat::of(&self.file));
        let (file, entries) = RecordsFile::parse(format, &input.bytes)
            .map_err(|faults| Obstacle::Faults(faults, None))?;
        if entries.len() > MAX_OPS {
            let failure = Failure::new(format_args!(
                "{} has more than the limit of {MAX_OPS} records",
                input.name
            ));
            return Err(Obstacle::Other(
                failure.hint("split it, and apply each part without --prune"),
            ));
        }
        let daemon = Daemon::connect(globals, &self.target).map_err(Obstacle::Other)?;
        // Without the full schema, what can be misread in a field of any type is still found.
        let schema = match daemon.call(async |namespace| namespace.describe(View::Full).await) {
            Ok(description) => description.into_schema(),
            Err(_) => Schema::undeclared(Program::default()),
        };
        if file.is_blank() && (self.prune || schema.primary_key().is_none()) {
            let loss = match schema.primary_key() {
                Some(_) => "--prune would delete every record",
                None => "it would unset every field",
            };
            let failure = Failure::new(format_args!("{} is blank, so {loss}", input.name));
            return Err(Obstacle::Other(
                failure.hint("if you mean that, put a comment in the file"),
            ));
        }
        let own_faults = file.own_faults(&schema, &entries);

        let mut options = ApplyOptions::default();
        (options.prune, options.diff) = (self.prune, own_faults.is_empty());
        options.transaction.dry_run = self.dry_run || !own_faults.is_empty();
        (options.transaction.cause, options.transaction.if_nseq) =
            (self.cause.clone(), self.if_nseq);
        let doing = if options.transaction.dry_run {
            "Checking"
        } else {
            "Applying"
        };
        progress.step(format_args!("{doing} {}", counted(entries.len(), "record")));
        let refusal = match daemon.call(async |namespace| namespace.apply(entries, &options).await)
        {
            Ok(reply) if own_faults.is_empty() => return Ok((daemon, reply)),
            Err(ClientError::Refused(refusal))
                if refusal
                    .violations()
                    .iter()
                    .any(|it| !it.field_path.is_root()) =>
            {
                refusal
            }
            Err(error) if own_faults.is_empty() => {
                return Err(Obstacle::Other(daemon.explain_write(error)));
            }
            _ => return Err(Obstacle::Faults(own_faults, None)),
        };
        let mut others = refusal.violations().to_vec();
        others
            .retain(|it| it.omitted > 0 || own_faults.iter().all(|own| own.path != it.field_path));
        let faults = in_text_order(own_faults.into_iter().chain(file.place(others)));
        Err(Obstacle::Faults(faults, Some(refusal)))
    }

    fn summary(&self, reply: &ApplyReply) -> String {
        let ApplyReply {
            nseq,
            created,
            updated,
            deleted,
            unchanged,
            ..
        } = reply;
        let target = &self.target;
        match (reply.changed, self.dry_run) {
            (false, _) => format!("{target} is up to date: {unchanged} unchanged, nseq {nseq}"),
            (true, true) => format!(
                "dry run on {target}: {created} to add, {updated} to change, {deleted} to remove, {unchanged} unchanged, as of nseq {nseq}"
            ),
            (true, false) => {
                let events = match (created + updated + deleted) as u64 {
                    1 => nseq.to_string(),
                    count => format!("{} to {nseq}", (nseq + 1).saturating_sub(count)),
                };
                format!(
                    "applied to {target}: {created} added, {updated} changed, {deleted} removed, {unchanged} unchanged, nseq {events}"
                )
            }
        }
    }
}
