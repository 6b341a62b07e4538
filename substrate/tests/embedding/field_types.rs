//! Where a Rust type says more, or less, than its field type.

use std::net::IpAddr;

use mixprops::{ErrorCode, Map, OutageKind, Property, Value};
use serde::{Deserialize, Serialize};

use crate::support::Daemon;

#[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
struct Port {
    #[property(primary_key)]
    number: u16,
    address: Option<IpAddr>,
    #[property(secret)]
    gateway: Option<IpAddr>,
    #[property(default = 0.1)]
    weight: f32,
    #[serde(default)]
    vlans: Vec<u8>,
}

/// Each fits the schema, but not the struct.
const MISFITS: [(&str, &str); 4] = [
    ("address", "\"10.0.0\""),
    ("gateway", "\"hunter2\""),
    ("weight", "1e300"),
    ("vlans", "[300]"),
];

#[test]
fn a_caller_cannot_store_what_would_not_deserialize() {
    let ports = Daemon::new(Port::spec("ports"));
    let ports = ports.typed::<Port>();
    for (field, text) in MISFITS {
        let fields: Value = format!("{field}: {text}").parse().unwrap();
        let error = ports.untyped().set("80", fields).unwrap_err();
        assert_eq!(error.code(), ErrorCode::ValidationError);
        let path = error.violations()[0].field_path.to_string();
        assert!(path.starts_with(field), "{error}");
        assert!(!format!("{error:?}").contains("hunter2"), "{error}");
    }
    assert_eq!(ports.list().unwrap(), []);
}

#[test]
fn a_hand_edit_that_would_not_deserialize_breaks_the_namespace_at_its_line() {
    let daemon = Daemon::with_files(Port::spec("ports"), &[("ports.mix", "\"80\": {}\n")]);
    let ports = daemon.typed::<Port>();
    let before = ports.list().unwrap();
    for (field, text) in MISFITS {
        daemon.edit("ports.mix", &format!("\"80\": {{\n {field}: {text},\n}}\n"));
        let outage = ports.untyped().outage().unwrap();
        assert_eq!(outage.kind, OutageKind::Broken);
        let message = outage.message;
        assert!(message.contains(field), "{message}");
        assert!(
            message.contains("line 2") || message.contains(":2:"),
            "{message}"
        );
        assert!(!message.contains("hunter2"), "{message}");
        assert_eq!(ports.list().unwrap(), before);
    }
}

#[test]
fn an_f32_is_written_short_and_left_alone_unless_changed() {
    let text = "\"80\": { weight: 0.123456789012, vlans: [] }\n";
    let daemon = Daemon::with_files(Port::spec("ports"), &[("ports.mix", text)]);
    let ports = daemon.typed::<Port>();
    ports.update("80", |port| port.vlans.push(1)).unwrap();
    assert_eq!(daemon.read("ports.mix"), text.replace("[]", "[1]"));

    ports.update("80", |port| port.weight = 0.3).unwrap();
    assert!(daemon.read("ports.mix").contains("weight: 0.3,"));
    let error = ports.update("80", |port| port.weight = f32::NAN);
    let error = error.unwrap_err();
    assert_eq!(error.violations()[0].field_path.to_string(), "weight");
}

#[test]
fn an_integer_key_has_one_spelling_and_its_types_range() {
    let daemon = Daemon::with_files(Port::spec("ports"), &[("ports.mix", "\"80\": {}\n")]);
    let ports = daemon.typed::<Port>();
    let mut port = ports.get("80").unwrap().unwrap();
    assert_eq!(port.number, 80);
    port.number = 443;
    assert_eq!(ports.create(&port).unwrap().key, "443");
    assert_eq!(ports.get("443").unwrap(), Some(port));
    for key in ["080", "+80", "80.0", "-1", "65536", "http"] {
        let refused = ports.untyped().set(key, Map::new()).unwrap_err();
        assert_eq!(refused.code(), ErrorCode::ValidationError, "{key}");
    }
}

mod deprecated {
    use super::*;

    #[derive(Property, Serialize, Deserialize)]
    struct Before {
        #[property(primary_key)]
        name: String,
        #[property(default = 1)]
        size: u32,
        #[property(default = 5)]
        legacy: u32,
    }

    #[derive(Debug, PartialEq, Property, Serialize, Deserialize)]
    struct After {
        #[property(primary_key)]
        name: String,
        #[property(default = 1)]
        size: u32,
        #[property(default = 5, until = "2")]
        legacy: u32,
    }

    fn upgraded() -> Daemon {
        let files = [("items.mix", "old: { size: 1, legacy: 9 }\n")];
        Daemon::with_files(Before::spec("items"), &files)
            .upgrade(After::spec("items").since_version(2))
    }

    #[test]
    fn a_record_that_has_one_can_be_read_and_stored_again() {
        let daemon = upgraded();
        let items = daemon.typed::<After>();
        items.update("old", |item| item.size = 2).unwrap();
        let mut item = items.get("old").unwrap().unwrap();
        item.size += 1;
        items.set(&item).unwrap();
        assert_eq!(daemon.read("items.mix"), "old: { size: 3, legacy: 9 }\n");
    }

    #[test]
    fn its_default_unsets_it_and_another_value_is_refused() {
        let daemon = upgraded();
        let items = daemon.typed::<After>();
        let changed = items.update("old", |item| item.legacy = 8).unwrap_err();
        assert!(changed.to_string().contains("deprecated"), "{changed}");
        let mut item = items.get("old").unwrap().unwrap();
        item.name = "new".into();
        assert!(items.create(&item).is_err());

        item.legacy = 5;
        items.create(&item).unwrap();
        items.update("old", |item| item.legacy = 5).unwrap();
        assert_eq!(items.get("new").unwrap(), Some(item));
        assert!(!daemon.read("items.mix").contains("legacy"));
    }
}
