use clap::Args;
use mixprops::offline::StoredNamespace;

use crate::args::Qualified;
use crate::failure::Outcome;
use crate::output::Output;
use crate::report;

/// `--acknowledge-reconcile`, which stands in for a command or turns `serve` into one.
#[derive(Args)]
pub(crate) struct Acknowledge {
    /// Show the hand edit that holds a namespace, let it in, and exit
    #[arg(long = "acknowledge-reconcile", value_name = "NS")]
    pub(crate) namespace: Option<Qualified>,

    /// Acknowledge only the edit with this token, as `diff` showed it
    #[arg(long, value_name = "TOKEN", requires = "namespace")]
    expect: Option<String>,

    /// If the history is damaged, set it aside and begin a new one from the file
    #[arg(long, requires = "namespace")]
    new_history: bool,
}

impl Acknowledge {
    pub(crate) fn run(&self, namespace: &StoredNamespace, output: &mut Output) -> Outcome {
        let expect = self.expect.as_deref();
        let repair = match self.new_history {
            true => namespace.acknowledge_new_history(expect),
            false => namespace.acknowledge(expect),
        };
        report::conclude(output, repair)
    }
}
