//! A daemon on a thread, and a plain blocking WebSocket to it.

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use mixprops::{Service, ServiceBuilder};
use mixprops_bus::{Message, Server};
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::oneshot;
use tokio_tungstenite::tungstenite::{self, Message as Frame, WebSocket};

/// Long enough for a loaded machine; only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Daemon {
    pub(crate) service: Service,
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
    folder: TempDir,
}

impl Daemon {
    pub(crate) fn start() -> Self {
        Self::from_file(include_str!("test.service.mix"))
    }

    pub(crate) fn from_file(text: &str) -> Self {
        Self::with(|folder| {
            let file = folder.join("test.service.mix");
            std::fs::write(&file, text).unwrap();
            ServiceBuilder::from_file(file, |_| folder.join("state")).unwrap()
        })
    }

    /// The runtime has one thread, so anything that blocked it would stall every client.
    pub(crate) fn with(build: impl FnOnce(&Path) -> ServiceBuilder) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let service = build(folder.path()).open().unwrap();
        let server = Server::bind(&service, folder.path().join("props.sock")).unwrap();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            let serving = server.serve(async { stopped.await.unwrap_or(()) });
            runtime.unwrap().block_on(serving).unwrap();
        });
        Self {
            service,
            stop: Some(stop),
            thread: Some(thread),
            folder,
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.path("props.sock")
    }

    pub(crate) fn connect(&self) -> Wire {
        Wire::connect(&self.socket())
    }

    pub(crate) fn ask_to_stop(&mut self) {
        self.stop = None;
    }

    pub(crate) fn wait_until_stopped(&self) {
        wait_for(|| self.thread.as_ref().is_none_or(JoinHandle::is_finished));
    }

    pub(crate) fn wait_until_a_set_is_gated(&self) {
        wait_for(|| self.path("started").exists());
    }

    pub(crate) fn open_the_gate(&self) {
        std::fs::write(self.path("go"), "").unwrap();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.open_the_gate();
        self.ask_to_stop();
        let ended = self.thread.take().unwrap().join();
        assert!(ended.is_ok() || thread::panicking());
    }
}

#[track_caller]
pub(crate) fn wait_for(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        thread::sleep(Duration::from_millis(2));
    }
}

pub(crate) struct Wire {
    pub(crate) socket: WebSocket<UnixStream>,
    sent: u64,
}

#[derive(Debug)]
pub(crate) struct Received {
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: Value,
}

impl Received {
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert_eq!(self.headers["rc"], "0", "{self:?}");
        self.body
    }

    /// The body, which must be an error with this code and the `rc` that goes with it.
    #[track_caller]
    pub(crate) fn refused(self, code: &str) -> Value {
        let daemons_fault = ["storage_error", "hook_error", "unavailable"].contains(&code);
        assert_eq!(self.body["error_code"], code, "{self:?}");
        assert_eq!(self.headers["rc"], if daemons_fault { "20" } else { "10" });
        assert_ne!(self.body["message"].as_str().unwrap(), "");
        self.body
    }
}

impl Wire {
    pub(crate) fn connect(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (socket, _) = tungstenite::client("ws://localhost/ws", stream).unwrap();
        Self { socket, sent: 0 }
    }

    pub(crate) fn send_text(&mut self, text: &str) {
        self.socket.send(Frame::text(text)).unwrap();
    }

    /// Sends `VERB NAME=VALUE…`, in which `ns` is short for `namespace`, and returns the id.
    pub(crate) fn send(&mut self, request: &str, body: &str) -> String {
        let mut words = request.split(' ');
        let command = match words.next().unwrap() {
            whole @ ("HELP" | "INFO" | "QUIT" | "topic.subscribe") => whole.into(),
            verb => format!("maild.props.{verb}"),
        };
        let headers: String = words
            .map(|header| {
                header
                    .replacen("ns=", "namespace=", 1)
                    .replacen('=', ": ", 1)
                    + "\n"
            })
            .collect();
        self.sent += 1;
        let id = self.sent.to_string();
        self.send_text(&format!(
            "---\ncommand: {command}\nid: {id}\n{headers}---\n{body}"
        ));
        id
    }

    pub(crate) fn receive(&mut self) -> Received {
        let text = self.socket.read().unwrap().into_text().unwrap();
        let message = Message::parse(&text).unwrap();
        Received {
            headers: message
                .headers()
                .map(|(n, v)| (n.into(), v.into()))
                .collect(),
            body: serde_json::from_str(message.body()).unwrap(),
        }
    }

    /// Sends a request whose reply must be the next message.
    pub(crate) fn call(&mut self, request: &str, body: &str) -> Received {
        let id = self.send(request, body);
        let reply = self.receive();
        assert_eq!(reply.headers.get("id"), Some(&id), "{reply:?}");
        reply
    }

    pub(crate) fn ask(&mut self, request: &str) -> Received {
        self.call(request, "")
    }

    pub(crate) fn is_closed(&mut self) -> bool {
        matches!(self.socket.read(), Ok(Frame::Close(_)))
    }
}
