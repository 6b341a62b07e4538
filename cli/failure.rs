//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use mixdata::{Map, Value};
use serde::Serialize;

use crate::output::{ERROR, HINT, Output, escaped, paint};

/// `Ok` with a status other than [`Status::Fine`] means that the command has said why.
pub(crate) type Outcome = Result<Status, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Fine = 0,
    /// Refused, failed, or differences found.
    Failed = 1,
    Usage = 2,
    NoDaemon = 3,
}

impl Status {
    pub(crate) fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::Failed }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Why a command stopped, and what to do next. Its text is escaped when it is printed.
#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    message: String,
    details: Vec<String>,
    hints: Vec<String>,
    /// What `--json` prints, if there is more to it than the message.
    body: Option<Value>,
}

impl From<mixprops::Error> for Failure {
    fn from(error: mixprops::Error) -> Self {
        Self::new(&error).body(&error)
    }
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::with_status(Status::Failed, message)
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::with_status(Status::Usage, message)
    }

    /// Whoever read our output has had enough, which is no fault.
    pub(crate) fn closed_pipe() -> Self {
        Self::with_status(Status::Fine, "")
    }

    pub(crate) fn with_status(status: Status, message: impl Display) -> Self {
        Self {
            status,
            message: message.to_string(),
            details: Vec::new(),
            hints: Vec::new(),
            body: None,
        }
    }

    /// Adds an indented line for each of `details`.
    pub(crate) fn details(mut self, details: impl IntoIterator<Item = impl Display>) -> Self {
        self.details
            .extend(details.into_iter().map(|detail| detail.to_string()));
        self
    }

    pub(crate) fn hint(self, hint: impl Display) -> Self {
        self.hints([hint])
    }

    pub(crate) fn hints(mut self, hints: impl IntoIterator<Item = impl Display>) -> Self {
        self.hints
            .extend(hints.into_iter().map(|hint| hint.to_string()));
        self
    }

    pub(crate) fn body(mut self, body: &impl Serialize) -> Self {
        self.body = mixdata::to_value(body).ok();
        self
    }

    /// Adds a field to what `--json` prints.
    pub(crate) fn field(mut self, name: &str, value: impl Into<Value>) -> Self {
        let mut body = self.to_body();
        if let Value::Map(fields) = &mut body {
            fields.insert(name, value.into());
        }
        self.body = Some(body);
        self
    }

    pub(crate) fn report(self, output: &mut Output) -> Status {
        let status = self.status;
        if status == Status::Fine {
            return status;
        }
        if output.is_json()
            && output
                .json(&self.to_body())
                .and_then(|()| output.flush())
                .is_ok()
        {
            return status;
        }
        let mut lines = self
            .message
            .lines()
            .chain(self.details.iter().map(String::as_str));
        let headline = escaped(lines.next().unwrap_or_default());
        output.aside(format_args!("{} {headline}", paint(ERROR, "error:")));
        lines.for_each(|line| output.aside(format_args!("  {}", escaped(line))));
        for hint in &self.hints {
            output.aside(format_args!("{} {}", paint(HINT, "hint:"), escaped(hint)));
        }
        status
    }

    fn to_body(&self) -> Value {
        let code = match self.status {
            Status::Usage => "usage",
            Status::NoDaemon => "no_daemon",
            Status::Fine | Status::Failed => "failed",
        };
        let message = [std::slice::from_ref(&self.message), &self.details]
            .concat()
            .join("\n");
        let plain = || Map::from([("error_code", code), ("message", &message)]).into();
        self.body.clone().unwrap_or_else(plain)
    }
}
