//! The commands of `docs/operating.md`, and the backups of `docs/storage.md`, typed into a shell as
//! they are printed. Only the system's folders are replaced, by folders of the sandbox.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use regex::Regex;
use serde_json::{Value, json};

use crate::harness::{Daemon, Run, Sandbox};

const OPERATING: &str = include_str!("../../docs/operating.md");
const STORAGE: &str = include_str!("../../docs/storage.md");
const ANN: &str = "ann@example.org";
const BOB: &str = "bob@example.org";

/// Each code block of a page, with the heading above it and without its fences.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    let (mut found, mut heading) = (Vec::new(), "");
    for (at, part) in page.split("```").enumerate() {
        if at % 2 == 1 {
            found.push((heading, part.split_once('\n').unwrap().1));
        } else if let Some(line) = part.lines().rfind(|line| line.starts_with('#')) {
            heading = line.trim_start_matches(['#', ' ']);
        }
    }
    found
}

#[track_caller]
fn section<const N: usize>(page: &'static str, heading: &str) -> [&'static str; N] {
    let own = blocks(page)
        .into_iter()
        .filter(|(above, _)| *above == heading);
    let own = Vec::from_iter(own.map(|(_, block)| block));
    own.try_into()
        .expect("the test must run every block of its section")
}

/// Without what differs from run to run.
fn steady(text: &str) -> String {
    let varying = Regex::new(r"\d{4}-\S+Z|[0-9a-f]{16}|:\d+:\d+:").unwrap();
    varying.replace_all(text, "_").into_owned()
}

/// The example service, with two accounts and a bill.
struct Site(Sandbox);

impl std::ops::Deref for Site {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Site {
    fn start() -> (Self, Daemon) {
        let site = Self(Sandbox::new());
        let daemon = site.serve_mail();
        fs::create_dir(site.path("backup")).unwrap();
        site.set(&format!(
            "accounts {ANN} username=ann quota_mb=700 password_hash=s-ann"
        ));
        site.set(&format!(
            "accounts {BOB} username=bob quota_mb=800 password_hash=s-bob"
        ));
        site.set("billing acme balance_cents=100");
        (site, daemon)
    }

    #[track_caller]
    fn set(&self, words: &str) {
        self.run_quietly(&format!("set maild.{words}")).succeeds();
    }

    fn accounts(&self) -> Value {
        self.run_quietly("export maild.accounts --secrets --json")
            .succeeds()
            .json()
    }

    fn last_event(&self) -> Value {
        self.run_quietly("log maild.accounts --json")
            .json_lines()
            .remove(0)
    }

    fn declare_sqlite(&self) {
        let service = self.read("mail.service.mix");
        self.write(
            "mail.service.mix",
            service.replace("key: \"email\",", "key: \"email\", storage: \"sqlite\","),
        );
    }

