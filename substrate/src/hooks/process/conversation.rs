//! Feeds a child and listens to it, without ever blocking on either pipe.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use mixprops_backends::timing::HOOK_POLL;
use mixprops_schema::SCRUBBED_BYTES;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;
use rustix::process::{WaitOptions, waitpid};

/// The most that a pipe can hold.
const PIPEFUL: u64 = 1 << 20;

/// What came of a child that has exited.
pub(super) struct Conversation {
    pub(super) status: ExitStatus,
    /// The start of its standard error.
    pub(super) said: Vec<u8>,
    /// That pipe, if a process that the child has left behind still has it.
    pub(super) open_stderr: Option<File>,
}

impl Conversation {
    /// Goes on until the child exits; `None` if time runs out.
    pub(super) fn hold(
        child: Pid,
        (stdin, stderr): (PipeWriter, PipeReader),
        mut input: &[u8],
        timeout: Duration,
    ) -> io::Result<Option<Self>> {
        let (started, mut said) = (Instant::now(), Vec::new());
        let mut stdin = Some(nonblocking(stdin)?);
        let mut stderr = Some(nonblocking(stderr)?);
        loop {
            let status = status_of(child).map_err(|error| {
                io::Error::other(format!("its status is lost; is SIGCHLD ignored? {error}"))
            })?;
            if let Some(pipe) = &mut stdin {
                match pipe.write(input) {
                    Ok(written) if written < input.len() => input = &input[written..],
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    // A hook need not read its input.
                    _ => stdin = None,
                }
            }
            if let Some(pipe) = &mut stderr {
                let read = pipe.take(PIPEFUL).read_to_end(&mut said);
                if read.is_ok_and(|read| (read as u64) < PIPEFUL) {
                    stderr = None;
                }
                said.truncate(SCRUBBED_BYTES);
            }
            if status.is_some() || started.elapsed() >= timeout {
                return Ok(status.map(|status| Self {
                    status,
                    said,
                    open_stderr: stderr,
                }));
            }
            let pipes = [(&stdin, PollFlags::POLLOUT), (&stderr, PollFlags::POLLIN)];
            let open = pipes
                .iter()
                .filter_map(|(pipe, ready)| Some(PollFd::new(pipe.as_ref()?.as_fd(), *ready)));
            let patience = PollTimeout::try_from(HOOK_POLL).map_err(io::Error::other)?;
            // An interrupted wait only brings the next look forward.
            let _ = poll(&mut Vec::from_iter(open), patience);
        }
    }
}

/// Reaps the child if it has exited. Nix would refuse the status of a real-time signal.
fn status_of(child: Pid) -> io::Result<Option<ExitStatus>> {
    let child = rustix::process::Pid::from_raw(child.as_raw());
    let ended = waitpid(child, WaitOptions::NOHANG)?;
    Ok(ended.map(|(_, status)| ExitStatus::from_raw(status.as_raw())))
}

fn nonblocking(pipe: impl Into<OwnedFd>) -> io::Result<File> {
    let pipe = pipe.into();
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(pipe.into())
}
