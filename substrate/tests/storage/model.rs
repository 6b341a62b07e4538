//! Random operations on each store, against a plain map.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use mixprops::{
    DeleteMode, ErrorCode, Map, Namespace, Op, ReplayWindow, Storage, Value, WriteOptions,
};

use crate::accounts::{Records, SECRET, events_after, read_all, spec};
use crate::every_store::for_every_store;
use crate::rig::{Rig, keeping};

const WINDOW: u64 = 12;
const KEYS: [&str; 6] = ["ann", "bob@example.org", "c d", "é", "1", "x.y"];

for_every_store! {
    agrees_with_a_plain_map,
}

fn agrees_with_a_plain_map(storage: Storage) {
    (0..2).for_each(|seed| run(storage, seed, 150));
}

#[test]
#[ignore = "takes a minute or more"]
fn long_runs_agree_with_a_plain_map() {
    for storage in [
        Storage::Mix,
        Storage::Toml,
        Storage::Sqlite,
        Storage::Memory,
    ] {
        (2..22).for_each(|seed| run(storage, seed, 400));
    }
}

#[derive(Clone, Default)]
struct Model {
    records: Records,
    tombstones: BTreeMap<String, u64>,
    keeps_tombstones: bool,
    /// The key and version of every event.
    log: Vec<(String, u64)>,
}

impl Model {
    fn version(&self, key: &str) -> u64 {
        let live = self.records.get(key).map(|(version, _)| version);
        live.or(self.tombstones.get(key)).copied().unwrap_or(0)
    }

    /// The version and `nseq` of a set, or of a delete if there is no `body`.
    fn write(
        &mut self,
        key: &str,
        body: Option<Map>,
        options: &WriteOptions,
    ) -> Result<(u64, u64), ErrorCode> {
        let version = self.version(key) + 1;
        if options.if_version.is_some_and(|old| old + 1 != version) {
            return Err(ErrorCode::VersionMismatch);
        }
        let old = self.records.remove(key).map(|(_, fields)| fields);
        match body {
            Some(body) => {
                let mut fields = old.filter(|_| !options.replace).unwrap_or_default();
                fields.extend(body);
                fields.retain(|_, value| !value.is_nil());
                self.records.insert(key.into(), (version, fields));
            }
            None if old.is_none() => return Err(ErrorCode::NotFound),
            None if self.keeps_tombstones => drop(self.tombstones.insert(key.into(), version)),
            None => {}
        }
        self.log.push((key.into(), version));
        Ok((version, self.log.len() as u64))
    }

    /// Makes a random transaction here and in `accounts`, which must agree on its outcome.
    fn transact(&mut self, accounts: &Namespace, rng: &mut Rng, context: &str) {
        let (mut draft, mut ops, mut versions) = (self.clone(), Vec::new(), Vec::new());
        let mut faulty = Vec::new();
        for position in 0..rng.usize(..5) {
            let [key, other] = [(); 2].map(|()| KEYS[rng.usize(..KEYS.len())]);
            let mut options = WriteOptions::default();
            options.if_version = rng.bool().then(|| draft.version(key) + rng.u64(..12) / 11);
            let (op, outcome) = draft.random_op(rng, [key, other], options.clone());
            ops.push(options.if_version.into_iter().fold(op, Op::if_version));
            versions.extend(outcome);
            faulty.extend(outcome.is_none().then_some(position));
        }
        let found = match accounts.transact(ops) {
            Ok(reply) => Ok(Vec::from_iter(reply.results.iter().map(|it| it.version))),
            Err(error) => Err(Vec::from_iter(
                error.violations().iter().flat_map(|it| it.op),
            )),
        };
        let expected = if faulty.is_empty() {
            Ok(versions)
        } else {
            Err(faulty)
        };
        assert_eq!(found, expected, "{context}");
        if expected.is_ok() {
            *self = draft;
        }
    }

