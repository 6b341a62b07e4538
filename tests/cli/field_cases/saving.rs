//! The ways in which a save reaches the file. The pauses here are part of what is tried: a test
//! that is slowed down proves less, but still passes.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::thread::sleep;
use std::time::Duration;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::site::{Site, in_both_formats};

/// Several times what the daemon takes for a pause between saves.
const PAUSE: Duration = Duration::from_millis(200);

/// Has `save` change ann's quota three times, from 100, and expects just those three events.
pub(super) fn three_saves_are_three_edits(site: &Site, save: impl Fn(u64)) {
    for quota in 101..=103 {
        save(quota);
        site.wait_for_quota("ann", quota);
        assert_eq!(site.text(), site.two().replace("100", &quota.to_string()));
    }
    site.set("bob quota=1");
    let edit = "hand-updated ann";
    assert_eq!(site.history_since(2), [edit, edit, edit, "updated bob"]);
}

#[test]
fn a_hand_edit_and_a_write_of_another_record_both_stay_and_stopping_writes_nothing() {
    in_both_formats(|site| {
        site.start_with_two();
        site.edit(&site.file, "100", "101");
        site.set("bob quota=201");
        let both = site.records(&[("ann", 101), ("bob", 201)]);
        assert_eq!(site.text(), both);
        assert_eq!(site.history_since(2), ["hand-updated ann", "updated bob"]);

        site.edit(&site.file, "101", "102");
        let stamp = |site: &Site| {
            let metadata = site.path(&site.file).metadata().unwrap();
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        let before = stamp(site);
        site.stop();
        assert_eq!(stamp(site), before);
        assert_eq!(site.text(), both.replace("101", "102"));
    });
}

#[test]
fn saves_by_rename_are_seen() {
    in_both_formats(|site| {
        site.start_with_two();
        three_saves_are_three_edits(site, |quota| {
            site.save(&site.file, &site.two().replace("100", &quota.to_string()));
        });
    });
}

#[test]
fn saves_in_place_are_seen() {
    in_both_formats(|site| {
        site.start_with_two();
        three_saves_are_three_edits(site, |quota| {
            site.overwrite(site.two().replace("100", &quota.to_string()));
        });
    });
}

#[test]
fn no_write_recreates_a_file_that_an_editor_has_moved_away() {
    in_both_formats(|site| {
        site.start_with_two();
        for quota in 101..=103 {
            let (file, text) = (site.path(&site.file), site.text());
            fs::rename(&file, site.path("state/backup~")).unwrap();
            // It waits for the new file, or is refused if that takes too long.
            let write = site.begin("set shop.accounts bob quota=200");
            sleep(PAUSE);
            let text = text.replace(&(quota - 1).to_string(), &quota.to_string());
            let mut recreated = File::create_new(&file).unwrap();
            recreated.write_all(text.as_bytes()).unwrap();
            drop(recreated);
            write.finish();
            site.wait_for_quota("ann", quota);
        }
        let mut history = site.history_since(2);
        history.retain(|event| event != "updated bob");
        assert_eq!(history, ["hand-updated ann"; 3]);
    });
}

#[test]
fn half_a_save_is_neither_taken_in_nor_written_over() {
    in_both_formats(|site| {
        site.start_with_two();
        let half = site.records(&[("ann", 101)]);
        let mut file = File::create(site.path(&site.file)).unwrap();
        file.write_all(half.as_bytes()).unwrap();
        let write = site.begin("set shop.accounts cat quota=3");
        sleep(4 * PAUSE);
        assert_eq!(site.text(), half);
        let rest = site.records(&[("bob", 200)]);
        file.write_all(rest.as_bytes()).unwrap();
        drop(file);
        write.finish().succeeds();
        assert_eq!(site.history_since(2), ["hand-updated ann", "created cat"]);
    });
}

#[test]
fn a_half_that_equals_the_accepted_text_is_not_written_over() {
    in_both_formats(|site| {
        site.start_with_two();
        let mut file = File::create(site.path(&site.file)).unwrap();
        file.write_all(site.two().as_bytes()).unwrap();
        let write = site.begin("set shop.accounts ann quota=1");
        sleep(2 * PAUSE);
        let rest = site.records(&[("cat", 3)]);
        file.write_all(rest.as_bytes()).unwrap();
        drop(file);
        write.finish().succeeds();
        site.wait_for_quota("cat", 3);
        assert_eq!(
            site.text(),
            site.records(&[("ann", 1), ("bob", 200), ("cat", 3)])
        );
    });
}

#[test]
fn half_a_save_is_still_waited_for_after_a_commit_has_swapped_it_out_and_back() {
    in_both_formats(|site| {
        site.start_with_two();
        let live = site.path(&site.file);
        let mut file = File::create(&live).unwrap();
        let half = site.records(&[("ann", 101)]);
        file.write_all(half.as_bytes()).unwrap();
        // The moves of a commit that lost this race, which no test can make the daemon lose.
        let staged = site.file.replace("state/", "state/.") + ".0123456789.staged";
        site.write(&staged, site.two());
        for _ in ["out", "back"] {
            renameat_with(CWD, site.path(&staged), CWD, &live, RenameFlags::EXCHANGE).unwrap();
        }
        sleep(2 * PAUSE);
        let rest = site.records(&[("bob", 200)]);
        file.write_all(rest.as_bytes()).unwrap();
        drop(file);
        site.wait_for_quota("ann", 101);
        assert_eq!(site.history_since(2), ["hand-updated ann"]);
    });
}

#[test]
fn a_stop_during_half_a_save_deletes_nothing() {
    in_both_formats(|site| {
        site.start_with_two();
        let mut file = File::create(site.path(&site.file)).unwrap();
        file.write_all(site.records(&[("ann", 101)]).as_bytes())
            .unwrap();
        let write = site.begin("set shop.accounts cat quota=3");
        sleep(PAUSE);
        let rest = site.records(&[("bob", 200)]);
        let editor = std::thread::spawn(move || {
            sleep(PAUSE);
            file.write_all(rest.as_bytes()).unwrap();
        });
        site.stop();
        editor.join().unwrap();
        write.finish();
        site.start();
        let mut history = site.history_since(2);
        history.retain(|event| event != "created cat");
        assert_eq!(history, ["hand-updated ann"]);
    });
}

#[test]
fn an_append_is_taken_in_when_its_writer_closes_and_holds_up_no_write() {
    in_both_formats(|site| {
        site.start_with_two();
        let mut file = File::options()
            .append(true)
            .open(site.path(&site.file))
            .unwrap();
        file.write_all(site.records(&[("cat", 3)]).as_bytes())
            .unwrap();
        sleep(PAUSE);
        site.set("ann quota=1");
        sleep(4 * PAUSE);
        assert_eq!(site.history_since(2), ["updated ann"]);
        file.write_all(site.records(&[("dan", 4)]).as_bytes())
            .unwrap();
        drop(file);
        site.ask("status shop.accounts --wait 60").succeeds();
        assert_eq!(
            site.text(),
            site.records(&[("ann", 1), ("bob", 200), ("cat", 3), ("dan", 4)])
        );
    });
}

#[test]
fn a_mistake_that_is_written_to_a_displaced_file_is_kept_as_a_conflict_copy() {
    in_both_formats(|site| {
        site.start_with_two();
        let mut file = File::options()
            .append(true)
            .open(site.path(&site.file))
            .unwrap();
        site.set("ann quota=1");
        file.write_all(b"oops {\n").unwrap();
        drop(file);
        let log = site.stop();
        let copies = site.files_in("state/accounts.sidecar/copies", "conflict-");
        assert!(
            fs::read_to_string(&copies[0])
                .unwrap()
                .ends_with("oops {\n")
        );
        assert!(
            log.contains(copies[0].file_name().unwrap().to_str().unwrap()),
            "{log}"
        );
    });
}

#[test]
fn an_edit_that_keeps_the_size_and_the_mtime_is_seen() {
    in_both_formats(|site| {
        site.start_with_two();
        let mtime = site
            .path(&site.file)
            .metadata()
            .unwrap()
            .modified()
            .unwrap();
        let save_unnoticeably = |site: &Site, quota| {
            let mut file = File::options()
                .write(true)
                .open(site.path(&site.file))
                .unwrap();
            let text = site.records(&[("ann", quota), ("bob", 200)]);
            file.write_all(text.as_bytes()).unwrap();
            file.set_modified(mtime).unwrap();
        };
        save_unnoticeably(site, 101);
        site.wait_for_quota("ann", 101);
        site.stop();
        save_unnoticeably(site, 102);
        site.start();
        assert_eq!(site.history_since(2), ["hand-updated ann"; 2]);
    });
}

#[test]
fn a_template_that_is_deployed_again_undoes_no_write_unless_it_is_restored() {
    in_both_formats(|site| {
        site.start_with_two();
        site.set("ann quota=101");
        site.save(&site.file, &site.records(&[("ann", 100), ("bob", 201)]));
        site.wait_for_quota("bob", 201);
        assert_eq!(site.text(), site.records(&[("ann", 101), ("bob", 201)]));

        let status = site.ask("status shop.accounts --wait 60").succeeds().stdout;
        site.sh(&format!("./{}", status.rsplit('`').nth(1).unwrap()));
        assert_eq!(
            site.history_since(3),
            ["hand-updated bob", "hand-updated ann"]
        );
    });
}
