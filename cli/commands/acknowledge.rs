use clap::Args;
use mixprops_admin::{Consent, StoredNamespace, acknowledge};

use crate::failure::Outcome;
use crate::render::Output;
use crate::render::report;

/// `--acknowledge-reconcile`, which stands in for a command or turns `serve` into one.
#[derive(Args)]
pub(crate) struct Acknowledge {
    /// Show the hand edit that holds a namespace, let it in, and exit
    #[arg(long = "acknowledge-reconcile", value_name = "NS")]
    pub(crate) namespace: Option<String>,

    /// Acknowledge only the edit with this token, as `diff` showed it
    #[arg(long, value_name = "TOKEN", requires = "namespace")]
    expect: Option<String>,

    /// If the history is damaged, set it aside and begin a new one from the file
    #[arg(long, requires = "namespace")]
    new_history: bool,
}

impl Acknowledge {
    pub(crate) fn run(&self, namespace: &StoredNamespace, output: &mut Output) -> Outcome {
        let consent = if self.new_history {
            Consent::NewHistory
        } else {
            Consent::Edit
        };
        report::conclude(
            output,
            namespace,
            acknowledge(namespace, consent, self.expect.as_deref())?,
        )
    }
}
