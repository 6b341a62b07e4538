//! Finding a record by a unique field.

use std::net::IpAddr;

use mixprops::{ErrorCode, Property};
use serde::{Deserialize, Serialize};

use crate::support::Daemon;

#[derive(Debug, Property, Serialize, Deserialize)]
struct Host {
    #[property(primary_key)]
    name: String,
    #[property(unique)]
    address: IpAddr,
    note: Option<String>,
}

#[derive(Property, Serialize, Deserialize)]
struct EarlierHost {
    #[property(primary_key)]
    name: String,
    address: IpAddr,
}

#[test]
fn a_lookup_follows_writes_and_hand_edits_in_any_spelling() {
    let daemon = Daemon::with_files(
        Host::spec("hosts"),
        &[("hosts.mix", "a: { address: \"FD00::1\" }\n")],
    );
    let hosts = daemon.typed::<Host>();
    let holder = |address: &str| hosts.get_by("address", address).unwrap().map(|it| it.name);
    assert_eq!(holder("fd00:0::1").unwrap(), "a");
    let address: IpAddr = "10.0.0.1".parse().unwrap();
    hosts.update("a", |it| it.address = address).unwrap();
    assert_eq!(
        hosts.get_by("address", &address).unwrap().unwrap().name,
        "a"
    );
    assert_eq!((holder("fd00::1"), holder("no address")), (None, None));
    daemon.edit(
        "hosts.mix",
        &format!("{}b: {{ address: \"::2\" }}\n", daemon.read("hosts.mix")),
    );
    assert_eq!(holder("::2").unwrap(), "b");
    assert!(hosts.get_by("name", "b").unwrap().is_some());
    assert_eq!(
        hosts.get_by("note", "x").unwrap_err().code(),
        ErrorCode::ValidationError
    );
}

#[test]
fn a_value_that_two_records_had_before_the_rule_finds_neither() {
    let file = "a: { address: \"::1\" }\nb: { address: \"::1\" }\n";
    let daemon = Daemon::with_files(EarlierHost::spec("hosts"), &[("hosts.mix", file)])
        .upgrade(Host::spec("hosts"));
    assert_eq!(
        daemon
            .typed::<Host>()
            .get_by("address", "::1")
            .unwrap_err()
            .code(),
        ErrorCode::Conflict
    );
}
