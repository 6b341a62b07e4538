//! A record file that is a symlink or has a hard link, and folders that move under the daemon.

use std::fs;

use super::saving::three_saves_are_three_edits;
use super::site::{Site, assert_mentions, in_both_formats};
use crate::harness::wait_for;

/// The inodes of the folders that the daemon has inotify watches on.
fn watched_inodes(site: &Site) -> Vec<u64> {
    let descriptors = site.files_in(site.process_file("fdinfo"), "");
    let details = descriptors
        .iter()
        .filter_map(|path| fs::read_to_string(path).ok());
    let details: String = details.collect();
    let watches = details.lines().filter(|line| line.starts_with("inotify"));
    let inodes =
        watches.filter_map(|line| line.split(' ').find_map(|word| word.strip_prefix("ino:")));
    inodes
        .map(|hex| u64::from_str_radix(hex, 16).unwrap())
        .collect()
}

fn wait_until_watched(site: &Site, folder: &str, watched: bool) {
    let inode = std::os::unix::fs::MetadataExt::ino(&site.path(folder).metadata().unwrap());
    wait_for(&format!("watched({folder}) to be {watched}"), || {
        (watched_inodes(site).contains(&inode) == watched).then_some(())
    });
}

#[test]
fn a_symlink_into_another_folder_stays_and_edits_of_its_target_are_seen() {
    in_both_formats(|site| {
        site.write("elsewhere/records", site.two());
        site.sh("ln -s ../elsewhere/records $FILE");
        site.start();
        wait_until_watched(site, "elsewhere", true);
        three_saves_are_three_edits(site, |quota| {
            site.edit(
                "elsewhere/records",
                &(quota - 1).to_string(),
                &quota.to_string(),
            );
        });
        site.stop();
        assert!(site.path(&site.file).is_symlink());
        let written = site.records(&[("ann", 103), ("bob", 1)]);
        assert_eq!(site.body("elsewhere/records"), written);
        assert_eq!(site.files_in("elsewhere", "").len(), 1);
    });
}

#[test]
fn a_symlink_is_followed_to_its_new_target_wherever_the_way_changes() {
    in_both_formats(|site| {
        site.write("v0/records", site.two());
        site.sh("mkdir links; ln -s v0 current; ln -s ../current/records links/hop; ln -s ../links/hop $FILE");
        site.start();
        let retargets = [
            "ln -sfn v1 current",
            "ln -sfn ../v2/records links/hop",
            "ln -sfn ../v3/records $FILE",
        ];
        for (number, retarget) in (1..).zip(retargets) {
            let (old, new) = (format!("v{}", number - 1), format!("v{number}"));
            let (left_behind, target) = (site.text(), format!("{new}/records"));
            site.write(&target, site.records(&[("ann", number), ("bob", 200)]));
            site.sh(retarget);
            site.wait_for_quota("ann", number);
            wait_until_watched(site, &new, true);
            wait_until_watched(site, &old, false);

            site.edit(&target, "200", "201");
            site.wait_for_quota("bob", 201);
            site.set("bob quota=200");
            assert_eq!(
                site.body(&target),
                site.records(&[("ann", number), ("bob", 200)])
            );
            assert_eq!(site.body(&format!("{old}/records")), left_behind);
        }
    });
}

#[test]
fn a_folder_that_is_replaced_is_watched_again() {
    in_both_formats(|site| {
        site.write("elsewhere/records", site.two());
        site.sh("ln -s ../elsewhere/records $FILE");
        site.start();
        // A folder made just after a removal often gets the same inode.
        for (quota, clear) in [(101, "rm -r elsewhere"), (102, "mv elsewhere former")] {
            site.sh(clear);
            site.write(
                "elsewhere/records",
                site.records(&[("ann", quota), ("bob", 200)]),
            );
            site.wait_for_quota("ann", quota);
            wait_until_watched(site, "elsewhere", true);
        }
        site.sh("mv state away");
        site.wait_for_outages(&["accounts is broken", "billing is broken"]);
        site.sh("mv away state");
        site.wait_for_outages(&[]);
        wait_until_watched(site, "state", true);
        wait_until_watched(site, "state/accounts.sidecar", true);
        assert_eq!(site.history_since(2), ["hand-updated ann"; 2]);
    });
}

#[test]
fn a_hard_link_is_warned_of_until_a_write_splits_it() {
    in_both_formats(|site| {
        site.start_with_two();
        site.sh("ln $FILE twin");
        assert_mentions(&site.ask("status").stdout, &["another hard link"]);
        let set = site.ask("set shop.accounts ann quota=1").succeeds();
        assert_mentions(&set.stderr, &["hard links"]);
        assert_eq!(site.read("twin"), site.two());
        assert!(!site.ask("status").stdout.contains("hard link"));
        site.set("ann quota=2");
        assert_eq!(site.stop().matches("hard links").count(), 1);
    });
}
