//! A folder to run the binary in, which keeps a transcript for one snapshot.

mod process;

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

pub(crate) use process::{Daemon, Process, wait_for};

/// What differs from run to run, and what a snapshot has in its place.
const UNSTABLE: [(&str, &str); 6] = [
    (r"revision \d+-[0-9a-f]{16}", "revision [token]"),
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z", "[time]"),
    (r#"; login [\w.-]+|,"login":"[^"]*""#, ""),
    (r"uid-\d+", "uid-[n]"),
    (r"\b[0-9a-f]{64}\b", "[digest]"),
    (r#"(token\W+|--expect )[0-9a-f]{16}"#, "$1[token]"),
];

pub(crate) struct Sandbox {
    folder: TempDir,
    transcript: RefCell<String>,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            transcript: RefCell::default(),
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A record file without its revision line, which differs at each write.
    pub(crate) fn body(&self, name: &str) -> String {
        without_line(&self.read(name))
    }

    /// Edits a file as an editor does, by renaming a new one over it. `old` must be in it.
    #[track_caller]
    pub(crate) fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        // Not in the token of the revision line.
        let start = text.find(" (keep this line").unwrap_or(0);
        assert!(text[start..].contains(old), "{text}");
        self.save(
            name,
            &[&text[..start], &text[start..].replacen(old, new, 1)].concat(),
        );
    }

    /// Replaces a file in one step, keeping its mode.
    pub(crate) fn save(&self, name: &str, text: &str) {
        let draft = format!("{name}.draft");
        self.write(&draft, text);
        fs::set_permissions(
            self.path(&draft),
            self.path(name).metadata().unwrap().permissions(),
        )
        .unwrap();
        fs::rename(self.path(&draft), self.path(name)).unwrap();
    }

    /// The binary with `arguments`, split as a shell would. The state folder is `state`, so that no
    /// test can reach the system's own.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mixprops"));
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(&self.folder)
            .env_clear()
            .env("MIXPROPS_STATE_DIR", "state")
            .stdin(Stdio::null());
        command
    }

    /// The same, started by another program, which gets it as its last arguments.
    pub(crate) fn command_under(&self, wrapper: &str, arguments: &str) -> Command {
        let (inner, words) = (self.command(arguments), shlex::split(wrapper).unwrap());
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .arg(inner.get_program())
            .args(inner.get_args())
            .current_dir(&self.folder)
            .env_clear()
            .envs(
                inner
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .stdin(Stdio::null());
        command
    }

    /// Compiles a C program to `name`.
    pub(crate) fn compile(&self, name: &str, source: &str) {
        let file = format!("{name}.c");
        self.write(&file, source);
        let mut cc = Command::new("cc");
        cc.args(["-o", name, &file]).current_dir(&self.folder);
        assert!(cc.status().unwrap().success());
    }

    /// Runs the binary, and adds that to the transcript.
    pub(crate) fn run(&self, arguments: &str) -> Run {
        self.record(arguments, self.run_quietly(arguments))
    }

    /// Runs the binary, and leaves the transcript alone.
    pub(crate) fn run_quietly(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    /// Like [`run`](Self::run), with `input` on standard input.
    pub(crate) fn pipe(&self, input: &str, arguments: &str) -> Run {
        let mut stdin = tempfile::NamedTempFile::new().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        let output = self
            .command(arguments)
            .stdin(stdin.reopen().unwrap())
            .output();
        self.record(
            &format!("{arguments} <<< {input:?}"),
            output.unwrap().into(),
        )
    }

    pub(crate) fn record(&self, arguments: &str, run: Run) -> Run {
        self.note(format_args!("$ mixprops {arguments}\n{run}"));
        run
    }

    /// Adds the content of a file to the transcript.
    pub(crate) fn show(&self, name: &str) {
        self.note(format_args!("$ cat {name}\n{}", self.read(name)));
    }

    /// Adds a paragraph to the transcript.
    pub(crate) fn note(&self, text: impl Display) {
        *self.transcript.borrow_mut() += &format!("{}\n\n", text.to_string().trim_end());
    }

    /// Compares the transcript so far with `tests/snapshots/<name>.snap`, and starts a new one.
    pub(crate) fn snapshot(&self, name: &str) {
        let folder = self.folder.path().canonicalize().unwrap();
        let transcript = self
            .transcript
            .take()
            .replace(folder.to_str().unwrap(), "[folder]");
        insta::with_settings!({
            snapshot_path => "../../snapshots",
            prepend_module_to_snapshot => false,
            omit_expression => true,
            filters => UNSTABLE,
        }, { insta::assert_snapshot!(name, transcript) });
    }
}

pub(crate) fn without_line(text: &str) -> String {
    let Some((before, rest)) = text.split_once("# mixprops revision ") else {
        return text.to_owned();
    };
    [before, rest.split_once('\n').unwrap().1].concat()
}

/// How a run of the binary went.
pub(crate) struct Run {
    /// Nothing if a signal ended it.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    #[track_caller]
    pub(crate) fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    /// Standard output, as one JSON value a line.
    #[track_caller]
    pub(crate) fn json_lines(&self) -> Vec<serde_json::Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Standard output, as one JSON value.
    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.stdout)?;
        for line in self.stderr.lines() {
            writeln!(f, "{}", format!("! {line}").trim_end())?;
        }
        match self.status {
            Some(0) => Ok(()),
            Some(status) => writeln!(f, "[exit {status}]"),
            None => writeln!(f, "[killed]"),
        }
    }
}
