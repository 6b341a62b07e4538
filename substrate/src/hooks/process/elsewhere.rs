//! Stands in for `linux.rs` on other systems, where a hook can outlive a daemon that is killed.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::unistd::Pid;

pub(super) fn detach(command: &mut Command) {
    command.process_group(0);
}

pub(super) struct Tether;

impl Tether {
    pub(super) fn tie(_: &mut Command) -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn release(self) {}
}

pub(super) fn bequeath(_: &File, _: &mut Command) {}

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
