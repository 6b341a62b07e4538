//! Full disks, read-only folders and bind mounts. Each daemon gets a mount namespace of its own,
//! which ends with it.

use super::site::{Site, assert_mentions, in_both_formats};
use crate::harness::{Run, wait_for};

const UNSHARE: &str = "exec unshare --map-root-user --mount sh -ec";

fn start_after(site: &mut Site, mounts: &str) {
    site.write("two", site.two());
    site.start_by(&format!("{UNSHARE} '{mounts}; $SERVE'"));
}

/// Runs a script where the daemon's mounts are seen, and returns what it prints.
#[track_caller]
fn inside(site: &Site, script: &str) -> String {
    let enter = "nsenter --target $(cat pid) --user --mount --preserve-credentials --wd";
    site.sh(&format!("{enter} sh -ec '{script}'")).stdout
}

/// Fills the disk of `folder`, once nothing that the daemon has put off can make room on it.
fn fill(site: &Site, folder: &str) {
    wait_for("the daemon's chores", || {
        let copied = "cmp -s $FILE state/accounts.sidecar/accepted.* && ls -A state || true";
        let names = inside(site, copied);
        (!names.is_empty() && !names.contains(".staged")).then_some(())
    });
    inside(site, &format!("! cat /dev/zero > {folder}/ballast"));
}

fn assert_no_litter(site: &Site) {
    assert_eq!(
        inside(site, "find state -name \".accounts.*\" -o -name \"*.new\""),
        ""
    );
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_while_staging_changes_nothing_and_clears_by_itself() {
    in_both_formats(|site| {
        start_after(site, "mount -t tmpfs -o size=512k none state; cp two $FILE");
        fill(site, "state");
        assert_mentions(
            &site.refusal("storage_error"),
            &[&site.file, "No space left"],
        );
        assert_eq!(inside(site, "cat $FILE"), site.two());
        assert_eq!(site.get("zed")["error_code"], "not_found");
        assert_no_litter(site);
        let checked = inside(site, "! ./mixprops status --check");
        assert_mentions(&checked, &["last write failed", "No space left"]);

        inside(site, "rm state/ballast");
        site.set("ann quota=1");
        inside(site, "./mixprops status --check");
        assert_eq!(site.history_since(2), ["updated ann"]);
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_under_the_journal_loses_no_write_and_no_hand_edit() {
    in_both_formats(|site| {
        let sidecar = "state/accounts.sidecar";
        start_after(
            site,
            &format!(
                "cp two $FILE; mkdir {sidecar}; mount -t tmpfs -o size=512k,mode=700 none {sidecar}"
            ),
        );
        fill(site, sidecar);
        // The journal's last page has room for a few more.
        let mut quota = 100;
        let refusal = loop {
            let run = site.ask(&format!("set shop.accounts ann quota={}", quota + 1));
            if run.status != Some(0) {
                break run.stderr;
            }
            quota += 1;
        };
        assert_mentions(&refusal, &["history.journal.mix", "No space left"]);
        assert_eq!(site.text(), site.records(&[("ann", quota), ("bob", 200)]));
        assert_eq!(site.get("ann")["fields"]["quota"], quota);
        wait_for("the displaced files to go", || {
            site.files_in("state", ".staged").is_empty().then_some(())
        });
        assert_no_litter(site);

        site.edit(&site.file, "200", "201");
        site.wait_for_outages(&["accounts is broken"]);
        inside(site, &format!("rm {sidecar}/ballast"));
        site.wait_for_quota("bob", 201);
        site.set("ann quota=1");
        assert_eq!(
            site.history_since(quota - 98),
            ["hand-updated bob", "updated ann"]
        );
        inside(site, "./mixprops verify shop.accounts");
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn the_check_fails_when_the_daemon_cannot_even_report_a_failed_write() {
    in_both_formats(|site| {
        start_after(site, "cp two $FILE");
        inside(
            site,
            "cd state/accounts.sidecar; mount --bind -o ro report.mix report.mix",
        );
        inside(site, "./mixprops status --check; chmod a-w $FILE");
        site.refusal("storage_error");
        let checked = inside(site, "! ./mixprops status --check --wait 0");
        assert_mentions(&checked, &["cannot write report.mix"]);
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_read_only_folder_is_named_and_the_file_in_it_is_not_written_in_place() {
    in_both_formats(|site| {
        site.write("elsewhere/records", site.two());
        start_after(
            site,
            "ln -s ../elsewhere/records $FILE; mount --bind -o ro elsewhere elsewhere",
        );
        let expected = ["/elsewhere:", "Read-only", "must be writable"];
        assert_mentions(&site.refusal("storage_error"), &expected);
        assert_eq!(site.text(), site.two());

        site.edit("elsewhere/records", "100", "101");
        site.wait_for_quota("ann", 101);
        inside(site, "mount -o remount,bind,rw elsewhere");
        site.set("ann quota=1");
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_read_only_state_folder_is_named_whether_or_not_it_has_been_used() {
    in_both_formats(|site| {
        let serve = format!("{UNSHARE} 'mount --bind -o ro state state; $SERVE'");
        for _ in ["new", "used"] {
            let run = Run::from(site.shell(&serve).output().unwrap()).exits(1);
            assert_mentions(&run.stderr, &["/state", "must be writable"]);
            site.start_with_two();
            site.stop();
        }
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_file_that_is_a_bind_mount_is_followed_but_not_written_in_place() {
    in_both_formats(|site| {
        start_after(site, "touch $FILE; mount --bind two $FILE");
        let expected = ["/state:", "must be writable", "mount point"];
        assert_mentions(&site.refusal("storage_error"), &expected);
        assert_eq!(site.read("two"), site.two());
        assert_no_litter(site);

        site.write("two", site.two().replace("100", "101"));
        site.wait_for_quota("ann", 101);
        assert_eq!(site.history_since(2), ["hand-updated ann"]);
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn status_tells_of_a_failure_that_only_the_daemon_meets() {
    in_both_formats(|site| {
        site.start_with_two();
        site.stop();
        // Only for the daemon, whose copy of the file from before an edit cannot be written.
        let copies = "state/accounts.sidecar/copies";
        start_after(
            site,
            &format!("mkdir -p {copies}; mount -t tmpfs -o ro none {copies}"),
        );
        site.edit(&site.file, "200", "201");
        site.wait_for_outages(&["accounts is broken"]);
        let status = site.ask("status shop.accounts").exits(1);
        assert_mentions(&status.stdout, &["broken", "Read-only"]);

        inside(site, &format!("umount {copies}"));
        site.wait_for_quota("bob", 201);
        site.ask("status shop.accounts").succeeds();
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_under_the_database_loses_no_write_and_clears_by_itself() {
    in_both_formats(|site| {
        let storage = format!("storage: \"{}\"", site.pick("mix", "toml"));
        site.edit("shop.service.mix", &storage, "storage: \"sqlite\"");
        start_after(site, "mount -t tmpfs -o size=1m none state");
        site.set("ann quota=100");
        inside(site, "! cat /dev/zero > state/ballast");
        for _ in 0..2 {
            let refusal = site.ask("set shop.accounts ann quota=1").exits(1);
            assert_mentions(&refusal.stderr, &["properties.sqlite"]);
            assert_eq!(site.get("ann")["fields"]["quota"], 100);
        }

        inside(site, "rm state/ballast");
        site.set("bob quota=200");
        assert_eq!(site.history_since(0), ["created ann", "created bob"]);
        inside(site, "./mixprops verify shop.accounts");
    });
}
