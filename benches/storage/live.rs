//! How long a hand edit takes to reach a watcher.

use std::fs;
use std::time::Duration;

use mixprops::{EventKind, Storage};

use crate::common::report::{Target, time_row};
use crate::common::timing::{race, time};
use crate::fixture::{Fixture, key, records};

const RECORDS: usize = 10_000;
const SETTLE_TIME: Duration = Duration::from_millis(50);

pub(crate) fn save_to_event() {
    for storage in [Storage::Mix, Storage::Toml] {
        let fixture = Fixture::new(storage, RECORDS);
        let (service, format, mut records) = (fixture.open(), fixture.format(), records(RECORDS));
        let mut events = service.namespace("accounts").unwrap().watch(None).unwrap();
        let mut turns = 0..;
        let mut save = || {
            let turn: usize = turns.next().unwrap();
            let quota = records
                .at_mut(&[key(turn).as_str(), "quota_mb"].into())
                .unwrap();
            *quota = (10_000 + turn).into();
            // As most editors do: the draft is synced, and then takes the file's name.
            let draft = fixture.file().with_extension("draft");
            fs::write(&draft, format.write(&records).unwrap()).unwrap();
            fs::File::open(&draft).unwrap().sync_all().unwrap();
            service.settle();
            fs::rename(&draft, fixture.file()).unwrap();
            let waited =
                time(|| assert_eq!(events.next().unwrap().unwrap().kind, EventKind::Reconciled));
            waited.saturating_sub(SETTLE_TIME)
        };
        let mut parse = || {
            let bytes = fs::read(fixture.file()).unwrap();
            service.settle();
            time(|| format.read(&bytes).unwrap())
        };
        let [parse, edit] = race(21, [&mut parse, &mut save]);
        time_row(
            &format!("{storage}: one parse"),
            parse.median,
            parse.median,
            Target::None,
        );
        time_row(
            &format!("{storage}: save to event"),
            edit.median,
            parse.median,
            Target::AtMost(4.0),
        );
    }
}
