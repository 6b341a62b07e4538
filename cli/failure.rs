//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use mixdata::{Map, Value};
use serde::Serialize;

/// `Ok` with an exit other than [`Exit::Fine`] means that the command has said why.
pub(crate) type Outcome = Result<Exit, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Fine = 0,
    /// Refused, failed, or differences found.
    Failed = 1,
    Usage = 2,
    NoDaemon = 3,
}

impl Exit {
    pub(crate) fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::Failed }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Why a command stopped, and what to do next. Its text is escaped when it is printed.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
    pub(crate) details: Vec<String>,
    pub(crate) hints: Vec<String>,
    /// What `--json` prints, if there is more to it than the message.
    body: Option<Value>,
}

impl From<mixprops::Error> for Failure {
    fn from(error: mixprops::Error) -> Self {
        Self::new(&error).body(&error)
    }
}

impl From<mixprops_admin::AdminError> for Failure {
    fn from(error: mixprops_admin::AdminError) -> Self {
        mixprops::Error::from(error).into()
    }
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::with_exit(Exit::Failed, message)
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::with_exit(Exit::Usage, message)
    }

    /// A record's saga ended with this `reason`.
    pub(crate) fn of_provisioning(reason: &str) -> Self {
        Self::new("the record is saved, but its provisioning failed")
            .details(reason.lines())
            .hint("mend the cause, then set the record again to retry")
    }

    /// Whoever read our output has had enough, which is no fault.
    pub(crate) fn closed_pipe() -> Self {
        Self::with_exit(Exit::Fine, "")
    }

    pub(crate) fn with_exit(exit: Exit, message: impl Display) -> Self {
        Self {
            exit,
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

    /// What `--json` prints.
    pub(crate) fn to_body(&self) -> Value {
        let code = match self.exit {
            Exit::Usage => "usage",
            Exit::NoDaemon => "no_daemon",
            Exit::Fine | Exit::Failed => "failed",
        };
        let message = [std::slice::from_ref(&self.message), &self.details]
            .concat()
            .join("\n");
        let plain = || Map::from([("error_code", code), ("message", &message)]).into();
        self.body.clone().unwrap_or_else(plain)
    }
}
