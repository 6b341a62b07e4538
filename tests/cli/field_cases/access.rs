//! Modes, groups, owners, access lists and attributes.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::site::{Site, assert_mentions, in_both_formats};

/// An id that needs no entry in the user database.
const DAEMON_USER: u32 = 54321;
const OPERATORS_GROUP: u32 = 54322;

const OPERATOR: u32 = 54323;
/// A group that the daemon is not in.
const AUDITORS_GROUP: u32 = 54324;

/// The owner, the group, the mode, the access list and the attributes.
fn all_access(site: &Site) -> String {
    let script = "stat -c %a $FILE; getfacl -n $FILE; getfattr -d -m - -e hex $FILE";
    site.sh(script).stdout
}

/// What a process with just these ids may do with the record file, such as `rw`.
fn rights(site: &Site, uid: u32, gid: u32) -> String {
    let as_them = format!("setpriv --reuid {uid} --regid {gid} --clear-groups");
    let script = format!("for it in r w; do ! {as_them} test -$it $FILE || printf $it; done");
    site.sh(&script).stdout
}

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

#[test]
fn a_file_with_no_write_bit_is_read_but_not_replaced() {
    in_both_formats(|site| {
        let untidy = site.two() + "\n\n\n";
        site.start_with(&untidy);
        site.set("bob quota=201");
        site.sh("chmod 444 $FILE");
        let (before, advice) = (site.text(), ["is read-only", "chmod u+w"]);
        assert_mentions(&site.refusal("storage_error"), &advice);
        assert_mentions(&site.ask("status").succeeds().stdout, &advice);
        let commands = [
            "EDITOR='sed -i s/100/101/' ./mixprops edit shop.accounts",
            "./mixprops restore shop.accounts --before 3",
            "./mixprops fmt $FILE",
        ];
        for command in &commands[..site.pick(3, 2)] {
            assert_mentions(&site.sh(&format!("! {command}")).stderr, &advice);
        }
        site.wait_for_quota("ann", 100);
        assert_eq!(site.text(), before);
        site.sh("chmod u+w $FILE");
        site.set("ann quota=1");
    });
}

