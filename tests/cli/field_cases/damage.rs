//! A file that cannot be taken in is reported and left alone, and the daemon recovers by itself.

use std::fs;

use super::site::{Site, assert_mentions, in_both_formats};
use crate::harness::wait_for;

const BROKEN: [&str; 1] = ["accounts is broken"];
const JOURNAL: &str = "state/accounts.sidecar/history.journal.mix";

/// Runs the command with this first word that `message` gives in backquotes.
fn follow_advice(site: &Site, message: &str, word: &str) {
    let start = format!("mixprops {word}");
    let command = message.split('`').find(|part| part.starts_with(&start));
    site.sh(&format!("./{}", command.expect(message)));
}

#[test]
fn broken_syntax_refuses_writes_with_its_position_until_it_is_fixed() {
    in_both_formats(|site| {
        site.start_with_two();
        let broken = site.two().replace("200", "$200");
        let position = format!("{}:{}", site.file, site.pick("5:10", "4:9"));
        site.overwrite(&broken);
        assert_mentions(&site.refusal("unavailable"), &[&position]);
        assert_eq!(site.get("bob")["state"], "broken");
        site.ask("set shop.billing ann quota=1").succeeds();
        assert_mentions(&site.stop(), &[&position]);

        site.start();
        assert_mentions(&site.refusal("unavailable"), &[&position]);
        assert_eq!(site.get("bob")["error_code"], "unavailable");
        assert_eq!(site.text(), broken);

        site.edit(&site.file, "$200", "201");
        site.wait_for_outages(&[]);
        site.set("ann quota=1");
        assert_eq!(site.history_since(2), ["hand-updated bob", "updated ann"]);
    });
}

#[test]
fn a_blank_zeroed_or_missing_file_is_damage_and_the_advice_brings_it_back() {
    in_both_formats(|site| {
        site.start_with_two();
        site.set("ann password=hunter2");
        let (good, path) = (site.text(), site.path(&site.file));
        site.stop();
        site.start();
        for (content, cause, running) in [
            (Some(&b""[..]), "empty", true),
            (Some(b" \r\n\n"), "empty", false),
            (Some(&[0; 4096]), "NUL", true),
            (None, "missing", true),
            (None, "missing", false),
        ] {
            if !running {
                site.stop();
            }
            match content {
                Some(content) => site.overwrite(content),
                None => fs::remove_file(&path).unwrap(),
            }
            if !running {
                site.start();
            }
            site.wait_for_outages(&BROKEN);
            let message = site.refusal("unavailable");
            assert_mentions(&message, &[&site.file, cause]);
            assert_eq!(fs::read(&path).ok().as_deref(), content);

            follow_advice(site, &message, "restore");
            site.wait_for_outages(&[]);
            assert_eq!(site.text(), good);
        }
        assert!(site.history_since(3).is_empty());
    });
}

#[test]
fn a_file_that_is_put_back_ends_the_outage_with_no_event() {
    in_both_formats(|site| {
        site.start_with_two();
        for damage in ["true", "mkdir $FILE", "mkfifo $FILE", "ln -s nowhere $FILE"] {
            site.sh(&format!("mv $FILE away; {damage}"));
            site.wait_for_outages(&BROKEN);
            assert_mentions(&site.refusal("unavailable"), &[&site.file]);
            site.sh("rm -rf $FILE; mv away $FILE");
            site.wait_for_outages(&[]);
        }
        assert!(site.history_since(2).is_empty());
    });
}

#[test]
fn a_file_of_comments_alone_removes_every_record() {
    in_both_formats(|site| {
        site.start_with_two();
        site.overwrite("# None for now\n");
        site.set("cat quota=3");
        let expected = ["hand-deleted ann", "hand-deleted bob", "created cat"];
        assert_eq!(site.history_since(2), expected);
    });
}

#[test]
fn a_held_namespace_recovers_when_its_edit_is_undone_or_acknowledged() {
    in_both_formats(|site| {
        site.start();
        site.ask("set shop.billing ann quota=1234").succeeds();
        let file = site.file.replace("accounts", "billing");
        let quota =
            |site: &Site| site.ask("get shop.billing ann --json").json()["fields"]["quota"].take();
        site.edit(&file, "1234", "4321");
        site.wait_for_outages(&["billing is held"]);
        site.edit(&file, "4321", "1234");
        site.wait_for_outages(&[]);

        for (old, new) in [(1234, 5678), (5678, 8765)] {
            site.edit(&file, &old.to_string(), &new.to_string());
            site.wait_for_outages(&["billing is held"]);
            assert_eq!(quota(site), old);
            let refusal = site
                .ask("set shop.billing bob quota=1 --json")
                .exits(1)
                .json();
            follow_advice(
                site,
                refusal["message"].as_str().unwrap(),
                "--acknowledge-reconcile",
            );
            site.wait_for_outages(&[]);
            assert_eq!(quota(site), new);
        }
    });
}

