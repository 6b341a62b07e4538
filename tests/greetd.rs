//! Runs `examples/greetd.rs` as a process. This is a target of its own because cargo builds the
//! examples only when no target is picked, and `--test cli` should work by itself.

#[allow(dead_code, unused_imports, reason = "the rest serves tests/cli")]
#[path = "cli/harness/mod.rs"]
mod harness;

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use harness::{Process, Run, Sandbox, wait_for};
use rustix::process::Signal;

fn greetd(sandbox: &Sandbox) -> Command {
    let binary = Path::new(env!("CARGO_BIN_EXE_mixprops")).with_file_name("examples/greetd");
    assert!(binary.exists(), "first: cargo build --example greetd");
    let mut command = Command::new(binary);
    command.arg("--state-dir").arg(sandbox.path("state"));
    command
}

fn start(sandbox: &Sandbox) -> Process {
    let mut daemon = Process::start(greetd(sandbox));
    daemon.wait_for_output("listening");
    daemon
}

fn ask(sandbox: &Sandbox, name: &str) -> String {
    let mut stream = UnixStream::connect(sandbox.path("state/greetd.sock")).unwrap();
    writeln!(stream, "{name}").unwrap();
    io::read_to_string(stream).unwrap().trim_end().to_owned()
}

#[track_caller]
fn wait_for_answer(sandbox: &Sandbox, name: &str, answer: &str) {
    wait_for(answer, || ask(sandbox, name).contains(answer).then_some(()));
}

#[test]
fn behaviour_follows_sets_and_hand_edits_and_survives_a_broken_file() {
    let sandbox = Sandbox::new();
    let daemon = start(&sandbox);
    assert_eq!(ask(&sandbox, "ann"), "who is ann?");
    sandbox.run("set greetd.users ann").succeeds();
    assert_eq!(ask(&sandbox, "ann"), "Hello, ann");
    sandbox.run("set greetd.settings greeting=Hi").succeeds();
    assert_eq!(ask(&sandbox, "ann"), "Hi, ann");

    sandbox.edit("state/settings.toml", "\"Hi\"", "\"Good day\"");
    wait_for_answer(&sandbox, "ann", "Good day, ann");

    sandbox.edit("state/settings.toml", "false", "fals");
    wait_for("the complaint", || {
        daemon.stderr().contains("settings.toml").then_some(())
    });
    assert_eq!(ask(&sandbox, "ann"), "Good day, ann");
    sandbox.edit("state/settings.toml", "= fals", "= true");
    wait_for_answer(&sandbox, "bob", "Good day, bob");
    assert!(sandbox.path("state/homes/bob").is_dir());
    assert!(ask(&sandbox, "../x").starts_with("sorry"));

    daemon.signal(Signal::TERM);
    daemon.finish().succeeds();
}

#[test]
fn a_user_is_greeted_only_once_the_saga_has_succeeded() {
    let sandbox = Sandbox::new();
    let _daemon = start(&sandbox);
    sandbox.write("state/homes/ann", "a file in the way");
    sandbox.run("set greetd.users ann").exits(1);
    assert_eq!(ask(&sandbox, "ann"), "ann has no home yet");

    std::fs::remove_file(sandbox.path("state/homes/ann")).unwrap();
    sandbox.run("set greetd.users ann title=Doctor").succeeds();
    assert_eq!(ask(&sandbox, "ann"), "Hello, Doctor");
}

#[test]
fn users_added_by_hand_wait_for_the_daemons_own_acknowledge_flag() {
    let sandbox = Sandbox::new();
    drop(start(&sandbox));
    sandbox.save("state/users.mix", "cy: { title: \"Captain\" }\n");
    let _daemon = start(&sandbox);
    let refusal = ask(&sandbox, "cy");
    assert!(refusal.contains("--acknowledge-reconcile"), "{refusal}");

    let mut acknowledge = greetd(&sandbox);
    acknowledge.args(["--acknowledge-reconcile", "greetd.users"]);
    let shown = Run::from(acknowledge.output().unwrap()).succeeds().stdout;
    assert!(shown.contains("Captain"), "{shown}");
    wait_for_answer(&sandbox, "cy", "Hello, Captain");
    assert!(sandbox.path("state/homes/cy").is_dir());
}

#[test]
fn a_second_daemon_is_refused_and_leaves_the_first_serving() {
    let sandbox = Sandbox::new();
    let _daemon = start(&sandbox);
    Process::start(greetd(&sandbox)).finish().exits(1);
    assert_eq!(ask(&sandbox, "ann"), "who is ann?");
}
