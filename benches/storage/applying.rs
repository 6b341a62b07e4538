//! Many records in one transaction.

use std::time::Duration;

use mixprops::{ApplyOptions, Storage, Value};

use crate::common::accounts::account;
use crate::common::report::{Target, time_row};
use crate::common::timing::{race, time};
use crate::fixture::{Fixture, open, records};
use crate::peers::PlainSqlite;

const RECORDS: usize = 10_000;

fn apply(storage: Storage, records: &Value) -> Duration {
    let (fixture, entries) = (Fixture::empty(storage), records.as_map().unwrap().clone());
    let accounts = open(fixture.folder.path(), storage)
        .namespace("accounts")
        .unwrap();
    time(|| accounts.apply(entries, &ApplyOptions::default()).unwrap())
}

pub(crate) fn to_an_empty_namespace() {
    let accounts = Vec::from_iter((0..RECORDS).map(account));
    let [few, many] = [RECORDS, 10 * RECORDS].map(records);
    for storage in [Storage::Mix, Storage::Toml] {
        let [plain, few, many] = race(
            5,
            [
                &mut || {
                    let fixture = Fixture::empty(storage);
                    let database = PlainSqlite::new(fixture.folder.path(), 0);
                    time(|| database.put_all(&accounts))
                },
                &mut || apply(storage, &few),
                &mut || apply(storage, &many),
            ],
        );
        let row = |title, time, against, target| {
            time_row(&format!("{storage}: {title}"), time, against, target)
        };
        row("plain SQLite", plain.median, plain.median, Target::None);
        row(
            "10,000 records",
            few.median,
            plain.median,
            Target::AtMost(2.0),
        );
        row(
            "100,000 against 10,000",
            many.median,
            few.median,
            Target::AtMost(12.0),
        );
    }
}
