//! Writers, a watcher and an operator share one file through the real binary.
//!
//! `MIXPROPS_SOAK_SECONDS=600 cargo test --test cli soak -- --nocapture` runs it for longer, and
//! prints the counts.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use mixprops::{Change, EventKind, ListOptions, Map, RecordEvent, Value};
use mixprops_bus::{Client, RemoteNamespace};
use mixprops_text::Format;
use tokio::runtime::Runtime;

use crate::harness::{Sandbox, wait_for};

const WRITERS: u64 = 4;
/// Records that nobody touches. They follow the operator's, so half a save lacks some.
const BYSTANDERS: u64 = 40;
/// With fewer saves, a rate of 1 in 100 cannot be told from bad luck.
const SAVES_FOR_A_RATE: usize = 1000;

#[test]
fn no_save_of_a_mix_file_is_lost_among_concurrent_writes() {
    soak(Format::Mix);
}

#[test]
fn no_save_of_a_toml_file_is_lost_among_concurrent_writes() {
    soak(Format::Toml);
}

fn soak(format: Format) {
    let seconds = env::var("MIXPROPS_SOAK_SECONDS").map_or(3, |text| text.parse().unwrap());
    let file = SharedFile::new(format);
    let daemon = file.sandbox.serve("soak.service.mix");
    let runtime = Runtime::new().unwrap();
    let connect = || {
        let client = runtime.block_on(Client::connect(file.sandbox.path("state/props.sock")));
        client.unwrap().namespace("soak", "counters")
    };
    let end = Instant::now() + Duration::from_secs(seconds);
    let watcher = runtime.spawn(watch(connect()));
    let writers: Vec<_> = (0..WRITERS)
        .map(|number| runtime.spawn(write(connect(), format!("writer{number}"), end)))
        .collect();

    let saves = file.keep_saving(end);
    let writes: Vec<_> = (writers.into_iter())
        .flat_map(|writer| runtime.block_on(writer).unwrap())
        .collect();
    file.sandbox.run_quietly("status --wait 60").succeeds();
    let last_in_file = file.operators_count();
    runtime.block_on(connect().set("end", counter(0))).unwrap();
    let events = runtime.block_on(watcher).unwrap();
    let served = runtime.block_on(served_counts(connect()));
    let log = daemon.stop().stderr;

    assert!(!log.contains("is broken"), "{log}");
    check_history(&events, &writes);
    assert_eq!(mirror(&events), file.counts());
    assert_eq!(served, file.counts());

    let fates = fates(&saves, last_in_file, &events, &file.conflict_counts());
    let (saves, writes) = (saves.len(), writes.len());
    println!("{format:?}, {seconds} s: {writes} writes, {saves} saves: {fates:?}");
    let among = |fate| fates.iter().filter(move |(key, _)| key.1 == fate);
    let conflicts: usize = among(Fate::ConflictCopy).map(|(_, count)| count).sum();
    assert!(saves < SAVES_FOR_A_RATE || conflicts * 100 < saves);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Method {
    Rename,
    InPlace,
    /// From a buffer that is seldom reloaded.
    StaleEditor,
    Sed,
    /// Adds a record of its own, long after it has opened the file.
    SlowAppend,
}

const METHODS: [Method; 5] = [
    Method::Rename,
    Method::InPlace,
    Method::StaleEditor,
    Method::Sed,
    Method::SlowAppend,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Reconciled,
    Superseded,
    ConflictCopy,
}

/// Save number `n`, from 1, sets the operator's count to `n` or adds a record with that count.
struct Save {
    method: Method,
    /// The operator's count in the file that was edited.
    found: u64,
}

/// How many saves met each fate. Panics at one that met none.
fn fates(
    saves: &[Save],
    last_in_file: u64,
    events: &[RecordEvent],
    conflicts: &HashSet<u64>,
) -> BTreeMap<(Method, Fate), usize> {
    let reconciled: HashSet<_> = (events.iter())
        .filter(|event| event.kind == EventKind::Reconciled)
        .map(|event| count_in(event.fields.as_ref().unwrap()))
        .collect();
    assert!(reconciled.contains(&last_in_file));
    let mut fates = BTreeMap::new();
    for (number, save) in (1..).zip(saves) {
        let next = saves.get(number as usize);
        let fate = if reconciled.contains(&number) {
            Fate::Reconciled
        } else if conflicts.contains(&number) {
            Fate::ConflictCopy
        } else if next.is_some_and(|next| next.found == number) {
            Fate::Superseded
        } else {
            panic!("save {number}, by {:?}, was lost", save.method);
        };
        *fates.entry((save.method, fate)).or_default() += 1;
    }
    fates
}

struct Written {
    key: String,
    count: u64,
    nseq: u64,
}

/// Every write must succeed: one that meets a save waits for it.
async fn write(counters: RemoteNamespace, key: String, end: Instant) -> Vec<Written> {
    let mut writes = Vec::new();
    for count in (1..).take_while(|_| Instant::now() < end) {
        let nseq = counters.set(&key, counter(count)).await.unwrap().nseq;
        let key = key.clone();
        writes.push(Written { key, count, nseq });
    }
    writes
}

async fn watch(counters: RemoteNamespace) -> Vec<RecordEvent> {
    let mut watch = counters.watch(Some(0)).await.unwrap();
    let mut events: Vec<RecordEvent> = Vec::new();
    while events.last().is_none_or(|event| event.key != "end") {
        events.push(watch.recv().await.unwrap());
    }
    events
}

async fn served_counts(counters: RemoteNamespace) -> BTreeMap<String, u64> {
    let (mut counts, mut options) = (BTreeMap::new(), ListOptions::default());
    loop {
        let page = counters.list(&options).await.unwrap();
        counts.extend(
            page.records
                .into_iter()
                .map(|it| (it.key, count_in(&it.fields))),
        );
        match page.next_cursor {
            Some(cursor) => options = options.cursor(cursor),
            None => return counts,
        }
    }
}

fn check_history(events: &[RecordEvent], writes: &[Written]) {
    for (nseq, event) in (1..).zip(events) {
        assert_eq!(event.nseq, nseq);
        assert_ne!(event.change, Some(Change::Deleted), "half a save was read");
        let is_by_hand = event.kind == EventKind::Reconciled && event.version > 1;
        assert!(
            !is_by_hand || event.key == "operator",
            "a write was undone: {event:?}"
        );
    }
    for write in writes {
        let event = &events[write.nseq as usize - 1];
        let count = count_in(event.fields.as_ref().unwrap());
        assert_eq!((&event.key, count), (&write.key, write.count));
    }
}

fn mirror(events: &[RecordEvent]) -> BTreeMap<String, u64> {
    let entry = |event: &RecordEvent| (event.key.clone(), count_in(event.fields.as_ref().unwrap()));
    events.iter().map(entry).collect()
}

fn counter(count: u64) -> Map {
    Map::from([("count", count)])
}

fn count_in(fields: &Map) -> u64 {
    fields.get("count").and_then(Value::as_u64).unwrap()
}

/// The record file, as the operator handles it.
struct SharedFile {
    sandbox: Sandbox,
    format: Format,
    name: String,
}

impl SharedFile {
    fn new(format: Format) -> Self {
        let (sandbox, extension) = (Sandbox::new(), format.extension());
        let service = format!(
            r#"service: "soak"
            namespaces: {{ counters: {{
              key: "name", storage: "{extension}", subscribe_payload: "full", replay_window: {{ events: 100_000 }},
              fields: {{ name: {{ type: "string" }}, count: {{ type: "u64" }} }},
            }} }}"#
        );
        sandbox.write("soak.service.mix", service);
        let name = format!("state/counters.{extension}");
        let file = Self {
            sandbox,
            format,
            name,
        };
        let keys = ["operator".to_owned()].into_iter();
        let keys = keys.chain((0..BYSTANDERS).map(|number| format!("bystander{number}")));
        let keys = keys.chain((0..WRITERS).map(|number| format!("writer{number}")));
        let text: String = keys.map(|key| file.line(&key, 0)).collect();
        file.sandbox.write(&file.name, text);
        file
    }

    fn line(&self, key: &str, count: u64) -> String {
        match self.format {
            Format::Mix => format!("{key}: {{ count: {count} }}\n"),
            Format::Toml => format!("{key} = {{ count = {count} }}\n"),
        }
    }

    fn keep_saving(&self, end: Instant) -> Vec<Save> {
        let (mut saves, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
        let (started, mut buffer) = (Instant::now(), None);
        while saves.len() < METHODS.len() || Instant::now() < end {
            // A save holds the writers back. Most wait for them to resume, and so meet a commit.
            let pause_us = if random.u8(0..5) == 0 {
                random.u64(0..80_000)
            } else {
                let text = self.sandbox.read(&self.name);
                wait_for("a write", || {
                    (Instant::now() >= end || self.sandbox.read(&self.name) != text).then_some(())
                });
                random.u64(0..40_000)
            };
            thread::sleep(Duration::from_micros(pause_us));
            let turn = started.elapsed().div_duration_f64(end - started) * METHODS.len() as f64;
            let method = METHODS[(turn as usize).min(saves.len()).min(METHODS.len() - 1)];
            let text = buffer
                .take()
                .filter(|_| method == Method::StaleEditor && random.u8(..20) > 0);
            let (save, text) = self.save(
                saves.len() as u64 + 1,
                method,
                text.unwrap_or_else(|| self.sandbox.read(&self.name)),
            );
            saves.push(save);
            buffer = Some(text).filter(|_| method == Method::StaleEditor);
        }
        saves
    }

    /// Also returns what has become of the `old` text.
    fn save(&self, number: u64, method: Method, old: String) -> (Save, String) {
        let found = self.counts_in(old.as_bytes())["operator"];
        let (path, line) = (self.sandbox.path(&self.name), self.line("operator", number));
        let new = old.replace(&self.line("operator", found), &line);
        match method {
            Method::Rename | Method::StaleEditor => self.sandbox.save(&self.name, &new),
            Method::Sed => {
                let script = format!("s/^operator.*/{}/", line.trim_end());
                assert!(
                    Command::new("sed")
                        .args(["-i", &script])
                        .arg(path)
                        .status()
                        .unwrap()
                        .success()
                );
            }
            Method::SlowAppend => {
                let mut file = fs::File::options().append(true).open(path).unwrap();
                thread::sleep(Duration::from_millis(number % 7 * 100));
                file.write_all(self.line(&format!("late{number}"), number).as_bytes())
                    .unwrap();
            }
            Method::InPlace => {
                let mut file = fs::File::create(path).unwrap();
                let (first, rest) = new.split_at(new.find("bystander20").unwrap());
                file.write_all(first.as_bytes()).unwrap();
                file.write_all(rest.as_bytes()).unwrap();
            }
        }
        (Save { method, found }, new)
    }

    fn counts_in(&self, text: &[u8]) -> BTreeMap<String, u64> {
        let Ok(Value::Map(records)) = self.format.read(text) else {
            panic!("not valid: {}", String::from_utf8_lossy(text));
        };
        let entry = |(key, record): (String, Value)| (key, count_in(record.as_map().unwrap()));
        records.into_iter().map(entry).collect()
    }

    fn counts(&self) -> BTreeMap<String, u64> {
        self.counts_in(self.sandbox.read(&self.name).as_bytes())
    }

    fn operators_count(&self) -> u64 {
        self.counts()["operator"]
    }

    /// The saves that are kept, whole, as conflict copies.
    fn conflict_counts(&self) -> HashSet<u64> {
        let copies = fs::read_dir(self.sandbox.path("state/counters.sidecar/copies"));
        (copies.into_iter().flatten().map(Result::unwrap))
            .filter(|copy| copy.file_name().to_string_lossy().starts_with("conflict-"))
            .map(|copy| self.counts_in(&fs::read(copy.path()).unwrap()))
            .filter(|counts| counts.len() as u64 == 1 + BYSTANDERS + WRITERS)
            .map(|counts| counts["operator"])
            .collect()
    }
}
