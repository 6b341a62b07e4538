use std::time::Duration;

use clap::Args;
use mixprops_admin::Health;
use mixprops_backends::Host;
use serde::Serialize;

use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::{self, Output};

/// Show whether each namespace is clean, edited, held or broken, and what to do about it
#[derive(Args)]
#[command(after_help = "\
It exits 1 unless all are clean.

Examples:
  mixprops status --state-dir state
  cp accounts.mix state/ && mixprops status maild.accounts --wait 5 --state-dir state")]
pub(crate) struct ShowStatus {
    /// The namespace, such as maild.accounts [default: all in the state folder]
    #[arg(value_name = "NS")]
    target: Option<Qualified>,

    /// Wait this long for all to be clean
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
}

#[derive(Serialize)]
struct Reply<'s> {
    namespaces: &'s [mixprops_admin::Status],
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse().ok().map(Duration::try_from_secs_f64);
    (parsed.and_then(Result::ok)).ok_or("give a number of seconds, such as 5 or 0.5")
}

impl ShowStatus {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let of_target = |target: &Qualified| globals.state_dir_of(&target.service);
        let state_dir = (self.target.as_ref().map(of_target))
            .or(globals.state_dir.clone())
            .ok_or_else(|| {
                Failure::usage("which service?")
                    .hint("name a namespace such as maild.accounts, or give --state-dir DIR")
            })?;
        let only = self.target.filter(|target| !target.is_all());
        let only = only.map(|target| target.to_string());
        let namespaces = &mixprops_admin::status(
            &Host::real(),
            &state_dir,
            only.as_deref(),
            self.wait.unwrap_or_default(),
        )?;
        if output.is_json() {
            output.json(&Reply { namespaces })?;
        } else {
            render::status::print(output, namespaces)?;
        }
        let is_clean = |status: &mixprops_admin::Status| status.state == Health::Clean;
        Ok(Exit::fine_if(namespaces.iter().all(is_clean)))
    }
}
