//! The binary under a parent that leaves it odd signals, variables or children.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Daemon, Process, Sandbox, wait_for};
use crate::hook_processes::{process_in, with_hook};

/// Runs its arguments after the statements `setup`.
fn compile_parent(sandbox: &Sandbox, setup: &str) -> String {
    let headers = ["signal", "sys/prctl", "unistd"].map(|it| format!("#include <{it}.h>\n"));
    let main =
        format!("int main(int count, char **words) {{ {setup} execv(words[1], words + 1); }}");
    sandbox.compile("parent", &(headers.concat() + &main));
    sandbox.path("parent").to_str().unwrap().to_owned()
}

#[test]
fn ignored_and_blocked_signals_reach_neither_the_daemon_nor_its_hooks() {
    let sandbox = with_hook("", "before_set", "");
    // A shell would clear its mask by itself.
    let copy = r#"["cp", "/proc/self/status", "status"]"#;
    sandbox.edit("web.mix", r#"["/bin/sh", "hook.sh"]"#, copy);
    let setup = "for (int it = 1; it < NSIG; it++) signal(it, SIG_IGN);
        sigset_t all; sigfillset(&all); sigprocmask(SIG_SETMASK, &all, 0);";
    let parent = compile_parent(&sandbox, setup);
    let daemon = Daemon::start(sandbox.command_under(&parent, "serve web.mix"));
    sandbox.run("set web.sites a").succeeds();
    let status = sandbox.read("status");
    for set in ["SigBlk", "SigIgn"] {
        assert!(status.contains(&format!("{set}:\t{:016}", 0)), "{status}");
    }
    daemon.stop();
}

/// A subreaper is given orphans as PID 1 is, and anyone may be one.
#[test]
fn orphans_are_reaped_and_no_hooks_status_is_lost() {
    let sandbox = with_hook("", "before_set", "(true & echo $! > orphan); exit 7");
    let parent = compile_parent(&sandbox, "prctl(PR_SET_CHILD_SUBREAPER, 1);");
    let _daemon = Daemon::start(sandbox.command_under(&parent, "serve web.mix"));
    for _ in 0..10 {
        let refusal = sandbox.run("set web.sites a").exits(1).stderr;
        assert!(refusal.contains("exit status: 7"), "{refusal}");
        let orphan = format!("/proc/{}", process_in(&sandbox, "orphan"));
        wait_for("its end", || (!Path::new(&orphan).exists()).then_some(()));
    }
}

#[test]
#[ignore = "needs root"]
fn as_pid_1_it_reaps_orphans_and_stops_on_sigterm() {
    let sandbox = with_hook("", "after_set", "sleep 0.1 &");
    let wrapper = "unshare --pid --fork --kill-child";
    let outer = Daemon::start(sandbox.command_under(wrapper, "serve web.mix")).process;
    let children = |process: &str| -> String {
        let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap();
        let list = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("children")).ok();
        threads.flatten().filter_map(list).collect()
    };
    let daemon = children(&outer.id().to_string()).trim().to_owned();
    sandbox.run("set web.sites a").succeeds();
    wait_for("no child", || children(&daemon).is_empty().then_some(()));
    kill_process(
        Pid::from_raw(daemon.parse().unwrap()).unwrap(),
        Signal::TERM,
    )
    .unwrap();
    outer.finish().succeeds();
}

#[test]
fn an_abstract_notify_socket_is_told() {
    let sandbox = with_hook("", "after_set", "");
    let name = sandbox.path("notify").to_str().unwrap().to_owned();
    let systemd = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    systemd.set_nonblocking(true).unwrap();
    let mut command = sandbox.command("serve web.mix");
    command.env("NOTIFY_SOCKET", format!("@{name}"));
    let _daemon = Process::start(command);
    let mut buffer = [0; 256];
    let length = wait_for("a notification", || systemd.recv(&mut buffer).ok());
    assert_eq!(&buffer[..length], b"READY=1\nSTATUS=serving web\n");
}

#[test]
fn an_empty_variable_counts_as_unset() {
    let sandbox = with_hook("", "before_set", "touch ran");
    let empty = "env MIXPROPS_STATE_DIR= MIXPROPS_SOCKET= NOTIFY_SOCKET= PATH= TMPDIR= VISUAL=";
    let start = |wrapper: &str, arguments: &str| {
        Process::start(sandbox.command_under(wrapper, &format!("{arguments} --state-dir state")))
    };
    let daemon = start(empty, "serve web.mix");
    wait_for("the socket", || {
        daemon.stderr().contains("listening").then_some(())
    });
    start(empty, "set web.sites a").finish().succeeds();
    let edit = start(&format!("{empty} EDITOR=echo"), "edit web.sites").finish();
    assert!(edit.stdout.starts_with("/tmp/"), "{edit}");
    daemon.signal(Signal::TERM);
    let log = daemon.finish().succeeds().stderr;
    assert!(!log.contains("WARN"), "{log}");
}
