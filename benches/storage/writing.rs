//! Durable writes. Each turn is a run of writes, so that put-off work is counted too.

use std::time::Duration;
use std::{fs, thread};

use mixprops::Storage;

use crate::common::report::{Target, row, time_row};
use crate::common::timing::{race, time};
use crate::fixture::{Fixture, key, set_quota};
use crate::peers::{BareCommit, PlainSqlite, bare_replace, toml_edit_rewrite};

const ROUNDS: usize = 11;

/// A contender that times `writes` calls of `write`, each with a new turn, and gives their mean.
fn run_of(writes: usize, mut write: impl FnMut(usize)) -> impl FnMut() -> Duration {
    let mut turns = 0..;
    move || time(|| turns.by_ref().take(writes).for_each(&mut write)) / writes as u32
}

pub(crate) fn one_writer() {
    for (storage, count, writes, most) in [
        (Storage::Mix, 100, 100, 1.8),
        (Storage::Toml, 100, 100, 1.8),
        (Storage::Mix, 10_000, 20, 1.5),
        (Storage::Toml, 10_000, 20, 1.5),
    ] {
        let fixture = Fixture::new(storage, count);
        let (accounts, bytes) = (fixture.accounts(), fs::read(fixture.file()).unwrap());
        let peer_folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let peer_file = peer_folder.path().join("accounts");
        let mut protocol = BareCommit::new(peer_folder.path());
        let [bare, floor, ours] = race(
            ROUNDS,
            [
                &mut run_of(writes, |_| bare_replace(&peer_file, &bytes)),
                &mut run_of(writes, |_| protocol.commit(&bytes, 1)),
                &mut run_of(writes, |turn| {
                    set_quota(&accounts, turn * 7919 % count, turn)
                }),
            ],
        );
        let label = format!("{storage}, {count} records");
        time_row(
            &format!("{label}: bare replace"),
            bare.median,
            bare.median,
            Target::None,
        );
        time_row(
            &format!("{label}: the I/O alone"),
            floor.median,
            bare.median,
            Target::None,
        );
        time_row(
            &format!("{label}: set"),
            ours.median,
            bare.median,
            Target::AtMost(most),
        );
        if storage == Storage::Toml && count > 100 {
            let rewrite = |turn| toml_edit_rewrite(&peer_file, &key(turn), turn as i64);
            let [usual] = race(ROUNDS, [&mut run_of(1, rewrite)]);
            time_row(
                &format!("{label}: toml_edit rewrite"),
                usual.median,
                bare.median,
                Target::None,
            );
        }
    }
}

pub(crate) fn sixteen_writers() {
    const WRITERS: usize = 16;
    const WRITES_EACH: usize = 25;
    const RECORDS: usize = 100;
    fn together(write: impl Fn(usize, usize) + Sync) -> impl FnMut() -> Duration {
        run_of(1, move |round| {
            thread::scope(|scope| {
                for writer in 0..WRITERS {
                    let turns =
                        (0..WRITES_EACH).map(move |n| (round * WRITES_EACH + n) * WRITERS + writer);
                    let write = &write;
                    scope.spawn(move || turns.for_each(|turn| write(turn % RECORDS, turn)));
                }
            });
        })
    }
    let fixtures = [Storage::Mix, Storage::Toml].map(|storage| Fixture::new(storage, RECORDS));
    let [mix, toml] = fixtures.each_ref().map(Fixture::accounts);
    let peer_folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let plain = PlainSqlite::new(peer_folder.path(), RECORDS);
    let (mut protocol, bytes) = (
        BareCommit::new(peer_folder.path()),
        fs::read(fixtures[0].file()).unwrap(),
    );
    let times = race(
        ROUNDS,
        [
            &mut together(|n, turn| plain.set_quota(n, turn)),
            &mut run_of(1, |_| {
                (0..WRITES_EACH).for_each(|_| protocol.commit(&bytes, WRITERS))
            }),
            &mut together(|n, turn| set_quota(&mix, n, turn)),
            &mut together(|n, turn| set_quota(&toml, n, turn)),
        ],
    );
    let rates = times.map(|time| (WRITERS * WRITES_EACH) as f64 / time.median.as_secs_f64());
    let targets = [
        Target::None,
        Target::None,
        Target::AtLeast(2.0),
        Target::AtLeast(2.0),
    ];
    for ((label, rate), target) in [
        "plain SQLite",
        "the I/O alone, 16 to a commit",
        "mix",
        "toml",
    ]
    .into_iter()
    .zip(rates)
    .zip(targets)
    {
        row(label, &format!("{rate:.0}/s"), rate / rates[0], target);
    }
}

pub(crate) fn sqlite_table() {
    const RECORDS: usize = 100;
    let fixture = Fixture::new(Storage::Sqlite, RECORDS);
    let (accounts, plain) = (
        fixture.accounts(),
        PlainSqlite::new(fixture.folder.path(), RECORDS),
    );
    let [plain, ours] = race(
        ROUNDS,
        [
            &mut run_of(200, |turn| plain.set_quota(turn % RECORDS, turn)),
            &mut run_of(200, |turn| set_quota(&accounts, turn % RECORDS, turn)),
        ],
    );
    time_row("plain SQLite", plain.median, plain.median, Target::None);
    time_row(
        "sqlite storage",
        ours.median,
        plain.median,
        Target::AtMost(1.4),
    );
}
