//! The `mixprops` command: arguments in, text out.

mod commands;
mod completion;
mod daemon;
mod editor;
mod failure;
mod globals;
mod hook_programs;
mod inheritance;
mod input;
mod json;
mod records_file;
mod render;
mod runtime;
mod supervision;
mod wait;
mod when;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use commands::Arguments;
use render::Output;

fn main() -> ExitCode {
    inheritance::set_right();
    completion::answer_shell(Arguments::command);
    let arguments = Arguments::parse_from(wait::spell_out(std::env::args_os()));
    let mut output = Output::new(arguments.globals.json);
    let outcome = arguments.run(&mut output);
    let outcome = outcome.and_then(|status| output.flush().map(|()| status));
    outcome
        .unwrap_or_else(|failure| output.report(failure))
        .into()
}
