//! The socket file: made, taken over from a dead daemon, and removed.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// Removes the socket file when dropped, unless another has taken its place.
#[derive(Debug)]
pub(super) struct SocketFile {
    path: PathBuf,
    identity: (u64, u64),
}

/// Listens at `path`. Anyone who can reach the file may connect; capabilities decide the rest.
pub(super) fn bind(path: &Path) -> io::Result<(UnixListener, SocketFile)> {
    let listen = || {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        let listener = match UnixListener::bind(path) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                remove_stale(path)?;
                UnixListener::bind(path)
            }
            bound => bound,
        }?;
        let file = SocketFile {
            path: std::path::absolute(path)?,
            identity: identity(path)?,
        };
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        listener.set_nonblocking(true)?;
        Ok((listener, file))
    };
    listen().map_err(|error: io::Error| {
        let advice = match error.kind() {
            ErrorKind::InvalidInput => "; a socket's path has at most about 100 bytes",
            _ => "",
        };
        let message = format!("cannot listen on {}: {error}{advice}", path.display());
        io::Error::new(error.kind(), message)
    })
}

/// A killed daemon leaves a socket file that refuses connections.
fn remove_stale(path: &Path) -> io::Result<()> {
    let in_use = |reason| Err(io::Error::new(ErrorKind::AddrInUse, reason));
    if !fs::symlink_metadata(path)?.file_type().is_socket() {
        return in_use("it exists and is not a socket");
    }
    match UnixStream::connect(path) {
        Ok(_) => in_use("another process is listening there"),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) => Err(error),
    }
}

fn identity(path: &Path) -> io::Result<(u64, u64)> {
    fs::symlink_metadata(path).map(|file| (file.dev(), file.ino()))
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if identity(&self.path).is_ok_and(|found| found == self.identity) {
            // If it stays, the next start removes it as stale.
            let _ = fs::remove_file(&self.path);
        }
    }
}
