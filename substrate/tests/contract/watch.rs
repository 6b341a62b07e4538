//! Replay, live events and the window.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use mixprops::ErrorCode::ReplayWindowExceeded;
use mixprops::{NamespaceSpec, RecordEvent, ReplayWindow, SubscribePayload};

use crate::support::*;

fn nseqs(events: Vec<RecordEvent>) -> Vec<u64> {
    events.iter().map(|event| event.nseq).collect()
}

fn window_of(events: usize) -> NamespaceSpec {
    accounts_on_disk().replay_window(ReplayWindow::new(events, Duration::from_hours(1)))
}

#[test]
fn each_transition_is_one_event_in_its_documented_shape() {
    let daemon = Daemon::start(accounts_on_disk());
    let mut watch = daemon.watch(None).unwrap();
    daemon
        .set("ann", value!({"quota": 1, "login": "a"}))
        .unwrap();
    let operator = daemon.as_peer(root());
    operator
        .set_with(
            "ann",
            value!({"quota": 1, "login": null}),
            &options().cause("why"),
        )
        .unwrap();
    daemon.edit("ann: { quota: 2 }\n");
    operator
        .delete_with("ann", &options().cause("gone"))
        .unwrap();
    assert_wire!(ready(&mut watch), [
        {"namespace": "accounts", "key": "ann", "kind": "created", "verb": "maild.props.set", "nseq": 1, "transaction": 1, "version": 1,
         "audit_epoch": 0, "actor": "daemon:maild", "fields_changed": ["login", "quota"], "paths_changed": ["login", "quota"]},
        {"namespace": "accounts", "key": "ann", "kind": "updated", "verb": "maild.props.set", "nseq": 2, "transaction": 2, "version": 2,
         "audit_epoch": 0, "actor": "operator:uid-0", "fields_changed": ["login"], "paths_changed": ["login"], "cause": "why"},
        {"namespace": "accounts", "key": "ann", "kind": "reconciled", "verb": "maild.props.reconcile", "nseq": 3, "transaction": 3, "version": 3,
         "audit_epoch": 1, "actor": "daemon:reconciliation", "fields_changed": ["quota"], "paths_changed": ["quota"], "cause": "external_edit_detected", "change": "updated"},
        {"namespace": "accounts", "key": "ann", "kind": "deleted", "verb": "maild.props.delete", "nseq": 4, "transaction": 4, "version": 4,
         "audit_epoch": 1, "actor": "operator:uid-0", "cause": "gone"},
    ]);
}

#[test]
fn caught_up_is_the_high_water_mark_whatever_the_caller_passed() {
    for (since, replayed) in [
        (None, &[][..]),
        (Some(0), &[1, 2]),
        (Some(1), &[2]),
        (Some(2), &[]),
        (Some(u64::MAX), &[]),
    ] {
        let daemon = Daemon::start(accounts());
        (1..=2).for_each(|quota| daemon.put("ann", quota));
        let mut watch = daemon.watch(since).unwrap();
        daemon.put("ann", 3);
        assert_eq!(watch.caught_up(), Some(2));
        assert_eq!(nseqs(watch.take_replayed()), replayed);
        assert_eq!(nseqs(ready(&mut watch)), [3]);
    }
}

#[test]
fn flat_and_whole_surface_watches_must_not_have_a_caught_up() {
    let service = Daemon::start(accounts()).service;
    assert_eq!(service.watch_path("lifecycle").unwrap().caught_up(), None);
    assert_eq!(service.watch_all().unwrap().caught_up(), None);
}

#[test]
fn a_replayed_event_equals_the_live_one_even_after_a_restart() {
    for &storage in DURABLE_STORAGES {
        let spec = accounts_with([quota()])
            .storage(storage)
            .subscribe_payload(SubscribePayload::Full);
        let spec = spec.lifecycle(mixprops::LifecycleMode::Saga);
        let daemon = Daemon::start(spec.clone());
        let (mut watch, mut audit) = (daemon.watch(None).unwrap(), daemon.audit(None).unwrap());
        daemon.put("ann", 1);
        daemon
            .set_with("ann", value!({"quota": 2}), &options().cause("a \"b\"\n$c"))
            .unwrap();
        daemon.delete("ann").unwrap();
        let live = (ready(&mut watch), ready(&mut audit));
        let daemon = daemon.stop().open(spec);
        assert_eq!(live.0.len(), 5);
        assert_eq!(daemon.watch(Some(0)).unwrap().take_replayed(), live.0);
        assert_eq!(daemon.audit(Some(0)).unwrap().take_replayed(), live.1);
    }
}

