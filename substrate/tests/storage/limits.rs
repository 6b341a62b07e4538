//! What a file store refuses, and what stays bounded.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use mixprops::{ErrorCode, Map, ReplayWindow, Service, Storage};
use mixprops_backends::{MAX_FILE_BYTES, Retention};
use parking_lot::Mutex;

use crate::accounts::{account, events_after, quota, records, spec};
use crate::rig::{FILE_STORES, keeping};
use crate::sim::{Fault, Image, Op, SimDisk, Verdict};
use crate::simulated::{JOURNAL, STATE, open, open_with};

const FILE: &str = "/state/accounts.mix";

fn with_packaged_file() -> SimDisk {
    let mut image = Image::new();
    for folder in ["/etc", "/etc/cosmix", STATE] {
        image.create_folder(folder).unwrap();
    }
    image.put("/etc/cosmix/accounts.mix", b"# packaged\n");
    image.symlink("/linked", "/etc/cosmix");
    SimDisk::new(image)
}

#[test]
fn a_state_folder_or_link_target_under_etc_cosmix_is_refused() {
    let disk = with_packaged_file();
    disk.image().symlink(FILE, "/etc/cosmix/accounts.mix");
    disk.image().sync_all();
    let before = disk.image().clone();
    for folder in ["/etc/cosmix", "/etc/cosmix/a/b", "/linked/maild", STATE] {
        let builder = Service::builder("maild", folder).register(spec(Storage::Mix));
        let opened = builder.simulate(disk.host(), Retention::default()).open();
        let refusal = opened.unwrap_err().to_string();
        assert!(refusal.contains("is under /etc/cosmix"), "{refusal}");
        assert!(*disk.image() == before, "{folder}");
    }
}

#[test]
fn a_link_turned_to_etc_cosmix_is_not_written_through() {
    let disk = with_packaged_file();
    let (_service, accounts) = open(&disk, spec(Storage::Mix));
    disk.image().remove(FILE).unwrap();
    disk.image().symlink(FILE, "/etc/cosmix/accounts.mix");
    let refusal = accounts.set("ann", quota(1)).unwrap_err().to_string();
    assert!(refusal.contains("is under /etc/cosmix"), "{refusal}");
    assert_eq!(disk.image().read(FILE).unwrap(), b"# packaged\n");
}

#[test]
fn many_writes_leave_the_journal_and_the_folder_bounded() {
    let disk = SimDisk::new(Image::new());
    let window = ReplayWindow::new(5, Duration::from_secs(3600));
    let service = open_with(
        &disk,
        spec(Storage::Mix).replay_window(window),
        Retention {
            trail_bytes: 4000,
            ..keeping(10)
        },
    );
    let accounts = service.unwrap().namespace("accounts").unwrap();
    for round in 0..400 {
        accounts
            .set(&format!("k{}", round % 10), account(round))
            .unwrap();
        let image = disk.image();
        assert!(image.read(JOURNAL).unwrap().len() < 100_000, "{round}");
        assert!(round % 50 != 0 || image.files().len() < 80, "{round}");
    }
}

#[test]
#[ignore = "needs 3 GB of memory"]
fn a_write_past_the_file_limit_is_refused() {
    let mut image = Image::new();
    image.create_folder(STATE).unwrap();
    let comment = "x".repeat(MAX_FILE_BYTES as usize - 100);
    image.put(
        FILE,
        format!("ann: {{ quota: 1 }}\n#{comment}\n").as_bytes(),
    );
    let disk = SimDisk::new(image);
    let (_service, accounts) = open(&disk, spec(Storage::Mix));
    let refusal = accounts.set("ann", Map::from([("note", "x".repeat(100))]));
    let refusal = refusal.unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::ValidationError);
    assert!(
        refusal.to_string().contains("limit of 256 MiB"),
        "{refusal}"
    );
    assert_eq!(accounts.set("ann", quota(1)).unwrap().version, 2);
}

#[test]
fn a_daemon_that_starts_on_a_full_disk_serves_reads() {
    let disk = SimDisk::new(Image::new());
    open(&disk, spec(Storage::Mix))
        .1
        .set("ann", account(1))
        .unwrap();
    disk.before_each_step(|step| match step.op {
        Op::Create | Op::Write => Verdict::Fail(Fault::NoSpace),
        _ => Verdict::Proceed,
    });
    let (_service, accounts) = open(&disk, spec(Storage::Mix));
    assert_eq!(records(&accounts)["ann"], (1, account(1)));
    let refusal = accounts.set("ann", quota(2)).unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::StorageError);
}

#[test]
fn displaced_files_are_deleted_while_the_disk_is_full() {
    let disk = SimDisk::new(Image::new());
    let (service, accounts) = open(&disk, spec(Storage::Mix));
    accounts.set("ann", quota(1)).unwrap();
    disk.before_each_step(|step| match step.op {
        Op::Write => Verdict::Fail(Fault::NoSpace),
        _ => Verdict::Proceed,
    });
    accounts.set("ann", quota(1)).unwrap_err();
    service.settle();
    assert!(accounts.outage().is_some());
    assert!(
        !disk
            .image()
            .files()
            .keys()
            .any(|path| path.ends_with(".staged"))
    );
}

#[test]
fn reads_do_not_wait_for_a_stalled_disk_and_see_only_what_is_durable() {
    for storage in FILE_STORES {
        let disk = SimDisk::new(Image::new());
        let service = open_with(&disk, spec(storage), keeping(10)).unwrap();
        let accounts = service.namespace("accounts").unwrap();
        accounts.set("ann", quota(0)).unwrap();
        let ((stalled, stalls), (resume, resumed)) = (channel(), channel());
        let (resumed, appends) = (Mutex::new(resumed), AtomicUsize::new(0));
        disk.before_each_step(move |step| {
            stalled.send(appends.load(Ordering::Relaxed) / 2).unwrap();
            let patience = Duration::from_secs(60);
            resumed
                .lock()
                .recv_timeout(patience)
                .expect("a read waited");
            let is_append = step.op == Op::Sync && step.path == JOURNAL;
            appends.fetch_add(is_append.into(), Ordering::Relaxed);
            Verdict::Proceed
        });
        thread::scope(|scope| {
            scope.spawn(|| {
                (1..4).for_each(|amount| drop(accounts.set("ann", quota(amount)).unwrap()));
                service.settle();
                disk.unhook();
            });
            for durable in stalls {
                assert_eq!(records(&accounts)["ann"].1, quota(durable as i64));
                assert_eq!(events_after(&accounts, 1).len(), durable);
                resume.send(()).unwrap();
            }
        });
    }
}
