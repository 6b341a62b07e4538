//! Values that a file can spell in more than one way.

use std::collections::HashSet;
use std::net::IpAddr;

use mixprops::{ErrorCode, Field, FieldType, Map, NamespaceSpec, Property};
use serde::{Deserialize, Serialize};

use crate::support::Daemon;

#[derive(Debug, Property, Serialize, Deserialize)]
struct Lease {
    #[property(primary_key)]
    address: IpAddr,
    #[property(unique)]
    gateway: Option<IpAddr>,
}

const FILE: &str = "\"FD00::1\": { gateway: \"FD00::A\" }\n";

fn leases() -> Daemon {
    Daemon::with_files(Lease::spec("leases"), &[("leases.mix", FILE)])
}

#[test]
fn a_typed_key_reaches_its_record_in_any_spelling() {
    let leases = leases();
    let leases = leases.typed::<Lease>();
    let lease = leases.get("fd00::1").unwrap().unwrap();
    assert_eq!(
        leases.create(&lease).unwrap_err().code(),
        ErrorCode::VersionMismatch
    );
    assert_eq!(leases.set(&lease).unwrap().key, "FD00::1");
    leases.update("fd00:0::1", |it| it.gateway = None).unwrap();
    assert_eq!(leases.list().unwrap()[0].gateway, None);
    leases.delete("fd00::1").unwrap();
    assert!(leases.list().unwrap().is_empty());
}

#[test]
fn another_spelling_of_a_key_or_a_unique_value_clashes() {
    let daemon = leases();
    let untyped = daemon.service.namespace("leases").unwrap();
    let clashes = [
        ("address", "fd00::1", Map::new()),
        ("gateway", "fd00::2", Map::from([("gateway", "fd00::a")])),
    ];
    for (field, key, record) in &clashes {
        let refusal = untyped.set(key, record.clone()).unwrap_err();
        assert_eq!(refusal.code(), ErrorCode::Conflict);
        assert!(refusal.to_string().contains(field), "{refusal}");
    }
    for (field, key, record) in clashes {
        daemon.edit("leases.mix", &format!("{FILE}\"{key}\": {record}\n"));
        let message = untyped.outage().unwrap().message;
        assert!(
            message.contains(&format!("{field}: must be unique")),
            "{message}"
        );
    }
}

#[test]
fn two_spellings_that_were_accepted_earlier_are_still_served() {
    let address = Field::new("address", FieldType::String);
    let gateway = Field::new("gateway", FieldType::option(FieldType::String)).unique();
    let by_spelling = NamespaceSpec::collection("leases", "address", [address, gateway]);
    let text = format!("{FILE}\"fd00::1\": {{ gateway: \"fd00::a\" }}\n");
    let daemon =
        Daemon::with_files(by_spelling, &[("leases.mix", &text)]).upgrade(Lease::spec("leases"));
    let leases = daemon.typed::<Lease>();
    leases.update("fd00::1", |it| it.gateway = None).unwrap();
    assert_eq!(leases.list().unwrap().len(), 2);
}

#[test]
fn an_update_of_a_set_keeps_the_order_of_the_file() {
    #[derive(Property, Serialize, Deserialize)]
    struct Firewall {
        ports: HashSet<u16>,
    }
    let files = [("firewall.mix", "ports: [443, 22, 8080, 25, 80]\n")];
    let daemon = Daemon::with_files(Firewall::spec("firewall"), &files);
    let change = |it: &mut Firewall| {
        it.ports.remove(&25);
        it.ports.extend([53, 1]);
    };
    daemon.typed().update("", change).unwrap();
    assert_eq!(
        daemon.read("firewall.mix"),
        "ports: [443, 22, 8080, 80, 1, 53]\n"
    );
}