#[test]
fn list_then_watch_has_no_gap_under_concurrent_writes() {
    const WRITERS: usize = 4;
    const WRITES: usize = 200;
    let daemon = Daemon::start(accounts());
    race(WRITERS + 4, |number| {
        if number < WRITERS {
            return (0..WRITES).for_each(|write| daemon.put(&(write % 7).to_string(), 1));
        }
        let mut page = daemon.list(&Default::default()).unwrap();
        wait_until(|| {
            page = daemon.list(&Default::default()).unwrap();
            page.nseq >= (number - WRITERS) as u64 * 100
        });
        let mut watch = daemon.watch(Some(page.nseq)).unwrap();
        let versions = page
            .records
            .into_iter()
            .map(|record| (record.key, record.version));
        let mut mirror = std::collections::HashMap::<_, _>::from_iter(versions);
        for nseq in page.nseq + 1..=(WRITERS * WRITES) as u64 {
            let event = watch.next_timeout(PATIENCE).unwrap().unwrap();
            assert_eq!(event.nseq, nseq);
            assert_eq!(
                mirror.insert(event.key, event.version).unwrap_or(0) + 1,
                event.version
            );
        }
        assert_eq!(ready(&mut watch), []);
    });
}

#[test]
fn the_window_bounds_both_watch_verbs_by_count_also_after_a_restart() {
    for &storage in DURABLE_STORAGES {
        let daemon = Daemon::start(window_of(3).storage(storage));
        (1..=5).for_each(|quota| daemon.put("ann", quota));
        let check = |daemon: &Daemon| {
            assert_eq!(
                nseqs(daemon.watch(Some(2)).unwrap().take_replayed()),
                [3, 4, 5]
            );
            let error = refused(daemon.watch(Some(1)), ReplayWindowExceeded);
            assert_wire!(error, {"error_code": "replay_window_exceeded", "message": error.to_string(), "since_nseq": 1, "oldest_nseq": 3});
            refused(daemon.audit(Some(1)), ReplayWindowExceeded);
        };
        check(&daemon);
        check(&daemon.stop().open(window_of(3).storage(storage)));
    }
}

#[test]
fn the_default_window_has_1024_events() {
    let daemon = Daemon::start(accounts());
    (1..=1025).for_each(|quota| daemon.put("ann", quota));
    assert_eq!(
        refused(daemon.watch(Some(0)), ReplayWindowExceeded).oldest_nseq(),
        Some(2)
    );
}

#[test]
fn the_window_bounds_replay_by_age_but_a_caller_that_missed_nothing_may_watch() {
    let daemon =
        Daemon::start(accounts().replay_window(ReplayWindow::new(100, Duration::from_millis(20))));
    daemon.put("ann", 1);
    wait_until(|| daemon.watch(Some(0)).is_err());
    assert_eq!(
        refused(daemon.watch(Some(0)), ReplayWindowExceeded).oldest_nseq(),
        Some(2)
    );
    assert_eq!(daemon.watch(Some(1)).unwrap().caught_up(), Some(1));
}

#[test]
fn a_watcher_that_falls_out_of_the_window_is_told_once_and_ends() {
    let daemon = Daemon::start(window_of(3));
    let (mut stalled, mut keeping_up) = (daemon.watch(None).unwrap(), daemon.watch(None).unwrap());
    for nseq in 1..=4 {
        daemon.put("ann", 1);
        assert_eq!(nseqs(ready(&mut keeping_up)), [nseq]);
    }
    refused(stalled.next().unwrap(), ReplayWindowExceeded);
    assert!(stalled.next().is_none() && stalled.has_ended() && !keeping_up.has_ended());
}

