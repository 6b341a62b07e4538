//! Whatever shape a struct has, its typed value is what serde reads from the same text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::net::SocketAddrV4;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use mixprops::{Map, NamespaceSpec, Property, StaleSaves, Storage, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use toml::value::Datetime;

use crate::support::Daemon;

const ROUNDS: usize = 24;

/// Declares types with the derives that the comparison needs.
macro_rules! shapes {
    ($($item:item)*) => {$(#[derive(Clone, Debug, PartialEq, Property, Serialize, Deserialize)] $item)*};
}

shapes! {
    #[serde(rename_all = "snake_case")]
    enum External { Off, Fixed(u8), Between(u8, u8), Named { label: Option<String> } }

    #[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "kebab-case")]
    enum Internal {
        Memory,
        #[serde(alias = "file")]
        Disk { root_dir: String, #[serde(default, alias = "fsync")] sync: bool },
        Remote(Host),
    }

    #[serde(tag = "t", content = "c")]
    enum Adjacent { Empty, Some(Vec<i8>) }

    #[serde(untagged)]
    enum Untagged { Number(u64), Text(String), Many(Vec<Untagged>), Table(Host) }

    enum Level { #[serde(alias = "warning")] Warn, Info }

    enum Lenient { Known, #[serde(other)] Unknown }

    struct Host { host: String, #[serde(default = "http_port", alias = "p")] port: u16 }

    struct Enums {
        external: External,
        internal: Vec<Internal>,
        adjacent: Option<Adjacent>,
        untagged: BTreeMap<String, Untagged>,
        level: Level,
        lenient: Lenient,
    }

    struct Flat {
        #[serde(flatten)] store: Internal,
        #[serde(flatten)] limits: Option<Limits>,
        #[serde(flatten)] mode: External,
        inner: Option<Open>,
    }

    struct Limits { soft: u8, hard: u8 }

    struct Open { name: String, #[serde(flatten)] rest: BTreeMap<String, u8> }

    struct Pair(String, f32);

    #[serde(transparent)]
    struct Wrapped { inner: Option<u8> }

    #[serde(try_from = "String", into = "String")]
    struct Lower(String);

    struct Tree { #[serde(default)] children: Vec<Tree> }

    struct Both<T> { left: T, #[serde(default = "Vec::new")] right: Vec<T> }

    #[serde(rename_all = "kebab-case")]
    struct Composite {
        plain_tuple: (String, u16, bool),
        pair: Pair,
        array: [u8; 2],
        wrapped: Wrapped,
        lower: Lower,
        tree: Tree,
        known: Both<Level>,
        foreign: Both<SocketAddrV4>,
        twice: Option<Option<bool>>,
        #[serde(default)] set: HashSet<u8>,
        #[serde(default)] by_number: HashMap<u16, Host>,
    }

    struct Foreign {
        since: Datetime,
        dates: Option<Vec<Datetime>>,
        pause: Duration,
        span: Option<Range<u8>>,
        #[serde(default, with = "seconds")] timeout: Duration,
        #[serde(default, deserialize_with = "one_or_many")] names: Vec<String>,
        extra: Option<serde_json::Value>,
    }

    #[serde(from = "Limits", into = "Limits")]
    struct Band { range: Range<u8> }

    struct Renamed {
        #[serde(rename(serialize = "out", deserialize = "in"), alias = "out")] way: u8,
        #[serde(skip_deserializing)] derived: u8,
    }
}

fn http_port() -> u16 {
    80
}

impl TryFrom<String> for Lower {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_lower = text == text.to_lowercase();
        is_lower.then_some(Self(text)).ok_or("must be lower case")
    }
}

impl From<Lower> for String {
    fn from(lower: Lower) -> Self {
        lower.0
    }
}

impl From<Limits> for Band {
    fn from(Limits { soft, hard }: Limits) -> Self {
        Self { range: soft..hard }
    }
}

impl From<Band> for Limits {
    fn from(Band { range }: Band) -> Self {
        Self {
            soft: range.start,
            hard: range.end,
        }
    }
}

mod seconds {
    use super::*;

    pub(super) fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
        time.as_secs().serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        u64::deserialize(from).map(Duration::from_secs)
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Either {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Either::deserialize(from)? {
        Either::One(name) => vec![name],
        Either::Many(names) => names,
    })
}

/// A line of TOML from each row, where `|` parts the choices, `; ` breaks a line and `N` is a
/// number. The choices after `!` are mistakes, and are seldom taken.
fn document(rng: &mut Rng, rows: &[&str]) -> String {
    let lines = rows.iter().map(|row| {
        let (valid, mistakes) = row.split_once('!').unwrap_or((row, row));
        let choices = if rng.u8(..16) == 0 { mistakes } else { valid };
        let line = rng.choice(Vec::from_iter(choices.split('|'))).unwrap();
        let line = line.trim().replace("; ", "\n");
        line.replace('N', &rng.u8(..100).to_string()) + "\n"
    });
    lines.collect()
}

fn as_mix(toml: &str) -> String {
    let table: toml::Table = toml.parse().unwrap();
    mixdata::to_string_pretty(&table).unwrap()
}

/// Hand edits are taken or refused as serde has it, with the derive and without. A write of another value then reads back, both
/// through the handle and from the file.
fn agrees_with_serde<T: Property + Clone + Debug + PartialEq>(rows: &[&str]) {
    for (storage, file) in [(Storage::Toml, "it.toml"), (Storage::Mix, "it.mix")] {
        let mut rng = Rng::with_seed(7);
        let daemon = Daemon::new(
            T::spec("it")
                .storage(storage)
                .stale_saves(StaleSaves::Replace),
        );
        let typed = daemon.typed::<T>();
        let underived = Daemon::new(NamespaceSpec::of::<T>("it").storage(storage));
        let (mut earlier, mut taken) = (None::<T>, 0);
        for round in 0..ROUNDS {
            let toml = document(&mut rng, rows);
            let text = if storage == Storage::Mix {
                as_mix(&toml)
            } else {
                toml.clone()
            };
            daemon.edit(file, &text);
            underived.edit(file, &text);
            let outages =
                [&daemon, &underived].map(|it| it.service.namespace("it").unwrap().outage());
            let Ok(expected) = toml::from_str::<T>(&toml) else {
                assert!(
                    outages.iter().all(Option::is_some),
                    "serde refuses:\n{text}"
                );
                continue;
            };
            assert_eq!(outages, [None, None], "{text}");
            assert_eq!(
                *underived.service.current::<T>("it").unwrap().get(),
                expected,
                "{text}"
            );
            assert_eq!(typed.get("").unwrap().as_ref(), Some(&expected), "{text}");
            taken += 1;

            let Some(other) = earlier.replace(expected) else {
                continue;
            };
            let written = match round % 2 {
                0 => typed.update("", |it| it.clone_from(&other)),
                _ => typed.set(&other),
            };
            written.unwrap_or_else(|error| panic!("{error}\n{text}\n{other:?}"));
            assert_eq!(typed.get("").unwrap().as_ref(), Some(&other), "{text}");
            let text = daemon.read(file);
            let content = match storage {
                Storage::Mix => text.parse::<Value>().unwrap(),
                _ => mixdata::to_value(&text.parse::<toml::Table>().unwrap()).unwrap(),
            };
            assert_eq!(T::deserialize(&content).unwrap(), other, "{text}");
        }
        assert!(taken > ROUNDS / 2, "only {taken} documents were valid");
    }
}

#[test]
fn enums_in_each_representation() {
    agrees_with_serde::<Enums>(&[
        "external = 'off' | external.off = {} | external.fixed = N | external.between = [N, 2] | external.named = {} \
         | external.named.label = 'N' ! external = 'on' | external.fixed = 300 |",
        "internal = [] | internal = [{ kind = 'memory' }, { kind = 'file', root-dir = 'N' }] \
         | internal = [{ kind = 'disk', root-dir = '/', fsync = true }, { kind = 'memory' }] \
         | internal = [{ kind = 'remote', host = 'hN', p = N }, { kind = 'remote', host = 'b' }] \
         ! internal = [{ kind = 'disk' }] | internal = [{}]",
        "| adjacent.t = 'Empty' | adjacent = { t = 'Some', c = [-N, 1] } ! adjacent.c = [1]",
        "untagged = {} | untagged = { a = N, b = 'Ng' } | untagged.a = [N, ['x', { host = 'h' }]] \
         | untagged.b.host = 'hN' ! untagged.a = true",
        "level = 'Warn' | level = 'warning' | level = 'Info' ! level = 'info'",
        "lenient = 'Known' | lenient = 'vN'",
    ]);
}

#[test]
fn flattened_structs_and_enums() {
    agrees_with_serde::<Flat>(&[
        "kind = 'memory' | kind = 'disk'; root-dir = 'N' | kind = 'file'; root-dir = '/'; fsync = true \
         | kind = 'remote'; host = 'h' | kind = 'remote'; host = 'h'; p = N ! kind = 'remote' |",
        "| soft = N | soft = N; hard = 200",
        "fixed = N | between = [1, N] | named.label = 'x' !",
        "| inner.name = 'n' | inner = { name = 'n', kN = 1, z = N } ! inner.z = 1",
    ]);
}

#[test]
fn a_flattened_map() {
    agrees_with_serde::<Open>(&["name = 'N' !", "| aN = 1 | a = N ! a = 'text'", "| b = N"]);
}

#[test]
fn tuples_newtypes_generics_and_recursion() {
    agrees_with_serde::<Composite>(&[
        "plain-tuple = ['h', N, true] ! plain-tuple = ['h', true]",
        "pair = ['a', N.5] | pair = ['b', N]",
        "array = [N, 1] ! array = [1]",
        "| wrapped = N",
        "lower = 'aN' ! lower = 'A'",
        "tree = {} | tree.children = [{}, { children = [{ children = [{}] }] }]",
        "known.left = 'Info' | known = { left = 'warning', right = ['Info'] }",
        "foreign.left = '10.0.0.N:1' | foreign = { left = '10.0.0.1:N', right = ['10.0.0.2:2'] } \
         ! foreign.left = 'host'",
        "| twice = true",
        "| set = [200, N, 101] | set = [101, 101, 200]",
        "| by-number.N.host = 'h' | by-number.1 = { host = 'h', p = N }",
    ]);
}

#[test]
fn foreign_types_dates_and_functions() {
    agrees_with_serde::<Foreign>(&[
        "since = 2024-02-29 | since = 1999-12-31T23:59:59Z | since = 07:30:00 ! since = 'soon'",
        "| dates = [2001-01-01 10:00:00.5+02:00]",
        "pause = { secs = N, nanos = 0 } ! pause = N",
        "| span = { start = 1, end = N }",
        "| timeout = N ! timeout = -1",
        "| names = 'aN' | names = ['a', 'bN'] ! names = 1",
        "| extra = N.25 | extra = { a = [N, 'b'] }",
    ]);
}

#[test]
fn records_that_are_converted_generic_or_renamed() {
    agrees_with_serde::<Band>(&["soft = N !", "hard = N"]);
    agrees_with_serde::<Both<Host>>(&["left.host = 'N'", "| right = [{ host = 'h', p = N }]"]);
    agrees_with_serde::<Renamed>(&["in = N | out = N ! in = 1; out = 2"]);
}

#[test]
fn a_caller_cannot_store_what_an_undescribed_field_would_not_read() {
    let daemon = Daemon::new(Both::<External>::spec("it"));
    let untyped = daemon.service.namespace("it").unwrap();
    let refusal = untyped.set("", Map::from([("left", "of")])).unwrap_err();
    let violation = refusal.violations()[0].to_string();
    assert_eq!(
        violation,
        "left: this is not one of the choices (did you mean `off`?)"
    );
}

#[test]
fn an_update_inside_an_undescribed_field_keeps_the_rest_of_it() {
    let text = "left = { kind = 'file', root-dir = '/', owner = 'ann' } # ours\n";
    let spec = Both::<Internal>::spec("it").storage(Storage::Toml);
    let daemon = Daemon::with_files(spec, &[("it.toml", text)]);
    let moved = |it: &mut Both<Internal>| {
        it.left = Internal::Disk {
            root_dir: "/srv".into(),
            sync: false,
        };
    };
    daemon.typed().update("", moved).unwrap();
    assert_eq!(daemon.read("it.toml"), text.replace("'/'", "'/srv'"));
}
