//! Modes, groups and owners.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::site::{Site, assert_mentions, in_both_formats};

/// An id that needs no entry in the user database.
const DAEMON_USER: u32 = 54321;
const OPERATORS_GROUP: u32 = 54322;

fn metadata(site: &Site) -> Metadata {
    site.path(&site.file).metadata().unwrap()
}

fn files_under(folder: &Path) -> Vec<(String, Metadata)> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let with_children = |entry: fs::DirEntry| {
        // A displaced file may go at any moment.
        let metadata = entry.metadata().ok()?;
        let mut files = if metadata.is_dir() {
            files_under(&entry.path())
        } else {
            Vec::new()
        };
        files.push((entry.path().display().to_string(), metadata));
        Some(files)
    };
    entries.filter_map(with_children).flatten().collect()
}

/// Starts the daemon as its own user, who gets the whole sandbox and a copy of the binary.
fn start_as_daemon_user(site: &mut Site) {
    start_with_capabilities(site, "-all");
}

fn start_with_capabilities(site: &mut Site, capabilities: &str) {
    site.start_by(&format!(
        r#"if [ -L mixprops ]; then
            cp -L mixprops binary; mv binary mixprops; chown {DAEMON_USER} . state shop.service.mix
        fi
        chown -R {DAEMON_USER} "$(dirname "$NOTIFY_SOCKET")"
        exec setpriv --reuid {DAEMON_USER} --regid {DAEMON_USER} --groups {OPERATORS_GROUP} \
            --inh-caps={capabilities} --ambient-caps={capabilities} sh -c "$SERVE""#
    ));
}

#[test]
fn the_mode_is_kept_under_any_umask_and_no_other_file_is_more_readable() {
    for (umask, mode) in [
        ("022", 0o600),
        ("022", 0o660),
        ("077", 0o600),
        ("077", 0o660),
    ] {
        in_both_formats(|site| {
            site.overwrite(site.two());
            site.start_by(&format!("chmod {mode:o} $FILE; umask {umask}; $SERVE"));
            site.edit(&site.file, "100", "101");
            site.set("bob password=hunter2");
            assert_eq!(metadata(site).mode() & 0o7777, mode);
            let mut files = files_under(&site.path("state"));
            site.stop();
            files.extend(files_under(&site.path("state")));
            assert!(files.iter().any(|(name, _)| name.contains("copies/")));
            for (name, file) in files {
                let allowed = if name.contains(".sidecar") {
                    0o700
                } else {
                    mode
                };
                assert_eq!(
                    file.mode() & 0o777 & !allowed,
                    0,
                    "{name} under umask {umask}"
                );
            }
        });
    }
}

#[test]
#[ignore = "needs root"]
fn the_group_is_kept_and_the_owner_where_the_daemon_may_set_it() {
    in_both_formats(|site| {
        site.overwrite(site.two());
        site.sh(&format!("chown 0:{OPERATORS_GROUP} $FILE; chmod 660 $FILE"));
        start_as_daemon_user(site);
        let expected = (DAEMON_USER, OPERATORS_GROUP, 0o660);
        let access = |file: Metadata| (file.uid(), file.gid(), file.mode() & 0o7777);
        site.set("ann quota=1");
        assert_eq!(access(metadata(site)), expected);
        site.stop();

        site.start();
        site.set("ann quota=2");
        assert_eq!(access(metadata(site)), expected);
    });
}

#[test]
#[ignore = "needs root"]
fn a_daemon_that_may_only_give_files_away_keeps_owner_group_and_mode() {
    in_both_formats(|site| {
        site.overwrite(site.two());
        site.sh(&format!("chown 0:{OPERATORS_GROUP} $FILE; chmod 660 $FILE"));
        start_with_capabilities(site, "+chown");
        site.set("ann quota=1");
        let file = metadata(site);
        assert_eq!(
            (file.uid(), file.gid(), file.mode() & 0o7777),
            (0, OPERATORS_GROUP, 0o660)
        );
    });
}

#[test]
#[ignore = "needs root"]
fn the_daemon_starts_as_its_own_user_after_root_has_run_every_operator_command() {
    in_both_formats(|site| {
        start_as_daemon_user(site);
        site.set("ann quota=1234 password=hunter2");
        site.stop();
        site.write(&site.file.replace("accounts", "billing"), site.two());
        site.sh(r#"
            umask 077
            rm $FILE state/*.sidecar/commit.lock
            ./mixprops status || [ $? = 1 ]
            ./mixprops diff shop.billing || [ $? = 1 ]
            ./mixprops --acknowledge-reconcile shop.billing
            ./mixprops restore shop.accounts
            ./mixprops log shop.accounts
            ./mixprops verify shop.accounts
            EDITOR='sed -i s/1234/4321/' ./mixprops edit shop.accounts
            case $FILE in *.mix) printf '\n\n\n' >> $FILE; ./mixprops fmt $FILE; esac"#);
        for (name, file) in files_under(&site.path("state")) {
            assert_eq!(file.uid(), DAEMON_USER, "{name}");
        }
        start_as_daemon_user(site);
        assert_eq!(site.daemon().status(), "serving shop");
        site.wait_for_quota("ann", 4321);
        site.set("ann quota=1");
    });
}

#[test]
#[ignore = "needs root"]
fn a_file_or_folder_that_root_has_locked_the_daemon_out_of_is_named() {
    in_both_formats(|site| {
        start_as_daemon_user(site);
        site.set("ann quota=1234");
        site.sh("sed s/1234/4321/ $FILE > draft; chmod 600 draft; mv draft $FILE");
        site.wait_for_outages(&["accounts is broken"]);
        assert_mentions(
            &site.refusal("unavailable"),
            &[&site.file, "Permission denied"],
        );
        site.sh(&format!("chown {DAEMON_USER} $FILE"));
        site.wait_for_quota("ann", 4321);

        site.sh("chmod 555 state");
        let before = site.text();
        assert_mentions(
            &site.refusal("storage_error"),
            &["/state:", "must be writable"],
        );
        assert_eq!(site.text(), before);
        site.sh("chmod 755 state");
        site.set("ann quota=1");
    });
}
