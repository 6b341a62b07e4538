//! One file for each command, with its arguments and its `run`.

mod acknowledge;
mod audit;
mod check;
mod completions;
mod convert;
mod delete;
mod describe;
mod diff;
mod edit;
mod fmt;
mod get;
mod list;
mod log;
mod restore;
mod serve;
mod set;
mod status;
mod validate;
mod verify;
mod watch;

use std::path::{Path, PathBuf};

use clap::Subcommand;

use crate::args::Globals;
use crate::failure::{Outcome, Status};
use crate::input::Input;
use crate::output::Output;

pub(crate) use acknowledge::Acknowledge;

#[derive(Subcommand)]
pub(crate) enum Command {
    Serve(serve::Serve),
    List(list::List),
    Get(get::Get),
    Set(set::Set),
    Validate(validate::Validate),
    Delete(delete::Delete),
    Describe(describe::Describe),
    Watch(watch::Watch),
    Audit(audit::Audit),
    Status(status::Status),
    Diff(diff::Diff),
    Log(log::Log),
    Verify(verify::Verify),
    Edit(edit::Edit),
    Restore(restore::Restore),
    Check(check::Check),
    Fmt(fmt::Fmt),
    Convert(convert::Convert),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        match self {
            Self::Serve(command) => command.run(globals, output),
            Self::List(command) => command.run(globals, output),
            Self::Get(command) => command.run(globals, output),
            Self::Set(command) => command.run(globals, output),
            Self::Validate(command) => command.run(globals, output),
            Self::Delete(command) => command.run(globals, output),
            Self::Describe(command) => command.run(globals, output),
            Self::Watch(command) => command.run(globals, output),
            Self::Audit(command) => command.run(globals, output),
            Self::Status(command) => command.run(globals, output),
            Self::Diff(command) => command.run(globals, output),
            Self::Log(command) => command.run(globals, output),
            Self::Verify(command) => command.run(globals, output),
            Self::Edit(command) => command.run(globals, output),
            Self::Restore(command) => command.run(globals, output),
            Self::Check(command) => command.run(globals, output),
            Self::Fmt(command) => command.run(output),
            Self::Convert(command) => command.run(output),
            Self::Completions(command) => command.run(output),
        }
    }
}

/// Runs `work` on each file. One that fails does not stop the rest.
fn each_file(
    paths: &[PathBuf],
    output: &mut Output,
    mut work: impl FnMut(&Path, &Input, &mut Output) -> Outcome,
) -> Outcome {
    let mut worst = Status::Fine;
    for path in paths {
        let outcome = Input::read(path).and_then(|input| work(path, &input, output));
        worst = worst.max(outcome.unwrap_or_else(|failure| failure.report(output)));
    }
    Ok(worst)
}
