//! The calls that only Linux has, and those that are made between `fork` and `exec`.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};
use std::ptr;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::{self, c_int, c_short};
use nix::sys::signal::SigSet;
use nix::unistd::{Pid, getpid, setsid};

/// Has the child lead a session, and so a group that it cannot leave, with no signal blocked or
/// ignored.
#[expect(unsafe_code, reason = "it runs between `fork` and `exec`")]
pub(super) fn detach(command: &mut Command) {
    let last_signal = libc::SIGRTMAX();
    let prepare = move || {
        setsid()?;
        // All zeros is the default action. The C library would refuse the signals that it keeps
        // for itself, which its own `posix_spawn` leaves ignored.
        let (default, set_bytes) = ([0_u64; 8], (last_signal as usize).div_ceil(8));
        for signal in 1..=last_signal as usize {
            let (new, old) = (default.as_ptr(), ptr::null_mut::<u64>());
            // SAFETY: `default` is larger than the kernel's `sigaction`, and nothing is written.
            unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, new, old, set_bytes) };
        }
        Ok(SigSet::empty().thread_set_mask()?)
    };
    // SAFETY: it makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

/// Has the kernel kill a process group when this is dropped, or when the daemon dies in any way.
///
/// It is both ends of a pipe, each set to send SIGKILL to the group when the other closes. Unlike
/// a parent-death signal, that reaches the child's children too.
pub(super) struct Tether([OwnedFd; 2]);

impl Tether {
    /// Ties the group that `command` is going to lead.
    #[expect(unsafe_code, reason = "neither rustix nor nix wraps F_SETSIG")]
    pub(super) fn tie(command: &mut Command) -> io::Result<Self> {
        const F_SETSIG: c_int = 10;
        let (reader, writer) = io::pipe()?;
        let tether = Self([reader.into(), writer.into()]);
        let ends = tether.0.each_ref().map(AsRawFd::as_raw_fd);
        // Done by the child, which has both ends until `exec`, so it never runs untied.
        let prepare = move || {
            for end in ends {
                for (setting, value) in [
                    (libc::F_SETOWN, -getpid().as_raw()),
                    (F_SETSIG, libc::SIGKILL),
                    (libc::F_SETFL, libc::O_ASYNC),
                ] {
                    // SAFETY: each of these takes an int and touches no memory.
                    Errno::result(unsafe { libc::fcntl(end, setting, value) })?;
                }
            }
            Ok(())
        };
        // SAFETY: it makes only system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(prepare) };
        Ok(tether)
    }

    /// Lets the group live on.
    pub(super) fn release(self) {
        for end in &self.0 {
            // It cannot fail on a pipe that is open.
            let _ = fcntl(end, FcntlArg::F_SETFL(OFlag::empty()));
        }
    }
}

/// Leaves `file` open in the child, and in that child only.
#[expect(unsafe_code, reason = "it runs between `fork` and `exec`")]
pub(super) fn bequeath(file: &File, command: &mut Command) {
    let file = file.as_raw_fd();
    // SAFETY: it is one system call, which takes an int and touches no memory.
    unsafe {
        command.pre_exec(move || Ok(Errno::result(libc::fcntl(file, libc::F_SETFD, 0)).map(drop)?))
    };
}

/// A lock on one byte. It belongs to the open file, and so to every process that inherits that.
#[derive(Clone, Copy)]
pub(super) struct ByteLock(pub(super) libc::off_t);

impl ByteLock {
    /// Whether it could be had. `file` must be open for writing.
    pub(super) fn try_take(self, file: &File) -> io::Result<bool> {
        match fcntl(file, FcntlArg::F_OFD_SETLK(&self.range(libc::F_WRLCK))) {
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            taken => Ok(taken.map(|_| true)?),
        }
    }

    /// Whether no other open file has it.
    pub(super) fn is_free(self, file: &File) -> io::Result<bool> {
        let mut found = self.range(libc::F_WRLCK);
        fcntl(file, FcntlArg::F_OFD_GETLK(&mut found))?;
        Ok(found.l_type == libc::F_UNLCK as c_short)
    }

    /// Takes it through a `file` that is open only to read, and so is safe to hand to anyone.
    pub(super) fn share(self, file: &File) -> io::Result<()> {
        fcntl(file, FcntlArg::F_OFD_SETLK(&self.range(libc::F_RDLCK)))?;
        Ok(())
    }

    /// Ends it for all who share `file`.
    pub(super) fn release(self, file: &File) {
        // It cannot fail on a file that is open.
        let _ = fcntl(file, FcntlArg::F_OFD_SETLK(&self.range(libc::F_UNLCK)));
    }

    /// The processes that have inherited this lock on the file at `path`, as far as we may see.
    pub(super) fn heirs(self, path: &Path) -> Vec<Pid> {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        // The ids in another PID namespace's `/proc` would name other processes here.
        let own_id = process::id().to_string();
        let is_ours = fs::read_link("/proc/self").is_ok_and(|it| it == Path::new(&own_id));
        let Some(path) = fs::canonicalize(path).ok().filter(|_| is_ours) else {
            return Vec::new();
        };
        let is_heir = |process: &fs::DirEntry| {
            entries(&process.path().join("fd"))
                .filter(|file| fs::read_link(file.path()).is_ok_and(|it| it == path))
                .map(|file| process.path().join("fdinfo").join(file.file_name()))
                .any(|info| fs::read_to_string(info).is_ok_and(|it| self.is_inherited_by(&it)))
        };
        entries(Path::new("/proc"))
            .filter(is_heir)
            .filter_map(|process| process.file_name().to_str()?.parse().ok())
            .map(Pid::from_raw)
            .collect()
    }

    /// A daemon's own descriptor, and the copy in a child that it has just forked, close on `exec`.
    fn is_inherited_by(self, fdinfo: &str) -> bool {
        let values = |name| fdinfo.lines().filter_map(move |it| it.strip_prefix(name));
        let stays_open = |flags: &str| {
            c_int::from_str_radix(flags.trim(), 8).is_ok_and(|it| it & libc::O_CLOEXEC == 0)
        };
        let range = format!(" {0} {0}", self.0);
        values("flags:").any(stays_open) && values("lock:").any(|it| it.ends_with(&range))
    }

    fn range(self, kind: c_int) -> libc::flock {
        libc::flock {
            l_type: kind as c_short,
            l_whence: libc::SEEK_SET as c_short,
            l_start: self.0,
            l_len: 1,
            l_pid: 0,
        }
    }
}
