//! Whether a daemon answers on its socket.

use std::io::ErrorKind;

use mixdata::Value;
use mixprops_admin::Answer;
use mixprops_backends::timing::ANSWER_WAIT;
use mixprops_bus::{Client, ClientError, Request};
use tokio::time::timeout;

use crate::globals::Globals;

/// `None` if `service` does not listen at the usual place, as a daemon that embeds the library need
/// not. At a socket that the operator has named, it must.
pub(crate) fn ask_socket(globals: &Globals, service: &str) -> Option<Answer> {
    let socket = globals.socket_of(service);
    let ask = async {
        let client = Client::connect(&socket).await?;
        client.request::<Value>(Request::new("INFO")).await
    };
    let runtime = super::runtime().ok()?;
    let (is_required, place) = (globals.socket.is_some(), socket.display());
    match runtime.block_on(async { timeout(ANSWER_WAIT, ask).await }) {
        Ok(Ok(info)) if info.get("name").and_then(Value::as_str) == Some(service) => Some(Ok(())),
        Ok(Ok(_)) => is_required.then(|| Err(format!("another service listens at {place}"))),
        Ok(Err(ClientError::Connect { cause, .. })) if !is_required && is_absence(cause.kind()) => {
            None
        }
        Ok(Err(error)) => Some(Err(error.to_string())),
        Err(_) => {
            let seconds = ANSWER_WAIT.as_secs();
            Some(Err(format!("no answer at {place} within {seconds} s")))
        }
    }
}

/// The last is a path that is too long for a socket.
fn is_absence(kind: ErrorKind) -> bool {
    use ErrorKind::{ConnectionRefused, InvalidInput, NotFound};
    matches!(kind, NotFound | ConnectionRefused | InvalidInput)
}
