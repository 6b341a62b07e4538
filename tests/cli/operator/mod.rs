//! The commands on a state folder, for each kind of storage.

mod acknowledge;
mod edit;
mod export;
mod history;
mod inspect;
mod migrate;
mod restore;
mod root;

use std::fs;

use crate::harness::{Daemon, Run, Sandbox};

const FILE_FORMATS: [&str; 2] = ["mix", "toml"];
const STORES: [&str; 3] = ["mix", "toml", "sqlite"];
/// In every secret that these tests write.
const SECRET: &str = "hunter2";
const SERVICE: &str = r#"
service: "shop"
namespaces: {
  users: {
    key: "name",
    storage: "STORAGE",
    fields: {
      name: { type: "string" },
      quota: { type: "u64", min: 1 },
      plan: { type: "enum<free, paid>", default: "free" },
      password: { type: "option<string>", secret: true },
    },
  },
  tills: {
    key: "id",
    storage: "STORAGE",
    POLICY
    fields: { id: { type: "string" }, cents: { type: "i64" } },
  },
  settings: {
    storage: "STORAGE",
    fields: { port: { type: "u64", default: 80 }, pin: { type: "string", secret: true } },
  },
}
"#;

/// A service whose daemon has written two users and a till, and has stopped.
struct Shop {
    sandbox: Sandbox,
    storage: &'static str,
}

impl std::ops::Deref for Shop {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Shop {
    fn new(storage: &'static str) -> Self {
        let sandbox = Sandbox::new();
        let policy = match storage {
            "sqlite" => "",
            _ => r#"external_edit_policy: "refuse_startup","#,
        };
        let service = SERVICE.replace("STORAGE", storage);
        sandbox.write("shop.mix", service.replace("POLICY", policy));
        let shop = Self { sandbox, storage };
        let daemon = shop.open();
        shop.set(&format!("users ann quota=111 password=ann-{SECRET}"));
        shop.set(&format!("users bob quota=222 password=bob-{SECRET}"));
        shop.set("tills front cents=100");
        daemon.stop();
        shop
    }

    fn open(&self) -> Daemon {
        self.serve("shop.mix")
    }

    #[track_caller]
    fn set(&self, words: &str) {
        self.run_quietly(&format!("set shop.{words}")).succeeds();
    }

    fn file(&self, namespace: &str) -> String {
        format!("state/{namespace}.{}", self.storage)
    }

    fn text(&self, namespace: &str) -> String {
        self.body(&self.file(namespace))
    }

    #[track_caller]
    fn change(&self, namespace: &str, old: &str, new: &str) {
        self.edit(&self.file(namespace), old, new);
    }

    /// Removes Bob, the last user, by hand.
    fn remove_bob(&self) {
        let text = self.read(&self.file("users"));
        let line = text[..text.find("bob").unwrap()].rfind('\n').unwrap();
        self.save(&self.file("users"), &text[..line]);
    }

    /// Runs a command for the transcript. It may show no secret.
    #[track_caller]
    fn operate(&self, arguments: &str) -> Run {
        let run = self.run(arguments);
        assert!(!run.to_string().contains(SECRET), "{run}");
        run
    }

    /// Runs the command in backticks that has `word` in it, through a shell and as it was printed.
    #[track_caller]
    fn paste(&self, printed: &Run, word: &str) -> Run {
        self.paste_with_editor(printed, word, "false")
    }

    #[track_caller]
    fn paste_with_editor(&self, printed: &Run, word: &str, editor: &str) -> Run {
        let printed = printed.to_string();
        let mut quoted = printed.split('`').skip(1).step_by(2);
        let line = quoted.find(|line| line.starts_with("mixprops ") && line.contains(word));
        let line = line.unwrap_or_else(|| panic!("no command with {word} in:\n{printed}"));
        self.shell(line, editor)
    }

    /// The editor is a line of shell, which is given the draft's path.
    fn shell(&self, line: &str, editor: &str) -> Run {
        let binary = std::path::Path::new(env!("CARGO_BIN_EXE_mixprops"));
        fs::create_dir_all(self.path("tmp")).unwrap();
        let mut shell = std::process::Command::new("/bin/sh");
        shell
            .args(["-c", line])
            .current_dir(self.path(""))
            .env_clear();
        shell.env(
            "PATH",
            format!("{}:/usr/bin:/bin", binary.parent().unwrap().display()),
        );
        shell
            .env("MIXPROPS_STATE_DIR", "state")
            .env("TMPDIR", self.path("tmp"));
        let run: Run = shell.env("EDITOR", editor).output().unwrap().into();
        assert!(!run.to_string().contains(SECRET), "{run}");
        self.record(line.trim_start_matches("mixprops "), run)
    }

    fn snapshot_as(&self, name: &str) {
        self.snapshot(&format!("operator_{name}_{}", self.storage));
    }

    fn damage_journal(&self, namespace: &str) {
        let journal = format!("state/{namespace}.sidecar/history.journal.mix");
        self.edit(&journal, "operator:uid", "operator:UID");
    }
}
