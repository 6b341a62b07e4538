//! The commands that every service has.

use mixprops::ConformanceLevel::{self, L0, L1, L2, L4, L5};
use mixprops::{Error, ErrorCode, Peer, Result, Service};
use serde_json::json;

/// Each command, the level that brings it, and what it does. `*` stands for the service's name.
const COMMANDS: &[(&str, ConformanceLevel, &str)] = &[
    ("HELP", L0, "Lists the commands"),
    ("INFO", L0, "Names the service and its level"),
    ("QUIT", L0, "Stops the server; for its own user and root"),
    ("*.props.get", L1, "Reads a record or a flat path"),
    ("*.props.list", L1, "Lists records or flat paths"),
    ("*.props.export", L1, "Reads all records at one moment"),
    (
        "*.props.describe",
        L1,
        "Gives the schema of a namespace or a flat path",
    ),
    ("*.props.watch", L2, "Replays changes, then follows them"),
    ("topic.subscribe", L2, "Follows the flat tree"),
    ("*.props.set", L4, "Creates or changes a record"),
    ("*.props.delete", L4, "Removes a record"),
    ("*.props.transact", L4, "Makes several writes, all or none"),
    ("*.props.apply", L4, "Makes the records as they are given"),
    ("*.props.validate", L4, "Checks a set without making it"),
    ("*.props.wait", L4, "Waits until a change is applied"),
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
    let listed = served.map(|(name, _, description)| {
        json!({"name": name.replace('*', service.name()), "description": description})
    });
    serde_json::Value::from_iter(listed).to_string()
}

pub(super) fn info(service: &Service) -> String {
    let (level, version) = (service.conformance_level(), env!("CARGO_PKG_VERSION"));
    json!({"name": service.name(), "props_level": level, "version": version}).to_string()
}

pub(super) fn quit(peer: &Peer) -> Result<String> {
    if !peer.is_owner() || peer.is_through_broker() {
        let message = "only the daemon's own user and root may stop it, and only on its socket";
        return Err(Error::new(ErrorCode::AuthDenied, message));
    }
    tracing::info!(uid = peer.uid(), "asked to quit");
    Ok(json!({"quitting": true}).to_string())
}
