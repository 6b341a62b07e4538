//! What `#[derive(Property)]` makes of a struct, as a daemon describes and stores it.

use std::collections::BTreeMap;
use std::time::Duration;

use mixprops::{Property, Service};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::support::Daemon;

#[derive(Property, Serialize, Deserialize, Debug, Default, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    #[default]
    ReadOnly,
    #[serde(rename = "rw")]
    ReadWrite,
}

#[derive(Property, Serialize, Deserialize, Debug, PartialEq)]
struct Port(u16);

#[derive(Property, Serialize, Deserialize, Debug, PartialEq)]
struct Backend {
    host: String,
    #[property(default = 25)]
    port: Port,
}

#[derive(Property, Serialize, Deserialize, Debug, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Route {
    #[property(primary_key)]
    id: u32,
    /// How far to shift,
    /// in hours.
    ///
    /// This paragraph is for programmers.
    #[property(default = -1, min = -12)]
    hour_shift: i8,
    #[property(default = 5_000_000_000, one_of = [1, 5_000_000_000], since = "0.2")]
    r#type: u64,
    #[property(default = 2, max = 2.5)]
    ratio: f32,
    #[property(default = Mode::ReadWrite)]
    mode: Mode,
    #[serde(default)]
    backends: Vec<Backend>,
    #[serde(rename = "cc")]
    #[property(type = "list<email>", default = ["a@example.org"], max = 3)]
    copies: Vec<String>,
    #[property(secret, unique, regex = "^k", validator_secret)]
    api_key: Option<String>,
    #[property(until = 1)]
    weights: Option<BTreeMap<String, u8>>,
    #[serde(skip)]
    cache: std::cell::Cell<u8>,
}

#[derive(Property, Serialize, Deserialize, Debug, PartialEq)]
#[serde(default)]
struct Settings {
    mode: Mode,
    #[serde(default = "retries")]
    retries: u8,
    #[serde(serialize_with = "to_seconds", deserialize_with = "from_seconds")]
    #[property(type = "u64")]
    timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::ReadOnly,
            retries: 0,
            timeout: Duration::from_secs(30),
        }
    }
}

fn retries() -> u8 {
    3
}

fn to_seconds<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
    duration.as_secs().serialize(to)
}

fn from_seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    u64::deserialize(from).map(Duration::from_secs)
}

fn daemon() -> Daemon {
    Daemon::with(|folder| {
        Service::builder("maild", folder)
            .register(Route::spec("routes"))
            .register(Settings::spec("settings"))
    })
}

/// The name, default and validators of each field.
fn outline(description: &Value) -> Value {
    let fields = description["fields"].as_array().unwrap().iter();
    fields
        .map(|field| json!([field["name"], field["default"], field["validators"]]))
        .collect()
}

#[test]
fn attributes_names_and_ranges_become_the_schema() {
    let described = daemon().connect().ask("describe ns=routes view=full").ok();
    let expected = json!([
        ["id", null, ["max:4294967295"]],
        ["hourShift", -1, ["min:-12", "max:127"]],
        ["type", 5_000_000_000_u64, ["one_of:[1,5000000000]"]],
        ["ratio", 2, ["max:2.5"]],
        ["mode", "rw", []],
        ["backends", [], []],
        ["cc", ["a@example.org"], ["max:3"]],
        ["apiKey", null, ["regex:^k", "unique"]],
        ["weights", null, []],
    ]);
    assert_eq!(outline(&described), expected);
    let fields = &described["fields"];
    assert_eq!(described["primary_key_field"], "id");
    assert_eq!(fields[1]["help"], "How far to shift, in hours.");
    assert_eq!(
        [&fields[2]["since"], &fields[8]["until"]],
        ["0.2.0", "1.0.0"]
    );
    assert_eq!(
        fields[4]["type"],
        json!({"kind": "enum", "variants": ["read-only", "rw"]})
    );
    assert_eq!(
        outline(&fields[5]["type"]["item"])[1],
        json!(["port", 25, ["max:65535"]])
    );
    assert_eq!(fields[6]["type"], json!({"kind": "list", "item": "email"}));
    assert_eq!(fields[7]["secret"], true);
}

#[test]
fn serdes_defaults_become_the_schemas_as_serde_would_write_them() {
    let described = daemon().connect().ask("describe ns=settings").ok();
    let expected = json!([
        ["mode", "read-only", []],
        ["retries", 3, ["max:255"]],
        ["timeout", 30, []]
    ]);
    assert_eq!(outline(&described), expected);
    assert_eq!(described["cardinality"], "singleton");
}

#[test]
fn a_sparse_record_reads_as_a_dense_struct() {
    let daemon = daemon();
    daemon
        .connect()
        .call("set ns=routes key=7", r#"{"backends": [{"host": "h"}]}"#)
        .ok();
    let route = daemon
        .service
        .typed::<Route>("routes")
        .unwrap()
        .get("7")
        .unwrap()
        .unwrap();
    assert_eq!(
        (route.id, route.hour_shift, route.ratio, route.cache.get()),
        (7, -1, 2.0, 0)
    );
    assert_eq!(
        route.backends,
        [Backend {
            host: "h".into(),
            port: Port(25)
        }]
    );
}

#[test]
fn a_value_that_the_struct_cannot_hold_is_refused() {
    let daemon = daemon();
    let mut wire = daemon.connect();
    wire.call("set ns=routes key=4294967296", "{}")
        .refused("validation_error");
    for body in [
        r#"{"hourShift": 128}"#,
        r#"{"backends": [{"host": "h", "port": 65536}]}"#,
        r#"{"ratio": -1e300}"#,
    ] {
        wire.call("set ns=routes key=1", body)
            .refused("validation_error");
    }
}
