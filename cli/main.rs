//! The `mixprops` command: arguments in, text out.

mod args;
mod commands;
mod daemon;
mod failure;
mod findings;
mod input;
mod json;
mod output;
mod table;

use std::process::ExitCode;

use clap::Parser;

use args::Arguments;
use output::Output;

fn main() -> ExitCode {
    let Arguments { globals, command } = Arguments::parse();
    let mut output = Output::new(globals.json);
    let outcome = command.run(&globals, &mut output);
    let outcome = outcome.and_then(|status| output.flush().map(|()| status));
    outcome
        .unwrap_or_else(|failure| failure.report(&mut output))
        .into()
}
