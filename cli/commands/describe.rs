use std::path::PathBuf;

use clap::Args;
use mixprops::{Description, View};

use crate::daemon::Daemon;
use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::{self, Output};

/// Show the fields of a namespace, with their types, defaults and rules
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops describe maild.accounts --full
  mixprops describe maild.settings --json-schema > settings.schema.json")]
pub(crate) struct Describe {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Also show the secret fields and secret rules
    #[arg(long)]
    full: bool,

    /// Print a JSON Schema of the record file. It comes from the state folder, not the daemon
    #[arg(long, conflicts_with = "full")]
    json_schema: bool,

    /// Take that schema from this service file
    #[arg(long, value_name = "FILE", requires = "json_schema")]
    service: Option<PathBuf>,
}

impl Describe {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        if self.json_schema {
            let namespace = globals.open_declared(&self.target, self.service.as_deref())?;
            let schema = namespace.declaration.json_schema(namespace.name());
            return match output.is_json() {
                true => output.json(&schema),
                false => output.line(format_args!("{schema:#}")),
            }
            .map(|()| Exit::Fine);
        }
        let daemon = Daemon::connect(globals, &self.target)?;
        let view = if self.full { View::Full } else { View::Public };
        let reply: Description = daemon.ask(daemon.request("describe").header("view", view))?;
        if output.is_json() {
            return output.json(&reply).map(|()| Exit::Fine);
        }
        render::schema::print(output, &self.target, reply).map(|()| Exit::Fine)
    }
}