#[test]
fn a_journal_that_is_put_back_ends_the_hold() {
    in_both_formats(|site| {
        site.start_with_two();
        site.sh(&format!("mv {JOURNAL} away"));
        site.wait_for_outages(&["accounts is held"]);
        site.sh(&format!("mv away {JOURNAL}"));
        site.wait_for_outages(&[]);
        site.edit(&site.file, "100", "101");
        site.wait_for_quota("ann", 101);
        assert_eq!(site.history_since(2), ["hand-updated ann"]);
    });
}

#[test]
fn edits_are_seen_again_after_a_removed_sidecar_is_given_up() {
    in_both_formats(|site| {
        site.start_with_two();
        site.sh("mv state/accounts.sidecar away");
        site.wait_for_outages(&["accounts is held"]);
        follow_advice(site, &site.refusal("unavailable"), "--new-history");
        site.wait_for_outages(&[]);
        site.edit(&site.file, "100", "101");
        site.wait_for_quota("ann", 101);
        // Two events, one number left out, two records adopted, and the edit.
        assert_eq!(site.get("ann")["nseq"], 6);
    });
}

#[test]
fn a_journal_cut_short_keeps_every_whole_entry_and_takes_more() {
    in_both_formats(|site| {
        site.start_with_two();
        let mut history = Vec::new();
        // A write of an equal value is one entry. A cut of one byte takes only its newline.
        for (cut, survives) in [(1, true), (20, false)] {
            site.set("ann quota=100");
            site.stop();
            let journal = site.read(JOURNAL);
            let whole = journal.trim_end().len() + 1;
            site.write(JOURNAL, &journal.as_bytes()[..whole - cut]);
            history.extend(survives.then_some("updated ann"));
            site.start();
            site.set(&format!("bob quota={cut}"));
            history.push("updated bob");
            site.stop();
            site.ask("verify shop.accounts").succeeds();
            site.ask(&format!("check {JOURNAL}")).succeeds();
            site.start();
            assert_eq!(site.history_since(2), history);
        }
    });
}

#[test]
#[ignore = "needs faketime"]
fn events_keep_their_order_when_the_clock_steps_back() {
    in_both_formats(|site| {
        site.write("clock", "+0");
        site.overwrite(site.two());
        site.start_by(
            "export LD_PRELOAD=$(faketime -m now sh -c 'echo $LD_PRELOAD')
            export FAKETIME_TIMESTAMP_FILE=clock FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1
            $SERVE",
        );
        site.set("ann quota=101");
        site.save("clock", "-400d");
        site.edit(&site.file, "101", "102");
        site.wait_for_quota("ann", 102);
        site.set("bob quota=1");

        let events = site.events_since(2);
        assert!(
            events[1]["ts"].as_str() < events[0]["ts"].as_str(),
            "{events:?}"
        );
        assert_eq!(
            site.history_since(2),
            ["updated ann", "hand-updated ann", "updated bob"]
        );
        let log = site.ask("log shop.accounts --json").succeeds().json_lines();
        let order: Vec<_> = log.iter().map(|event| event["nseq"].clone()).collect();
        assert_eq!(order, [5, 4, 3, 2, 1]);
        wait_for("the displaced files to go", || {
            site.files_in("state", ".staged").is_empty().then_some(())
        });
    });
}

#[test]
fn a_backup_put_back_under_a_daemon_that_never_served_keeps_its_secrets() {
    in_both_formats(|site| {
        site.start_with_two();
        site.set("ann password=hunter2");
        site.stop();
        site.sh(&format!(
            "cp $FILE good; cp {JOURNAL} journal; echo '$' >> $FILE"
        ));
        site.start();
        site.sh(&format!("rm {JOURNAL}"));
        wait_for("the daemon to miss its journal", || {
            site.path("state/accounts.sidecar/distrust.mix")
                .exists()
                .then_some(())
        });
        site.sh(&format!("cp good $FILE; mv journal {JOURNAL}"));
        site.wait_for_quota("ann", 100);
        site.set("ann quota=1");
        assert_mentions(&site.text(), &["hunter2"]);
    });
}

#[test]
fn damage_in_the_middle_of_a_running_daemons_journal_is_mended_by_the_advice() {
    in_both_formats(|site| {
        site.start_with_two();
        site.set("ann quota=1");
        site.edit(JOURNAL, "daemon:reconciliation", "daemon:RECONCILIATION");
        let status = site.ask("status shop.accounts").exits(1);
        follow_advice(site, &status.stdout, "--new-history");
        site.ask("status shop.accounts --wait 60").succeeds();
        site.set("ann quota=2");
        site.ask("verify shop.accounts").succeeds();
    });
}
