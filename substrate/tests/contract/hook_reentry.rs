//! Hooks that call the service, and hooks that run at the same time.

use std::sync::Barrier;

use mixprops::ErrorCode::HookError;
use mixprops::{HookCall, HookResult, NamespaceSpec, Storage};

use crate::support::*;

fn touch(call: &HookCall<'_>, namespace: &str, key: &str) -> HookResult {
    let reply = call.service().namespace(namespace)?.set(key, value!({}))?;
    reply
        .warnings
        .into_iter()
        .next()
        .map_or(Ok(()), |warning| Err(warning.into()))
}

#[test]
fn a_hook_may_write_another_key_and_the_same_key_of_another_namespace() {
    let spec = accounts().before_set(|call| match call.key() {
        "ann" => touch(call, "accounts", "bob").and(touch(call, "mailboxes", "ann")),
        _ => Ok(()),
    });
    let id = mixprops::Field::new("id", mixprops::FieldType::String);
    let mailboxes = NamespaceSpec::collection("mailboxes", "id", [id]).storage(Storage::Memory);
    let daemon = Daemon::build(|service| {
        service
            .register(spec)
            .register(mailboxes.after_set(|_| Ok(())))
    });
    daemon.as_peer(root()).set("ann", value!({})).unwrap();
    let events = daemon.watch(Some(0)).unwrap().take_replayed();
    let writers = Vec::from_iter(events.iter().map(|event| [&event.key, &event.actor]));
    assert_wire!(
        writers,
        [["bob", "daemon:maild"], ["ann", "operator:uid-0"]]
    );
    daemon
        .service
        .namespace("mailboxes")
        .unwrap()
        .get("ann")
        .unwrap();
}

#[test]
fn no_hook_may_write_the_key_that_it_runs_for() {
    let calls = Calls::default();
    let noted = calls.clone();
    let hook = move |call: &HookCall<'_>| {
        let accounts = call.service().namespace("accounts")?;
        refused(accounts.set(call.key(), value!({})), HookError);
        refused(accounts.delete(call.key()), HookError);
        noted.note("refused");
        Ok(())
    };
    let spec = accounts_on_disk()
        .before_set(hook.clone())
        .after_set(hook.clone());
    let daemon = Daemon::start(
        spec.before_delete(hook.clone())
            .after_delete(hook.clone())
            .after_reconcile(hook),
    );
    daemon.put("ann", 1);
    daemon.delete("ann").unwrap();
    daemon.edit("ann: {}\n");
    assert_eq!(calls.take(), ["refused"; 5]);
    assert_eq!(daemon.history().len(), 3);
}

#[test]
fn a_chain_of_hooks_that_comes_back_to_its_first_key_is_cut() {
    let other = |key: &str| if key == "ann" { "bob" } else { "ann" };
    let daemon =
        Daemon::start(accounts().after_set(move |call| touch(call, "accounts", other(call.key()))));
    let warnings = daemon.set("ann", value!({})).unwrap().warnings;
    assert!(warnings[0].contains("a hook cannot write"), "{warnings:?}");
    assert_eq!(daemon.history(), ["ann created 1", "bob created 1"]);
}

#[test]
fn of_hooks_that_wait_for_each_other_in_a_ring_exactly_one_is_refused() {
    for size in [2, 5] {
        let all_running = Barrier::new(size);
        let daemon = Daemon::start(accounts().after_set(move |call| {
            if call.old_fields().is_some() {
                return Ok(());
            }
            all_running.wait();
            touch(
                call,
                "accounts",
                &((call.key().parse::<usize>()? + 1) % size).to_string(),
            )
        }));
        let replies = race(size, |number| {
            daemon.set(&number.to_string(), value!({})).unwrap()
        });
        assert_eq!(replies.iter().flat_map(|reply| &reply.warnings).count(), 1);
        assert_eq!(daemon.history().len(), 2 * size - 1);
    }
}

#[test]
fn writes_of_one_key_run_one_after_another_with_their_hooks() {
    let calls = Calls::default();
    let daemon = Daemon::start(
        accounts_on_disk()
            .before_set(calls.hook("before"))
            .after_set(calls.hook("after")),
    );
    race(8, |number| daemon.put("ann", number as u64 + 1));
    let (calls, mut previous) = (calls.take(), "none");
    assert_eq!(calls.len(), 16);
    for pair in calls.chunks(2) {
        let new = pair[0].rsplit_once("->").unwrap().1;
        assert_eq!(
            pair,
            ["before", "after"].map(|name| format!("{name} ann {previous}->{new}"))
        );
        previous = new;
    }
}

#[test]
fn a_slow_hook_holds_up_no_other_key_no_reader_and_no_watcher() {
    let latch = Latch::default();
    let slow = latch.holding(|_| Ok(()));
    let daemon = Daemon::start(accounts().after_set(move |call| {
        if call.key() == "ann" {
            slow(call)
        } else {
            Ok(())
        }
    }));
    let mut watch = daemon.watch(None).unwrap();
    latch.during(
        || daemon.put("ann", 1),
        || {
            daemon.put("bob", 1);
            assert_eq!(daemon.fields("ann")["quota"], 1);
            assert_eq!(ready(&mut watch).len(), 2);
        },
    );
}
