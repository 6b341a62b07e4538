//! Hand edits whose `after_reconcile` a crash or a stop kept from running.

use std::time::Duration;

use mixprops::{NamespaceSpec, ReplayWindow};

use crate::support::*;

const THREE: &str = "ann: { quota: 1 }\nbob: { quota: 2 }\ncy: { quota: 3 }\n";

fn spec(calls: &Calls) -> NamespaceSpec {
    accounts_on_disk().after_reconcile(calls.hook("edit"))
}

/// A daemon that takes edits in, but starts no hook for them.
fn hesitant(folder: &Folder, spec: NamespaceSpec) -> Daemon {
    let builder = folder.builder().register(spec).defer_hooks();
    folder.try_open(builder).unwrap()
}

/// The calls of a daemon that starts, settles and stops.
fn calls_at_start(folder: &Folder) -> Vec<String> {
    let calls = Calls::default();
    let daemon = folder.open(spec(&calls));
    daemon.service.settle();
    daemon.stop();
    calls.take()
}

#[test]
fn the_next_start_tells_of_them_once() {
    let calls = Calls::default();
    let daemon = Daemon::start(spec(&calls));
    daemon.edit(THREE);
    let daemon = hesitant(&daemon.stop(), spec(&calls));
    daemon.edit("ann: { quota: 4 }\nbob: { quota: 2 }\ndee: { quota: 5 }\n");
    for folder in [daemon.folder.copy(), daemon.stop()] {
        let mut calls = calls_at_start(&folder);
        calls.sort();
        assert_eq!(
            calls,
            ["edit ann 1->4", "edit cy 3->none", "edit dee none->5"]
        );
        assert_eq!(calls_at_start(&folder), [""; 0]);
    }
}

#[test]
fn a_hook_that_was_running_in_the_crash_runs_again_with_the_secrets() {
    let (latch, mut copy) = (Latch::default(), None);
    let daemon = Daemon::start(accounts_on_disk().after_reconcile(latch.holding(|_| Ok(()))));
    latch.during(
        || daemon.edit("ann: { password: \"hunter2\" }\n"),
        || copy = Some(daemon.folder.copy()),
    );
    let calls = Calls::default();
    let noted = calls.clone();
    let spec = accounts_on_disk().after_reconcile(move |call| {
        noted.note(format!(
            "{} {}",
            call.actor(),
            wire(&call.new_fields())["password"]
        ));
        Ok(())
    });
    copy.unwrap().open(spec).service.settle();
    assert_eq!(calls.take(), ["daemon:reconciliation \"hunter2\""]);
}

#[test]
fn a_late_hook_is_shown_the_record_as_it_is_now() {
    let daemon = hesitant(&Folder::new(), spec(&Calls::default()));
    daemon.edit(THREE);
    daemon.put("ann", 7);
    daemon.delete("bob").unwrap();
    let folder = daemon.stop();
    folder.write(
        "accounts.mix",
        &folder.read("accounts.mix").replace("quota: 3", "quota: 8"),
    );
    let expected = ["edit ann none->7", "edit cy none->8", "edit cy 3->8"];
    assert_eq!(calls_at_start(&folder), expected);
}

#[test]
fn a_hook_that_is_added_is_not_told_of_earlier_edits() {
    let folder = Daemon::start(spec(&Calls::default())).stop();
    let daemon = folder.open(accounts_on_disk());
    daemon.edit(THREE);
    assert_eq!(calls_at_start(&daemon.stop()), [""; 0]);
}

#[test]
fn an_edit_that_is_larger_than_the_replay_window_is_told_whole() {
    let narrow = |calls| spec(calls).replay_window(ReplayWindow::new(1, Duration::from_secs(60)));
    let calls = Calls::default();
    let daemon = hesitant(&Folder::new(), narrow(&calls));
    daemon.edit(THREE);
    daemon.stop().open(narrow(&calls)).service.settle();
    assert_eq!(calls.take().len(), 3);
}
