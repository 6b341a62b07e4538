//! The `mixprops` command: arguments in, text out.

mod args;
mod commands;
mod daemon;
mod editor;
mod failure;
mod findings;
mod input;
mod json;
mod output;
mod report;
mod table;

use std::process::ExitCode;

use clap::Parser;

use args::Arguments;
use output::Output;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut output = Output::new(arguments.globals.json);
    let outcome = arguments.run(&mut output);
    let outcome = outcome.and_then(|status| output.flush().map(|()| status));
    outcome
        .unwrap_or_else(|failure| failure.report(&mut output))
        .into()
}
