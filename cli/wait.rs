//! The flag `--wait [SECONDS]`.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;
use mixprops_backends::timing::APPLY_WAIT;

#[derive(Args)]
pub(crate) struct Wait {
    /// Wait until on_change has applied the records, and exit 1 if it does not [default: 60 seconds]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    wait: Option<Option<Duration>>,
}

impl Wait {
    /// How long to wait, if at all.
    pub(crate) fn patience(&self) -> Option<Duration> {
        self.wait.map(|given| given.unwrap_or(APPLY_WAIT))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse().ok().map(Duration::try_from_secs_f64);
    (parsed.and_then(Result::ok)).ok_or("give a number of seconds, such as 5 or 0.5")
}

/// Keeps a `--wait` with no number from taking the namespace, key or field that follows it as one.
pub(crate) fn spell_out(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = Vec::from_iter(arguments);
    let options = arguments.iter().take_while(|it| *it != "--").count();
    for at in 1..options {
        let next = arguments[at].to_string_lossy();
        if arguments[at - 1] == "--wait" && next.starts_with(char::is_alphabetic) {
            arguments[at - 1] = format!("--wait={}", APPLY_WAIT.as_secs()).into();
        }
    }
    arguments
}
