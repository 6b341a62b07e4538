//! Hooks that are programs, from a service file.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mixdata::{Map, Value};
use mixprops_backends::Origin;
use mixprops_schema::{CommandHooks, SCRUBBED_BYTES};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Serialize;

use super::key_locks::KeyLocks;
use super::table::{Invocation, Stage};
use crate::engine::HookResult;

/// How often to look for the exit of a command whose pipes say nothing.
const EXIT_POLL_MS: u8 = 5;

/// What all the hooks of a service share.
#[derive(Default)]
pub(crate) struct Site {
    pub(crate) key_locks: Arc<KeyLocks>,
}

/// Makes the programs of one namespace.
#[derive(Clone)]
pub(crate) struct Programs {
    pub(crate) site: Arc<Site>,
    /// The service file's, which they are run from.
    pub(crate) folder: PathBuf,
    pub(crate) timeout: Duration,
}

impl Programs {
    /// The program that the setting `hook` gives these `arguments` for.
    pub(crate) fn program(&self, hook: &'static str, arguments: Vec<String>) -> Program {
        Program {
            hook,
            arguments,
            setting: self.clone(),
        }
    }

    /// Those of `hooks` that run for one key.
    pub(crate) fn for_keys(&self, hooks: &CommandHooks) -> impl Iterator<Item = (Stage, Program)> {
        let stages = [
            (Stage::BeforeSet, &hooks.before_set),
            (Stage::AfterSet, &hooks.after_set),
            (Stage::BeforeDelete, &hooks.before_delete),
            (Stage::AfterDelete, &hooks.after_delete),
            (Stage::AfterReconcile, &hooks.after_reconcile),
        ];
        stages.into_iter().filter_map(|(stage, arguments)| {
            Some((stage, self.program(stage.name(), arguments.clone()?)))
        })
    }
}

pub(crate) struct Program {
    hook: &'static str,
    arguments: Vec<String>,
    setting: Programs,
}

impl Program {
    pub(crate) fn run_for_key(&self, call: &Invocation<'_>) -> HookResult {
        let input = Map::from([
            ("namespace", Value::from(&call.declaration.name)),
            ("key", call.key.key().into()),
            ("old", call.old.clone().into()),
            ("new", call.new.clone().into()),
        ]);
        self.run(&input, None)
    }

    /// Runs it with `input` as JSON on its standard input, for a change that has this `origin`.
    /// The error may have secrets, so call this within `Published::call_hook`.
    pub(crate) fn run(&self, input: &impl Serialize, origin: Option<&Origin>) -> HookResult {
        let Programs {
            site,
            folder,
            timeout,
        } = &self.setting;
        let (name, arguments) = self.arguments.split_first().ok_or("the command is empty")?;
        let input = serde_json::to_vec(input)?;
        // `Command` leaves it open which folder a relative program is taken from.
        let program = if name.contains('/') {
            folder.join(name)
        } else {
            name.into()
        };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(folder)
            .env("MIXPROPS_HOOK", self.hook)
            .envs(origin.map(|it| ("MIXPROPS_ACTOR", &it.actor)))
            .process_group(0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());

        let locks = &site.key_locks;
        let mut child = locks
            .spawn(|| command.spawn())
            .map_err(|error| format!("cannot run {name}: {error}"))?;
        let mut reason = Vec::new();
        let ended = converse(&mut child, &input, &mut reason, *timeout);
        if !matches!(ended, Ok(Some(_))) {
            // Not yet reaped, so the id is still that of our own group.
            let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
            let _ = child.wait();
        }
        locks.forget(&child);
        let reason = String::from_utf8_lossy(&reason);
        match ended? {
            Some(status) if status.success() => Ok(()),
            Some(status) if reason.trim().is_empty() => {
                Err(format!("{name} ended with {status}").into())
            }
            Some(_) => Err(reason.into_owned().into()),
            None => Err(format!("{name} timed out after {} s", timeout.as_secs_f64()).into()),
        }
    }
}

/// Feeds the child and collects its standard error until it exits; `None` if time runs out. It
/// does not wait for the pipes to close, since the child may leave a daemon behind that has them.
fn converse(
    child: &mut Child,
    mut input: &[u8],
    reason: &mut Vec<u8>,
    timeout: Duration,
) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    let mut stdin = child.stdin.take().map(nonblocking).transpose()?;
    let mut stderr = child.stderr.take().map(nonblocking).transpose()?;
    loop {
        let status = child.try_wait()?;
        if let Some(pipe) = &mut stdin {
            match pipe.write(input) {
                Ok(written) if written < input.len() => input = &input[written..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // A hook need not read its input.
                _ => stdin = None,
            }
        }
        if let Some(pipe) = &mut stderr {
            const PIPEFUL: u64 = 1 << 20;
            if matches!(pipe.take(PIPEFUL).read_to_end(reason), Ok(read) if (read as u64) < PIPEFUL)
            {
                stderr = None;
            }
            reason.truncate(SCRUBBED_BYTES);
        }
        if status.is_some() || started.elapsed() >= timeout {
            return Ok(status);
        }
        let writable = stdin
            .iter()
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        let readable = stderr
            .iter()
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        // An interrupted wait only brings the next look forward.
        let _ = poll(
            &mut writable.chain(readable).collect::<Vec<_>>(),
            EXIT_POLL_MS,
        );
    }
}

fn nonblocking(pipe: impl Into<OwnedFd>) -> io::Result<std::fs::File> {
    let pipe = pipe.into();
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(pipe.into())
}
