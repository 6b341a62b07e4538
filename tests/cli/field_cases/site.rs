//! A state folder with a daemon on it, and an operator's ways to poke at both.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use mixprops_text::Format;
use serde_json::Value;

use crate::harness::{Daemon, Process, Run, Sandbox, wait_for};

const FIELDS: &str = r#"{
  name: { type: "string" },
  quota: { type: "u64", default: 500 },
  balance: { type: "option<i64>" },
  tier: { type: "enum<basic, premium>", default: "basic" },
  password: { type: "option<string>", secret: true },
}"#;

/// Runs `case` for Mix and for TOML, side by side.
pub(super) fn in_both_formats(case: impl Fn(&mut Site) + Sync) {
    thread::scope(|scope| {
        for format in [Format::Mix, Format::Toml] {
            let name = format!("{} ({format:?})", thread::current().name().unwrap_or(""));
            let (builder, case) = (thread::Builder::new().name(name), &case);
            (builder.spawn_scoped(scope, move || case(&mut Site::new(format)))).unwrap();
        }
    });
}

/// The service `shop`. Its methods are about `accounts`; `billing` is the same, but guarded.
pub(super) struct Site {
    daemon: Option<Daemon>,
    sandbox: Sandbox,
    format: Format,
    /// The record file, from the sandbox's folder.
    pub(super) file: String,
}

