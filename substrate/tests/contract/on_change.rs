//! The `on_change` hook, and waiting for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use mixprops::ErrorCode::{AuthDenied, HookError, Unavailable};
use mixprops::{DeleteMode, NamespaceSpec};
use parking_lot::Mutex;

use crate::support::*;

/// Stands for the program that the records are applied to.
#[derive(Clone, Default)]
struct Target {
    calls: Calls,
    runs: Arc<AtomicUsize>,
    is_stuck: Arc<AtomicBool>,
    is_failing: Arc<AtomicBool>,
}

impl Target {
    /// Each run is noted as `nseq: key=quota …`. One that fails quotes the records.
    fn behind(&self, spec: NamespaceSpec) -> NamespaceSpec {
        let target = self.clone();
        spec.on_change(move |records, nseq| {
            let is_failing = target.is_failing.load(SeqCst);
            let quotas = records
                .iter()
                .map(|(key, it)| format!(" {key}={}", wire(&it)["quota"]));
            target
                .calls
                .note(format!("{nseq}:{}", String::from_iter(quotas)));
            target.runs.fetch_add(1, SeqCst);
            wait_until(|| !target.is_stuck.load(SeqCst));
            if is_failing {
                let quoted = records.iter().map(|(_, it)| wire(&it).to_string());
                return Err(format!("no room for {}", String::from_iter(quoted)).into());
            }
            Ok(())
        })
    }

    fn wait_for_runs(&self, runs: usize) {
        wait_until(|| self.runs.load(SeqCst) >= runs);
    }
}

/// A daemon whose first run is over.
fn started(spec: NamespaceSpec) -> (Target, Daemon) {
    let target = Target::default();
    let daemon = Daemon::start(target.behind(spec));
    daemon.wait_applied(None, PATIENCE).unwrap();
    assert_eq!(target.calls.take(), ["0:"]);
    (target, daemon)
}

#[test]
fn it_runs_at_every_start_with_defaults_filled_in() {
    for &storage in DURABLE_STORAGES {
        let (target, daemon) = started(accounts_on_disk().storage(storage));
        daemon.set("ann", value!({})).unwrap();
        daemon.wait_applied(None, PATIENCE).unwrap();
        let spec = target.behind(accounts_on_disk().storage(storage));
        daemon.stop().open(spec).service.settle();
        assert_eq!(target.calls.take(), ["1: ann=500", "1: ann=500"]);
    }
}

#[test]
fn changes_that_arrive_during_a_run_wait_for_no_lock_and_share_the_next() {
    let (target, daemon) = started(accounts());
    target.is_stuck.store(true, SeqCst);
    daemon.put("ann", 1);
    target.wait_for_runs(2);
    daemon.put("ann", 2);
    daemon.put("bob", 3);
    daemon.put("cat", 4);
    daemon.delete("cat").unwrap();
    refused(daemon.wait_applied(Some(1), Duration::ZERO), Unavailable);
    assert_eq!(target.calls.take(), ["1: ann=1"]);

    target.is_stuck.store(false, SeqCst);
    daemon.wait_applied(None, PATIENCE).unwrap();
    assert_eq!(target.calls.take(), ["5: ann=2 bob=3"]);
}

#[test]
fn a_hand_edit_is_one_run_and_a_broken_one_is_none() {
    let (target, daemon) = started(accounts_on_disk());
    daemon.edit("ann: { quota: 1 }\nbob: { quota: 2 }\n");
    daemon.edit("ann: { quota: 0 }\n");
    daemon.wait_applied(None, PATIENCE).unwrap();
    daemon.edit("# Mended\nann: { quota: 1 }\nbob: { quota: 2 }\n");
    assert_eq!(target.calls.take(), ["2: ann=1 bob=2"]);
}

#[test]
fn a_set_that_changes_nothing_is_applied_without_a_run() {
    let (target, daemon) = started(accounts());
    for _ in 0..2 {
        let reply = daemon.set("ann", value!({ "quota": 1 })).unwrap();
        daemon.wait_applied(Some(reply.nseq), PATIENCE).unwrap();
    }
    assert_eq!(target.calls.take(), ["1: ann=1"]);
    daemon.set("ann", value!({ "password": "x" })).unwrap();
    daemon.wait_applied(None, PATIENCE).unwrap();
    assert_eq!(target.calls.take().len(), 1);
}

