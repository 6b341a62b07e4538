//! Memory and journal size. Each is measured in a process of its own, which has done nothing else.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use mixprops::{Service, Storage};

use crate::common::memory::status_bytes;
use crate::common::report::{Target, row};
use crate::fixture::{Fixture, open, set_quota};

const CHILD: &str = "--footprint";
const SMALL_ACCOUNTS: usize = 100_000;

/// Does the job of a child and returns true, if this process is one.
pub(crate) fn run_as_child() -> bool {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [flag, job, storage, folder] = &arguments[..] else {
        return false;
    };
    if flag == CHILD {
        let storage = if storage == "toml" {
            Storage::Toml
        } else {
            Storage::Mix
        };
        match job.as_str() {
            "hold" => hold(Path::new(folder), storage),
            "open" => peak_of_opening(Path::new(folder), storage),
            "edit" => edit_every_record(Path::new(folder), storage),
            _ => write_a_million(Path::new(folder), storage),
        }
    }
    flag == CHILD
}

fn child(job: &str, storage: Storage, fixture: &Fixture) -> Vec<f64> {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args([CHILD, job, &storage.to_string()])
        .arg(fixture.folder.path());
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let numbers = String::from_utf8(output.stdout).unwrap();
    numbers
        .split_whitespace()
        .map(|number| number.parse().unwrap())
        .collect()
}

fn megabytes(bytes: f64) -> String {
    format!("{:.1} MB", bytes / 1e6)
}

fn hold(folder: &Path, storage: Storage) {
    let accounts = open(folder, storage).namespace("accounts").unwrap();
    (0..20).for_each(|n| set_quota(&accounts, n, n));
    println!("{} {}", status_bytes("VmRSS"), status_bytes("VmHWM"));
}

pub(crate) fn large_file() {
    for storage in [Storage::Mix, Storage::Toml] {
        let fixture = Fixture::new(storage, 100_000);
        let size = fs::metadata(fixture.file()).unwrap().len() as f64;
        let labels = ["after opening and 20 writes", "at its peak"];
        for (label, bytes) in labels.into_iter().zip(child("hold", storage, &fixture)) {
            row(
                &format!("{storage}: {label}"),
                &megabytes(bytes),
                bytes / size,
                Target::AtMost(12.0),
            );
        }
    }
}

/// Saves a file of small accounts, all with this `quota`. In Mix each takes 94 bytes.
fn save_small_accounts(folder: &Path, storage: Storage, quota: usize) -> u64 {
    let draft = folder.join("draft");
    let mut file = BufWriter::new(File::create(&draft).unwrap());
    for n in 0..SMALL_ACCOUNTS {
        let (key, name, hash) = (
            format!("{n:06}@b.org"),
            format!("u{n:06}"),
            format!("{n:07}"),
        );
        match storage {
            Storage::Toml => writeln!(
                file,
                "[{key:?}]\nusername = {name:?}\npassword_hash = {hash:?}\nquota_mb = {quota}\naliases = []\n"
            ),
            _ => writeln!(
                file,
                "{key:?}: {{ username: {name:?}, password_hash: {hash:?}, quota_mb: {quota}, aliases: [] }}"
            ),
        }
        .unwrap();
    }
    let bytes = file.into_inner().unwrap().metadata().unwrap().len();
    fs::rename(draft, folder.join(format!("accounts.{storage}"))).unwrap();
    bytes
}

/// The work that is put off counts too, such as compacting the journal.
fn print_peak(service: &Service) {
    service.settle();
    println!("{}", status_bytes("VmHWM"));
}

fn peak_of_opening(folder: &Path, storage: Storage) {
    print_peak(&open(folder, storage));
}

fn edit_every_record(folder: &Path, storage: Storage) {
    let service = open(folder, storage);
    let events = service.namespace("accounts").unwrap().watch(None).unwrap();
    save_small_accounts(folder, storage, 600);
    assert_eq!(
        events.take(SMALL_ACCOUNTS).flatten().count(),
        SMALL_ACCOUNTS
    );
    print_peak(&service);
}

pub(crate) fn large_edits() {
    for storage in [Storage::Mix, Storage::Toml] {
        let fixture = Fixture::empty(storage);
        let measure = |label: &str, job, size: u64, most| {
            let peak = child(job, storage, &fixture)[0];
            let label = format!("{storage}: {label}");
            row(
                &label,
                &megabytes(peak),
                peak / size as f64,
                Target::AtMost(most),
            );
        };
        let size = save_small_accounts(fixture.folder.path(), storage, 500);
        measure("adopting them", "open", size, 20.0);
        measure("a hand edit of every one", "edit", size, 30.0);
        save_small_accounts(fixture.folder.path(), storage, 700);
        measure("the same with the daemon down", "open", size, 30.0);
    }
}

/// Prints the peak memory and the largest journal, after 100,000 writes and after a million.
fn write_a_million(folder: &Path, storage: Storage) {
    const WRITERS: usize = 50;
    const PER_ROUND: usize = 1000;
    let accounts = open(folder, storage).namespace("accounts").unwrap();
    let journal = folder.join("accounts.sidecar/history.journal.mix");
    let mut largest = 0;
    for first in (0..1_000_000).step_by(PER_ROUND) {
        thread::scope(|scope| {
            for writer in 0..WRITERS {
                let (accounts, turns) = (
                    &accounts,
                    (first + writer..first + PER_ROUND).step_by(WRITERS),
                );
                scope.spawn(move || turns.for_each(|turn| set_quota(accounts, turn % 10, turn)));
            }
        });
        largest = fs::metadata(&journal).unwrap().len().max(largest);
        if [100_000, 1_000_000].contains(&(first + PER_ROUND)) {
            println!("{} {largest}", status_bytes("VmHWM"));
        }
    }
}

pub(crate) fn churn() {
    let measured = child("churn", Storage::Mix, &Fixture::new(Storage::Mix, 10));
    for (at, label) in ["peak memory", "largest journal"].into_iter().enumerate() {
        let (early, late) = (measured[at], measured[at + 2]);
        row(label, &megabytes(late), late / early, Target::None);
    }
}
