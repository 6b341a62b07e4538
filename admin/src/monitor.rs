//! Whether all is well, for a monitor: the files, and also the daemon behind them.

use std::path::Path;
use std::time::Duration;

use mixprops_backends::timing::{ANSWER_WAIT, CATCH_UP_WAIT};
use mixprops_backends::{Host, Sidecar};
use serde::Serialize;

use crate::error::Result;
use crate::owner::as_owner_of;
use crate::poll::poll;
use crate::status::{Health, Status, Survey, may_pass};

/// A namespace's status, and all that a monitor should hold against it.
#[derive(Clone, Debug, Serialize)]
pub struct Checkup {
    /// How it stands.
    #[serde(flatten)]
    pub status: Status,
    /// One line for each thing that is wrong.
    pub problems: Vec<String>,
}

/// Whether a daemon answers, or else what happened.
pub type Answer = Result<(), String>;

/// Checks every namespace in a state folder, or `only` one. With `patience` it waits that long for
/// all to be well. Without, it waits a little, and only for a daemon that is merely busy.
///
/// `ask_socket` is given the service's name, and returns `None` if there is no socket to ask.
pub fn monitor(
    host: &Host,
    state_dir: &Path,
    only: Option<&str>,
    patience: Option<Duration>,
    ask_socket: impl Fn(&str) -> Option<Answer>,
) -> Result<Vec<Checkup>> {
    let (mut survey, mut answer) = (Survey::new(host, state_dir, only), None);
    let look = || {
        let all = survey.look()?;
        // One process has all the namespaces of a folder.
        if let Some(served) = all.iter().find(|it| it.daemon_running)
            && answer != Some(Ok(()))
        {
            let sidecar = Sidecar::new(host, state_dir, &served.namespace);
            answer = ask_socket(&served.service).or_else(|| Some(ping(&sidecar)));
        }
        let silence = answer.as_ref().and_then(|it| it.as_ref().err());
        let judged = |status| (findings(&status, silence.map(String::as_str)), status);
        Ok(Vec::from_iter(all.into_iter().map(judged)))
    };
    let longest = patience.unwrap_or(CATCH_UP_WAIT);
    let looked = poll(&*host.clock, longest, look, |looked| match looked {
        Ok(all) => {
            let mut found = all.iter().flat_map(|(findings, _)| findings).peekable();
            found.peek().is_none() || (patience.is_none() && found.any(|it| !it.may_be_busy))
        }
        Err(error) => patience.is_none() || !may_pass(error),
    })?;
    let checkups = looked.into_iter().map(|(findings, status)| Checkup {
        status,
        problems: findings.into_iter().map(|it| it.text).collect(),
    });
    Ok(checkups.collect())
}

fn ping(sidecar: &Sidecar) -> Answer {
    match as_owner_of(sidecar.folder(), || Ok(sidecar.ping(ANSWER_WAIT)?)) {
        Ok(true) => Ok(()),
        Ok(false) => Err(format!("no answer within {} s", ANSWER_WAIT.as_secs())),
        Err(error) => Err(error.to_string()),
    }
}

struct Finding {
    text: String,
    /// Whether a healthy daemon shows this too, for a moment.
    may_be_busy: bool,
}

fn findings(status: &Status, silence: Option<&str>) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut note = |text: String, may_be_busy| found.push(Finding { text, may_be_busy });
    if status.state != Health::Clean {
        note(
            format!("it is {}", status.state),
            status.state == Health::Edited,
        );
    }
    if !status.daemon_running {
        note("its daemon is not running".into(), false);
    } else if let Some(cause) = silence {
        note(format!("its daemon does not respond: {cause}"), false);
    }
    if let Some(error) = &status.write_error {
        note(format!("its last write failed: {error}"), false);
    }
    if status.lacks_report {
        let text = "its daemon cannot write report.mix in the sidecar, so writes may be failing; see its log";
        note(text.into(), true);
    }
    if let Some(applied) = status.applied.as_ref().filter(|it| !it.is_up_to_date()) {
        note(applied.to_string(), applied.error.is_none());
    }
    found
}
