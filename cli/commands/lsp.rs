use std::io;
use std::path::PathBuf;

use clap::Args;
use mixprops_lsp::{Ending, Sources};

use crate::failure::{Exit, Failure, Outcome};
use crate::globals::Globals;

/// Run a language server for Mix, record and service files, on standard input and output
#[derive(Args)]
#[command(after_help = "\
An editor starts it. It finds the schema of a record file by itself, and writes nothing.

Examples:
  mixprops lsp
  mixprops lsp --service mail.service.mix")]
pub(crate) struct Lsp {
    /// Take schemas from this service file, for files that are named after its namespaces
    #[arg(long, value_name = "FILE")]
    service: Vec<PathBuf>,

    /// Some editors add this by themselves.
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub(crate) fn run(self, globals: &Globals) -> Outcome {
        let sources = Sources {
            service_files: self.service,
            state_dirs: globals.state_dirs(),
        };
        let ending =
            mixprops_lsp::serve(io::stdin(), io::stdout(), sources).map_err(Failure::new)?;
        Ok(Exit::fine_if(ending == Ending::ShutDown))
    }
}
