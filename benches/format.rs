//! Reading, editing and writing Mix, against other formats' libraries on the same records.

mod common;

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use common::accounts::{Account, account, accounts};
use common::report::{Target, row, section, time_row};
use common::timing::{cpu_time, race};
use mixdata::{Document, Path, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const RECORDS: usize = 10_000;
const ROUNDS: usize = 20;
/// Names a file for a copy of this program to load, since peak memory is per process.
const MEMORY_PROBE: &str = "MIX_BENCH_MEMORY_PROBE";

/// The records as a list, which measures the parser and not the building of a map.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Listed {
    accounts: Vec<Account>,
}

/// The records as a record file holds them.
type Keyed = BTreeMap<String, Account>;

/// The same data, indented, in each format. JSON5 reads the JSON.
struct Texts {
    mix: String,
    json: String,
    toml: String,
}

impl Texts {
    fn of(data: &impl Serialize) -> Self {
        Self {
            mix: mixdata::to_string_pretty(data).unwrap(),
            json: serde_json::to_string_pretty(data).unwrap(),
            toml: toml::to_string_pretty(data).unwrap(),
        }
    }
}

fn main() {
    if let Some(file) = env::var_os(MEMORY_PROBE) {
        return probe_memory(file.as_ref());
    }
    let keyed = accounts(RECORDS);
    let texts = Texts::of(&keyed);
    println!(
        "{RECORDS} records, {} bytes as Mix; least CPU time of {ROUNDS} interleaved rounds",
        texts.mix.len()
    );
    if section("Into structs, as a list") {
        into_structs(&listed(RECORDS));
    }
    if section("Into structs, in a BTreeMap by key") {
        into_structs::<Keyed>(&keyed);
    }
    if section("Into a Value that keeps key order") {
        into_value(&texts);
    }
    if section("Parse, change one value and print") {
        edit(&texts);
    }
    if section("Write structs, indented") {
        write(&keyed);
    }
    if section("Time for ten times the input") {
        scaling();
    }
    if section("Peak memory of an edited document, against its text") {
        memory();
    }
}

fn listed(count: usize) -> Listed {
    Listed {
        accounts: (0..count).map(account).collect(),
    }
}

/// Prints our time and the peers' against the first peer's.
fn compare<const N: usize>(
    target: Target,
    names: [&str; N],
    contenders: [&mut dyn FnMut() -> Duration; N],
) {
    let timings = race(ROUNDS, contenders);
    for (name, timing) in names.into_iter().zip(timings) {
        let target = if name.starts_with("mixdata") {
            target
        } else {
            Target::None
        };
        time_row(name, timing.best, timings[0].best, target);
    }
}

fn into_structs<T: Clone + Serialize + DeserializeOwned + PartialEq>(data: &T) {
    let Texts { mix, json, toml } = &Texts::of(data);
    assert!(mixdata::from_str::<T>(mix).unwrap() == *data);
    compare(
        Target::AtMost(1.0),
        [
            "serde_json",
            "mixdata",
            "sonic-rs",
            "json5",
            "toml",
            "cloning the result, for scale",
        ],
        [
            &mut || warm(|| serde_json::from_str::<T>(json).unwrap()),
            &mut || warm(|| mixdata::from_str::<T>(mix).unwrap()),
            &mut || warm(|| sonic_rs::from_str::<T>(json).unwrap()),
            &mut || warm(|| json5::from_str::<T>(json).unwrap()),
            &mut || warm(|| toml::from_str::<T>(toml).unwrap()),
            &mut || warm(|| data.clone()),
        ],
    );
}

/// Times the second of two runs, so that nobody pays for the heap that a rival left behind.
fn warm<T>(mut work: impl FnMut() -> T) -> Duration {
    cpu_time(&mut work);
    cpu_time(work)
}

fn into_value(Texts { mix, json, toml }: &Texts) {
    assert!(mix.parse::<Value>().unwrap() == serde_json::from_str(json).unwrap());
    compare(
        Target::AtMost(1.0),
        [
            "serde_json",
            "mixdata, str::parse",
            "mixdata, from_str",
            "sonic-rs (an arena)",
            "json5",
            "toml",
        ],
        [
            &mut || warm(|| serde_json::from_str::<serde_json::Value>(json).unwrap()),
            &mut || warm(|| mix.parse::<Value>().unwrap()),
            &mut || warm(|| mixdata::from_str::<Value>(mix).unwrap()),
            &mut || warm(|| sonic_rs::from_str::<sonic_rs::Value>(json).unwrap()),
            &mut || warm(|| json5::from_str::<serde_json::Value>(json).unwrap()),
            &mut || warm(|| toml::from_str::<toml::Table>(toml).unwrap()),
        ],
    );
}

