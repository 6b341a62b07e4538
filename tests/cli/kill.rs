//! `kill -9` at random moments, under concurrent writes to the three durable stores.
//!
//! `MIXPROPS_KILL_ROUNDS` sets the number of rounds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use mixprops::{EventKind, ListOptions, Map, Value, WriteOptions};
use mixprops_bus::{Client, RemoteNamespace};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::harness::Sandbox;

pub(crate) const STORES: [&str; 3] = ["mix", "toml", "sqlite"];
const WRITERS: [&str; 3] = ["ann", "bob", "cat"];
/// Then the next round gets a new folder, so that first starts are killed too.
const ROUNDS_IN_ONE_FOLDER: usize = 40;
/// No round's events outrun the replay window, however late the kill comes.
const MOST_WRITES: usize = 300;
/// Makes the journal grow fast enough to be compacted.
const PADDING_BYTES: usize = 3000;

/// A write that the daemon said was done.
#[derive(Debug)]
struct Acknowledged {
    nseq: u64,
    key: &'static str,
    version: u64,
}

/// What is known of one namespace.
#[derive(Default)]
struct Books {
    /// The history has been checked up to here.
    nseq: u64,
    /// Of records and tombstones.
    versions: BTreeMap<String, u64>,
    unchecked: Vec<Acknowledged>,
}

pub(crate) fn rounds() -> usize {
    std::env::var("MIXPROPS_KILL_ROUNDS").map_or(5, |text| text.parse().unwrap())
}

/// A namespace on each store, with these `fields` and the key `name`.
pub(crate) fn service_file(fields: &str) -> String {
    let namespace = |store| {
        format!(r#"{store}: {{ storage: "{store}", key: "name", fields: {{ {fields} }} }}"#)
    };
    let namespaces = STORES.map(namespace).join(", ");
    format!("service: \"maild\"\nnamespaces: {{ {namespaces} }}\n")
}

/// Every fifth version of a record is its deletion. The others have their number as `count`.
fn is_deletion(version: u64) -> bool {
    version.is_multiple_of(5)
}

async fn write_until_killed(
    namespace: RemoteNamespace,
    key: &'static str,
    last_version: u64,
    wrote: Arc<Notify>,
) -> Vec<Acknowledged> {
    let mut acknowledged = Vec::new();
    for version in (last_version + 1..).take(MOST_WRITES) {
        let options = WriteOptions::default().if_version(version - 1);
        let pad = Value::from("x".repeat(PADDING_BYTES));
        let fields = Map::from([("count", version.into()), ("pad", pad)]);
        let nseq = match is_deletion(version) {
            true => (namespace.delete_with(key, &options).await).map(|reply| reply.nseq),
            false => (namespace.set_with(key, fields, &options).await).map(|reply| reply.nseq),
        };
        wrote.notify_one();
        match nseq {
            Ok(nseq) => acknowledged.push(Acknowledged { nseq, key, version }),
            Err(error) if error.code().is_some() => panic!("a write was refused: {error}"),
            Err(_) => break,
        }
    }
    acknowledged
}

impl Books {
    /// Returns how many writes took effect without having been acknowledged.
    async fn check(&mut self, namespace: &RemoteNamespace) -> usize {
        let page = namespace.list(&ListOptions::default()).await.unwrap();
        assert_eq!(page.outage, None);
        let (mut watch, mut events) = (namespace.watch(Some(self.nseq)).await.unwrap(), Vec::new());
        for nseq in self.nseq + 1..=page.nseq {
            let event = watch.recv().await.unwrap();
            assert_ne!(event.kind, EventKind::Reconciled, "{event:?}");
            let version = self.versions.entry(event.key.clone()).or_default();
            *version += 1;
            assert_eq!((event.nseq, event.version), (nseq, *version), "a gap");
            events.push((nseq, event.key, event.version));
        }
        for write in &self.unchecked {
            let event = (write.nseq, write.key.to_owned(), write.version);
            assert!(events.contains(&event), "{write:?} was lost");
        }
        let found = page.records.iter().map(|record| {
            let count = record.fields.get("count").and_then(Value::as_u64);
            (&record.key, record.version, count)
        });
        let live = self.versions.iter().filter(|(_, v)| !is_deletion(**v));
        let expected = live.map(|(key, &version)| (key, version, Some(version)));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
        self.nseq = page.nseq;
        events.len() - std::mem::take(&mut self.unchecked).len()
    }
}

#[derive(Debug, Default)]
struct Tally {
    kills_under_writes: usize,
    kills_while_starting: usize,
    acknowledged_writes: usize,
    /// In flight at a kill, and found done.
    unacknowledged_writes: usize,
    /// How often the Mix store's journal was found to start with a later snapshot.
    compactions: usize,
}

async fn kill_repeatedly(rounds: usize, rng: &mut Rng, tally: &mut Tally) {
    let sandbox = Sandbox::new();
    let fields = r#"name: { type: "string" }, count: { type: "u64" }, pad: { type: "string" }"#;
    sandbox.write("kill.service.mix", service_file(fields));
    let mut books = STORES.map(|_| Books::default());
    let mut snapshot = None;
    for round in 0..=rounds {
        if round % 4 == 0 {
            let starting = sandbox.start("serve kill.service.mix");
            std::thread::sleep(Duration::from_micros(rng.u64(..60_000)));
            drop(starting);
            tally.kills_while_starting += 1;
        }
        let daemon = sandbox.serve("kill.service.mix");
        let socket = sandbox.path("state/props.sock");
        let client = Client::connect(&socket).await.unwrap();
        for (store, books) in STORES.into_iter().zip(&mut books) {
            tally.unacknowledged_writes += books.check(&client.namespace("maild", store)).await;
        }
        let journal = sandbox.read("state/mix.sidecar/history.journal.mix");
        let checkpoint = journal.lines().find(|line| line.contains("checkpoint: "));
        let earlier = std::mem::replace(&mut snapshot, checkpoint.map(str::to_owned));
        tally.compactions += usize::from(round > 0 && earlier != snapshot);
        if round == rounds {
            break;
        }

        let (mut writers, wrote) = (JoinSet::new(), STORES.map(|_| Arc::new(Notify::new())));
        for (position, key) in (0..STORES.len()).flat_map(|at| WRITERS.map(|key| (at, key))) {
            let version = books[position].versions.get(key).copied().unwrap_or(0);
            let client = Client::connect(&socket).await.unwrap();
            let namespace = client.namespace("maild", STORES[position]);
            let writer = write_until_killed(namespace, key, version, wrote[position].clone());
            writers.spawn(async move { (position, writer.await) });
        }
        for store in &wrote {
            store.notified().await;
        }
        // Some rounds last long enough for the daemon's chores to begin.
        let longest_ms = if round % 5 == 4 { 600 } else { 30 };
        tokio::time::sleep(Duration::from_millis(rng.u64(..longest_ms))).await;
        daemon.kill();
        tally.kills_under_writes += 1;
        for (position, acknowledged) in writers.join_all().await {
            tally.acknowledged_writes += acknowledged.len();
            books[position].unchecked.extend(acknowledged);
        }
    }
}

#[tokio::test]
async fn a_killed_daemon_loses_no_acknowledged_write() {
    let rounds = rounds();
    let (mut rng, mut tally) = (Rng::with_seed(9), Tally::default());
    while tally.kills_under_writes < rounds {
        let next = ROUNDS_IN_ONE_FOLDER.min(rounds - tally.kills_under_writes);
        kill_repeatedly(next, &mut rng, &mut tally).await;
        println!("{tally:?}");
    }
    assert!(tally.acknowledged_writes >= rounds * STORES.len());
}