#[test]
fn a_failure_is_told_without_secrets_and_retried() {
    let (target, daemon) = started(accounts());
    target.is_failing.store(true, SeqCst);
    daemon
        .set("ann", value!({ "password": "hunter2" }))
        .unwrap();
    let reason = refused(daemon.wait_applied(None, PATIENCE), HookError).to_string();
    assert!(
        reason.contains("no room") && !reason.contains("hunter2"),
        "{reason}"
    );
    daemon.wait_applied(Some(0), Duration::ZERO).unwrap();

    target.is_failing.store(false, SeqCst);
    wait_until(|| daemon.wait_applied(None, Duration::ZERO).is_ok());
    assert!(target.calls.take().len() >= 2);
}

#[test]
fn going_back_after_a_failure_runs_it_again() {
    let (target, daemon) = started(accounts());
    target.is_failing.store(true, SeqCst);
    daemon.put("ann", 1);
    refused(daemon.wait_applied(None, PATIENCE), HookError);
    daemon.delete("ann").unwrap();
    daemon.service.settle();
    assert_eq!(target.calls.take().last().unwrap(), "2:");
}

#[test]
fn at_a_broken_start_it_runs_only_for_a_whole_last_good_state() {
    let spec = accounts_on_disk().delete_mode(DeleteMode::Hard);
    let (target, daemon) = started(spec.clone());
    daemon
        .set("ann", value!({ "password": "hunter2" }))
        .unwrap();
    let folder = daemon.stop();
    let good = folder.read("accounts.mix");
    folder.write("accounts.mix", "ann: {");
    target.calls.take();

    let daemon = folder.copy().open(target.behind(spec.clone()));
    daemon.service.settle();
    assert_eq!(target.calls.take(), [""; 0]);
    daemon.edit(&good);
    assert_eq!(target.calls.take(), ["1: ann=500"]);

    let spec = target.behind(spec.start_from_last_good(true));
    folder.copy().open(spec.clone()).service.settle();
    assert_eq!(target.calls.take(), ["1: ann=500"]);

    for file in folder.files() {
        if std::fs::read_to_string(&file).is_ok_and(|text| text.contains("hunter2")) {
            std::fs::remove_file(file).unwrap();
        }
    }
    let daemon = folder.open(spec);
    refused(daemon.wait_applied(None, PATIENCE), HookError);
    assert_eq!(target.calls.take(), [""; 0]);
    daemon.edit(&good);
    daemon.wait_applied(None, PATIENCE).unwrap();
}

#[test]
fn closing_waits_for_the_run_under_way_and_starts_no_other() {
    let (target, daemon) = started(accounts());
    target.is_stuck.store(true, SeqCst);
    daemon.put("ann", 1);
    target.wait_for_runs(2);
    daemon.put("ann", 2);
    std::thread::scope(|scope| {
        let closing = scope.spawn(|| daemon.service.close());
        wait_until(|| daemon.get("ann").is_err());
        assert!(!closing.is_finished());
        target.is_stuck.store(false, SeqCst);
    });
    daemon.wait_applied(Some(1), Duration::ZERO).unwrap();
    refused(daemon.wait_applied(Some(2), PATIENCE), Unavailable);
    assert_eq!(target.calls.take(), ["1: ann=1"]);
}

#[test]
fn only_a_writer_may_wait_and_without_the_hook_there_is_nothing_to_wait_for() {
    let daemon = Daemon::start(accounts());
    daemon.wait_applied(Some(9), Duration::ZERO).unwrap();
    let stranger = daemon.as_peer(stranger());
    refused(stranger.wait_applied(None, Duration::ZERO), AuthDenied);
}

#[test]
fn each_pause_before_a_retry_is_twice_the_last() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let noted = times.clone();
    let _daemon = Daemon::start(accounts().on_change(move |_, _| {
        noted.lock().push(Instant::now());
        panic!("a panic is a failure too")
    }));
    wait_until(|| times.lock().len() >= 3);
    let times = times.lock().clone();
    assert!(times[1] - times[0] >= Duration::from_millis(500));
    assert!(times[2] - times[1] >= Duration::from_secs(1));
}