#[test]
#[ignore = "needs root"]
fn attributes_and_a_long_access_list_outlast_every_kind_of_write() {
    in_both_formats(|site| {
        site.overwrite(site.two());
        site.sh(&format!(
            "chown {DAEMON_USER}:{OPERATORS_GROUP} $FILE; chmod 660 $FILE
            setfacl -m $(seq -s, -f u:%g:r 60001 60100) $FILE
            setfattr -n user.note -v $(printf %02000d 7) $FILE
            setfattr -n user.empty $FILE
            setfacl -d -m u:{OPERATOR}:rw state"
        ));
        let before = all_access(site);
        start_as_daemon_user(site);
        for script in [
            "./mixprops set shop.accounts ann quota=1234",
            "EDITOR='sed -i s/1234/4321/' ./mixprops edit shop.accounts",
            "./mixprops restore shop.accounts --before 3",
            "case $FILE in *.mix) printf '\\n\\n\\n' >> $FILE; ./mixprops fmt $FILE; esac",
        ] {
            assert_eq!(site.sh(script).stderr, "");
            assert_eq!(all_access(site), before, "{script}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn on_tmpfs_attributes_of_the_greatest_size_stay() {
    in_both_formats(|site| {
        site.write("two", site.two());
        // Unlike ext4, tmpfs has room for more than a block of them.
        site.start_by(
            "exec unshare --mount sh -ec 'mount -t tmpfs none state; cp two $FILE
            setfacl -m $(seq -s, -f u:%g:r 60001 61000) $FILE
            setfattr -n trusted.note -v $(printf %065536d 7) $FILE; $SERVE'",
        );
        let dump = "getfattr -d -m - -e hex /proc/$(cat pid)/cwd/$FILE";
        let before = site.sh(dump).stdout;
        site.set("ann quota=1");
        assert!(before.len() > 2 * (65536 + 8000));
        assert!(site.sh(dump).stdout == before);
    });
}

#[test]
#[ignore = "needs root"]
fn privileges_and_seals_of_the_old_text_are_not_copied() {
    in_both_formats(|site| {
        site.start_with_two();
        site.sh(
            "setfattr -n security.capability -v 0x0100000200200000000000000000000000000000 $FILE
            setfattr -n security.ima -v 0x0404aa $FILE
            setfattr -n security.other -v kept $FILE",
        );
        site.set("ann quota=1");
        let names = site.sh("getfattr -m ^security $FILE").stdout;
        assert_mentions(&names, &["security.other"]);
        assert!(!names.contains("capability") && !names.contains(".ima"));
    });
}

#[test]
#[ignore = "needs root"]
fn an_owner_and_a_group_that_cannot_be_kept_keep_their_rights() {
    in_both_formats(|site| {
        site.overwrite(site.two());
        site.sh(&format!(
            "chmod 755 . state; chown {OPERATOR}:{AUDITORS_GROUP} $FILE; chmod 600 $FILE
            setfacl -m u:{DAEMON_USER}:r,u:60001:rw,g::r,m::r $FILE"
        ));
        start_as_daemon_user(site);
        let everyones = || {
            let ids = [
                (OPERATOR, 1),
                (1, AUDITORS_GROUP),
                (60001, 1),
                (1, DAEMON_USER),
                (1, 1),
            ];
            ids.map(|(uid, gid)| rights(site, uid, gid))
        };
        assert_eq!(everyones(), ["rw", "r", "r", "", ""]);
        let after_writes = [1, 2, 3].map(|quota| {
            let set = site.ask(&format!("set shop.accounts ann quota={quota}"));
            assert_eq!(set.succeeds().stderr, "");
            assert_eq!(everyones(), ["rw", "r", "r", "", ""]);
            all_access(site)
        });
        assert_eq!(after_writes[0], after_writes[2]);
        assert_eq!(metadata(site).uid(), DAEMON_USER);
    });
}

#[test]
#[ignore = "needs root"]
fn on_ramfs_which_has_no_access_lists_the_reply_the_log_and_status_name_who_lost_access() {
    in_both_formats(|site| {
        site.write("two", site.two());
        site.start_by(&format!(
            "exec unshare --mount sh -ec 'mount -t ramfs none state; cp two $FILE
            chown {OPERATOR}:{AUDITORS_GROUP} $FILE; chmod 660 $FILE
            exec setpriv --bounding-set=-chown sh -c \"$SERVE\"'"
        ));
        let inside = |site: &Site, script: &str| {
            let enter = "nsenter --target $(cat pid) --mount --wd";
            site.sh(&format!("{enter} sh -ec '{script}'")).stdout
        };
        let lost: [&str; 2] = [&format!("uid {OPERATOR}"), &format!("gid {AUDITORS_GROUP}")];
        let reply = site.ask("set shop.accounts ann quota=1 --json").succeeds();
        assert_mentions(&reply.json()["warnings"].to_string(), &lost);
        assert_eq!(inside(site, "stat -c %u:%g:%a $FILE"), "0:0:600\n");
        assert_eq!(site.ask("set shop.accounts ann quota=2").stderr, "");
        assert_mentions(&inside(site, "./mixprops status"), &lost);
        let mended = inside(site, "chmod 660 $FILE; ./mixprops status");
        assert!(!mended.contains("warning"), "{mended}");
        assert_mentions(&site.stop(), &lost);
    });
}

#[test]
#[ignore = "needs root"]
fn an_attribute_that_the_daemon_may_not_set_is_named() {
    in_both_formats(|site| {
        start_as_daemon_user(site);
        site.set("ann quota=1");
        site.sh("setfattr -n security.other -v 1 $FILE");
        let set = site.ask("set shop.accounts ann quota=2").succeeds();
        assert_mentions(&set.stderr, &["warning:", "security.other"]);
    });
}

/// Lets the operators' group and `nobody` read, and all reach the socket and run the binary.
fn grant_reading(site: &Site) {
    let grants = format!(
        r#"accounts: {{ grants: [{{ group: {OPERATORS_GROUP}, can: ["read"] }},
            {{ user: 65534, can: ["read"] }}, {{ group: 65534, can: ["read"] }}],"#
    );
    site.edit("shop.service.mix", "accounts: {", &grants);
    site.sh("cp -L mixprops binary; mv binary mixprops; chmod a+rx . mixprops shop.service.mix");
}

fn may_list(site: &Site, uid: u32, groups: &str) -> bool {
    let as_them = format!("setpriv --reuid {uid} --regid {uid} --groups {groups}");
    let list = site.sh(&format!(
        "{as_them} ./mixprops list shop.accounts --json || true"
    ));
    let code = &list.json()["error_code"];
    assert!(code.is_null() || code == "auth_denied", "{code}");
    code.is_null()
}

#[test]
#[ignore = "needs root"]
fn a_group_grant_goes_by_the_groups_of_the_calling_process() {
    in_both_formats(|site| {
        grant_reading(site);
        site.start();
        let many = "$(seq -s, 1000 3000)";
        assert!(may_list(
            site,
            OPERATOR,
            &format!("{many},{OPERATORS_GROUP}")
        ));
        assert!(!may_list(site, OPERATOR, many));
        assert!(may_list(site, 65534, "1"));
    });
}

#[test]
#[ignore = "needs root"]
fn on_a_user_namespace_an_unmapped_caller_is_not_the_owner_and_has_no_grant() {
    in_both_formats(|site| {
        grant_reading(site);
        // Only root has a mapping, and it is to the id that all others read as.
        site.start_by(r#"exec unshare --map-user=65534 --map-group=65534 sh -c "$SERVE""#);
        assert!(!may_list(site, OPERATOR, "1"));
        assert!(!may_list(site, OPERATOR, "0"));
    });
}

#[test]
#[ignore = "needs root"]
fn on_a_squashfs_root_a_mounted_state_folder_opens() {
    in_both_formats(|site| {
        site.sh("mkdir -p tree/state image; mksquashfs tree image.sq -quiet -no-progress");
        site.start_by(
            "exec unshare --mount sh -ec 'mount -o loop,ro image.sq image
            mount --bind state image/state; $SERVE --state-dir image/state'",
        );
        site.set("ann quota=1234");
        assert_mentions(&site.text(), &["1234"]);
    });
}
