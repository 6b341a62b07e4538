//! What the watcher must not miss, and what it must not cost.

use std::fs::{self, File};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use super::site::{Site, assert_mentions, in_both_formats};
use crate::harness::wait_for;

/// Longer than the daemon's slow check takes to come round.
const IDLE: Duration = Duration::from_millis(2500);

fn many_records(site: &Site, count: u64, quota: u64) -> String {
    let record = |number| site.records(&[(&format!("user{number}"), quota)]);
    (0..count).map(record).collect()
}

/// The number after `name` in a file of `/proc`.
fn figure(path: &std::path::Path, name: &str) -> u64 {
    let text = fs::read_to_string(path).unwrap_or_default();
    let value = text.lines().find_map(|line| line.strip_prefix(name));
    value.map_or(0, |value| value.trim().parse().unwrap())
}

fn bytes_read(site: &Site) -> u64 {
    figure(&site.process_file("io"), "rchar:")
}

/// How often the daemon's threads have gone to sleep, or been interrupted.
fn switches(site: &Site) -> u64 {
    let threads = site.files_in(site.process_file("task"), "");
    let of_thread = |name| {
        threads
            .iter()
            .map(move |thread| figure(&thread.join("status"), name))
    };
    (of_thread("voluntary_ctxt_switches:").chain(of_thread("nonvoluntary_ctxt_switches:"))).sum()
}

/// A daemon that rereads or spins never has such a spell.
fn wait_for_an_idle_spell(site: &Site) {
    wait_for("the daemon to rest", || {
        let (read, switched) = (bytes_read(site), switches(site));
        assert!(read > 0 && switched > 0);
        sleep(IDLE);
        // Its timers alone take about five a second.
        (bytes_read(site) == read && switches(site) < switched + 25).then_some(())
    });
}

#[test]
fn reading_touching_and_the_daemons_own_writes_cause_no_event_and_no_loop() {
    in_both_formats(|site| {
        site.start_with_two();
        site.sh("cat $FILE; touch $FILE; chmod 600 $FILE; : >> $FILE; touch state/other");
        site.set("ann quota=1");
        site.set("bob quota=2");
        assert_eq!(site.history_since(2), ["updated ann", "updated bob"]);
        wait_for_an_idle_spell(site);
        assert_eq!(site.get("ann")["nseq"], 4);
        assert_eq!(site.stop().matches("hand edit").count(), 1);
    });
}

#[test]
fn a_held_or_broken_file_is_not_read_over_and_over() {
    in_both_formats(|site| {
        site.start_with_two();
        site.save(&site.file.replace("accounts", "billing"), &site.two());
        site.edit(&site.file, "100", "$");
        site.wait_for_outages(&["accounts is broken", "billing is held"]);
        wait_for_an_idle_spell(site);
        assert_eq!(site.stop().matches("WARN").count(), 2);
    });
}

#[test]
fn an_edit_that_raises_no_notification_is_found_by_the_slow_check() {
    in_both_formats(|site| {
        site.start_with_two();
        // A write through a name in another folder is reported to that folder alone.
        site.sh("mkdir unwatched; ln $FILE unwatched/twin");
        site.write("unwatched/twin", site.two().replace("100", "101"));
        site.wait_for_quota("ann", 101);
        site.write("unwatched/twin", site.two().replace("100", "102"));
        site.set("bob quota=1");
        assert_eq!(site.text(), site.records(&[("ann", 102), ("bob", 1)]));
    });
}

#[test]
fn an_edit_whose_notification_overflowed_the_queue_is_found() {
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    in_both_formats(|site| {
        site.start_with_two();
        let noise = ["state/a", "state/b"].map(|name| File::create(site.path(name)).unwrap());
        site.daemon().process.signal(Signal::STOP);
        // Equal events in a row would be merged.
        for file in noise
            .iter()
            .cycle()
            .take(2 * limit.trim().parse::<usize>().unwrap())
        {
            std::os::unix::fs::FileExt::write_at(file, b"x", 0).unwrap();
        }
        site.edit(&site.file, "100", "101");
        site.daemon().process.signal(Signal::CONT);
        site.wait_for_quota("ann", 101);
    });
}

#[test]
fn an_edit_of_ten_thousand_records_is_one_commit() {
    in_both_formats(|site| {
        site.start_with(many_records(site, 10_000, 1));
        site.save(&site.file, &many_records(site, 10_000, 2));
        wait_for("the edit", || {
            let nseq = site.get("user0")["nseq"].take();
            assert!(
                nseq == 10_000 || nseq == 20_000,
                "a reader saw part of it: {nseq}"
            );
            (nseq == 20_000).then_some(())
        });
        site.wait_for_quota("user9999", 2);
        let log = site.stop();
        assert_eq!(log.matches("hand edit").count(), 2, "{log}");
        assert_mentions(&log, &["10000 records, up to nseq 20000"]);
    });
}
