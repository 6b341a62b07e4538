//! `check`, `fmt` and `convert`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::Sandbox;

const ACCOUNTS: &str = r#"# Mail accounts
"ann@example.org": {
  username: "ann",
  quota_mb: 9007199254740993,
  spam_threshold: 5.0,
  aliases: ["a@example.org"],
  rules: [{ from: "é\e[2J\u{9b}", least: -9223372036854775808 }],
}
"#;

#[test]
fn check_reports_every_slip_of_every_file() {
    let sandbox = Sandbox::new();
    sandbox.write("good.mix", ACCOUNTS);
    sandbox.write("commas.mix", "a: {\n  x: 1\n  y: 2\n  z: [3 4]\n}\n");
    sandbox.write("doubtful.mix", "a: null\nb: True\n");
    sandbox.write("bad.toml", "a = word\n[t\n");
    sandbox.write("twice.json", "{\n  \"é\": 1, \"é\": 2\n}\n");
    sandbox.write("latin1.mix", b"a: \"caf\xe9\"\n");
    sandbox.run("check good.mix").succeeds();
    sandbox.run("check doubtful.mix").succeeds();
    sandbox
        .run("check commas.mix missing.mix bad.toml twice.json latin1.mix good.mix")
        .exits(1);
    sandbox
        .run("check --json doubtful.mix bad.toml good.mix")
        .exits(1);
    sandbox.pipe("a = 1", "check - --from toml").succeeds();
    sandbox.snapshot("check");
}

#[test]
fn a_pipe_is_never_shown_a_broken_line() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mix", "a: { password: \"hunter2\" b: 1 }");
    sandbox.write("a.toml", "password = \"hunter2\" b");
    sandbox.write("a.json", "{\"password\": \"hunter2\" b}");
    for file in ["a.mix", "a.toml", "a.json"] {
        for command in ["check", "check --json", "fmt", "convert --to json"] {
            let run = sandbox.run_quietly(&format!("{command} {file}")).exits(1);
            assert!(!run.to_string().contains("hunter2"), "{run}");
        }
    }
}

#[test]
fn a_terminal_is_shown_the_line_at_fault_in_colour() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.mix",
        "a: {\n\t\"日本\": 1 b: null # \x1b]0;title\x07\n}\n",
    );
    sandbox.write("a.toml", "[a]\nb = word\n");
    let shown = sandbox.on_terminal("check a.mix a.toml");
    assert!(
        shown.contains("\x1b[") && !shown.contains("\x1b]"),
        "{shown:?}"
    );
    sandbox.note(anstream::adapter::strip_str(&shown));
    sandbox.snapshot("check_on_terminal");
}

#[test]
fn fmt_tidies_in_place_and_leaves_what_it_cannot_read() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.mix",
        "# head\na:{\nmode:0o640,   # kept\n      name:'raw'}\n",
    );
    sandbox.write("broken.mix", "a: [1\n");
    sandbox.write("a.toml", "a=1\n");
    sandbox.run("fmt --check a.mix").exits(1);
    sandbox.run("fmt broken.mix a.toml a.mix").exits(1);
    sandbox.show("a.mix");
    sandbox.run("fmt --check a.mix").succeeds();
    sandbox.run("fmt --json a.mix").succeeds();
    sandbox.pipe("a:[1,2]", "fmt -").succeeds();
    sandbox.snapshot("fmt");
    assert_eq!(sandbox.read("broken.mix"), "a: [1\n");
}

#[test]
fn fmt_keeps_a_files_mode_and_its_link() {
    let sandbox = Sandbox::new();
    sandbox.write("real/a.mix", "a:1\n");
    fs::set_permissions(sandbox.path("real/a.mix"), Permissions::from_mode(0o660)).unwrap();
    symlink("real/a.mix", sandbox.path("link.mix")).unwrap();
    sandbox.run_quietly("fmt link.mix").succeeds();
    assert!(sandbox.path("link.mix").is_symlink());
    assert_eq!(sandbox.read("real/a.mix"), "a: 1\n");
    assert_eq!(
        sandbox
            .path("real/a.mix")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o660
    );
    assert_eq!(fs::read_dir(sandbox.path("real")).unwrap().count(), 1);
}

