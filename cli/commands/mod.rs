//! One file for each command, with its arguments and its `run`.

mod acknowledge;
mod apply;
mod audit;
mod check;
mod completions;
mod convert;
mod delete;
mod describe;
mod diff;
mod edit;
mod export;
mod fmt;
mod get;
mod list;
mod log;
mod lsp;
mod man;
mod migrate;
mod purge;
mod rename;
mod restore;
mod serve;
mod set;
mod status;
mod validate;
mod verify;
mod watch;

use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::{Exit, Failure, Outcome};
use crate::globals::Globals;
use crate::input::Input;
use crate::render::Output;

use acknowledge::Acknowledge;

/// Serve, query and repair a daemon's typed, audited, hand-editable state
#[derive(Parser)]
#[command(
    name = "mixprops",
    version,
    override_usage = "mixprops [OPTIONS] <COMMAND>\n       mixprops [OPTIONS] --acknowledge-reconcile <NS>",
    max_term_width = 100,
    after_help = "\
Examples:
  mixprops serve mail.service.mix --state-dir state
  mixprops set maild.accounts ann@example.org username=ann --state-dir state
  mixprops --acknowledge-reconcile maild.billing --state-dir state

Exit status: 0 fine, 1 refused, failed or differences found, 2 wrong usage, 3 no daemon"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    acknowledge: Acknowledge,
    #[command(flatten)]
    pub(crate) globals: Globals,
    #[command(subcommand)]
    command: Option<Command>,
}

impl Arguments {
    pub(crate) fn run(self, output: &mut Output) -> Outcome {
        match (self.command, &self.acknowledge.namespace) {
            (Some(command), None) => command.run(&self.globals, output),
            (None, Some(target)) => {
                let target = target.parse().map_err(Failure::usage)?;
                self.acknowledge.run(&self.globals.open(&target)?, output)
            }
            (Some(_), Some(_)) => Err(Failure::usage(
                "--acknowledge-reconcile goes alone, or after `serve SERVICE_FILE`",
            )),
            (None, None) => {
                output.aside(Self::command().render_help().ansi());
                Ok(Exit::Usage)
            }
        }
    }
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Serve),
    List(list::List),
    Get(get::Get),
    Set(set::Set),
    Validate(validate::Validate),
    Delete(delete::Delete),
    Rename(rename::Rename),
    Apply(apply::Apply),
    Describe(describe::Describe),
    Watch(watch::Watch),
    Audit(audit::Audit),
    Status(status::ShowStatus),
    Diff(diff::Diff),
    Log(log::Log),
    Export(export::Export),
    Verify(verify::Verify),
    Edit(edit::Edit),
    Restore(restore::Restore),
    Purge(purge::Purge),
    Migrate(migrate::Migrate),
    Check(check::Check),
    Fmt(fmt::Fmt),
    Convert(convert::Convert),
    Lsp(lsp::Lsp),
    Completions(completions::Completions),
    Man(man::Man),
}

impl Command {
    fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        match self {
            Self::Serve(command) => command.run(globals, output),
            Self::List(command) => command.run(globals, output),
            Self::Get(command) => command.run(globals, output),
            Self::Set(command) => command.run(globals, output),
            Self::Validate(command) => command.run(globals, output),
            Self::Delete(command) => command.run(globals, output),
            Self::Rename(command) => command.run(globals, output),
            Self::Apply(command) => command.run(globals, output),
            Self::Describe(command) => command.run(globals, output),
            Self::Watch(command) => command.run(globals, output),
            Self::Audit(command) => command.run(globals, output),
            Self::Status(command) => command.run(globals, output),
            Self::Diff(command) => command.run(globals, output),
            Self::Log(command) => command.run(globals, output),
            Self::Export(command) => command.run(globals, output),
            Self::Verify(command) => command.run(globals, output),
            Self::Edit(command) => command.run(globals, output),
            Self::Restore(command) => command.run(globals, output),
            Self::Purge(command) => command.run(globals, output),
            Self::Migrate(command) => command.run(globals, output),
            Self::Check(command) => command.run(globals, output),
            Self::Fmt(command) => command.run(output),
            Self::Convert(command) => command.run(output),
            Self::Lsp(command) => command.run(globals),
            Self::Completions(command) => command.run(output),
            Self::Man(command) => command.run(),
        }
    }
}

/// Runs `work` on each file. One that fails does not stop the rest.
fn each_file(
    paths: &[PathBuf],
    output: &mut Output,
    mut work: impl FnMut(&Path, &Input, &mut Output) -> Outcome,
) -> Outcome {
    let mut worst = Exit::Fine;
    for path in paths {
        let outcome = Input::read(path).and_then(|input| work(path, &input, output));
        worst = worst.max(outcome.unwrap_or_else(|failure| output.report(failure)));
    }
    Ok(worst)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_of_every_command_has_an_example_of_it() {
        let arguments = Arguments::command();
        arguments.clone().debug_assert();
        for command in arguments.get_subcommands() {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(
                help.contains("Example") && help.contains(command.get_name()),
                "{command}"
            );
        }
    }
}
