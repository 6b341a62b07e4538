//! The life of a hook's process, and of those that it starts.
//!
//! While a hook runs, its process group ends with the daemon and at the timeout. Once it has exited
//! by itself, whatever it started is left alone.

mod conversation;
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod linux;
mod turn;

use std::fs::File;
use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::key_locks::KeyLocks;
use conversation::Conversation;
use linux::{Tether, detach};
pub(super) use turn::Turn;

pub(super) enum Ending {
    /// With the start of its standard error.
    Exited(ExitStatus, Vec<u8>),
    /// It was killed at its timeout.
    Killed,
    /// It timed out, but this process may not be signalled, as when it has changed its user.
    Survived(u32),
}

/// Runs `command` with this `input`, for at most `timeout`.
pub(super) fn run(
    mut command: Command,
    input: &[u8],
    timeout: Duration,
    turn: Turn,
    key_locks: &KeyLocks,
) -> io::Result<Ending> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    detach(&mut command);
    let tether = Tether::tie(&mut command)?;
    turn.pass_on(&mut command);

    let mut child = key_locks.spawn(|| command.spawn())?;
    let ended = Conversation::hold(&mut child, input, timeout);
    key_locks.forget(&child);
    if let Ok(Some(Conversation {
        status,
        said,
        open_stderr,
    })) = ended
    {
        if let Some(pipe) = open_stderr {
            drain(pipe).unwrap_or_else(|error| {
                tracing::warn!("what a hook left running has lost its standard error: {error}");
            });
        }
        tether.release();
        turn.finish();
        return Ok(Ending::Exited(status, said));
    }
    // After an error it may have been reaped, and the tether does this for us.
    ended?;
    let leader = child.id();
    let _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
    let killed = child.kill();
    // Its end may be long in coming. Without a thread it only stays a zombie.
    let _ = reap_later(child);
    Ok(killed.map_or(Ending::Survived(leader), |()| Ending::Killed))
}

/// Gives `pipe` a reader for as long as it has a writer, who would otherwise die of SIGPIPE. The
/// reader is a process, since the writer may outlive the daemon.
fn drain(mut pipe: File) -> io::Result<()> {
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    let mut cat = Command::new("cat");
    cat.env_clear()
        .envs(std::env::var_os("PATH").map(|it| ("PATH", it)))
        .current_dir("/")
        .stdin(pipe.try_clone()?)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    detach(&mut cat);
    match cat.spawn().or_else(|_| cat.env_clear().spawn()) {
        Ok(reader) => reap_later(reader),
        Err(_) => in_background(move || io::copy(&mut pipe, &mut io::sink()).map(drop)),
    }
}

fn reap_later(mut child: Child) -> io::Result<()> {
    in_background(move || child.wait().map(drop))
}

fn in_background(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
    let builder = thread::Builder::new().name("mixprops-child".into());
    builder.spawn(work).map(drop)
}
