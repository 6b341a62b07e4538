//! The ways in which an input can be large.

use mixprops::{Map, Storage, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Records,
    /// One record, with a large map.
    Map,
    /// One record, with a long list of structs that each hold a secret.
    List,
    Namespaces,
}

/// One of several values of a shape.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Version {
    Old,
    /// Every number is another.
    New,
    /// Every number is a third.
    Rival,
    /// Every other record, entry or item is gone.
    Halved,
    /// Every number is in quotes, which is an error.
    Wrong,
}

const FIELDS: &str = r#"{
  id: { type: "string" },
  name: { type: "option<string>", unique: true },
  token: { type: "option<string>", secret: true },
  port: { type: "u64", default: 0 },
  table: { type: "map<string,u64>", default: {} },
  peers: { type: "list<struct>", default: [], fields: {
    host: { type: "string" }, port: { type: "u64" }, key: { type: "string", secret: true },
  } },
}"#;

impl Shape {
    pub(crate) const ALL: [Self; 4] = [Self::Records, Self::Map, Self::List, Self::Namespaces];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Records => "records in a namespace",
            Self::Map => "entries in one map",
            Self::List => "items in one list",
            Self::Namespaces => "namespaces in a service",
        }
    }

    pub(crate) fn sizes(self) -> [usize; 2] {
        let small = match self {
            Self::Records | Self::Map => 2000,
            Self::List => 1000,
            Self::Namespaces => 50,
        };
        let factor = std::env::var("MIXPROPS_SCALE").map_or(1.0, |it| it.parse().unwrap());
        let small = (f64::from(small) * factor) as usize;
        [small, 10 * small]
    }

    pub(crate) fn namespaces(self, size: usize) -> impl Iterator<Item = String> {
        let count = if self == Self::Namespaces { size } else { 1 };
        (0..count).map(|n| format!("n{n}"))
    }

    pub(crate) fn service_file(self, size: usize, storage: Storage) -> String {
        let declare = |name| {
            format!("{name}: {{ key: \"id\", storage: \"{storage}\", fields: {FIELDS} }},\n")
        };
        let namespaces = String::from_iter(self.namespaces(size).map(declare));
        format!("service: \"s\",\nnamespaces: {{\n{namespaces}}},\n")
    }

    /// The records of one namespace. One of them is `r0`.
    pub(crate) fn records(self, size: usize, version: Version) -> Map {
        let port = |n: usize| match version {
            Version::Old | Version::Halved => Value::from(n),
            Version::New => Value::from(n + 1_000_000),
            Version::Rival => Value::from(n + 2_000_000),
            Version::Wrong => Value::from(n.to_string()),
        };
        let each = |count| (0..count).step_by(if version == Version::Halved { 2 } else { 1 });
        let with_secret = |n, [name, secret]: [&str; 2]| {
            Map::from([
                (name, format!("host{n}.example.org").into()),
                ("port", port(n)),
                (secret, format!("secret-{n}").into()),
            ])
        };
        let record = |n| (format!("r{n}"), with_secret(n, ["name", "token"]));
        let only = |field: &str, value: Value| Map::from([("r0", Map::from([(field, value)]))]);
        match self {
            Self::Records => each(size).map(record).collect(),
            Self::Namespaces => each(2).map(record).collect(),
            Self::Map => {
                let entries = each(size).map(|n| (format!("key{n}"), port(n)));
                only("table", Map::from_iter(entries).into())
            }
            Self::List => {
                let items = each(size).map(|n| with_secret(n, ["host", "key"]).into());
                only("peers", Value::List(items.collect()))
            }
        }
    }
}
