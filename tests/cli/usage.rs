//! What every command shares: help, flags, exit statuses and pipes.

use std::io;

use crate::harness::{Run, Sandbox};

#[test]
fn wrong_usage_exits_2() {
    let sandbox = Sandbox::new();
    for arguments in ["chekc a.mix", "check", "convert a.mix --to yaml"] {
        sandbox.run(arguments).exits(2);
    }
    sandbox.snapshot("wrong_usage");
    sandbox.run_quietly("").exits(2);
}

#[test]
fn global_flags_work_before_and_after_the_command() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mix", "a: $x");
    let before = sandbox.run_quietly("--json --state-dir s --socket p check a.mix");
    let after = sandbox.run_quietly("check a.mix --json --state-dir s --socket p");
    assert_eq!(before.json()["line"], 1);
    assert_eq!(before.stdout, after.stdout);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mix", "a: 1\n");
    for arguments in ["convert a.mix --to json", "check a.mix", "completions bash"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let run = Run::from(sandbox.command(arguments).stdout(writer).output().unwrap());
        assert_eq!(run.succeeds().stderr, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mix", "a: 1\n");
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let run = Run::from(
        sandbox
            .command("convert a.mix --to json")
            .stdout(full)
            .output()
            .unwrap(),
    );
    assert!(
        run.exits(1)
            .stderr
            .contains("cannot write to standard output")
    );
}

#[test]
fn each_shell_gets_a_script_that_asks_this_program() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Sandbox::new()
            .run_quietly(&format!("completions {shell}"))
            .succeeds()
            .stdout;
        assert!(script.contains("MIXPROPS_COMPLETE"), "{shell}");
    }
}
