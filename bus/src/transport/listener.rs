//! The socket file: made, taken over from a dead daemon, made again if it is lost, and removed.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{self, Path, PathBuf};

/// Removes the socket file when dropped, unless another has taken its place.
#[derive(Debug)]
pub(super) struct SocketFile {
    path: PathBuf,
    /// The path as it was given, which may fit a socket address where the absolute one does not.
    given: PathBuf,
    identity: (u64, u64),
}

impl SocketFile {
    /// Listens at `path`. Anyone who can reach the file may connect; capabilities decide the rest.
    pub(super) fn bind(path: &Path) -> io::Result<(UnixListener, Self)> {
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder.and_then(|()| Self::listen(path)).map_err(|error| {
            let advice = match error.kind() {
                ErrorKind::InvalidInput => "; a socket's path has at most about 100 bytes",
                _ => "",
            };
            let message = format!("cannot listen on {}: {error}{advice}", path.display());
            io::Error::new(error.kind(), message)
        })
    }

    pub(super) fn is_in_place(&self) -> bool {
        identity(&self.path).is_ok_and(|found| found == self.identity)
    }

    /// Listens at the same path anew. It makes no folder: one may be about to be moved there.
    pub(super) fn rebind(&mut self) -> io::Result<tokio::net::UnixListener> {
        let is_same = path::absolute(&self.given).is_ok_and(|now| now == self.path);
        let (listener, file) = Self::listen(if is_same { &self.given } else { &self.path })?;
        let listener = listener.try_into()?;
        *self = file;
        Ok(listener)
    }

    fn listen(path: &Path) -> io::Result<(UnixListener, Self)> {
        let listener = match UnixListener::bind(path) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                remove_stale(path)?;
                UnixListener::bind(path)
            }
            bound => bound,
        }?;
        let file = Self {
            path: path::absolute(path)?,
            given: path.to_owned(),
            identity: identity(path)?,
        };
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        listener.set_nonblocking(true)?;
        Ok((listener, file))
    }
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
        if self.is_in_place() {
            // If it stays, the next start removes it as stale.
            let _ = fs::remove_file(&self.path);
        }
    }
}
