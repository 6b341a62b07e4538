//! Stands in for `linux.rs` on other systems, where a hook can outlive a daemon that is killed.

use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::unistd::Pid;

pub(super) fn spawn(
    command: &Command,
    streams: [BorrowedFd<'_>; 3],
    _: Option<BorrowedFd<'_>>,
) -> io::Result<Pid> {
    let mut copy = Command::new(command.get_program());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => copy.env(name, value),
            None => copy.env_remove(name),
        };
    }
    let [stdin, stdout, stderr] = streams.map(|it| it.try_clone_to_owned());
    copy.args(command.get_args())
        .current_dir(command.get_current_dir().unwrap_or(Path::new("/")))
        .stdin(stdin?)
        .stdout(stdout?)
        .stderr(stderr?)
        .process_group(0);
    Ok(Pid::from_raw(copy.spawn()?.id().cast_signed()))
}

pub(super) struct Tether;

impl Tether {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn tie(&self, _: Pid) {}

    pub(super) fn release(self) {}
}

#[derive(Clone, Copy)]
pub(super) struct ByteLock(#[expect(dead_code)] pub(super) nix::libc::off_t);

impl ByteLock {
    pub(super) fn try_take(self, _: &File) -> io::Result<bool> {
        Ok(true)
    }

    pub(super) fn is_free(self, _: &File) -> io::Result<bool> {
        Ok(true)
    }

    pub(super) fn share(self, _: &File) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn release(self, _: &File) {}

    pub(super) fn heirs(self, _: &Path) -> Vec<Pid> {
        Vec::new()
    }
}
