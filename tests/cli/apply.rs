//! `apply` and `rename`, as an operator meets them.

use crate::harness::{Daemon, Sandbox};

fn serving() -> (Sandbox, Daemon) {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mail.service.mix",
        include_str!("../../examples/mail.service.mix"),
    );
    let daemon = sandbox.serve("mail.service.mix");
    (sandbox, daemon)
}

#[test]
fn apply_prints_the_diff_and_a_second_run_changes_nothing() {
    let (sandbox, _daemon) = serving();
    sandbox.write("first.mix", "\"ann@example.org\": { username: \"ann\", password_hash: \"s3cret\" }\n\"bob@example.org\": { username: \"bob\" }\n");
    sandbox.write(
        "second.toml",
        "[\"ann@example.org\"]\nusername = \"bob\"\n\n[\"cy@example.org\"]\nusername = \"ann\"\n",
    );
    sandbox
        .run("apply maild.accounts first.mix --cause 'first load'")
        .succeeds();
    sandbox
        .run("apply maild.accounts second.toml --prune --dry-run")
        .succeeds();
    sandbox
        .run("apply maild.accounts second.toml --prune --if-nseq 1")
        .exits(1);
    sandbox
        .run("apply maild.accounts second.toml --prune --json")
        .succeeds();
    sandbox
        .run("apply maild.accounts second.toml --prune")
        .succeeds();
    sandbox
        .run("apply maild.accounts second.toml --prune --json")
        .succeeds();
    sandbox
        .pipe(
            r#"{"log_level": "debug"}"#,
            "apply maild.settings - --from json",
        )
        .succeeds();
    sandbox.run("set maild.settings log_level=debug").succeeds();
    assert!(sandbox.read("state/accounts.mix").contains("s3cret"));
    sandbox.snapshot("apply");
}

#[test]
fn every_fault_has_its_place_in_each_format() {
    let (sandbox, _daemon) = serving();
    for (name, text) in [
        (
            "bad.mix",
            "\"a@x.org\": { username: \"a\", quota_mb: 0 }\n\"b@x.org\": { username: \"a\", password_hash: ab#cd\n}\nstray: 1\n",
        ),
        (
            "bad.toml",
            "[\"a@x.org\"]\nusername = \"a\"\n\n[\"b@x.org\"]\nusername = \"a\"\n\n[c]\naliases = [\"c@x.org\", \"c\"]\n",
        ),
        (
            "bad.json",
            "\u{feff}{\"a@x.org\": {\"username\": \"a\"},\r\n \"\\u00e9@x.org\": {\"username\": \"{,\", \"aliases\": [\"c@x.org\", [], \"c\"]}}",
        ),
        ("broken.toml", "[a\n"),
        ("list.json", "[]"),
        ("blank.mix", " \n"),
    ] {
        sandbox.write(name, text);
        sandbox
            .run(&format!("apply maild.accounts {name} --prune"))
            .exits(1);
    }
    sandbox.run("apply maild.accounts bad.toml --json").exits(1);
    sandbox.run("apply maild.accounts blank.mix").succeeds();
    sandbox.run("log maild.accounts").succeeds();
    sandbox.snapshot("apply_faults");
}

#[test]
fn rename_keeps_the_comments_and_log_follows_it_back() {
    let (sandbox, _daemon) = serving();
    sandbox.save(
        "state/accounts.mix",
        "# Ann, of sales\n\"a@x.org\": { username: \"ann\" } # since 2019\n",
    );
    sandbox
        .run("rename maild.accounts a@x.org b@x.org --cause married")
        .succeeds();
    sandbox
        .run("set maild.accounts a@x.org username=other")
        .succeeds();
    sandbox
        .run("set maild.accounts b@x.org quota_mb=7")
        .succeeds();
    sandbox
        .run("rename maild.accounts b@x.org a@x.org")
        .exits(1);
    sandbox
        .run("rename maild.accounts b@x.org nonsense")
        .exits(1);
    sandbox
        .run("rename maild.accounts b@x.org c@x.org --if-version 1")
        .exits(1);
    sandbox
        .run("rename maild.accounts b@x.org c@x.org")
        .succeeds();
    sandbox.run("rename maild.settings current other").exits(1);
    sandbox.show("state/accounts.mix");
    sandbox.run("log maild.accounts c@x.org").succeeds();
    sandbox.run("log maild.accounts a@x.org").succeeds();
    sandbox.run("verify maild.accounts").succeeds();
    sandbox.snapshot("rename");
}
