//! The commands that every service has.

use mixprops::ConformanceLevel::{self, L0, L1, L2, L4, L5};
use mixprops::{Error, ErrorCode, Result, Service};
use serde_json::json;

use super::dispatch::Session;

/// Each command, the level that brings it, and what it does. `*` stands for the service's name.
const COMMANDS: [(&str, ConformanceLevel, &str); 12] = [
    ("HELP", L0, "Lists the commands"),
    ("INFO", L0, "Names the service and its level"),
    ("QUIT", L0, "Stops the server; for its own user and root"),
    ("*.props.get", L1, "Reads a record or a flat path"),
    ("*.props.list", L1, "Lists records or flat paths"),
    (
        "*.props.describe",
        L1,
        "Gives the schema of a namespace or a flat path",
    ),
    ("*.props.watch", L2, "Replays changes, then follows them"),
    ("topic.subscribe", L2, "Follows the flat tree"),
    ("*.props.set", L4, "Creates or changes a record"),
    ("*.props.delete", L4, "Removes a record"),
    ("*.props.validate", L4, "Checks a set without making it"),
    (
        "*.props.audit.watch",
        L5,
        "Replays audit events, then follows them",
    ),
];

pub(super) fn help(service: &Service) -> String {
    let served = COMMANDS
        .iter()
        .filter(|(_, level, _)| *level <= service.conformance_level());
    let listed = served.map(|(name, _, description)| json!({"name": name.replace('*', service.name()), "description": description}));
    serde_json::Value::from_iter(listed).to_string()
}

pub(super) fn info(service: &Service) -> String {
    json!({"name": service.name(), "props_level": service.conformance_level(), "version": env!("CARGO_PKG_VERSION")}).to_string()
}

pub(super) fn quit(session: &Session) -> Result<String> {
    if !session.peer.is_owner() {
        return Err(Error::new(
            ErrorCode::AuthDenied,
            "only the daemon's own user and root may stop it",
        ));
    }
    tracing::info!(uid = session.peer.uid(), "asked to quit");
    session.stop.request();
    Ok(json!({"quitting": true}).to_string())
}
