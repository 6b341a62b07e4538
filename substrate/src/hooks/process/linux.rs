//! The calls that only Linux has.

use std::collections::HashMap;
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{self, Command};
use std::{env, io, ptr};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::{self, c_int, c_short};
use nix::unistd::Pid;

/// Starts `command` with these standard `streams`, and with `kept` left open. It leads a session,
/// and so a group that it cannot leave, and has no signal blocked or ignored.
///
/// `Command` itself could do that only by forking, whose cost grows with the daemon's memory.
#[expect(
    unsafe_code,
    reason = "nix wraps neither a new session nor a change of folder"
)]
pub(super) fn spawn(
    command: &Command,
    streams: [BorrowedFd<'_>; 3],
    kept: Option<BorrowedFd<'_>>,
) -> io::Result<Pid> {
    let text = |it: &OsStr| CString::new(it.as_bytes());
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words = words.map(text).collect::<Result<Vec<_>, _>>()?;
    let mut variables = HashMap::<_, _>::from_iter(env::vars_os());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }
    let variables = variables
        .into_iter()
        .map(|(name, value)| text(&[name, value].join(OsStr::new("="))))
        .collect::<Result<Vec<_>, _>>()?;
    let [argv, envp] = [&words, &variables].map(|texts| {
        let pointers = texts.iter().map(|it| it.as_ptr().cast_mut());
        Vec::from_iter(pointers.chain([ptr::null_mut()]))
    });
    let folder = text(
        command
            .get_current_dir()
            .unwrap_or(Path::new("/"))
            .as_os_str(),
    )?;
    // To copy a descriptor onto itself keeps it from closing on `exec`.
    let kept = kept.map(|it| (it, it.as_raw_fd()));
    let mut copies = streams.into_iter().zip(0..).chain(kept);
    let flags = libc::POSIX_SPAWN_SETSID as c_short
        | (libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK) as c_short;
    let check = |code| match code {
        0 => Ok(()),
        _ => Err(io::Error::from_raw_os_error(code)),
    };

    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes, mut child) = (actions.as_mut_ptr(), attributes.as_mut_ptr(), 0);
    let (none, mut all) = (
        MaybeUninit::zeroed(),
        MaybeUninit::<libc::sigset_t>::uninit(),
    );
    // SAFETY: each structure is initialised before it is used, and is not moved. Only `actions`
    // comes to own memory, and it is destroyed once. Any bits are a valid set of signals. `argv` and
    // `envp` end in null, and they and their texts outlive the call.
    unsafe {
        // `sigfillset` leaves out the C library's own signals, which would then be ignored.
        all.as_mut_ptr().write_bytes(u8::MAX, 1);
        check(libc::posix_spawnattr_init(attributes))?;
        check(libc::posix_spawnattr_setsigdefault(
            attributes,
            all.as_ptr(),
        ))?;
        check(libc::posix_spawnattr_setsigmask(attributes, none.as_ptr()))?;
        check(libc::posix_spawnattr_setflags(attributes, flags))?;
        check(libc::posix_spawn_file_actions_init(actions))?;
        let spawned = copies
            .try_for_each(|(from, to)| {
                check(libc::posix_spawn_file_actions_adddup2(
                    actions,
                    from.as_raw_fd(),
                    to,
                ))
            })
            .and_then(|()| {
                check(libc::posix_spawn_file_actions_addchdir_np(
                    actions,
                    folder.as_ptr(),
                ))
            })
            .and_then(|()| {
                let (argv, envp) = (argv.as_ptr(), envp.as_ptr());
                check(libc::posix_spawnp(
                    &mut child, *argv, actions, attributes, argv, envp,
                ))
            });
        libc::posix_spawn_file_actions_destroy(actions);
        spawned?;
    }
    Ok(Pid::from_raw(child))
}

/// Has the kernel kill a process group when this is dropped, or when the daemon dies in any way.
///
/// It is both ends of a pipe, each set to send SIGKILL to the group when the other closes. Unlike
/// a parent-death signal, that reaches the child's children too.
pub(super) struct Tether([OwnedFd; 2]);

impl Tether {
    pub(super) fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self([reader.into(), writer.into()]))
    }

    #[expect(unsafe_code, reason = "neither rustix nor nix wraps F_SETSIG")]
    pub(super) fn tie(&self, group: Pid) {
        const F_SETSIG: c_int = 10;
        for end in &self.0 {
            for (setting, value) in [
                (libc::F_SETOWN, -group.as_raw()),
                (F_SETSIG, libc::SIGKILL),
                (libc::F_SETFL, libc::O_ASYNC),
            ] {
                // It fails if the group has ended already, and then has nobody to signal.
                // SAFETY: the pipe is open, and each of these takes an int and touches no memory.
                unsafe { libc::fcntl(end.as_raw_fd(), setting, value) };
            }
        }
    }

    /// Lets the group live on.
    pub(super) fn release(self) {
        for end in &self.0 {
            // It cannot fail on a pipe that is open.
            let _ = fcntl(end, FcntlArg::F_SETFL(OFlag::empty()));
        }
    }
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