fn edit(texts: &Texts) {
    let key = &account(RECORDS / 2).email;
    let in_mix = |text: &str, path: Path| {
        let mut document = Document::parse(text).unwrap();
        document.set(path.key("quota_mb"), &7).unwrap();
        (document.to_string(), document)
    };
    let in_toml = || {
        let mut document: toml_edit::DocumentMut = texts.toml.parse().unwrap();
        document[key]["quota_mb"] = toml_edit::value(7);
        (document.to_string(), document)
    };
    let nested = mixdata::to_string_pretty(&listed(RECORDS)).unwrap();
    assert!(in_mix(&texts.mix, key.into()).0.contains("quota_mb: 7,"));
    compare(
        Target::AtMost(0.25),
        ["toml_edit", "mixdata", "mixdata, all records under one key"],
        [
            &mut || warm(in_toml),
            &mut || warm(|| in_mix(&texts.mix, key.into())),
            &mut || warm(|| in_mix(&nested, Path::from("accounts").index(RECORDS / 2))),
        ],
    );
}

fn write(keyed: &Keyed) {
    compare(
        Target::AtMost(1.3),
        ["serde_json", "mixdata", "toml"],
        [
            &mut || warm(|| serde_json::to_string_pretty(keyed).unwrap()),
            &mut || warm(|| mixdata::to_string_pretty(keyed).unwrap()),
            &mut || warm(|| toml::to_string_pretty(keyed).unwrap()),
        ],
    );
}

/// Documents that strain one part of a parser each, sized like `records` records.
fn shapes(records: usize) -> [(&'static str, String); 5] {
    let keys: String = (0..records * 20).map(|n| format!("  k{n}: 1,\n")).collect();
    [
        (
            "records",
            mixdata::to_string_pretty(&accounts(records)).unwrap(),
        ),
        ("one huge map", format!("map: {{\n{keys}}}\n")),
        (
            "one huge string",
            format!(
                "text: \"{}\"\n",
                "a line of some length\\n".repeat(records * 12)
            ),
        ),
        (
            "one very long line",
            mixdata::to_string(&accounts(records)).unwrap(),
        ),
        (
            "a list of digits",
            format!("[{}]", "1,".repeat(records * 140)),
        ),
    ]
}

type Work = fn(&str) -> Duration;

fn scaling() {
    let works: [(&str, Work); 2] = [
        ("Value", |text| warm(|| text.parse::<Value>().unwrap())),
        ("Document", |text| warm(|| Document::parse(text).unwrap())),
    ];
    let peer: Work = |json| warm(|| serde_json::from_str::<serde_json::Value>(json).unwrap());
    for ((shape, small), (_, large)) in shapes(RECORDS / 10).into_iter().zip(shapes(RECORDS)) {
        let texts = [small, large];
        for (name, work) in works {
            scale(
                &format!("{shape}, into {name}"),
                work,
                &texts,
                Target::AtMost(12.0),
            );
        }
        let as_json =
            texts.map(|text| serde_json::to_string(&text.parse::<Value>().unwrap()).unwrap());
        scale(
            &format!("{shape}, serde_json"),
            peer,
            &as_json,
            Target::None,
        );
    }
}

fn scale(label: &str, work: Work, [small, large]: &[String; 2], target: Target) {
    // Both sides run equally long, or the short one would find more quiet moments.
    let mut mean_of_ten = || (0..10).map(|_| work(small)).sum::<Duration>() / 10;
    let [small, large] = race(ROUNDS, [&mut mean_of_ten, &mut || work(large)]);
    time_row(label, large.best, small.best, target);
}

fn memory() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (shape, text) in shapes(RECORDS) {
        fs::write(&file, &text).unwrap();
        let probe = Command::new(env::current_exe().unwrap())
            .env(MEMORY_PROBE, file.path())
            .output();
        let bytes: f64 = String::from_utf8(probe.unwrap().stdout)
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        row(
            shape,
            &format!("{:.1} MB", bytes / 1e6),
            bytes / text.len() as f64,
            Target::AtMost(8.0),
        );
    }
}

/// Prints how far loading and editing `file` raises the peak resident size, its text included.
fn probe_memory(file: &std::path::Path) {
    let peak_bytes = || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status
            .lines()
            .find(|line| line.starts_with("VmHWM:"))
            .unwrap();
        line.split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap()
            * 1024
    };
    let before = peak_bytes();
    let mut document = Document::parse(fs::read_to_string(file).unwrap()).unwrap();
    let is_list = document.as_str().starts_with('[');
    document
        .insert(
            if is_list {
                Path::root().index(0)
            } else {
                "new".into()
            },
            &1,
        )
        .unwrap();
    println!("{}", peak_bytes() - before);
}
