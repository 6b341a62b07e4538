//! Runs of the binary that go on while the test does. Each is killed, by its id, when dropped.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::net::UnixDatagram;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use tempfile::TempDir;

use super::{Run, Sandbox};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Asks `probe` again and again until it has an answer.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

pub(crate) struct Process {
    child: Child,
    /// Holds what it prints.
    folder: TempDir,
}

impl Process {
    pub(crate) fn start(mut command: Command) -> Self {
        let folder = TempDir::new().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        let child = command
            .stdout(file("stdout"))
            .stderr(file("stderr"))
            .spawn()
            .unwrap();
        Self { child, folder }
    }

    pub(crate) fn stdout(&self) -> String {
        fs::read_to_string(self.folder.path().join("stdout")).unwrap()
    }

    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(self.folder.path().join("stderr")).unwrap()
    }

    /// Waits until it has printed `text` on standard output.
    #[track_caller]
    pub(crate) fn wait_for_output(&mut self, text: &str) {
        self.wait_while_alive(text, |this| this.stdout().contains(text).then_some(()));
    }

    #[track_caller]
    fn wait_while_alive<T>(&mut self, what: &str, mut probe: impl FnMut(&Self) -> Option<T>) -> T {
        wait_for(what, || {
            let ended = self.child.try_wait().unwrap();
            let answer = probe(self);
            assert!(
                answer.is_some() || ended.is_none(),
                "it ended before {what}:\n{}",
                self.stderr()
            );
            answer
        })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for it to end by itself.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Run {
        let status = wait_for("the process to end", || self.child.try_wait().unwrap());
        Run {
            status: status.code(),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It has often ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `mixprops serve`, with the test in the part of systemd.
pub(crate) struct Daemon {
    pub(crate) process: Process,
    notifications: UnixDatagram,
    /// The last `STATUS=` that it sent.
    status: String,
    _folder: TempDir,
}

impl Daemon {
    /// Starts `command` and waits until it says that it is ready.
    #[track_caller]
    pub(crate) fn start(mut command: Command) -> Self {
        let folder = TempDir::new().unwrap();
        let socket = folder.path().join("notify");
        let notifications = UnixDatagram::bind(&socket).unwrap();
        notifications.set_nonblocking(true).unwrap();
        command.env("NOTIFY_SOCKET", socket);
        let process = Process::start(command);
        let mut daemon = Self {
            process,
            notifications,
            status: String::new(),
            _folder: folder,
        };
        daemon.wait_for_notification("READY=1");
        daemon
    }

    /// Waits for a notification that holds `text`.
    #[track_caller]
    pub(crate) fn wait_for_notification(&mut self, text: &str) {
        self.process.wait_while_alive(text, |_| {
            let mut buffer = [0; 4096];
            while let Ok(length) = self.notifications.recv(&mut buffer) {
                let message = str::from_utf8(&buffer[..length]).unwrap();
                if let Some(status) = message
                    .lines()
                    .find_map(|line| line.strip_prefix("STATUS="))
                {
                    status.clone_into(&mut self.status);
                }
                if message.contains(text) {
                    return Some(());
                }
            }
            None
        });
    }

    pub(crate) fn status(&self) -> &str {
        &self.status
    }

    /// Sends SIGTERM, and expects a clean end. The log is the run's standard error.
    #[track_caller]
    pub(crate) fn stop(self) -> Run {
        self.process.signal(Signal::TERM);
        self.process.finish().succeeds()
    }

    /// As `kill -9`.
    pub(crate) fn kill(self) {
        drop(self.process);
    }
}

impl Sandbox {
    /// Serves a service file of the sandbox.
    #[track_caller]
    pub(crate) fn serve(&self, service_file: &str) -> Daemon {
        Daemon::start(self.command(&format!("serve {service_file}")))
    }

    /// Serves the example service, `maild`.
    #[track_caller]
    pub(crate) fn serve_mail(&self) -> Daemon {
        self.write(
            "mail.service.mix",
            include_str!("../../../examples/mail.service.mix"),
        );
        self.serve("mail.service.mix")
    }

    /// Starts the binary, and does not wait for it.
    pub(crate) fn start(&self, arguments: &str) -> Process {
        Process::start(self.command(arguments))
    }

    /// What a terminal is sent by a run of the binary.
    pub(crate) fn on_terminal(&self, arguments: &str) -> String {
        Self::at_terminal(self.command(arguments), "").stdout
    }

    /// Runs `command` at a terminal on which `typed` waits. All that is shown counts as output.
    pub(crate) fn at_terminal(mut command: Command, typed: &str) -> Run {
        let screen =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&screen)
            .and_then(|()| pty::unlockpt(&screen))
            .unwrap();
        let name = pty::ptsname(&screen, Vec::new())
            .unwrap()
            .into_string()
            .unwrap();
        let open = || {
            rustix::fs::open(
                &name,
                OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
                Mode::empty(),
            )
            .unwrap()
        };
        let mut child = command
            .env("TERM", "xterm")
            .stdin(open())
            .stdout(open())
            .stderr(open())
            .spawn()
            .unwrap();
        drop(command);
        let (mut screen, mut shown) = (File::from(screen), Vec::new());
        screen.write_all(typed.as_bytes()).unwrap();
        // Linux ends the stream with an error once the other side is closed.
        let _ = screen.read_to_end(&mut shown);
        Run {
            status: child.wait().unwrap().code(),
            stdout: String::from_utf8(shown).unwrap().replace("\r\n", "\n"),
            stderr: String::new(),
        }
    }
}
