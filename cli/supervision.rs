//! What a daemon owes to whatever started it, and to the processes that it inherits.

use std::convert::Infallible;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::{env, io};

use nix::errno::Errno;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use tokio::signal::unix::Signal;

/// Sends lines such as `READY=1`. It does nothing unless systemd asked to be told.
pub(crate) fn tell_systemd(state: &str) {
    let Some(socket) = env::var_os("NOTIFY_SOCKET") else {
        return;
    };
    let send = || -> io::Result<usize> {
        let address = match socket.as_bytes() {
            #[cfg(target_os = "linux")]
            [b'@', name @ ..] => {
                <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(name)?
            }
            _ => SocketAddr::from_pathname(&socket)?,
        };
        UnixDatagram::unbound()?.send_to_addr(format!("{state}\n").as_bytes(), &address)
    };
    if let Err(error) = send() {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

/// Reaps the orphans that PID 1 is given, at each of the `exits`.
///
/// It must run on the main thread. Linux gives orphans to that thread, and a hook is the child of
/// the thread that waits for it, so no hook's status is taken away.
pub(crate) async fn reap_orphans(mut exits: Signal) -> Infallible {
    #[cfg(target_os = "linux")]
    loop {
        let of_this_thread = WaitPidFlag::WNOHANG | WaitPidFlag::__WNOTHREAD;
        if let Ok(WaitStatus::StillAlive) | Err(Errno::ECHILD) = waitpid(None, Some(of_this_thread))
            && exits.recv().await.is_none()
        {
            break;
        }
    }
    std::future::pending().await
}
