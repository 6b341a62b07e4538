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
use std::os::fd::AsFd;
use std::process::{Command, ExitStatus};
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::key_locks::KeyLocks;
use conversation::Conversation;
use linux::{Tether, spawn};
pub(super) use turn::Turn;

pub(super) enum Ending {
    /// With the start of its standard error.
    Exited(ExitStatus, Vec<u8>),
    /// It was killed at its timeout.
    Killed,
    /// It timed out, but this process may not be signalled, as when it has changed its user.
    Survived(Pid),
}

/// Runs `command` with this `input`, for at most `timeout`.
pub(super) fn run(
    command: &Command,
    input: &[u8],
    timeout: Duration,
    turn: Turn,
    key_locks: &KeyLocks,
) -> io::Result<Ending> {
    let (tether, nowhere) = (Tether::new()?, nowhere()?);
    let ((stdin, to_child), (from_child, stderr)) = (io::pipe()?, io::pipe()?);
    let streams = [stdin.as_fd(), nowhere.as_fd(), stderr.as_fd()];
    let child = key_locks.spawn(|| spawn(command, streams, turn.inherited()))?;
    tether.tie(child);
    drop((stdin, stderr));
    let ended = Conversation::hold(child, (to_child, from_child), input, timeout);
    key_locks.forget(child);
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
    let _ = killpg(child, Signal::SIGKILL);
    // `killpg` succeeds if it reaches any member, so it says nothing of the leader.
    let killed = kill(child, Signal::SIGKILL);
    // Its end may be long in coming. Without a thread it only stays a zombie.
    let _ = reap_later(child);
    Ok(killed.map_or(Ending::Survived(child), |()| Ending::Killed))
}

/// Gives `pipe` a reader for as long as it has a writer, who would otherwise die of SIGPIPE. The
/// reader is a process, since the writer may outlive the daemon.
fn drain(mut pipe: File) -> io::Result<()> {
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    let nowhere = nowhere()?;
    let streams = [pipe.as_fd(), nowhere.as_fd(), nowhere.as_fd()];
    let start = |cat| spawn(&Command::new(cat), streams, None);
    match start("/bin/cat").or_else(|_| start("cat")) {
        Ok(reader) => reap_later(reader),
        Err(_) => in_background(move || drop(io::copy(&mut pipe, &mut io::sink()))),
    }
}

fn nowhere() -> io::Result<File> {
    File::options().write(true).open("/dev/null")
}

fn reap_later(child: Pid) -> io::Result<()> {
    in_background(move || while waitpid(child, None) == Err(Errno::EINTR) {})
}

fn in_background(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = thread::Builder::new().name("mixprops-child".into());
    builder.spawn(work).map(drop)
}