#[test]
fn convert_goes_each_way_without_loss() {
    let sandbox = Sandbox::new();
    sandbox.write("source", ACCOUNTS);
    let formats = ["mix", "json", "toml"];
    for format in formats {
        let run = sandbox
            .run(&format!("convert source --to {format}"))
            .succeeds();
        sandbox.write(&format!("a.{format}"), run.stdout);
    }
    sandbox.snapshot("convert");
    for (from, to) in formats.iter().flat_map(|from| formats.map(|to| (from, to))) {
        let run = sandbox
            .run_quietly(&format!("convert a.{from} --to {to}"))
            .succeeds();
        assert_eq!(run.stdout, sandbox.read(&format!("a.{to}")));
    }
}

#[test]
fn convert_refuses_by_path_what_it_would_lose() {
    let sandbox = Sandbox::new();
    for (input, formats) in [
        (
            "a: { b: nil, c: [1, nil], d: 18446744073709551615 }",
            "--to toml",
        ),
        ("[1]", "--to toml"),
        ("1", "--from json --to mix"),
        ("a = [1.0, inf]", "--from toml --to json"),
        ("a = nan", "--from toml --to mix --json"),
        (r#"{"a": {"b": 1, "b": 2}}"#, "--from json --to mix"),
        (r#"{"a": 1,}"#, "--from json --to mix"),
        ("", "--from json --to mix"),
        ("[NaN]", "--from json --to mix"),
        ("```json\n{}\n```", "--from json --to mix"),
        ("{} // note", "--from json --to mix"),
    ] {
        sandbox
            .pipe(input, &format!("convert - {formats}"))
            .exits(1);
    }
    sandbox.snapshot("convert_refusals");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    for (name, text) in [
        ("a.mix", "a: [\n1]\n"),
        ("a.TOML", "a = [\n1]\n"),
        ("a.json", "{\"a\": [\n1]}\n"),
    ] {
        for saved in [
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.trim_end().to_owned(),
        ] {
            sandbox.write(name, saved);
            let run = sandbox
                .run_quietly(&format!("convert {name} --to toml"))
                .succeeds();
            assert_eq!(run.stdout, "a = [1]\n");
        }
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let sandbox = Sandbox::new();
    fs::File::create(sandbox.path("huge.mix"))
        .unwrap()
        .set_len((256 << 20) + 1)
        .unwrap();
    assert!(
        sandbox
            .run_quietly("check huge.mix")
            .exits(1)
            .stderr
            .contains("256 MiB")
    );
}

#[test]
fn convert_rounds_no_integer() {
    let sandbox = Sandbox::new();
    for (number, status) in [
        ("18446744073709551615", 0),
        ("18446744073709551616", 1),
        ("-9223372036854775809", 1),
        ("18446744073709551616.0", 0),
        (r#""\"18446744073709551616""#, 0),
    ] {
        for formats in ["--from json --to mix", "--from mix --to json"] {
            let run = sandbox.pipe(
                &format!("{{\"a\": {number}}}"),
                &format!("convert - {formats}"),
            );
            assert_eq!(
                run.exits(status).stderr.contains("would be rounded"),
                status == 1
            );
        }
    }
}

#[test]
fn convert_goes_by_the_integers_and_not_by_the_warnings() {
    let sandbox = Sandbox::new();
    let late = format!("a: [{}]\nid: 18446744073709551616", "yes, ".repeat(200));
    for (text, status) in [(&*late, 1), ("a: [\n- 1234567890123456789\n]", 0)] {
        sandbox.pipe(text, "convert - --to json").exits(status);
    }
}
