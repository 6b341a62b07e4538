//! The files of `editors/` in real editors, the manual pages, and completion in a real shell.

use std::path::Path;
use std::process::Command;

use crate::harness::{Run, Sandbox};

const EDITORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/editors");

/// Runs a line of bash in the sandbox, with the binary on its path.
fn bash(sandbox: &Sandbox, line: &str) -> Run {
    let binaries = Path::new(env!("CARGO_BIN_EXE_mixprops")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-c", line])
        .current_dir(sandbox.path(""))
        .env_clear();
    bash.env("PATH", path)
        .env("HOME", sandbox.path(""))
        .env("EDITORS", EDITORS)
        .env("TESTS", concat!(env!("CARGO_MANIFEST_DIR"), "/tests"));
    bash.output().unwrap().into()
}

#[test]
fn bash_completes_commands_namespaces_fields_and_values() {
    let sandbox = Sandbox::new();
    sandbox.serve_mail().stop();
    let cases = [
        ("conv", "convert"),
        ("status --sta", "--state-dir"),
        (
            "--state-dir state log maild.",
            "maild.accounts maild.billing maild.settings",
        ),
        (
            "--state-dir state --acknowledge-reconcile maild.b",
            "maild.billing",
        ),
        (
            "--state-dir state set maild.accounts ann spam",
            "spam_enabled= spam_threshold=",
        ),
        ("--state-dir state set maild.settings log", "log_level="),
        (
            "--state-dir state set maild.settings log_level=d",
            "log_level=debug",
        ),
        (
            "--state-dir state set maild.accounts ann --unset q",
            "quota_mb",
        ),
        (
            "--state-dir state list maild.accounts --fields email,u",
            "email,username",
        ),
        (
            "--state-dir = '~/state' set maild.settings log_level = w",
            "warn",
        ),
        (
            "--state-dir state set maild.accounts ann spam_enabled = t",
            "true",
        ),
        ("--state-dir nowhere log maild.", ""),
    ];
    for (typed, expected) in cases {
        let line = format!(
            r#"source <(mixprops completions bash)
            COMP_WORDS=(mixprops {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _clap_complete_mixprops mixprops "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[*]}}""#
        );
        assert_eq!(bash(&sandbox, &line).stdout.trim(), expected, "{typed}");
    }
}

#[test]
fn each_command_has_a_manual_page_with_its_flags_and_examples() {
    let sandbox = Sandbox::new();
    sandbox.run("man man/man1").succeeds();
    assert!(
        sandbox
            .read("man/man1/mixprops.1")
            .contains(r"mixprops\-apply(1)")
    );
    let page = sandbox.read("man/man1/mixprops-apply.1");
    assert!(
        page.contains(r"\-\-prune") && page.contains("mixprops apply maild"),
        "{page}"
    );
}

#[test]
#[ignore = "needs vim"]
fn vim_knows_a_new_record_file_and_colours_it() {
    let sandbox = Sandbox::new();
    sandbox.serve_mail().stop();
    sandbox.write(
        "a.mx",
        "\"k\": { nil: 0x1f, s: \"a # b\", t: true } -- c\nh: <<E\nk: 1\nE\nz: w\n",
    );
    sandbox.write("knuth.mix", "* A program\n     ORIG 1000\n");
    let show = |file: &str, expression: &str| {
        let vim = r#"vim -Nes -u NONE -i NONE --cmd "set rtp+=$EDITORS/vim" --cmd 'filetype plugin on | syntax on'"#;
        bash(
            &sandbox,
            &format!("{vim} -c \"call writefile([{expression}], 'shown')\" -c q {file}"),
        )
        .succeeds();
        sandbox.read("shown").trim().to_owned()
    };
    assert_eq!(show("state/accounts.mix", "&filetype"), "mixdata");
    assert_eq!(show("knuth.mix", "&filetype"), "mix");
    let places = "[[1,2], [1,8], [1,14], [1,25], [1,35], [1,44], [3,1], [5,1], [5,4]]";
    let groups = show(
        "a.mx",
        &format!("join(map({places}, {{_, at -> synIDattr(synID(at[0], at[1], 1), 'name')[7:]}}))"),
    );
    assert_eq!(
        groups,
        "Key Key Number String Constant Comment String Key Word"
    );
}

#[test]
#[ignore = "needs Neovim"]
fn neovim_finds_completes_fixes_and_saves() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.serve_mail();
    sandbox
        .run("set maild.accounts ann@example.org username=ann")
        .succeeds();
    let neovim = r#"timeout 100 nvim --headless -i NONE -n -u "$EDITORS/neovim.lua" --cmd "set rtp+=$EDITORS/vim""#;
    bash(
        &sandbox,
        &format!(r#"{neovim} -c "luafile $TESTS/neovim.lua" state/accounts.mix"#),
    )
    .succeeds();
    sandbox.run("status maild.accounts --wait").succeeds();
    let log = sandbox.run("log maild.accounts").succeeds().stdout;
    assert!(
        log.contains("changed by hand")
            && log.contains("+ quota_mb: 900")
            && log.contains("+ spam_enabled: false"),
        "{log}"
    );
}
