//! The README's transcript, typed into a shell.

use std::path::Path;
use std::process::Command;

use crate::harness::Sandbox;

/// Without the times and the user, which differ from run to run.
fn timeless(transcript: &str) -> Vec<Vec<&str>> {
    let is_stable = |word: &&str| !word.ends_with('Z') && !word.starts_with("operator:uid-");
    let lines = transcript.lines();
    lines
        .map(|line| line.split("; login ").next().unwrap_or(line))
        .map(|line| line.split(' ').filter(is_stable).collect())
        .collect()
}

#[test]
fn the_transcript_is_what_the_commands_print() {
    let (_, rest) = include_str!("../../README.md")
        .split_once("```console\n")
        .unwrap();
    let (transcript, _) = rest.split_once("```").unwrap();
    let (commands, printed): (Vec<_>, Vec<_>) =
        transcript.lines().partition(|line| line.starts_with("$ "));
    let script: Vec<_> = commands.iter().map(|line| &line[2..]).collect();

    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    let binaries = Path::new(env!("CARGO_BIN_EXE_mixprops")).parent().unwrap();
    let output = Command::new("sh")
        .args(["-ec", &script.join("\n")])
        .current_dir(sandbox.path("."))
        .env_clear()
        .env(
            "PATH",
            format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()),
        )
        .output()
        .unwrap();

    assert!(output.status.success(), "{output:?}");
    let (got, expected) = (
        String::from_utf8(output.stdout).unwrap(),
        printed.join("\n"),
    );
    assert_eq!(timeless(&got), timeless(&expected));
}
