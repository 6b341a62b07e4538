use clap::Args;
use mixprops_admin::{Health, Status};
use mixprops_backends::Host;
use serde::Serialize;

use crate::daemon::ask_socket;
use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::{self, Output};
use crate::wait::Wait;

/// Show whether each namespace is clean, edited, held or broken, and what to do about it
#[derive(Args)]
#[command(after_help = "\
It exits 1 unless all are clean. --wait waits for that too.

Examples:
  mixprops status --state-dir state
  mixprops status --check --state-dir state
  cp accounts.mix state/ && mixprops status maild.accounts --wait 5 --state-dir state")]
pub(crate) struct ShowStatus {
    /// The namespace, such as maild.accounts [default: all in the state folder]
    #[arg(value_name = "NS")]
    target: Option<Qualified>,

    #[command(flatten)]
    wait: Wait,

    /// For monitors: also exit 1 unless the daemon answers, its last write succeeded and on_change
    /// is up to date
    #[arg(long)]
    check: bool,
}

#[derive(Serialize)]
struct Reply<'s, T> {
    namespaces: &'s [T],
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
        let (host, only, patience) = (Host::real(), only.as_deref(), self.wait.patience());
        if self.check {
            let ask = |service: &str| ask_socket(globals, service);
            let namespaces = &mixprops_admin::monitor(&host, &state_dir, only, patience, ask)?;
            if output.is_json() {
                output.json(&Reply { namespaces })?;
            } else {
                render::status::print_checkups(output, namespaces)?;
            }
            return Ok(Exit::fine_if(
                namespaces.iter().all(|it| it.problems.is_empty()),
            ));
        }
        let namespaces =
            &mixprops_admin::status(&host, &state_dir, only, patience.unwrap_or_default())?;
        if output.is_json() {
            output.json(&Reply { namespaces })?;
        } else {
            render::status::print(output, namespaces)?;
        }
        let is_fine = |status: &Status| match patience {
            Some(_) => status.is_settled(),
            None => status.state == Health::Clean,
        };
        Ok(Exit::fine_if(namespaces.iter().all(is_fine)))
    }
}