#[test]
fn a_live_watcher_gets_all_of_a_hand_edit_that_is_larger_than_the_window() {
    let daemon = Daemon::start(window_of(2));
    let mut watch = daemon.watch(None).unwrap();
    daemon.edit("a: {}\nb: {}\nc: {}\nd: {}\n");
    let numbers = Vec::from_iter(
        ready(&mut watch)
            .iter()
            .map(|event| [event.nseq, event.audit_epoch]),
    );
    assert_eq!(numbers, [[1, 1], [2, 2], [3, 3], [4, 4]]);
}

#[test]
fn a_watch_lasts_through_an_outage_and_ends_after_its_last_event_when_the_service_closes() {
    let daemon = Daemon::start(accounts_on_disk());
    let watch = daemon.watch(None).unwrap();
    let watcher = std::thread::spawn(|| watch.map(Result::unwrap).collect());
    daemon.edit("ann: {");
    daemon.edit("ann: {}\n");
    daemon.put("ann", 1);
    drop(daemon);
    assert_eq!(nseqs(watcher.join().unwrap()), [1, 2]);
}

#[test]
fn an_inline_payload_is_the_record_as_of_its_event() {
    let daemon = Daemon::start(accounts_with([quota()]).subscribe_payload(SubscribePayload::Full));
    daemon.put("ann", 1);
    daemon.edit("ann: { quota: 2 }\n");
    daemon.delete("ann").unwrap();
    let events = daemon.watch(Some(0)).unwrap().take_replayed();
    let payloads = Vec::from_iter(events.into_iter().map(|event| event.fields));
    assert_wire!(payloads, [{"id": "ann", "quota": 1}, {"id": "ann", "quota": 2}, null]);
}

#[test]
fn a_stream_is_woken_by_a_commit_and_by_nothing_else() {
    struct Count(AtomicUsize);
    impl Wake for Count {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    let (daemon, wakes) = (Daemon::start(accounts()), Arc::new(Count(0.into())));
    let (mut stream, waker) = (
        daemon.watch(None).unwrap().into_stream(),
        Waker::from(wakes.clone()),
    );
    let mut poll = || pin!(stream.recv()).poll(&mut Context::from_waker(&waker));
    assert!(poll().is_pending() && poll().is_pending());
    invalid(daemon.set("ann", value!({"quota": 0})));
    assert_eq!(wakes.0.load(SeqCst), 0);
    daemon.put("ann", 1);
    assert_eq!(wakes.0.load(SeqCst), 1);
    assert!(matches!(poll(), Poll::Ready(Some(Ok(event))) if event.nseq == 1));
}

#[test]
fn a_mirror_fed_by_hooks_and_one_fed_by_events_end_equal_under_writes_and_hand_edits() {
    use std::collections::BTreeMap;

    let by_hooks = Arc::new(parking_lot::Mutex::new(BTreeMap::new()));
    let mirror = by_hooks.clone();
    let apply = move |call: &mixprops::HookCall<'_>| {
        mirror
            .lock()
            .insert(call.key().to_owned(), call.new_fields().cloned());
        Ok(())
    };
    let spec = accounts_with([quota()]).subscribe_payload(SubscribePayload::Full);
    let daemon = Daemon::start(
        spec.stale_saves(mixprops::StaleSaves::Replace)
            .after_set(apply.clone())
            .after_delete(apply.clone())
            .after_reconcile(apply),
    );
    let (mut watch, mut by_events) = (daemon.watch(None).unwrap(), BTreeMap::new());
    for round in 1..=10 {
        let records = (0..4).map(|key| format!("k{key}: {{ quota: {} }}\n", 100 + round));
        daemon
            .folder
            .write("accounts.mix", &String::from_iter(records));
        race(3, |key| match key {
            0 => drop(daemon.delete("k0").unwrap()),
            _ => daemon.put(&format!("k{key}"), round),
        });
        daemon.service.settle();
        by_events.extend(
            ready(&mut watch)
                .into_iter()
                .map(|event| (event.key, event.fields)),
        );
        assert_eq!(*by_hooks.lock(), by_events);
    }
}