impl Site {
    fn new(format: Format) -> Self {
        let (sandbox, storage) = (Sandbox::new(), format.extension());
        let common = format!(r#"key: "name", storage: "{storage}", fields: {FIELDS}"#);
        let service = format!(
            r#"service: "shop"
            namespaces: {{
              accounts: {{ {common} }},
              billing: {{ {common}, external_edit_policy: "refuse_startup" }},
            }}"#
        );
        sandbox.write("shop.service.mix", service);
        fs::create_dir(sandbox.path("state")).unwrap();
        Self {
            daemon: None,
            sandbox,
            format,
            file: format!("state/accounts.{storage}"),
        }
    }

    pub(super) fn pick<T>(&self, mix: T, toml: T) -> T {
        match self.format {
            Format::Mix => mix,
            Format::Toml => toml,
        }
    }

    /// The text of records with these quotas.
    pub(super) fn records(&self, quotas: &[(&str, u64)]) -> String {
        let record = |(key, quota): &(&str, u64)| match self.format {
            Format::Mix => format!("{key}: {{\n  quota: {quota},\n}}\n"),
            Format::Toml => format!("[{key}]\nquota = {quota}\n"),
        };
        quotas.iter().map(record).collect()
    }

    /// The record file, without its revision line.
    pub(super) fn text(&self) -> String {
        self.body(&self.file)
    }

    /// Saves the record file in place.
    pub(super) fn overwrite(&self, content: impl AsRef<[u8]>) {
        fs::write(self.path(&self.file), content).unwrap();
    }

    /// Starts on a file with `ann` at 100 and `bob` at 200, whose events are 1 and 2.
    pub(super) fn start_with_two(&mut self) {
        self.start_with(self.two());
    }

    pub(super) fn two(&self) -> String {
        self.records(&[("ann", 100), ("bob", 200)])
    }

    pub(super) fn start_with(&mut self, content: impl AsRef<[u8]>) {
        self.overwrite(content);
        self.start();
    }

    pub(super) fn start(&mut self) {
        self.start_by("$SERVE");
    }

    /// Starts by a shell script, in which `$SERVE` replaces the shell with the daemon.
    pub(super) fn start_by(&mut self, script: &str) {
        let shell = self.shell(&format!("echo $$ > pid\n{script}"));
        self.daemon = Some(Daemon::start(shell));
    }

    /// Stops the daemon, and returns its log.
    pub(super) fn stop(&mut self) -> String {
        self.daemon.take().unwrap().stop().stderr
    }

    pub(super) fn daemon(&mut self) -> &mut Daemon {
        self.daemon.as_mut().unwrap()
    }

    /// A file about the daemon in `/proc`.
    pub(super) fn process_file(&self, name: &str) -> PathBuf {
        Path::new("/proc").join(self.read("pid").trim()).join(name)
    }

    /// A shell in the sandbox, where `./mixprops` is the binary and `$FILE` the record file.
    pub(super) fn shell(&self, script: &str) -> Command {
        if !self.path("mixprops").exists() {
            let binary = env!("CARGO_BIN_EXE_mixprops");
            std::os::unix::fs::symlink(binary, self.path("mixprops")).unwrap();
        }
        let mut shell = Command::new("sh");
        (shell.args(["-ec", script]).current_dir(self.path("")))
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", self.path(""))
            .env("FILE", &self.file)
            .env("SERVE", "exec ./mixprops serve shop.service.mix")
            .env("MIXPROPS_STATE_DIR", "state")
            .env("MIXPROPS_SOCKET", "props.sock");
        shell
    }

    #[track_caller]
    pub(super) fn sh(&self, script: &str) -> Run {
        Run::from(self.shell(script).output().unwrap()).succeeds()
    }

    /// Runs the binary.
    pub(super) fn ask(&self, arguments: &str) -> Run {
        self.run_quietly(&format!("{arguments} --socket props.sock"))
    }

    /// Runs the binary, and does not wait for it.
    pub(super) fn begin(&self, arguments: &str) -> Process {
        self.sandbox
            .start(&format!("{arguments} --socket props.sock"))
    }

    #[track_caller]
    pub(super) fn set(&self, arguments: &str) {
        self.ask(&format!("set shop.accounts {arguments}"))
            .succeeds();
    }

    /// The error of a write that must be refused with this code.
    #[track_caller]
    pub(super) fn refusal(&self, code: &str) -> String {
        let error = self
            .ask("set shop.accounts zed quota=1 --json")
            .exits(1)
            .json();
        assert_eq!(error["error_code"], code, "{error}");
        error["message"].as_str().unwrap().to_owned()
    }

    pub(super) fn get(&self, key: &str) -> Value {
        self.ask(&format!("get shop.accounts {key} --json")).json()
    }

    /// Reads cause no reconciliation, so only the daemon's watcher can end this wait.
    #[track_caller]
    pub(super) fn wait_for_quota(&self, key: &str, quota: u64) {
        wait_for(&format!("{key} to have quota {quota}"), || {
            let reply = self.get(key);
            (reply["fields"]["quota"] == quota && reply["state"].is_null()).then_some(())
        });
    }

    /// Waits until the daemon reports, unasked, these outages and no others.
    #[track_caller]
    pub(super) fn wait_for_outages(&mut self, outages: &[&str]) {
        let status = [&["serving shop"], outages].concat().join("; ");
        while self.daemon().status() != status {
            self.daemon().wait_for_notification("STATUS=");
        }
    }

    /// The events after `nseq`, as the daemon replays them.
    pub(super) fn events_since(&self, nseq: u64) -> Vec<Value> {
        let mut watch = self.begin(&format!("watch shop.accounts --since {nseq} --json"));
        watch.wait_for_output("caught_up");
        let output = watch.stdout();
        let replayed = output
            .lines()
            .take_while(|line| !line.contains("caught_up"));
        replayed
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The events after `nseq`, each like `updated ann` or `hand-deleted bob`.
    pub(super) fn history_since(&self, nseq: u64) -> Vec<String> {
        let summary = |event: &Value| {
            let key = event["key"].as_str().unwrap();
            match event["change"].as_str() {
                Some(change) => format!("hand-{change} {key}"),
                None => format!("{} {key}", event["kind"].as_str().unwrap()),
            }
        };
        self.events_since(nseq).iter().map(summary).collect()
    }

    /// The files in a folder whose names hold `part`, in order.
    pub(super) fn files_in(&self, folder: impl AsRef<Path>, part: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("").join(folder)).unwrap();
        let mut paths: Vec<_> = (entries.map(Result::unwrap))
            .filter(|entry| entry.file_name().to_string_lossy().contains(part))
            .map(|entry| entry.path())
            .collect();
        paths.sort();
        paths
    }
}

impl Deref for Site {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some(daemon) = self.daemon.as_ref().filter(|_| thread::panicking()) {
            eprintln!("{:?} daemon:\n{}", self.format, daemon.process.stderr());
        }
    }
}

#[track_caller]
pub(super) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