    #[track_caller]
    fn shell(&self, script: &str) -> Run {
        let script = script
            .replace("/var/lib/cosmix/maild/properties", "state")
            .replace(" /backup/", " $HOME/backup/");
        assert!(
            !script.contains(" /"),
            "it would leave the sandbox: {script}"
        );
        let binaries = Path::new(env!("CARGO_BIN_EXE_mixprops")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", &script])
            .current_dir(self.path(""))
            .env_clear();
        shell.env(
            "PATH",
            format!("{}:{}", binaries.display(), env::var("PATH").unwrap()),
        );
        shell
            .env("HOME", self.path(""))
            .env("TMPDIR", self.path(""));
        shell
            .env("MIXPROPS_STATE_DIR", "state")
            .env("EDITOR", "sed -i '2,$ s/700/7000/'");
        shell.output().unwrap().into()
    }

    /// Runs each command of a transcript, which must print what is shown up to any `…`. Returns the
    /// last run.
    #[track_caller]
    fn replay(&self, transcript: &str) -> Run {
        let (token, mut last) = (Regex::new("[0-9a-f]{16}").unwrap(), None::<Run>);
        for step in format!("\n{transcript}").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            // As a reader does, take the token from the command before.
            let printed = last.as_ref().and_then(|run| token.find(&run.stdout));
            let run = self.shell(&token.replace(command, printed.map_or("", |it| it.as_str())));
            let shown = steady(shown.split('…').next().unwrap());
            assert!(
                steady(&run.stdout).starts_with(&shown),
                "{step}\n\nbut it printed\n{run}"
            );
            last = Some(run);
        }
        last.unwrap()
    }
}

#[test]
fn every_section_with_commands_has_a_test() {
    for (heading, _) in blocks(OPERATING) {
        let is_run =
            include_str!("manual.rs").contains(&format!("section(OPERATING, {heading:?})"));
        assert!(is_run, "nothing runs the commands under {heading:?}");
    }
}

#[test]
fn status_explains_a_mistake() {
    let ([transcript], (site, _daemon)) =
        (section(OPERATING, "Operating a service"), Site::start());
    site.edit("state/accounts.mix", "800", "0");
    site.replay(transcript).exits(1);
}

#[test]
fn an_edit_and_a_copied_file_go_in() {
    let ([edit, deploy], (site, _daemon)) = (section(OPERATING, "Editing safely"), Site::start());
    site.shell(edit).succeeds();
    assert_eq!(site.last_event()["cause"], "more room for Ann");
    site.write(
        "accounts.mix",
        site.read("state/accounts.mix").replace(": 800", ": 900"),
    );
    site.shell(deploy).succeeds();
    let accounts = site.accounts();
    assert_eq!(
        [&accounts[ANN]["quota_mb"], &accounts[BOB]["quota_mb"]],
        [7000, 900]
    );
}

#[test]
#[ignore = "needs git"]
fn a_commit_is_deployed_and_rolled_back() {
    let ([begin, deploy], (site, _daemon)) =
        (section(OPERATING, "Deploying from git"), Site::start());
    let before = site.accounts();
    site.write(
        ".gitconfig",
        "[user]\nname = Test\nemail = test@example.org\n",
    );
    site.shell("git init --bare origin; git clone origin config")
        .succeeds();
    site.shell(begin).succeeds();
    assert!(!site.read("config/accounts.toml").contains("s-ann"));

    site.shell("git clone origin laptop").succeeds();
    site.edit("laptop/accounts.toml", "700", "750");
    site.shell("cd laptop; git commit -am 'Give Ann room'; git push")
        .succeeds();
    site.set("accounts stray@example.org username=stray");
    site.shell(deploy).succeeds();
    let (mut wanted, event) = (before.clone(), site.last_event());
    wanted[ANN]["quota_mb"] = 750.into();
    assert_eq!(site.accounts(), wanted);
    assert!(event["cause"].as_str().unwrap().ends_with(" Give Ann room"));
    site.shell(deploy).succeeds();
    assert_eq!(site.last_event(), event);

    site.shell("cd laptop; git revert --no-edit HEAD; git push")
        .succeeds();
    site.shell(deploy).succeeds();
    assert_eq!(site.accounts(), before);
}

#[test]
fn a_held_edit_is_acknowledged() {
    let ([transcript], (site, _daemon)) = (
        section(OPERATING, "An edit waits for your word"),
        Site::start(),
    );
    site.edit("state/billing.mix", "100", "250");
    site.replay(transcript).succeeds();
    let bill = site.run_quietly("get maild.billing acme --json").json();
    assert_eq!(bill["fields"]["balance_cents"], 250);
}

#[test]
fn the_history_says_who_and_what_it_was() {
    let ([commands], (site, _daemon)) = (section(OPERATING, "Who, why and when"), Site::start());
    site.set(&format!("accounts {ANN} quota_mb=9 --cause squeeze"));
    let printed = site.shell(commands).succeeds().stdout;
    let (log, export) = printed.split_once("# The records").unwrap();
    assert!(
        log.contains("changed by operator:uid-") && log.contains("squeeze"),
        "{log}"
    );
    assert!(export.contains("quota_mb: 700"), "{export}");
}

#[test]
fn a_removal_is_undone() {
    let ([transcript], (site, daemon)) = (section(OPERATING, "Undoing a change"), Site::start());
    site.set(&format!("accounts {BOB} --unset quota_mb"));
    for quota in 4..=40 {
        site.set(&format!("accounts {ANN} quota_mb={quota}"));
    }
    let (before, text) = (site.accounts(), site.read("state/accounts.mix"));
    site.save(
        "state/accounts.mix",
        text.split_once(&format!("\"{BOB}\"")).unwrap().0,
    );
    daemon.stop();
    site.replay(transcript).succeeds();
    let _daemon = site.serve("mail.service.mix");
    assert_eq!(site.accounts(), before);
}

#[test]
fn an_old_copy_comes_back() {
    let ([commands], (site, _daemon)) = (
        section(OPERATING, "Going back to an old copy"),
        Site::start(),
    );
    let before = site.accounts();
    site.write("backup/accounts.mix", site.read("state/accounts.mix"));
    site.set(&format!("accounts {ANN} quota_mb=9"));
    site.shell(commands).succeeds();
    assert_eq!(site.accounts(), before);
}

#[test]
fn a_damaged_history_is_given_up() {
    let ([commands], (site, daemon)) =
        (section(OPERATING, "The history is damaged"), Site::start());
    let before = site.accounts();
    daemon.stop();
    site.write("state/accounts.sidecar/audit.key", "lost");
    let _daemon = site.serve("mail.service.mix");
    site.run_quietly("verify maild.accounts").exits(1);
    site.shell(commands).succeeds();
    assert_eq!(site.accounts(), before);
}

#[test]
fn a_namespace_moves_to_sqlite() {
    let ([commands], (site, daemon)) = (
        section(OPERATING, "Moving to another storage"),
        Site::start(),
    );
    let before = site.accounts();
    daemon.stop();
    site.shell(commands).succeeds();
    site.declare_sqlite();
    let _daemon = site.serve("mail.service.mix");
    assert_eq!(site.accounts(), before);
}

#[test]
#[ignore = "needs flock, tar and sqlite3"]
fn a_backup_of_a_running_daemon_can_be_put_back() {
    let ([commands], (site, daemon)) =
        (section(STORAGE, "Backing up and restoring"), Site::start());
    daemon.stop();
    site.run_quietly("migrate maild.billing --to sqlite")
        .succeeds();
    site.edit(
        "mail.service.mix",
        "key: \"customer\",",
        "key: \"customer\", storage: \"sqlite\",",
    );
    let (daemon, before) = (site.serve("mail.service.mix"), site.accounts());
    site.shell(commands).succeeds();
    site.set(&format!("accounts {ANN} password_hash=later"));
    site.set("billing acme balance_cents=0");
    daemon.kill();

    let put_back = "cd state; rm -r accounts.sidecar properties.sqlite-wal properties.sqlite-shm
        tar -xf /backup/accounts.tar; cp /backup/properties.sqlite .";
    site.shell(put_back).succeeds();
    let _daemon = site.serve("mail.service.mix");
    site.shell("mixprops verify maild.accounts; mixprops verify maild.billing")
        .succeeds();
    assert_eq!(site.accounts(), before);
    let bills = site.run_quietly("export maild.billing --json").json();
    assert_eq!(bills, json!({"acme": {"balance_cents": 100}}));
}
