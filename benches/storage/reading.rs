//! Opening a service, and reading from one.

use std::collections::HashMap;
use std::fs;
use std::hint::black_box;
use std::sync::RwLock;

use mixprops::{Property, Storage};
use serde::{Deserialize, Serialize};

use crate::common::accounts::accounts;
use crate::common::report::{Target, time_row};
use crate::common::timing::{race, time};
use crate::fixture::{Fixture, key};

pub(crate) fn opening() {
    let [mix, toml] = [Storage::Mix, Storage::Toml].map(|storage| Fixture::new(storage, 10_000));
    let json = mix.folder.path().join("accounts.json");
    fs::write(&json, serde_json::to_vec_pretty(&accounts(10_000)).unwrap()).unwrap();
    let read_json =
        || serde_json::from_str::<serde_json::Value>(&fs::read_to_string(&json).unwrap()).unwrap();
    let [peer, on_mix, on_toml] = race(
        21,
        [
            &mut || time(read_json),
            &mut || time(|| mix.open()),
            &mut || time(|| toml.open()),
        ],
    );
    time_row(
        "serde_json, 10,000 records",
        peer.median,
        peer.median,
        Target::None,
    );
    time_row(
        "mix, 10,000 records",
        on_mix.median,
        peer.median,
        Target::AtMost(3.0),
    );
    time_row(
        "toml, 10,000 records",
        on_toml.median,
        peer.median,
        Target::AtMost(3.0),
    );

    for (storage, small) in [(Storage::Mix, &mix), (Storage::Toml, &toml)] {
        let large = Fixture::new(storage, 100_000);
        let [small, large] = race(
            7,
            [&mut || time(|| small.open()), &mut || time(|| large.open())],
        );
        let label = format!("{storage}, 100,000 against 10,000");
        time_row(&label, large.median, small.median, Target::AtMost(12.0));
    }
}

#[derive(Clone, Property, Serialize, Deserialize)]
struct Account {
    #[property(primary_key)]
    email: String,
    username: String,
    #[property(secret)]
    password_hash: String,
    quota_mb: u64,
    spam_enabled: bool,
    spam_threshold: f64,
    aliases: Vec<String>,
}

pub(crate) fn typed_get() {
    const RECORDS: usize = 10_000;
    let fixture = Fixture::new(Storage::Mix, RECORDS);
    let typed = fixture.open().typed::<Account>("accounts").unwrap();
    let by_key = typed
        .list()
        .unwrap()
        .into_iter()
        .map(|account| (account.email.clone(), account));
    let map = RwLock::new(by_key.collect::<HashMap<_, _>>());
    let keys: Vec<_> = (0..RECORDS).map(|n| key(n * 7919 % RECORDS)).collect();
    let each_key = |get: &dyn Fn(&str) -> Option<Account>| {
        time(|| {
            keys.iter()
                .for_each(|key| assert!(black_box(get(key)).is_some()))
        }) / RECORDS as u32
    };
    let [cloned, ours] = race(
        51,
        [
            &mut || each_key(&|key| map.read().unwrap().get(key).cloned()),
            &mut || each_key(&|key| typed.get(key).unwrap()),
        ],
    );
    time_row("clone", cloned.best, cloned.best, Target::None);
    time_row("typed get", ours.best, cloned.best, Target::AtMost(3.0));
}
