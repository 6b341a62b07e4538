//! Root works on the state of a daemon that runs as another user.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;

use super::Shop;
use crate::harness::{Process, Sandbox, wait_for};

/// By convention `nobody`.
const OWNER: u32 = 65534;

fn tree(path: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(path).into_iter().flatten();
    let below = children.flat_map(|child| tree(&child.unwrap().path()));
    below.chain([path.to_owned()]).collect()
}

#[test]
#[ignore = "needs root"]
fn root_leaves_nothing_that_it_owns_and_runs_the_editor_as_itself() {
    for shop in ["mix", "toml", "sqlite"].map(Shop::new) {
        for path in tree(&shop.path("")) {
            lchown(path, Some(OWNER), Some(OWNER)).unwrap();
        }
        for lock in ["commit.lock", "owner.lock"] {
            fs::remove_file(shop.path("state/users.sidecar").join(lock)).unwrap();
        }
        for command in ["status", "log shop.users", "verify shop.users"] {
            shop.operate(command).succeeds();
        }
        if shop.storage != "sqlite" {
            let edit = |editor| shop.shell("mixprops edit shop.tills", editor);
            edit("sed -i s/100/x/").exits(1);
            edit("test $(id -u) = 0 && sed -i s/100/250/").succeeds();
            shop.operate("--acknowledge-reconcile shop.tills")
                .succeeds();
            assert!(
                shop.read("state/tills.sidecar/acknowledge.mix")
                    .contains("uid-0")
            );
            fs::remove_file(shop.path(&shop.file("users"))).unwrap();
            shop.operate("restore shop.users").succeeds();
        }
        for path in tree(&shop.path("state")) {
            let metadata = path.symlink_metadata().unwrap();
            assert_eq!((metadata.uid(), metadata.gid()), (OWNER, OWNER), "{path:?}");
        }
    }
}

#[test]
#[ignore = "needs root"]
fn a_draft_that_links_to_a_file_of_roots_is_not_read() {
    let shop = Shop::new("mix");
    shop.write("state/users.sidecar/copies/draft-000001.mix.base", "");
    for path in tree(&shop.path("")) {
        lchown(path, Some(OWNER), Some(OWNER)).unwrap();
    }
    shop.write("private", "for root");
    fs::set_permissions(shop.path("private"), fs::Permissions::from_mode(0o600)).unwrap();
    let draft = "state/users.sidecar/copies/draft-000001.mix";
    symlink(shop.path("private"), shop.path(draft)).unwrap();
    let refusal = shop.shell(
        &format!("mixprops edit shop.users --resume {draft}"),
        "touch",
    );
    assert!(refusal.exits(1).stderr.contains("Permission denied"));
}

#[test]
#[ignore = "needs root"]
fn at_any_limit_of_threads_the_daemon_answers_or_says_why_it_cannot_start() {
    // Nobody else runs as this user, so the limit counts only the daemon's threads.
    const LONER: u32 = 54329;
    let mut served = 0;
    for limit in 1..=12 {
        let sandbox = Sandbox::new();
        let service = "service: s, namespaces: { p: { fields: { n: { type: u64, default: 0 } } } }";
        sandbox.write("service.mix", service);
        fs::copy(env!("CARGO_BIN_EXE_mixprops"), sandbox.path("mixprops")).unwrap();
        lchown(sandbox.path(""), Some(LONER), Some(LONER)).unwrap();
        let mut command = Command::new("prlimit");
        command
            .args([&format!("--nproc={limit}"), "./mixprops"])
            .args(["serve", "service.mix", "--state-dir", "state"])
            .current_dir(sandbox.path(""))
            .uid(LONER)
            .gid(LONER);
        let daemon = Process::start(command);
        let is_listening = wait_for("a start or a refusal", || {
            let said = daemon.stderr();
            let is_listening = said.contains("is listening");
            let has_ended = said.contains("cannot start a thread") || said.contains("panicked");
            (is_listening || has_ended).then_some(is_listening)
        });
        if is_listening {
            sandbox.run_quietly("set s.p n=1").succeeds();
            daemon.signal(Signal::TERM);
            served += 1;
        }
        let run = daemon.finish().exits(i32::from(!is_listening));
        assert!(!run.to_string().contains("panicked"), "{run}");
    }
    assert!(served >= 8, "{served}");
}
