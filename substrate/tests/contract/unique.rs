//! The `unique` validator.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use mixprops::ErrorCode::Conflict;
use mixprops::{Field, FieldType, OutageKind, Result, SetReply, Storage};
use parking_lot::Mutex;

use crate::support::*;

fn claim(daemon: &Daemon, key: &str, login: &str) -> Result<SetReply> {
    daemon.set(key, value!({ "login": login }))
}

#[test]
fn a_clash_is_a_conflict_that_names_the_field_but_not_the_holder_or_the_value() {
    let daemon = Daemon::start(accounts());
    claim(&daemon, "zelda", "shared").unwrap();
    let message = refused(claim(&daemon, "bob", "shared"), Conflict).to_string();
    assert!(message.contains("login"), "{message}");
    assert!(
        !message.contains("zelda") && !message.contains("shared"),
        "{message}"
    );
}

#[test]
fn a_value_is_taken_exactly_while_another_record_has_it() {
    let (daemon, mut holders) = (Daemon::start(accounts()), HashMap::new());
    let mut random = fastrand::Rng::with_seed(1);
    let mut pick = |choices| random.u8(..choices);
    for _ in 0..1000 {
        let (key, login) = (pick(6).to_string(), pick(5).to_string());
        match pick(5) {
            0 => _ = (daemon.delete(&key), holders.remove(&key)),
            1 => {
                _ = (
                    daemon.set(&key, value!({"login": null})).unwrap(),
                    holders.remove(&key),
                )
            }
            _ if holders
                .iter()
                .any(|(other, held)| *other != key && *held == login) =>
            {
                refused(claim(&daemon, &key, &login), Conflict);
            }
            _ => {
                _ = (
                    claim(&daemon, &key, &login).unwrap(),
                    holders.insert(key, login),
                )
            }
        }
    }
}

#[test]
fn numbers_clash_by_value() {
    let rank = Field::new("rank", FieldType::F64).unique();
    let daemon = Daemon::start(accounts_with([rank]).storage(Storage::Memory));
    daemon.set("ann", value!({"rank": 1})).unwrap();
    refused(daemon.set("bob", value!({"rank": 1.0})), Conflict);
}

#[test]
fn a_unique_secret_is_still_taken_after_a_restart() {
    for &storage in DURABLE_STORAGES {
        let spec = accounts_with([text("login").unique().secret()]).storage(storage);
        let daemon = Daemon::start(spec.clone());
        claim(&daemon, "ann", "a").unwrap();
        refused(claim(&daemon.stop().open(spec), "bob", "a"), Conflict);
    }
}

#[test]
fn of_writers_that_share_a_commit_only_one_gets_a_value() {
    // The writer that leads a commit validates all of it, so its thread stands for the commit.
    let leaders = Arc::new(Mutex::new(HashMap::new()));
    let noted = leaders.clone();
    let daemon = Daemon::start(accounts_on_disk().validator(move |record| {
        let key = wire(record)["id"].as_str().unwrap().to_owned();
        noted.lock().insert(key, thread::current().id());
        Vec::new()
    }));
    let mut rounds = 0..;
    wait_until(|| {
        let login = rounds.next().unwrap().to_string();
        let results = race(8, |number| match number % 2 {
            0 => claim(&daemon, &format!("rival{number}"), &login).map(Some),
            _ => daemon.set("bystander", value!({})).map(|_| None),
        });
        let (won, lost): (Vec<_>, _) = results.into_iter().partition(Result::is_ok);
        lost.into_iter()
            .for_each(|result| drop(refused(result, Conflict)));
        let winners: Vec<_> = won.into_iter().flatten().flatten().collect();
        assert_eq!(winners.len(), 1);
        let leaders = leaders.lock();
        let rivals = leaders.iter().filter(|(key, _)| key.starts_with("rival"));
        rivals
            .filter(|(_, leader)| **leader == leaders[&winners[0].key])
            .count()
            > 1
    });
}

#[test]
fn a_hand_edit_takes_and_frees_values() {
    let daemon = Daemon::start(accounts_on_disk());
    claim(&daemon, "ann", "a").unwrap();
    claim(&daemon, "bob", "b").unwrap();
    let swapped_and_added = "ann: { login: \"b\" }\nbob: { login: \"c\" }\n";
    daemon.folder.write("accounts.mix", swapped_and_added);
    refused(claim(&daemon, "cy", "c"), Conflict);
    refused(claim(&daemon, "cy", "b"), Conflict);
    claim(&daemon, "cy", "a").unwrap();
}

#[test]
fn a_hand_edit_that_repeats_a_value_is_not_taken_in() {
    let daemon = Daemon::start(accounts_on_disk());
    claim(&daemon, "ann", "a").unwrap();
    daemon.edit("ann: { login: \"a\" }\nbob: { login: \"a\" }\n");
    assert_eq!(daemon.outage().unwrap().kind, OutageKind::Broken);
    assert_eq!(daemon.history(), ["ann created 1"]);
}

#[test]
fn duplicates_older_than_the_rule_stay_writable_but_gain_no_more() {
    let daemon = Daemon::start(accounts_with([text("login"), quota()]));
    claim(&daemon, "ann", "a").unwrap();
    claim(&daemon, "bob", "a").unwrap();
    let daemon = daemon
        .stop()
        .open(accounts_with([text("login").unique(), quota()]));
    daemon.put("ann", 2);
    refused(claim(&daemon, "cy", "a"), Conflict);
    daemon.delete("ann").unwrap();
    refused(claim(&daemon, "cy", "a"), Conflict);
}

#[test]
fn a_value_taken_while_before_set_runs_is_a_conflict_at_commit() {
    let latch = Latch::default();
    let slow = latch.holding(|_| Ok(()));
    let spec = accounts().before_set(move |call| {
        if call.key() == "ann" {
            slow(call)
        } else {
            Ok(())
        }
    });
    let daemon = Daemon::start(spec);
    let result = latch.during(
        || claim(&daemon, "ann", "a"),
        || drop(claim(&daemon, "bob", "a").unwrap()),
    );
    refused(result, Conflict);
}