    /// An op, and the version that it leaves unless it is refused.
    fn random_op(
        &mut self,
        rng: &mut Rng,
        [key, other]: [&str; 2],
        mut options: WriteOptions,
    ) -> (Op, Option<u64>) {
        let version = |written: Result<(u64, u64), _>| Some(written.ok()?.0);
        let (current, record) = (self.version(key), self.records.get(key).cloned());
        match rng.u8(..8) {
            0 => {
                let holds = options
                    .if_version
                    .map_or(record.is_some(), |it| it == current);
                (Op::check(key), holds.then_some(current))
            }
            1 => (Op::delete(key), version(self.write(key, None, &options))),
            2 | 3 => {
                let is_free = !self.records.contains_key(other);
                let moved = record.filter(|_| is_free && self.write(key, None, &options).is_ok());
                let made = moved.and_then(|(_, fields)| {
                    version(self.write(other, Some(fields), &WriteOptions::default()))
                });
                (Op::rename(key, other), made)
            }
            kind => {
                let fields = random_fields(rng);
                options.replace = kind == 4;
                let made = version(self.write(key, Some(fields.clone()), &options));
                (
                    if options.replace {
                        Op::replace(key, fields)
                    } else {
                        Op::set(key, fields)
                    },
                    made,
                )
            }
        }
    }

    fn check(&self, accounts: &Namespace, context: &str) {
        let nseq = self.log.len() as u64;
        let expected = Ok((nseq, self.records.clone()));
        assert_eq!(read_all(accounts), expected, "{context}");
        let since = nseq.saturating_sub(WINDOW);
        let replayed = events_after(accounts, since).into_iter();
        let replayed = Vec::from_iter(replayed.map(|event| (event.key, event.version)));
        assert_eq!(replayed, self.log[since as usize..], "{context}");
        assert!(since == 0 || accounts.watch(Some(since - 1)).is_err());
    }
}

fn run(storage: Storage, seed: u64, steps: usize) {
    let mut rng = Rng::with_seed(seed);
    let mode = [DeleteMode::Soft, DeleteMode::Hard][seed as usize % 2];
    let window = ReplayWindow::new(WINDOW as usize, Duration::from_secs(3600));
    let declared = spec(storage).delete_mode(mode).replay_window(window);
    let mut rig = Rig::retaining(storage, declared, keeping(rng.usize(..30)));
    let mut model = Model {
        keeps_tombstones: mode == DeleteMode::Soft,
        ..Model::default()
    };
    for step in 0..steps {
        let context = format!("{storage}, seed {seed}, step {step}");
        match rng.u8(..30) {
            0 => drop(rig.reopened()),
            1 => rig.service().settle(),
            20.. => model.transact(&rig.namespace(), &mut rng, &context),
            kind => {
                let (key, accounts) = (KEYS[rng.usize(..KEYS.len())], rig.namespace());
                let body = (kind > 6).then(|| random_fields(&mut rng));
                let mut options = WriteOptions::default();
                options.replace = body.is_some() && rng.u8(..4) == 0;
                options.if_version = rng.bool().then(|| model.version(key) + rng.u64(..4) / 3);
                let result = match body.clone() {
                    Some(body) => (accounts.set_with(key, body, &options))
                        .map(|reply| (reply.version, reply.nseq)),
                    None => (accounts.delete_with(key, &options))
                        .map(|reply| (reply.tombstone_version, reply.nseq)),
                };
                let expected = model.write(key, body, &options);
                let code = result.clone().map_err(|error| error.code());
                assert_eq!(code, expected, "{context}: {result:?}");
            }
        }
        model.check(&rig.namespace(), &context);
    }
    model.check(&rig.reopened(), "at the end");
}

fn random_fields(rng: &mut Rng) -> Map {
    let text = |rng: &mut Rng| -> String {
        let letters = ['a', ' ', '"', '\'', '\\', '\n', '\t', '$', '{', '#', 'é'];
        let length = rng.usize(..6);
        (0..length).filter_map(|_| rng.choice(letters)).collect()
    };
    let tags = Vec::from_iter((0..rng.u8(..4)).map(|_| text(rng)));
    let mut fields = Map::from([
        ("quota", Value::from(rng.i64(-2..3))),
        ("note", text(rng).into()),
        ("tags", tags.into()),
        ("password", format!("{SECRET}{}", text(rng)).into()),
    ]);
    fields.retain(|_, value| {
        if rng.u8(..5) == 0 {
            *value = Value::Nil;
        }
        rng.bool()
    });
    fields
}
