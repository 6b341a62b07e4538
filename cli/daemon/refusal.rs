//! What to tell someone whom the daemon did not serve, and what they can do next.

use std::io::ErrorKind;
use std::path::Path;

use mixprops::{Error, ErrorCode, Violation};
use mixprops_bus::ClientError;

use super::Daemon;
use crate::failure::{Exit, Failure};
use crate::globals::Globals;

pub(super) fn unreachable(globals: &Globals, socket: &Path, error: ClientError) -> Failure {
    let ClientError::Connect { cause, .. } = error else {
        return Failure::new(error);
    };
    let socket = socket.display();
    let no_daemon = |message: String| Failure::with_exit(Exit::NoDaemon, message);
    match cause.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
            let start = globals.suggest("serve SERVICE_FILE");
            no_daemon(format!("no daemon is listening at {socket}")).hint(format_args!(
                "start it with {start}, or say where it is with --state-dir or --socket"
            ))
        }
        ErrorKind::PermissionDenied => no_daemon(format!("cannot connect to {socket}: {cause}"))
            .hint("run this as the daemon's user, or as one who may enter the socket's folder"),
        _ => no_daemon(format!("cannot connect to {socket}: {cause}")),
    }
}

impl Daemon<'_> {
    pub(super) fn explain(&self, error: ClientError) -> Failure {
        match error {
            ClientError::Refused(refusal) => self.refused(&refusal).body(&refusal),
            ClientError::Closed => {
                let message = format!("the daemon at {} has gone away", self.socket.display());
                Failure::with_exit(Exit::NoDaemon, message)
            }
            error => unreachable(self.globals, &self.socket, error),
        }
    }

    pub(crate) fn explain_write(&self, error: ClientError) -> Failure {
        let ClientError::Closed = error else {
            return self.explain(error);
        };
        Failure::new(
            "the daemon went away before it replied, so the write may or may not have been made",
        )
        .hint(format_args!("{} shows whether it was", self.suggest("log")))
    }

    /// The violations of a record or a filter, one a line.
    pub(crate) fn invalid(&self, violations: &[Violation]) -> Failure {
        Failure::new(format_args!("this is not valid for {}", self.target))
            .details(violations)
            .hint(format_args!(
                "{} lists the fields and their rules",
                self.suggest("describe --full")
            ))
    }

    fn refused(&self, refusal: &Error) -> Failure {
        let violations = refusal.violations();
        if violations
            .iter()
            .any(|violation| !violation.field_path.is_root())
        {
            return self.invalid(violations);
        }
        let hint = match (refusal.code(), refusal.current_version()) {
            (ErrorCode::VersionMismatch, Some(version)) => {
                format!("look at the record again, then repeat this with --if-version {version}")
            }
            (ErrorCode::AuthDenied, _) => {
                "the daemon's user and root have every right; others need a grant".to_owned()
            }
            (ErrorCode::ReplayWindowExceeded, _) => {
                format!("{} has the older events", self.suggest("log"))
            }
            _ => return Failure::new(refusal),
        };
        Failure::new(refusal).hint(hint)
    }
}
