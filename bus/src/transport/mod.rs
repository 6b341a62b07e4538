//! The protocol over a WebSocket on a Unix socket. Each connection has a task, which answers
//! reads itself and hands off writes.

mod admission;
mod broker;
mod connection;
mod handshake;
mod jobs;
mod listener;
mod workers;

use std::io;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mixprops::{Peer, Service};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

use crate::protocol::{EventBodies, Session};
use admission::Admission;
pub use broker::{Broker, BrokerAddress};
pub(crate) use handshake::{ENDPOINT, READ_BUFFER_BYTES, Socket};
use listener::SocketFile;
use workers::Workers;

/// The pause after a failed accept, which is most often for want of file descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// How often the server looks whether its socket file is still there.
const SOCKET_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// How many connections may be waiting to be told that there is no room. More are just closed.
const MAX_TURNED_AWAY: usize = 16;

/// Serves one [`Service`] on a Unix socket.
#[derive(Debug)]
pub struct Server {
    service: Service,
    listener: std::os::unix::net::UnixListener,
    file: SocketFile,
    workers: Workers,
}

impl Server {
    /// Starts to listen; clients wait until [`serve`](Self::serve) runs.
    ///
    /// Makes the socket's folder if need be, and replaces a socket that a dead daemon left. Anyone
    /// who can reach the socket may connect; the service's policies decide what they may do.
    pub fn bind(service: &Service, socket: impl AsRef<Path>) -> io::Result<Self> {
        let workers = Workers::start().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start a thread: {error}"))
        })?;
        let (listener, file) = SocketFile::bind(socket.as_ref())?;
        service.set_socket(socket.as_ref());
        Ok(Self {
            service: service.clone(),
            listener,
            file,
            workers,
        })
    }

    /// Serves until `shutdown` completes or the owner sends `QUIT`. It then removes the socket,
    /// finishes and answers the writes that it has accepted, and returns.
    ///
    /// If the socket file is removed, or its folder is replaced by a copy, it listens there again.
    pub async fn serve(mut self, shutdown: impl Future<Output = ()>) -> io::Result<()> {
        let mut listener = UnixListener::from_std(self.listener)?;
        let mut host = Host {
            service: self.service,
            admission: Admission::within_descriptor_limit(),
            turned_away: Arc::new(Semaphore::new(MAX_TURNED_AWAY)),
            stop: Stop::default(),
            bodies: Arc::default(),
            workers: Arc::new(self.workers),
            connections: JoinSet::new(),
        };
        let mut shutdown = pin!(shutdown);
        let mut checks = tokio::time::interval(SOCKET_CHECK_INTERVAL);
        let mut has_warned = false;
        loop {
            tokio::select! {
                () = &mut shutdown => break,
                () = host.stop.requested() => break,
                Some(_) = host.connections.join_next() => {}
                _ = checks.tick() => if !self.file.is_in_place() && host.service.owns_state_dir() {
                    match self.file.rebind() {
                        Ok(anew) => (listener, has_warned) = (anew, false),
                        Err(_) if has_warned => {}
                        Err(error) => {
                            has_warned = true;
                            tracing::warn!(%error, "the socket is gone, and cannot be made again");
                        }
                    }
                },
                accepted = listener.accept() => {
                    if let Err(error) = accepted.and_then(|(stream, _)| host.receive(stream)) {
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(ACCEPT_RETRY).await;
                    }
                }
            }
        }
        drop((self.file, listener));
        host.stop.request();
        while host.connections.join_next().await.is_some() {}
        Ok(())
    }
}

/// A running server.
struct Host {
    service: Service,
    admission: Arc<Admission>,
    turned_away: Arc<Semaphore>,
    stop: Stop,
    bodies: Arc<EventBodies>,
    workers: Arc<Workers>,
    connections: JoinSet<()>,
}

impl Host {
    fn receive(&mut self, stream: UnixStream) -> io::Result<()> {
        let credentials = stream.peer_cred()?;
        let uid = credentials.uid();
        let pid = credentials.pid().and_then(|pid| pid.try_into().ok());
        let peer = Peer::new(uid, credentials.gid(), pid)
            .with_login()
            .with_groups_of(&stream)?;
        match self.admission.admit(uid, !peer.is_owner()) {
            Ok(permit) => {
                let session = Session::new(&self.service, peer, self.bodies.clone());
                let served = connection::run(
                    stream,
                    session,
                    permit,
                    self.workers.clone(),
                    self.stop.clone(),
                );
                self.connections.spawn(served);
            }
            Err(limit) => {
                if let Ok(permit) = self.turned_away.clone().try_acquire_owned() {
                    tracing::warn!(uid, limit, "too many connections");
                    self.connections.spawn(async move {
                        handshake::turn_away(stream, limit).await;
                        drop(permit);
                    });
                }
            }
        }
        Ok(())
    }
}

/// The signal that the server is stopping.
#[derive(Clone, Default)]
struct Stop(watch::Sender<bool>);

impl Stop {
    fn request(&self) {
        self.0.send_replace(true);
    }

    async fn requested(&self) {
        // The wait fails only without a sender, and this is one.
        let _ = self.0.subscribe().wait_for(|&stopping| stopping).await;
    }
}
