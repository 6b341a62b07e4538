use clap::Args;
use mixprops::{Description, View};

use crate::daemon::Daemon;
use crate::failure::{Exit, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::{self, Output};

/// Show the fields of a namespace, with their types, defaults and rules
#[derive(Args)]
#[command(after_help = "\
Example:
  mixprops describe maild.accounts --full")]
pub(crate) struct Describe {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Also show the secret fields and secret rules
    #[arg(long)]
    full: bool,
}

impl Describe {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let daemon = Daemon::connect(globals, &self.target)?;
        let view = if self.full { View::Full } else { View::Public };
        let reply: Description = daemon.ask(daemon.request("describe").header("view", view))?;
        if output.is_json() {
            return output.json(&reply).map(|()| Exit::Fine);
        }
        render::schema::print(output, &self.target, reply).map(|()| Exit::Fine)
    }
}
