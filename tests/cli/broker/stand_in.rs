//! A stand-in for the Cosmix broker, with a parser of its own. Like the real one it splits a header
//! at `": "`, strips and stamps the headers of identity, and routes a reply by an id that it chose.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

#[derive(Clone, Debug, Default)]
pub(crate) struct Letter {
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: String,
}

impl Letter {
    pub(crate) fn parse(text: &str) -> Self {
        let (head, body) = text
            .trim_start_matches("---\n")
            .split_once("\n---\n")
            .unwrap();
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        Self {
            headers: headers
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            body: body.into(),
        }
    }

    pub(crate) fn get(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value)
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.insert(name.into(), value.to_string());
        self
    }

    fn text(&self) -> String {
        let lines = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\n"));
        format!("---\n{}---\n{}", String::from_iter(lines), self.body)
    }
}

type Outbox = mpsc::UnboundedSender<String>;

#[derive(Default)]
pub(crate) struct State {
    names: HashMap<String, Outbox>,
    /// By the id that the broker gave: the caller, and its own id.
    awaited: HashMap<String, (Outbox, String)>,
    last_id: u64,
    /// Topic, name and namespace.
    grants: HashSet<[String; 3]>,
    /// Each publication, as it arrived.
    pub(crate) published: Vec<Letter>,
    /// The replies that no caller was waiting for.
    pub(crate) strays: Vec<Letter>,
    pub(crate) refuses_grants: bool,
    /// The uid to stamp on callers, in place of their own.
    pub(crate) pretended_uid: Option<u32>,
    pub(crate) callers_are_remote: bool,
}

/// It forgets everything when it is dropped.
pub(crate) struct StandIn {
    pub(crate) state: Arc<Mutex<State>>,
    pub(crate) port: u16,
    pub(crate) is_reading: watch::Sender<bool>,
    _runtime: Runtime,
}

impl StandIn {
    /// Listens on loopback, and at `socket`.
    pub(crate) fn start(socket: &Path) -> Self {
        let (runtime, state) = (Runtime::new().unwrap(), Arc::<Mutex<State>>::default());
        let _context = runtime.enter();
        let _ = std::fs::remove_file(socket);
        let (unix, tcp) = (
            UnixListener::bind(socket).unwrap(),
            runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap(),
        );
        let (port, is_reading) = (tcp.local_addr().unwrap().port(), watch::Sender::new(true));
        let (shared, gate) = (state.clone(), is_reading.subscribe());
        runtime.spawn(async move {
            loop {
                let (state, gate) = (shared.clone(), gate.clone());
                tokio::select! {
                    Ok((stream, _)) = tcp.accept() => tokio::spawn(attend(stream, None, state, gate)),
                    Ok((stream, _)) = unix.accept() => {
                        let uid = stream.peer_cred().unwrap().uid();
                        tokio::spawn(attend(stream, Some(uid), state, gate))
                    }
                };
            }
        });
        Self {
            state,
            port,
            is_reading,
            _runtime: runtime,
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.state.lock().unwrap().names.contains_key(name)
    }
}

async fn attend(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    uid: Option<u32>,
    state: Arc<Mutex<State>>,
    mut gate: watch::Receiver<bool>,
) {
    let limits = WebSocketConfig::default()
        .max_message_size(Some(16 << 20))
        .max_frame_size(Some(8 << 20));
    let Ok(socket) = tokio_tungstenite::accept_async_with_config(stream, Some(limits)).await else {
        return;
    };
    let ((mut sink, mut source), (outbox, mut queue)) =
        (socket.split(), mpsc::unbounded_channel::<String>());
    let mut name = None;
    let writing = async {
        while let Some(text) = queue.recv().await
            && sink.send(Frame::text(text)).await.is_ok()
        {}
    };
    let reading = async {
        while gate.wait_for(|&is_open| is_open).await.is_ok()
            && let Some(Ok(frame)) = source.next().await
        {
            if let Frame::Text(text) = frame {
                state
                    .lock()
                    .unwrap()
                    .take(Letter::parse(&text), &outbox, &mut name, uid);
            }
        }
    };
    tokio::select! { () = writing => {}, () = reading => {} }
    name.and_then(|name| state.lock().unwrap().names.remove(&name));
}

impl State {
    fn take(
        &mut self,
        mut letter: Letter,
        outbox: &Outbox,
        name: &mut Option<String>,
        uid: Option<u32>,
    ) {
        let (id, claimed) = (
            letter.headers.get("id").cloned(),
            letter.get("from").to_owned(),
        );
        if letter.get("type") == "response" {
            return match self.awaited.remove(letter.get("id")) {
                Some((caller, id)) => drop(caller.send(letter.with("id", id).text())),
                None => self.strays.push(letter),
            };
        }
        let error = match letter.get("command") {
            "noded.register" if self.names.contains_key(&claimed) => Some("the name is taken"),
            "noded.register" => {
                self.names
                    .insert(name.insert(claimed).clone(), outbox.clone());
                None
            }
            "noded.props.subscribe_grant" if self.refuses_grants => Some("no grants today"),
            "noded.props.subscribe_grant" => {
                self.grants
                    .insert(["topic", "target_peer", "namespace"].map(|it| letter.get(it).into()));
                None
            }
            "topic.publish" if letter.body.len() > 1 << 20 => Some("the payload is too large"),
            "topic.publish" => {
                let inner = Letter::parse(&letter.body).with("topic", letter.get("name"));
                let namespace = inner.json()["namespace"].clone();
                let granted = self.grants.iter().filter(|[topic, _, granted]| {
                    topic == letter.get("name") && namespace == **granted
                });
                granted
                    .filter_map(|[_, peer, _]| self.names.get(peer))
                    .for_each(|peer| drop(peer.send(inner.text())));
                self.published.push(letter);
                None
            }
            _ if !self.names.contains_key(letter.get("to")) => Some("no such service"),
            _ => {
                letter.headers.retain(|header, _| {
                    !["from", "broker_origin", "broker_principal"].contains(&&**header)
                });
                let principal = self.pretended_uid.or(uid).map(|uid| json!({ "version": 1, "assurance": "local-unix", "unix_uid": uid, "unix_gid": uid, "peer_pid": 1 }));
                letter
                    .headers
                    .extend(principal.map(|it| ("broker_principal".into(), it.to_string())));
                letter
                    .headers
                    .extend(name.clone().map(|name| ("from".into(), name)));
                letter = letter.with(
                    "broker_origin",
                    if self.callers_are_remote {
                        "mesh"
                    } else {
                        "local"
                    },
                );
                if let Some(id) = id {
                    self.last_id += 1;
                    letter = letter.with("id", format!("noded-{}", self.last_id));
                    self.awaited
                        .insert(letter.get("id").into(), (outbox.clone(), id));
                }
                return drop(self.names[letter.get("to")].send(letter.text()));
            }
        };
        let mut answer = Letter::default()
            .with("type", "response")
            .with("rc", if error.is_some() { 10 } else { 0 });
        answer
            .headers
            .extend(error.map(|error| ("error".into(), error.into())));
        id.map(|id| outbox.send(answer.with("id", id).text()));
    }
}
