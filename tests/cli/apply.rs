//! `apply` and `rename`, as an operator meets them.

use serde_json::json;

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

#[test]
fn the_past_is_never_the_middle_of_a_transaction_and_follows_a_rename() {
    for storage in ["mix", "sqlite"] {
        let sandbox = Sandbox::new();
        let fields = r#"name: { type: "string" }, n: { type: "u64" }, pw: { type: "option<string>", secret: true }"#;
        sandbox.write("s.mix", crate::kill::service_file(fields));
        let _daemon = sandbox.serve("s.mix");
        let run = |command: &str| {
            sandbox
                .run_quietly(&command.replace("NS", &format!("maild.{storage}")))
                .succeeds()
        };
        let records = |at: &str| run(&format!("export NS --json --secrets {at}")).json();
        run("set NS ann n=1 pw=first");
        run("set NS ann n=2 pw=second");
        run("rename NS ann amy");
        assert_eq!(records("--at 3"), json!({"amy": {"n": 2, "pw": "second"}}));
        assert!(
            run("restore NS --before 4 --dry-run")
                .stdout
                .contains(r#"+ "ann" added"#)
        );
        run("restore NS amy --before 2");
        run("status --wait");
        assert_eq!(records(""), json!({"amy": {"n": 1, "pw": "first"}}));
        assert!(
            run("restore NS --before 4")
                .stdout
                .contains("events 3 to 4")
        );
        run("status --wait");
        assert_eq!(records(""), json!({"ann": {"n": 2, "pw": "second"}}));
    }
}
