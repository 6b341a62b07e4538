//! Who sent a request, by the headers that only the broker can set.

use mixprops::Peer;
use mixprops_schema::is_peer_name;
use serde::Deserialize;

use crate::protocol::Message;

/// Whether the other end is known to be the broker's account.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Principals {
    Believed,
    Ignored,
}

#[derive(Deserialize)]
struct Principal {
    version: u32,
    assurance: String,
    unix_uid: u32,
    unix_gid: u32,
}

/// The name to which the broker can pass events.
pub(super) fn name(request: &str) -> Option<&str> {
    stamped(request, "from").filter(|name| is_peer_name(name))
}

pub(super) fn peer(request: &str, principals: Principals) -> Peer {
    let is_local = stamped(request, "broker_origin") == Some("local");
    let principal = stamped(request, "broker_principal")
        .filter(|_| is_local && principals == Principals::Believed);
    let principal = principal.and_then(|json| serde_json::from_str::<Principal>(json).ok());
    let is_known = |it: &Principal| {
        it.version == 1 && matches!(&*it.assurance, "local-unix" | "session-bound")
    };
    let verified = principal
        .filter(is_known)
        .map(|it| (it.unix_uid, it.unix_gid));
    Peer::through_broker(name(request).filter(|_| is_local), verified)
}

/// What can be read of `text`, unless it has an `id` or a `type` that the broker did not see. With
/// those a caller could pass for the broker, or have us answer in another caller's place.
pub(super) fn genuine(text: &str) -> Option<Message<'_>> {
    let message = Message::parse(text).unwrap_or_else(|malformed| malformed.readable);
    let is_seen = |name| message.header(name) == stamped(text, name).map(str::trim);
    (is_seen("id") && is_seen("type")).then_some(message)
}

/// A header on a line of its own, spelt as the broker spells it. It strips only those, so one in
/// `args`, or with no space after its colon, is the caller's.
fn stamped<'r>(request: &'r str, name: &str) -> Option<&'r str> {
    let mut headers = request.lines().skip(1).take_while(|line| *line != "---");
    headers.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}
